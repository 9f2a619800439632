"""What the tests of single ops and small modules share."""

import ctypes
from pathlib import Path

import torch
from torch import nn

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator"}
X = torch.randn(2, 4, 8, 8, generator=torch.manual_seed(0))
# Positions in `Counter`, of include/autosched/Emulator/Counters.h.
COUNTERS = {
    "launches": 0,
    "instructions": 2,
    "matrix": 4,
    "vector_memory": 6,
    "load_bytes": 12,
    "store_bytes": 15,
}


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def assert_close(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(
        actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )


def check(function, *inputs, tolerance=1e-4, **options):
    """Compiles a function or a module, and holds it against PyTorch."""
    module = function if isinstance(function, nn.Module) else Function(function)
    compiled = autosched.compile(module, inputs, **{**OPTIONS, **options})
    with torch.no_grad():
        assert_close(compiled(*inputs), module(*inputs), tolerance)
    return compiled


def make_layers():
    layers = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
    layers(X)
    return layers.eval()


def count_events(compiled, *inputs):
    """Returns the emulator's counters for each kernel of a call after the first."""
    root = Path(autosched.__file__).parents[2]
    emulator = ctypes.CDLL(str(root / "lib" / "libAutoschedEmulator.so"))
    kernels = {}

    @ctypes.CFUNCTYPE(
        None, ctypes.c_void_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64)
    )
    def receive(_, name, values):
        kernels[name.decode()] = {key: values[n] for key, n in COUNTERS.items()}

    compiled(*inputs)
    emulator.autoschedEmulatorCountEvents(True)
    compiled(*inputs)
    emulator.autoschedEmulatorCountEvents(False)
    emulator.autoschedEmulatorTakeCounters(receive, None)
    assert kernels
    return kernels


def count(event, compiled, *inputs):
    return sum(each[event] for each in count_events(compiled, *inputs).values())
