# RUN: %python %s %{emulator}
"""C programs leave the same memory in the emulator as on the host."""

import ctypes
import subprocess
import sys

import numpy as np
from hip import CHIPS, INPUTS, Device, compile_for_host, compile_hsaco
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
for chip in CHIPS:
    device = Device(sys.argv[1], chip)
    for flags in ["-O3", "-munsafe-fp-atomics"], ["-O0", "-mcode-object-version=4"]:
        image = compile_hsaco(SOURCE, chip, *flags)
        module, names = device.load(image), list_kernels(image)
        assert len(names) > 20
        for name in names:
            expected = blank.copy()
            host[name](*(ctypes.c_void_p(x.ctypes.data) for x in (expected, words)))
            found = device.run(module, name, [1], [LANES], blank, words)
            assert_array_equal(found, expected, f"{name} on {chip} with {flags}")
