"""Times ways to run a region, on made-up inputs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch

from . import _nodes
from ._nodes import get_traced
from ._regions import Region, Symbols

Key = TypeVar("Key")
Call: TypeAlias = Callable[[], Any]
# It runs its argument before each launch, with the kernel's name.
ObservedCall: TypeAlias = Callable[[Callable[[str], None]], None]
KernelTimes: TypeAlias = list[tuple[str, float]]

_SAMPLE_US, _MAX_CALLS = 500, 8
# Samples go on beyond the least number while no two of a call's best agree this well.
_MIN_SAMPLES, _MAX_SAMPLES, _AGREEMENT = 4, 10, 1.1
# No GPU's clock is much faster.
_CYCLES_PER_US = 2500


class Times(NamedTuple):
    """What a call takes of the GPU, and what queueing it takes of the host."""

    gpu_us: float
    host_us: float

    @property
    def queued_us(self) -> float:
        """The time of a call among many in a row."""
        return max(self)


def can_time(device: Any) -> bool:
    return bool(device.type == "cuda")


def wait(device: Any) -> None:
    torch.cuda.synchronize(device)


def sample(call: Call, device: Any, calls: int, lead_us: float) -> Times:
    """The GPU is held back for `lead_us`, so that it need not wait for the host."""
    with torch.cuda.device(device):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(int(lead_us * _CYCLES_PER_US))
        start.record()
        began = time.perf_counter()
        for _ in range(calls):
            call()
        host_seconds = time.perf_counter() - began
        end.record()
        end.synchronize()
    return Times(start.elapsed_time(end) * 1e3 / calls, host_seconds * 1e6 / calls)


def compare(calls: Mapping[Key, Call], device: Any) -> dict[Key, Times]:
    """The least times of each call that works. They take turns, so that a change of
    the clock or another process's work meets all of them."""
    least = dict.fromkeys(calls, Times(math.inf, math.inf))
    samples_us: dict[Key, list[float]] = {key: [] for key in calls}
    for turn in range(_MAX_SAMPLES):
        for key, known in list(least.items()):
            if (
                turn >= _MIN_SAMPLES
                and sorted(samples_us[key])[1] <= _AGREEMENT * known.gpu_us
            ):
                continue
            count, lead_us = 1, 0.0
            if turn:
                count = min(math.ceil(_SAMPLE_US / max(*known, 1)), _MAX_CALLS)
                lead_us = 1.2 * count * known.host_us
            try:
                times = sample(calls[key], device, count, lead_us)
            except Exception:
                del least[key]
            else:
                least[key] = Times(*map(min, known, times))
                samples_us[key].append(times.gpu_us)
    return least


def sample_kernels(call: ObservedCall, device: Any, lead_us: float) -> KernelTimes:
    marks: list[tuple[str, Any]] = []

    def mark(kernel: str) -> None:
        marks.append((kernel, torch.cuda.Event(enable_timing=True)))
        marks[-1][1].record()

    with torch.cuda.device(device):
        torch.cuda._sleep(int(lead_us * _CYCLES_PER_US))
        call(mark)
        mark("")
        marks[-1][1].synchronize()
    return [(name, x.elapsed_time(y) * 1e3) for (name, x), (_, y) in pairwise(marks)]


def split_time(call: ObservedCall, device: Any, whole_us: float) -> KernelTimes:
    """Gives each launch its part of the call's time, as events between them show."""
    began = time.perf_counter()
    first = sample_kernels(call, device, 0)
    lead_us = 1.2e6 * (time.perf_counter() - began)
    samples = [sample_kernels(call, device, lead_us) for _ in range(_MIN_SAMPLES - 1)]
    least = [min(each) for each in zip(first, *samples, strict=True)]
    event_us = (sum(us for _, us in least) - whole_us) / max(len(least), 1)
    return [(kernel, max(us - event_us, 0)) for kernel, us in least]


def make_inputs(region: Region, scale: int = 1) -> list[Any]:
    """Inputs of one type share their memory. Integers may be indices, so they are 0.

    Vectors may be variances, so they are positive: some kernels are slow on NaNs.
    """
    traced = [get_traced(x) for x in region.graph.find_nodes(op="placeholder")]
    symbols = Symbols(region.graph).traced
    known = {symbol: scale * x.node.hint for symbol, x in symbols.items()}

    def evaluate(number: Any) -> int:
        if not isinstance(number, torch.SymInt):
            return int(number)
        return int(number.node.expr.xreplace(known))

    def count(tensor: Any) -> int:
        return math.prod(map(evaluate, tensor.shape))

    def is_vector(tensor: Any) -> bool:
        return sum(evaluate(extent) > 1 for extent in tensor.shape) <= 1

    memory: dict[Any, Any] = {}
    tensors = [x for x in traced if isinstance(x, torch.Tensor)]
    for x in sorted(tensors, key=count, reverse=True):
        if (x.dtype, x.device) not in memory:
            block = torch.zeros(count(x), dtype=x.dtype, device=x.device)
            if x.is_floating_point() and x.itemsize > 1:
                block.normal_(0, 0.05, generator=torch.Generator(x.device))
            elif x.dtype == torch.bool:
                block.fill_(True)
            memory[x.dtype, x.device] = block

    def make(source: Any, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return evaluate(value)
        order = _nodes.find_order(value) or list(range(value.dim()))
        block = memory[value.dtype, value.device][: count(value)]
        if value.is_floating_point() and value.itemsize > 1 and is_vector(value):
            block = block.abs()
        elif any(source is write.args[0] for write in region.writes):
            block = block.clone()
        shape = [evaluate(value.shape[dim]) for dim in order]
        return block.view(shape).permute(_nodes.invert(order))

    return [make(*pair) for pair in zip(region.inputs, traced, strict=True)]
