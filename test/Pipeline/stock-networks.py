# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %python %s %{lib} %{llvm-lib} %S/Inputs/dynamic-network.mlir 3 9 7 --check
# RUN: %python %s %{lib} %{llvm-lib} %{workloads}/resnet50.mlir
"""Through stock gpu-to-llvm and mlir-runner, a whole network gives what autosched-run gives."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

lib, llvm_lib, original, *rest = sys.argv[1:]
extents = (int(word) for word in rest if word.isdigit())
flag = "--autosched=device=gfx942 trials=0 variants=1 sizes=16"
subprocess.run(["autosched-opt", original, flag, "-o", "lowered.mlir"], check=True)
lowered = Path("lowered.mlir").read_text()
signature = re.search(r"func\.func @main\((.*?)\) -> (memref<.*?>)", lowered)
arguments, result = re.findall("memref<.*?>", signature[1]), signature[2]

random, inputs = np.random.default_rng(0), []
for index, type_ in enumerate(arguments):
    sizes = type_[7:].split("x")[:-1]
    shape = [next(extents) if size == "?" else int(size) for size in sizes]
    bound = 1 if index == 0 else (3 * max(shape[0], shape[-1]) / np.prod(shape)) ** 0.5
    low, high = (0.25, 1) if len(shape) == 1 else (-bound, bound)
    inputs.append(random.uniform(low, high, shape).astype(np.float32))
    np.save(f"{index}.npy", inputs[-1])
flags = [f"--input={index}.npy" for index in range(len(inputs))]
flags += [f"--check={original}"] * ("--check" in rest)
subprocess.run(
    ["autosched-run", "lowered.mlir", "--on=emulator", "--output=y.npy", *flags],
    check=True,
)
expected = np.load("y.npy")
assert np.isfinite(expected).all() and len(np.unique(expected)) > 5


def transfer(function, descriptor, name, type_, size):
    return f"""
    %{name}_at = memref.extract_aligned_pointer_as_index %{name} : {type_} -> index
    %{name}_size = arith.constant {size} : index
    %{name}_file = arith.constant {descriptor} : i32
    call @{function}(%{name}_file, %{name}_at, %{name}_size) : (i32, index, index) -> ()"""


# The caller reads the arguments from standard input, and writes the result.
body = ""
for index, (type_, array) in enumerate(zip(arguments, inputs, strict=True)):
    static = "memref<" + "".join(f"{extent}x" for extent in array.shape) + "f32>"
    body += f"\n%fixed{index} = memref.alloc() : {static}"
    body += f"\n%x{index} = memref.cast %fixed{index} : {static} to {type_}"
    body += transfer("read", 0, f"x{index}", type_, array.nbytes)
operands = ", ".join(f"%x{index}" for index in range(len(inputs)))
caller = f"""
func.func private @read(i32, index, index)
func.func private @write(i32, index, index)
func.func @caller() {{ {body}
  %y = call @main({operands}) : ({", ".join(arguments)}) -> {result}
  {transfer("write", 1, "y", result, expected.nbytes)}
  return
}}}}"""
Path("program.mlir").write_text(lowered.rstrip().removesuffix("}") + caller)
Path("inputs.bin").write_bytes(b"".join(array.tobytes() for array in inputs))

passes = ["--convert-scf-to-cf", "--gpu-to-llvm", "--reconcile-unrealized-casts"]
subprocess.run(["mlir-opt", "program.mlir", *passes, "-o", "llvm.mlir"], check=True)
libraries = f"{lib}/libAutoschedRuntime.so,{lib}/libAutoschedEmulator.so,{llvm_lib}/libmlir_c_runner_utils.so"
with open("inputs.bin", "rb") as file:
    command = ["mlir-runner", "llvm.mlir", "-e", "caller", "--entry-point-result=void"]
    actual = subprocess.check_output(
        [*command, f"--shared-libs={libraries}"], stdin=file
    )
assert actual == expected.tobytes()
for path in Path().iterdir():
    path.unlink()
