"""Times PyTorch's own kernels against ours, to keep the faster.

PyTorch's heavy ops are timed alone, and ours within their region, which needs no
further compiling. That only guesses at the fusion which would be lost, and overlooks
layouts. So the choice is made between whole runs of a region: all ours, all PyTorch's,
or a mix in which PyTorch runs ops that it was faster at.
"""

from __future__ import annotations

import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

import torch

from ..._errors import RunError
from ..._explanation import Race
from ..pytorch._refusals import get_name
from . import _nodes, _timing
from ._assembly import assemble
from ._building import Builder
from ._memory import count_peak_bytes
from ._nodes import Node, is_heavy
from ._regions import Region, Symbols, list_regions, split
from ._timing import Call, Times

Steps: TypeAlias = Sequence["Node | Region"]

OURS, MIXED, PYTORCH = "autosched", "mixed", "PyTorch"

# What leaving our kernels and coming back costs the host.
_DETOUR_US = 20
# Some libraries search, or compile, for each shape. The first call also loads them.
_FIRST_CALL_SECONDS, _NEW_SIZE_SECONDS = 10, 0.25
# A mix must gain this share, since it has more calls that a busy host may delay.
_MARGIN = 0.02
# It is compiled only if it promises this share, since that doubles the time to start.
_PROMISE = 0.05
# It holds the tensors between its parts, and may need this share more than other ways.
_MEMORY_MARGIN = 0.05


class _Detour(NamedTuple):
    """What follows if PyTorch runs some ops."""

    saved_us: float
    host_us: float
    ops: list[Node]


def _list_work(region: Region) -> list[Node]:
    """Its ops, as nodes of its own graph."""
    return [region.copies[op] for op in region.ops]


def _is_elementwise(op: Node) -> bool:
    name = get_name(op.target)
    return torch.Tag.pointwise in op.target.tags or (
        name == "aten._to_copy"
        or ("batch_norm" in name and not any(x is True for x in op.args))
    )


def _count_passes(op: Node) -> float:
    """What the elementwise work after `op` costs on its own, in copies of its result.

    That is one unless a later kernel of ours takes it on, and a half for each further
    tensor of that size.
    """
    reached, others, passes, node = {op}, set(), 0, op.next
    while node.op != "output":
        if not reached.isdisjoint(node.all_input_nodes):
            if _nodes.does_work(node):
                if not _is_elementwise(node):
                    passes *= is_heavy(node)
                    break
                passes = 1
                others |= set(node.all_input_nodes) - reached
            reached.add(node)
        node = node.next
    size = _count_elements(op)
    return passes + sum(_count_elements(x) == size for x in others) / 2


def _count_elements(node: Node) -> int | None:
    traced = _nodes.get_traced(node)
    return _nodes.get_hint(traced.numel()) if torch.is_tensor(traced) else None


def _spread(function: Callable[..., object], arguments: Sequence[object]) -> object:
    return function(*arguments)


def _copy_result(call: Call) -> None:
    call()[0].clone()


def _pick_detours(detours: Sequence[_Detour], ours: Times) -> list[Node]:
    """Takes those that save the GPU most for the host's time, while that pays."""
    picked: list[Node] = []
    gpu_us, host_us = ours
    for each in sorted(detours, key=lambda x: -x.saved_us / max(x.host_us, 1)):
        if max(gpu_us - each.saved_us, host_us + each.host_us) < max(gpu_us, host_us):
            gpu_us, host_us = gpu_us - each.saved_us, host_us + each.host_us
            picked += each.ops
    return picked if max(gpu_us, host_us) * (1 + _PROMISE) < ours.queued_us else []


class Referee:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._alone: dict[Node, str] = {}
        """The key of each heavy op as a region, in the regions that have entered."""
        self._vendor: dict[str, dict[str, Times]] = {}
        """By those keys: PyTorch's way, and the mixed one that copies its result."""
        self._ours: dict[Region, Times] = {}
        """The regions that were timed ahead of their races."""

    def _prepare(self, region: Region, steps: Steps, inputs: Sequence[object]) -> Call:
        """Makes a first call, and raises if a library is too slow to start."""
        get_call = self._builder.get_call
        run: Callable[[list[object]], object]
        if steps[0] is region:
            run = partial(_spread, get_call(region).run)
        else:
            run = assemble(region.graph, steps, lambda x: get_call(x).run)
        is_ours = all(isinstance(step, Region) for step in steps)

        def call_once(inputs: Sequence[object], seconds: float) -> None:
            start = time.monotonic()
            run(list(inputs))
            _timing.wait(region.device)
            if not is_ours and time.monotonic() - start > seconds:
                raise TimeoutError

        call_once(inputs, _FIRST_CALL_SECONDS)
        if not is_ours and len(steps) == 1 and Symbols(region.graph).traced:
            call_once(_timing.make_inputs(region, scale=2), _NEW_SIZE_SECONDS)
        return lambda: run(list(inputs))

    def _time(
        self, region: Region, ways: Mapping[str, Steps], adds_copy: bool = False
    ) -> dict[str, Times]:
        """Leaves out the ways that fail. The copy makes PyTorch's way a mixed one."""
        builder, calls = self._builder, {}
        with suppress(Exception):
            inputs = _timing.make_inputs(region)
            for way, steps in ways.items():
                with suppress(Exception):
                    calls[way] = self._prepare(region, steps, inputs)
        if adds_copy and PYTORCH in calls:
            calls[MIXED] = partial(_copy_result, calls[PYTORCH])
        times = _timing.compare(calls, region.device)
        for part in list_regions(x for steps in ways.values() for x in steps):
            if not builder.find_failure(part):
                builder.get_call(part).forget_calls()
        return times

    def _freeze(self, region: Region) -> None:
        frozen = self._builder.frozen
        frozen |= {region.copies[x] for x in region.inputs if x in frozen}

    def _select(self, regions: Sequence[Region]) -> dict[str, Region]:
        return {
            self._builder.get_name(x): x
            for x in regions
            if _timing.can_time(x.device) and any(map(is_heavy, x.ops))
        }

    def _enter(self, region: Region) -> None:
        self._freeze(region)
        symbols = Symbols(region.graph)
        for op in filter(is_heavy, _list_work(region)):
            if op in self._alone:
                return
            # The views that lead to its inputs make no difference.
            sources = {_nodes.get_op(x) for x in op.all_input_nodes}
            self._alone[op] = name = Region([op], sources, symbols).key
            if name not in self._vendor:
                alone = Region([op], (), symbols)
                ways = {PYTORCH: _list_work(alone)}
                self._vendor[name] = self._time(alone, ways, adds_copy=True)

    def enter(self, regions: Sequence[Region]) -> None:
        """Times PyTorch's heavy ops, which need not wait for our compiler."""
        for region in self._select(regions).values():
            self._enter(region)

    def _time_ops(self, region: Region, ours: Times) -> dict[str, float]:
        """The time of our kernels for all the heavy ops of each key."""
        call = self._builder.get_call(region)
        observed = partial(call.run_observed, _timing.make_inputs(region))
        try:
            kernels = _timing.split_time(observed, region.device, ours.gpu_us)
        finally:
            call.forget_calls()
        names = [self._alone[op] for op in _list_work(region) if is_heavy(op)]
        labels = {task.name: task.labels for task in call.report.tasks}
        times_us: dict[str, float] = defaultdict(float)
        for kernel, kernel_us in kernels:
            task = kernel if kernel in labels else re.sub(r"_kernel\d+$", "", kernel)
            # Ops of one task share its time as they do PyTorch's.
            shares = [
                (name, self._vendor[name][PYTORCH].gpu_us)
                for name in (names[int(label)] for label in labels.get(task, ()))
                if PYTORCH in self._vendor[name]
            ]
            for name, share in shares:
                times_us[name] += kernel_us * share / sum(us for _, us in shares)
        return times_us

    def _list_detours(self, region: Region, ours: Times) -> list[_Detour]:
        """Ops that are alike go together, so that layers stay alike."""
        groups: dict[str, list[Node]] = {}
        for op in filter(is_heavy, _list_work(region)):
            groups.setdefault(self._alone[op], []).append(op)
        detours = []
        for name, ours_us in self._time_ops(region, ours).items():
            ops, plain = groups[name], self._vendor[name][PYTORCH]
            copy_us = self._vendor[name].get(MIXED, plain).gpu_us - plain.gpu_us
            theirs_us = sum(plain.gpu_us + copy_us * _count_passes(op) for op in ops)
            if (saved_us := ours_us - theirs_us * (1 + _MARGIN)) > 0:
                host_us = len(ops) * (_DETOUR_US + plain.host_us)
                detours.append(_Detour(saved_us, host_us, ops))
        return detours

    def _list_ways(self, region: Region) -> dict[str, list[Node]]:
        """Returns the ops that each way leaves to PyTorch."""
        work = _list_work(region)
        ways: dict[str, list[Node]] = {OURS: []}
        if all(PYTORCH in self._vendor[self._alone[x]] for x in work if is_heavy(x)):
            ways[PYTORCH] = work
        if ours := self._time(region, {OURS: [region]}).get(OURS):
            self._ours[region] = ours
            with suppress(RunError, torch.OutOfMemoryError):
                mixed = _pick_detours(self._list_detours(region, ours), ours)
                if 0 < len(mixed) < len(work):
                    ways[MIXED] = mixed
        return ways

    def _takes_more_memory(self, region: Region, ways: Mapping[str, Steps]) -> bool:
        """Whether the mix does, once all ways have run."""

        def count(steps: Steps) -> int:
            return count_peak_bytes(
                region.graph, steps, lambda x: self._builder.get_call(x).workspace_bytes
            )

        others = max(count(ways[OURS]), count(_list_work(region)))
        return count(ways[MIXED]) > others * (1 + _MEMORY_MARGIN)

    def _race(self, region: Region, ways: Mapping[str, Steps]) -> Race:
        found = self._time(region, ways)
        if OURS in found and region in self._ours:
            found[OURS] = Times(*map(min, found[OURS], self._ours[region]))
        times = {way: found[way].queued_us if way in found else None for way in ways}
        allowed = list(times)
        if {OURS, MIXED} <= found.keys() and self._takes_more_memory(region, ways):
            allowed.remove(MIXED)
        winner = min(
            allowed,
            key=lambda way: (times[way] or math.inf) * (1 + _MARGIN * (way == MIXED)),
        )
        names = sorted({get_name(op.target) for op in region.ops if is_heavy(op)})
        return Race(names, times, winner)

    def judge(self, regions: Sequence[Region]) -> tuple[list[Race], list[Node]]:
        """Returns the races, and the ops that PyTorch should run."""
        builder, distinct = self._builder, self._select(regions)
        self.enter(regions)
        builder.wait()
        left = {name: self._list_ways(x) for name, x in distinct.items()}
        steps = {
            name: {
                way: split(x.graph, set(ops)) if ops else [x]
                for way, ops in left[name].items()
            }
            for name, x in distinct.items()
        }
        for ways in steps.values():
            builder.start(list_regions(x for way in ways.values() for x in way))
        builder.wait()
        races = {name: self._race(x, steps[name]) for name, x in distinct.items()}
        slower = []
        for region in regions:
            if race := races.get(name := builder.get_name(region)):
                lost = set(left[name][race.winner])
                work = zip(region.ops, _list_work(distinct[name]), strict=True)
                slower += [op for op, copy in work if copy in lost]
        return list(races.values()), slower
