"""Models that are compiled once for a range of sizes, and how each side is timed."""

import copy
import json
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

import autosched

from . import measures
from .zoo import ZOO, Call, Tensor

Size = tuple[int, ...]
FIXED, DYNAMIC, INDUCTOR = "fixed", "dynamic", "torch.compile"


@dataclass(frozen=True)
class Range:
    summary: str
    # The least and the greatest extent of each axis of the input that varies.
    bounds: Mapping[int, tuple[int, int]]
    # The first is the example. The compiler is told of no other.
    sizes: Sequence[Size]
    small_sizes: Sequence[Size]

    def list_sizes(self, *, small: bool) -> Sequence[Size]:
        return self.small_sizes if small else self.sizes


# By the names of the zoo.
RANGES = {
    "bert": Range(
        "BERT-base's layers, batch x tokens",
        {0: (1, 32), 1: (17, 512)},
        [
            (8, 256),
            (1, 17),
            (1, 128),
            (3, 77),
            (4, 333),
            (16, 64),
            (29, 200),
            (32, 512),
        ],
        [(2, 32), (1, 17)],
    ),
    "llama": Range(
        "Llama prefill, tokens",
        {1: (1, 4096)},
        [(512,), (1,), (7,), (64,), (333,), (1999,), (4096,)],
        [(16,), (1,), (7,)],
    ),
    "resnet50": Range(
        "ResNet-50, batch",
        {0: (1, 64)},
        [(8,), (1,), (3,), (16,), (37,), (64,)],
        [(2,), (1,)],
    ),
    "vae": Range(
        "VAE decoder, latent pixels",
        {2: (2, 128), 3: (2, 128)},
        [(64, 64), (32, 32), (45, 37), (64, 96), (101, 77), (128, 128)],
        [(2, 4), (3, 2)],
    ),
}


@dataclass(frozen=True)
class Job:
    """A model and some sizes. The fixed side has a build for each, and others one."""

    name: str
    side: str
    sizes: Sequence[Size]
    tuning_seconds: float
    # The chip that the emulator plays, if there is no GPU to measure.
    emulated_chip: str | None

    def __str__(self) -> str:
        return f"{self.name}, {self.side}"


@dataclass
class Cell:
    time_us: float
    error: float
    is_right: bool
    # What the first call at this size took beyond later ones, by the wall clock.
    first_extra_us: float | None = None
    report: Any = None


def _time_waited_us(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6


class Measurement:
    def __init__(self, job: Job) -> None:
        self.job, self.work, chip = job, ZOO[job.name], job.emulated_chip
        self.target: dict[str, Any] = {"device": chip, "on": "emulator"} if chip else {}
        instance = self.work.build("cpu" if chip else "cuda", small=bool(chip))
        self.model = instance.model
        self.inputs = [self._make_input(instance.inputs[0], x) for x in job.sizes]
        self._find_references()
        if not chip:
            torch.cuda.empty_cache()
        if job.side == INDUCTOR:
            self._compile_inductor(instance.takes_images)
            return
        examples = self.inputs if job.side == FIXED else self.inputs[:1]
        self.programs = [self._import(x) for x in examples]
        # All prepare at once. The number of jobs does not change the kernels.
        self._compile_ours(autosched.compile, jobs=8 if job.side == DYNAMIC else 2)

    def _find_references(self) -> None:
        exact = copy.deepcopy(self.model).float()
        self.references = [exact(x.float()) for x in self.inputs]
        self.bounds = [
            measures.find_error_bound(
                self.work.dtype, measures.measure_error(self.model(x), reference)
            )
            for x, reference in zip(self.inputs, self.references, strict=True)
        ]

    def _make_input(self, example: Tensor, size: Size) -> Tensor:
        shape = list(example.shape)
        for axis, extent in zip(RANGES[self.job.name].bounds, size, strict=True):
            shape[axis] = extent
        torch.manual_seed(0)
        return example.new_empty(shape).normal_()

    def _compile_inductor(self, takes_images: bool) -> None:
        from torch._inductor import config

        config.freezing, config.compile_threads = True, 4
        if takes_images:
            form = torch.channels_last
            self.model.to(memory_format=form)
            self.inputs = [x.contiguous(memory_format=form) for x in self.inputs]
        self.compiled = [torch.compile(self.model, dynamic=True)]
        # It compiles again for some sizes, such as 1.
        for x in self.inputs:
            self.compiled[0](x)

    def _import(self, example: Tensor) -> autosched.Program:
        shapes = None
        if self.job.side == DYNAMIC:
            axes = {
                axis: torch.export.Dim.DYNAMIC(min=least, max=most)
                for axis, (least, most) in RANGES[self.job.name].bounds.items()
            }
            shapes = [(axes,) if isinstance(self.model, Call) else axes]
        return autosched.import_model(self.model, (example,), dynamic_shapes=shapes)

    def _compile_ours(self, make: Callable[..., Any], **options: Any) -> None:
        self.compiled = [make(x, **self.target, **options) for x in self.programs]
        for compiled, example in zip(self.compiled, self.inputs, strict=False):
            compiled(example)

    def __call__(self) -> list[Cell]:
        if (seconds := self.job.tuning_seconds) and self.job.side != INDUCTOR:
            self._compile_ours(autosched.tune, seconds=seconds, progress=False)
        return [self._measure_size(index) for index in range(len(self.inputs))]

    def _measure_size(self, index: int) -> Cell:
        x, extra_us = self.inputs[index], None
        compiled = self.compiled[index if self.job.side == FIXED else 0]
        call = partial(compiled, x)
        if self.job.emulated_chip:
            time_us = compiled.benchmark(x, samples=1).median_us
        elif self.job.side == INDUCTOR:
            queued_us = measures.time_queued_us(call)
            time_us = min(queued_us, measures.time_replay_us(call) or queued_us)
        else:
            first_us, *later_us = (_time_waited_us(call) for _ in range(6))
            extra_us = first_us - statistics.median(later_us) if index else None
            replay_us = compiled.benchmark(x, budget_ms=100).median_us
            time_us = min(measures.time_queued_us(call), replay_us)
        error = measures.measure_error(call(), self.references[index])
        cell = Cell(time_us, error, error <= self.bounds[index], extra_us)
        if self.job.side == FIXED or (self.job.side == DYNAMIC and index == 0):
            cell.report = json.loads(compiled.report.json())
        return cell
