"""Compiles one side of a model of `ranges`, and times it at each size."""

import copy
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import autosched

from . import measures
from .ranges import DYNAMIC, FIXED, INDUCTOR, RANGES, Cell, Job, Size
from .zoo import ZOO, Call, Tensor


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
