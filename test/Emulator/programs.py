# RUN: %python %s %{emulator} gfx803 gfx908 gfx90a gfx950 gfx1030 gfx1100/64 gfx1151 gfx1201
"""C programs leave the same memory in the emulator as on the host."""

import ctypes
import subprocess
import sys

import numpy as np
from hip import INPUTS, Device, Target, compile_for_host
from numpy.testing import assert_array_equal

LANES = 100
SOURCE = INPUTS / "programs.c"


def list_kernels(image):
    symbols = subprocess.check_output(["llvm-nm", "-j", "-"], input=image).decode()
    return [
        name.removesuffix(".kd") for name in symbols.split() if name.endswith(".kd")
    ]


words = np.random.default_rng(0).integers(0, 2**32, 1024, np.uint32)
blank = np.zeros(LANES + 1024, np.uint64)
host = compile_for_host(SOURCE)
for target in map(Target.parse, sys.argv[2:]):
    device = Device(sys.argv[1], target.chip)
    for flags in ["-O3", "-munsafe-fp-atomics"], ["-O0", "-mcode-object-version=4"]:
        image = target.compile(SOURCE, *flags)
        module, names = device.load(image), list_kernels(image)
        assert len(names) > 20
        for name in names:
            expected = blank.copy()
            host[name](*(ctypes.c_void_p(x.ctypes.data) for x in (expected, words)))
            found = device.run(module, name, [1], [LANES], blank, words)
            assert_array_equal(found, expected, f"{name} on {target} with {flags}")
