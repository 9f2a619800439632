"""Expands the math in MLIR functions and makes them callable on the CPU."""

import ctypes
import subprocess


def compile_for_cpu(source, folder, cpu="generic"):
    object_file, library = folder / f"{cpu}.o", folder / f"{cpu}.so"
    data = source.encode()
    for command in (
        [
            "autosched-opt",
            "--autosched-expand-math",
            "--lower-affine",
            "--convert-scf-to-cf",
            "--convert-func-to-llvm=use-bare-ptr-memref-call-conv=1",
            "--convert-to-llvm",
            "--reconcile-unrealized-casts",
        ],
        ["mlir-translate", "--mlir-to-llvmir"],
        [
            "llc",
            "-O1",
            f"-mcpu={cpu}",
            "-relocation-model=pic",
            "-filetype=obj",
            "-o",
            object_file,
        ],
        ["ld.lld", "-shared", object_file, "-o", library],
    ):
        data = subprocess.run(
            command, input=data, stdout=subprocess.PIPE, check=True
        ).stdout

    # With anything else from the C library, a test would be testing that.
    needed = subprocess.check_output(["llvm-nm", "-uj", object_file], text=True).split()
    assert all(name.startswith(("fma", "roundeven", "trunc")) for name in needed), (
        needed
    )
    return ctypes.CDLL(str(library))


def call(library, name, *arrays):
    library[name](*(ctypes.c_void_p(array.ctypes.data) for array in arrays))
