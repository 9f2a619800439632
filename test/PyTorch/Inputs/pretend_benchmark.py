"""Runs the benchmark of models on a GPU and a compiler of fixed costs and faults.

Each model's process imports this file too, and so gets the same stand-ins.
"""

import contextlib
import dataclasses
import json
import os
import runpy
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import torch

import autosched

TOOLS = Path(__file__).resolve().parents[3] / "tools"
sys.path.insert(0, str(TOOLS))

from autosched_tools import run_main  # noqa: E402
from autosched_tools.models import measures, zoo  # noqa: E402

EAGER_US, REPLAY_US, QUEUED_US, UNTUNED_US, TUNED_US = 400, 300, 150, 200, 100
FAULTS = json.loads(os.environ["FAULTS"])
gpu = SimpleNamespace(clock_us=0, fault=None)


def spend(microseconds):
    gpu.clock_us += microseconds


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.time_us = gpu.clock_us

    def synchronize(self):
        pass

    def elapsed_time(self, end):
        return (end.time_us - self.time_us) / 1e3


def capture(graph):
    if gpu.fault == "no-capture":
        raise RuntimeError("operation not permitted when stream is capturing")
    return contextlib.nullcontext()


def build(work, device, *, small):
    assert (device, small) == ("cuda", False)
    gpu.fault = FAULTS.get(next(n for n, w in zoo.ZOO.items() if w is work))
    model = torch.nn.Identity()
    model.register_forward_hook(lambda *_: spend(EAGER_US))
    return zoo.Instance(model, (torch.ones(64, 64, dtype=zoo.DTYPES[work.dtype]),))


def import_model(model, inputs):
    if gpu.fault == "refusal":
        raise autosched.CompileError("aten.sort is not supported")
    if gpu.fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return model


@dataclasses.dataclass
class Compiled:
    time_us: int

    @property
    def report(self):
        tasks = [
            {"name": "once", "weight": 1, "latency_us": 3},
            {"name": "twice", "weight": 2, "latency_us": 2},
        ]
        return SimpleNamespace(new_trials=0, json=lambda: json.dumps({"tasks": tasks}))

    def __call__(self, x):
        spend(QUEUED_US)
        result = x.clone()
        if gpu.fault == "wrong" and self.time_us == TUNED_US:
            result[5, 7] = 0
        return result

    def benchmark(self, x, budget_ms):
        return SimpleNamespace(source="measured", median_us=self.time_us)


def tune(program, *, seconds, progress, db):
    assert seconds > 0
    return Compiled(TUNED_US)


torch.cuda.Event, torch.cuda.graph = Event, capture
torch.cuda.CUDAGraph = lambda: SimpleNamespace(replay=lambda: spend(REPLAY_US))
torch.cuda.synchronize = torch.cuda.current_stream = lambda: None
torch.cuda.stream = contextlib.nullcontext
zoo.Work.build = build
# A copy moves 100 bytes a microsecond.
measures.time_copy_us = lambda size: size / 100
autosched.import_model, autosched.tune = import_model, tune
autosched.compile = lambda program, jobs: Compiled(UNTUNED_US)

if __name__ == "__main__":
    torch.cuda.is_available = lambda: True
    torch.cuda.get_device_name = lambda: "A pretended GPU"
    run_main(runpy.run_path(str(TOOLS / "benchmarks/models.py"))["main"])
