"""Times PyTorch's own kernels against ours, to keep the faster.

Each heavy op is first timed alone. That overlooks fusion and layouts, so the choice is
made between whole runs of a region: all ours, all PyTorch's, or a mix in which
PyTorch runs the ops that it was faster at.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Collection, Container, Sequence
from typing import Any

import torch

from ..._explanation import Race
from ..pytorch._refusals import get_name
from . import _nodes
from ._assembly import assemble
from ._building import Builder
from ._calls import RegionCall
from ._nodes import Node, get_traced
from ._regions import Region, Symbols, split

OURS, MIXED, PYTORCH = "autosched", "mixed", "PyTorch"

_HEAVY = re.compile(r"mm$|mv$|convolution|attention")
# Leaving our kernels and coming back costs the host about this.
_DETOUR_US = 10
# Some libraries search, or compile, for each shape. The first call also loads them.
_FIRST_CALL_SECONDS, _NEW_SIZE_SECONDS = 10, 0.25
_SAMPLES, _SAMPLE_US, _MAX_CALLS = 3, 2000, 20
# A mix must gain this share, since it has more calls that a busy host may delay.
_MARGIN = 0.02


def can_time(device: Any) -> bool:
    return bool(device.type == "cuda")


def wait(device: Any) -> None:
    torch.cuda.synchronize(device)


def time_us(call: Callable[[], object], device: Any) -> float:
    """The least time of a call among several in a row, by the GPU's clock."""

    def sample(calls: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / calls

    with torch.cuda.device(device):
        calls = min(math.ceil(_SAMPLE_US / max(sample(1), 1)), _MAX_CALLS)
        return min(sample(calls) for _ in range(_SAMPLES))


def _make_inputs(region: Region, scale: int = 1) -> list[Any]:
    """Integers may be indices, so they are 0. Inputs of one type share their memory."""
    traced = [get_traced(x) for x in region.graph.find_nodes(op="placeholder")]
    symbols = Symbols(region.graph).traced
    known = {symbol: scale * x.node.hint for symbol, x in symbols.items()}

    def evaluate(number: Any) -> int:
        if not isinstance(number, torch.SymInt):
            return int(number)
        return int(number.node.expr.xreplace(known))

    def count(tensor: Any) -> int:
        return math.prod(map(evaluate, tensor.shape))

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
        if any(source is write.args[0] for write in region.writes):
            block = block.clone()
        shape = [evaluate(value.shape[dim]) for dim in order]
        return block.view(shape).permute(_nodes.invert(order))

    return [make(*pair) for pair in zip(region.inputs, traced, strict=True)]


def _list_work(graph: Any) -> list[Node]:
    return [node for node in graph.nodes if _nodes.does_work(node)]


def _is_heavy(op: Node) -> bool:
    return bool(_HEAVY.search(get_name(op.target)))


class Referee:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def _time(self, region: Region, left: Container[Node]) -> float | None:
        """Runs a region with the ops `left` in PyTorch. Returns None if that fails."""
        builder, device = self._builder, region.device
        on = builder.settings.options.get("on", "auto")

        def get_function(part: Region) -> Callable[..., Any]:
            return RegionCall(part, builder.built[builder.get_name(part)], on).run

        def is_quick(scale: int, seconds: float) -> bool:
            inputs = _make_inputs(region, scale)
            start = time.monotonic()
            run(inputs)
            wait(device)
            return time.monotonic() - start <= seconds

        try:
            steps = split(region.graph, left)
            run = assemble(region.graph, steps, get_function)
            if not all(isinstance(step, Region) for step in steps):
                if not is_quick(1, _FIRST_CALL_SECONDS):
                    return None
                is_dynamic = _nodes.find_symbols(region.graph.nodes)
                if (
                    is_dynamic
                    and len(region.ops) == 1
                    and not is_quick(2, _NEW_SIZE_SECONDS)
                ):
                    return None
            inputs = _make_inputs(region)
            run(list(inputs))
            return time_us(lambda: run(list(inputs)), device)
        except Exception:
            return None

    def _freeze(self, region: Region) -> None:
        frozen = self._builder.frozen
        frozen |= {region.copies[x] for x in region.inputs if x in frozen}

    def _find_losers(self, regions: Sequence[Region]) -> tuple[set[Node], set[Node]]:
        """Returns the heavy ops that the vendor runs faster, and those it fails at."""
        alone: dict[Node, Region] = {}
        for region in regions:
            symbols = Symbols(region.graph)
            for op in filter(_is_heavy, _list_work(region.graph)):
                alone[op] = Region([op], (), symbols)
                self._freeze(alone[op])
        names = {op: self._builder.get_name(x) for op, x in alone.items()}
        distinct = {names[op]: x for op, x in alone.items()}
        theirs = {
            name: self._time(x, _list_work(x.graph)) for name, x in distinct.items()
        }
        rivals = {
            name: us
            for name, us in theirs.items()
            if us is not None and us > _DETOUR_US
        }
        self._builder.build([distinct[name] for name in rivals])
        lost = {
            name
            for name, us in rivals.items()
            if us < (self._time(distinct[name], ()) or math.inf)
        }
        return (
            {op for op, name in names.items() if name in lost},
            {op for op, name in names.items() if theirs[name] is None},
        )

    def _race(
        self, region: Region, losers: Collection[Node], failed: Collection[Node]
    ) -> tuple[Race, list[int]]:
        """Also returns the places among the region's ops of those to leave."""
        work = _list_work(region.graph)
        ways: dict[str, list[Node]] = {OURS: []}
        if not any(op in failed for op in work):
            ways[PYTORCH] = work
        if 0 < len(mixed := [op for op in work if op in losers]) < len(work):
            ways[MIXED] = mixed
            steps = split(region.graph, set(mixed))
            self._builder.build([x for x in steps if isinstance(x, Region)])
        times = {way: self._time(region, set(left)) for way, left in ways.items()}
        winner = min(
            times,
            key=lambda way: (times[way] or math.inf) * (1 + _MARGIN * (way == MIXED)),
        )
        names = sorted({get_name(op.target) for op in work if _is_heavy(op)})
        left = set(ways[winner])
        return Race(names, times, winner), [n for n, x in enumerate(work) if x in left]

    def judge(self, regions: Sequence[Region]) -> tuple[list[Race], list[Node]]:
        """Returns the races, and the ops that PyTorch should run."""
        builder = self._builder
        regions = [
            x for x in regions if can_time(x.device) and any(map(_is_heavy, x.ops))
        ]
        distinct = {builder.get_name(x): x for x in regions}
        for region in distinct.values():
            self._freeze(region)
        losers, failed = self._find_losers(list(distinct.values()))
        results = {name: self._race(x, losers, failed) for name, x in distinct.items()}
        return [race for race, _ in results.values()], [
            x.ops[n] for x in regions for n in results[builder.get_name(x)][1]
        ]
