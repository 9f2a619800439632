# RUN: rm -rf %t && %python %s %{inputs}/two-tasks.mlir %t
"""However a module is saved, named or passed, it compiles to the same code and checks."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

original, folder = Path(sys.argv[1]), Path(sys.argv[2]) / "mes modèles (2)"
folder.mkdir(parents=True)
text = original.read_text()


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def compile_sum(source, device="gfx90a", **options):
    flag = f"--autosched=device={{{device}}} entry=sum trials=0"
    lowered = run("autosched-opt", source, flag, **options)
    assert b"gpu.binary" in lowered
    return lowered


forms = {
    "crlf": text.replace("\n", "\r\n").encode(),
    "bom": text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": text.encode("utf-16"),
    "latin-1": ("// modèle\n" + text.rstrip()).encode("latin-1"),
    "bytecode": run("mlir-opt", original, "--emit-bytecode"),
    "generic": run(
        "mlir-opt", original, "--mlir-print-op-generic", "--mlir-print-debuginfo"
    ),
}
expected = compile_sum(original)
(lowered := folder / "réglé.mlir").write_bytes(expected)
for name, data in forms.items():
    print(name, flush=True)
    (path := folder / f"{name} é.mlir").write_bytes(data)
    assert compile_sum(path) == compile_sum("-", input=data) == expected
    run("autosched-run", lowered, f"--check={path}")

# The same holds for lowered modules and arrays.
a, b = np.arange(2000, dtype=np.float32).reshape(2, 1000)
np.save(folder / "a é.npy", a.astype(">f4"))
np.save(folder / "b é.npy", b)
for data in (
    expected.decode().replace("\n", "\r\n").encode("utf-8-sig"),
    run("mlir-opt", lowered, "--emit-bytecode"),
    run("mlir-opt", lowered, "--mlir-print-op-generic"),
):
    inputs = [f"--input={folder}/{name} é.npy" for name in "ab"]
    run("autosched-run", "-", *inputs, f"--output={folder}/c é.npy", input=data)
    assert (np.load(folder / "c é.npy") == a + b).all()
    (folder / "c é.npy").unlink()

for device in (
    "GFX90A",
    "gfx90a:sramecc+:xnack-",
    "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
    "MI210",
    "AMD Instinct MI210",
):
    assert compile_sum(original, device) == expected, device
for device, chip in {
    "AMD Radeon RX 7900 XTX": b"gfx1100",
    "NVIDIA H100 80GB HBM3": b"sm_90",
}.items():
    assert re.search(rb'chip = "(\w+)"', compile_sum(original, device))[1] == chip
