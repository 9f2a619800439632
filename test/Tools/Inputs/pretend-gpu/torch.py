"""As much of PyTorch as the benchmark uses, on numpy, with a GPU of fixed costs.

A replayed call takes the microseconds of COST_US, and a flush a thousand.
Each graph's contents and replays are logged to stderr.
"""

import contextlib
import os
import sys
from types import SimpleNamespace

import numpy as np

__version__ = "0.0"
contiguous_format, channels_last, uint8 = "NCHW", "NHWC", np.uint8
COST_US = {"NCHW": 8, "NHWC": 6, "matmul": 4}

version = SimpleNamespace(hip="0.0", cuda=None)
backends = SimpleNamespace(
    cuda=SimpleNamespace(matmul=SimpleNamespace(allow_tf32=True)),
    cudnn=SimpleNamespace(allow_tf32=True, benchmark=False, version=lambda: 0),
)
gpu = SimpleNamespace(clock_us=0, capturing=None, flushed=0)


class Tensor:
    def __init__(self, values, layout=contiguous_format):
        self.values, self.layout = values, layout

    def cuda(self):
        return self

    cpu = cuda

    def numpy(self):
        return self.values

    def clone(self, memory_format):
        return Tensor(self.values.copy(), memory_format)

    def zero_(self):
        gpu.clock_us += 1000
        gpu.flushed += self.values.nbytes


from_numpy = Tensor


def empty(size, dtype, device):
    return Tensor(np.empty(size, dtype))


def set_grad_enabled(enabled):
    pass


def launch(kind, first, second, result):
    assert not backends.cuda.matmul.allow_tf32 and not backends.cudnn.allow_tf32
    assert backends.cudnn.benchmark and first.layout == second.layout
    if gpu.capturing:
        gpu.capturing.calls.append((kind, first, second))
    return Tensor(result)


def matmul(first, second):
    return launch("matmul", first, second, first.values @ second.values)


def conv2d(image, weights, stride, padding):
    padded = np.pad(image.values, [(0, 0)] * 2 + [(padding, padding)] * 2)
    size = weights.values.shape[2:]
    windows = np.lib.stride_tricks.sliding_window_view(padded, size, (2, 3))
    strided = windows[:, :, ::stride, ::stride]
    result = np.einsum("nchwij,fcij->nfhw", strided, weights.values)
    return launch(image.layout, image, weights, result)


class Graph:
    def __init__(self):
        self.calls, self.replays = [], 0
        gpu.flushed = 0

    def replay(self):
        self.replays += 1
        gpu.clock_us += sum(COST_US[call[0]] for call in self.calls)
        # A cold first replay, which only the warm-up may see.
        gpu.clock_us += 1000 * (self.replays == 1)

    def __del__(self):
        kinds, firsts, seconds = map(set, zip(*self.calls, strict=True))
        print(
            f"{kinds.pop()} graph: {len(self.calls)} calls, on {len(firsts)} and "
            f"{len(seconds)} buffers, {self.replays} replays, {gpu.flushed} flushed",
            file=sys.stderr,
        )


@contextlib.contextmanager
def capture(graph, stream):
    gpu.capturing = graph
    yield
    gpu.capturing = None


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.time_us = gpu.clock_us

    def elapsed_time(self, end):
        return (end.time_us - self.time_us) / 1000


nn = SimpleNamespace(functional=SimpleNamespace(conv2d=conv2d))
cuda = SimpleNamespace(
    is_available=lambda: "PRETEND_NO_GPU" not in os.environ,
    get_device_name=lambda index: "Pretend GPU",
    synchronize=lambda: None,
    Stream=object,
    stream=contextlib.nullcontext,
    CUDAGraph=Graph,
    graph=capture,
    Event=Event,
)
