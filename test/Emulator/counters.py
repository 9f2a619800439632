# RUN: %python %s %{emulator}
"""Strided accesses give the transactions and bank conflicts worked out by hand."""

import ctypes
import sys

import numpy as np
from hip import INPUTS, Device, Target

NAMES = [
    "launches",
    "waves",
    "instructions",
    "vector",
    "matrix",
    "scalar",
    "vector_memory",
    "scalar_memory",
    "lds",
    "branch",
    "barrier",
    "wait",
    "load_bytes",
    "load_transactions",
    "load_transaction_bytes",
    "store_bytes",
    "store_transactions",
    "store_transaction_bytes",
    "lds_cycles",
    "lds_conflict_cycles",
    "largest_buffer_load_bytes",
]
Values = ctypes.POINTER(ctypes.c_uint64 * len(NAMES))
Receiver = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, Values)
data = np.zeros(16384, np.int32)


def count(chip, kernel, stride, *names):
    if chip not in images:
        images[chip] = Target.parse(chip).compile(INPUTS / "traffic.cl")
    device = Device(sys.argv[1], chip)
    device.library.autoschedEmulatorCountEvents(True)
    device.run(device.load(images[chip]), kernel, [1], [64], data, data, stride)
    found = {}
    receive = Receiver(lambda _, name, values: found.update({name: [*values[0]]}))
    device.library.autoschedEmulatorTakeCounters(receive, None)
    values = found.pop(kernel.encode())
    assert not found and values[2] == sum(values[3:12]), "the classes must add up"
    return [values[NAMES.index(name)] for name in names]


images = {}
LOADS = "load_bytes", "load_transactions", "load_transaction_bytes"
BANKS = "lds_cycles", "lds_conflict_cycles"
for *case, names, expected in [
    ("gfx803", "gather_words", 1, ("waves", "vector_memory", "lds"), [1, 2, 0]),
    ("gfx803", "gather_words", 0, LOADS, [4, 1, 64]),
    ("gfx803", "gather_words", 1, LOADS, [256, 4, 256]),
    ("gfx803", "gather_words", 2, LOADS, [256, 8, 512]),
    ("gfx803", "gather_words", 50, LOADS, [256, 64, 4096]),
    ("gfx942", "gather_quads", 1, LOADS, [1024, 8, 1024]),
    ("gfx942", "gather_quads", 3, ("store_bytes", "store_transactions"), [1024, 8]),
    ("gfx1100", "gather_words", 0, ("waves", *LOADS), [2, 8, 2, 256]),
    ("gfx803", "scatter_words", 0, BANKS, [2, 0]),
    ("gfx803", "scatter_words", 1, BANKS, [2, 0]),
    ("gfx803", "scatter_words", 2, BANKS, [4, 2]),
    ("gfx803", "scatter_words", 31, BANKS, [2, 0]),
    ("gfx803", "scatter_words", 32, BANKS, [64, 62]),
    ("gfx950", "scatter_words", 32, BANKS, [32, 31]),
    ("gfx942", "scatter_quads", 1, BANKS, [8, 0]),
    ("gfx942", "scatter_quads", 8, BANKS, [64, 56]),
    # The write takes 8 cycles, or 4 with 64 banks.
    ("gfx942", "read_pair", 4, BANKS, [10, 0]),
    ("gfx942", "read_pair", 20, BANKS, [10, 1]),
    ("gfx950", "read_pair", 4, BANKS, [6, 0]),
    ("gfx950", "read_pair", 12, BANKS, [6, 1]),
    ("gfx1100", "read_pair", 23, BANKS, [10, 1]),
    ("gfx1201", "read_pair", 4, BANKS, [10, 1]),
]:
    found = count(*case, *names)
    assert found == expected, f"{case} has {names} {found}, not {expected}"
