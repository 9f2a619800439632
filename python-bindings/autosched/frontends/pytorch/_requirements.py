"""What export has assumed of the sizes, as checks for the launch plan.

A plan checks *margins*: affine expressions, with products, that must not be negative.
Their symbols are the dynamic extents of the inputs, in order. A margin that needs
floats is asserted in the function instead.
"""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
import torch
from torch.utils._sympy.functions import Max
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.value_ranges import SymPyValueRangeAnalysis, ValueRanges

from .._nn import MAX_EXTENT, Graph, UnsupportedError, Value, format_max
from ._expressions import find_margin, get_kind, has_floats
from ._sizes import Sizes

_TORCH = os.path.join(os.path.dirname(torch.__file__), "")
_STRIDE_FINDERS = ("_reshape_view_helper", "check_contiguous", "should_swap")


def _rules_out_0_or_1(guard: Any) -> bool:
    if not guard.is_Relational:
        return False
    relation = guard.canonical
    ruled_out = (("!=", 0), ("!=", 1), (">", 1), (">=", 2))
    return (relation.rel_op, relation.rhs) in ruled_out


def _is_incidental(guard: Any, origin: Any) -> bool:
    """Whether PyTorch has asked only to find strides, or to rule out an extent of 0
    or 1, which our ops take as any other. A branch of the model is never that."""
    if not getattr(origin, "filename", "").startswith(_TORCH):
        return False
    if origin.name.startswith(_STRIDE_FINDERS) and isinstance(guard, sympy.Ne):
        return True
    return _rules_out_0_or_1(guard) and not any(
        "Mod" in get_kind(side) for side in guard.args
    )


def _format(expr: Any, names: dict[Any, str]) -> str:
    kind = get_kind(expr)
    if expr.is_Integer or expr.is_Symbol:
        return names.get(expr) or f"({expr})"
    parts = [_format(part, names) for part in expr.args]
    if kind in ("Pow", "PowByNatural") and expr.args[1] in range(1, 65):
        kind, parts = "Mul", parts[:1] * int(expr.args[1])
    if kind == "Max":
        return functools.reduce(format_max, parts)
    if kind == "Min":
        return f"(-{functools.reduce(format_max, [f'(-{x})' for x in parts])})"
    operators = {"Add": "+", "Mul": "*", "Mod": "mod", "PythonMod": "mod"}
    operators |= {"FloorDiv": "floordiv", "CleanDiv": "floordiv", "CeilDiv": "ceildiv"}
    if kind not in operators:
        raise UnsupportedError(f"no call can check {expr}; fix its sizes")
    # An empty tensor may make a divisor 0, which must not stop the call.
    if kind not in ("Add", "Mul") and not expr.args[1].is_Integer:
        parts[1] = format_max(parts[1], "1")
    return f"({f' {operators[kind]} '.join(parts)})"


class Requirements:
    def __init__(self, sizes: Sizes, inputs: Sequence[Value]) -> None:
        self._sizes = sizes
        # Each symbol's value as text, and what to tell the user that it is.
        self._names: dict[Any, str] = {}
        self._legend: dict[Any, str] = {}
        self._places = [
            (extent, sizes.describe(value, f"input {index}", axis))
            for index, value in enumerate(inputs)
            for axis, extent in enumerate(value.shape)
            if not isinstance(extent, int)
        ]
        for number, (extent, place) in enumerate(self._places):
            symbol, *others = extent.free_symbols
            if not others and symbol not in self._names:
                offset, factor = extent.subs(symbol, 0), extent.coeff(symbol)
                self._names[symbol] = f"((s{number} - ({offset})) floordiv {factor})"
                self._legend[symbol] = f"{extent} is {place}"

    def state(self, graph: Graph) -> dict[str, str]:
        """Returns each margin, with the message for sizes that make it negative.
        Those with floats go to `graph`."""
        if not self._places:
            return {}
        return dict([*self._list_extents(), *self._state_guards(graph)])

    def list_own(self) -> dict[str, str]:
        """The same without the guards, for a caller who checks those."""
        return dict(self._list_extents())

    def _explain(self, what: object, expr: Any) -> str:
        legend = ", ".join(sorted(self._legend[each] for each in expr.free_symbols))
        return f"the model was exported for {what}, where {legend}"

    def _list_extents(self) -> Iterator[tuple[str, str]]:
        for number, (extent, place) in enumerate(self._places):
            low, high = self._sizes.get_range(extent)
            message = f"the model was exported for {place} from {low} to {high:.0f}"
            if low > 0:
                yield f"s{number} - {low}", message
            if high < MAX_EXTENT:
                yield f"{high:.0f} - s{number}", message
            if extent.is_Symbol and self._legend[extent] == f"{extent} is {place}":
                continue
            # Only torch.compile passes on such an extent, which is an op's result.
            if has_floats(extent):
                continue
            message = self._explain(f"{place} to be {extent}", extent)
            yield f"s{number} - {_format(extent, self._names)}", message
            yield f"{_format(extent, self._names)} - s{number}", message

    def _state_guards(self, graph: Graph) -> Iterator[tuple[str, str]]:
        for extent in self._sizes.positives:
            extent = self._sizes.environment.replace(extent)
            yield from self._state(graph, sympy.Ge(extent, 1, evaluate=False), set())
        for guard, origin in self._sizes.list_origins():
            guard = self._sizes.environment.replace(guard)
            # Export assumes that no extent is 0 or 1, and takes what holds for 2 to
            # hold below. It assumes no such thing of a number.
            extents = guard.free_symbols - self._sizes.numbers
            if extents != guard.free_symbols or not _is_incidental(guard, origin):
                yield from self._state(
                    graph, guard, set() if "Mod" in str(guard) else extents
                )

    def _state(
        self, graph: Graph, guard: Any, lenient: set[Any]
    ) -> Iterator[tuple[str, str]]:
        """`guard` need only hold once the `lenient` symbols are raised to 2."""
        symbols = guard.free_symbols
        if (
            not symbols
            or not symbols <= self._names.keys()
            or self._always_holds(guard)
        ):
            return
        message = self._explain(guard, guard)
        guard = self._sizes.remove_floats(guard)
        margin = find_margin(guard)
        if has_floats(margin):
            other = guard.xreplace({x: Max(x, 2, evaluate=False) for x in lenient})
            margin = Max(margin, find_margin(other), evaluate=False)
            graph.require(self._sizes.compute(graph, margin), message)
            return
        text = _format(margin, self._names)
        if lenient:
            raised = {x: format_max(self._names[x], "2") for x in lenient}
            text = format_max(text, _format(margin, self._names | raised))
        yield text, message

    def _always_holds(self, guard: Any) -> bool:
        """By the bounds alone, which have checks of their own."""
        ranges = {}
        for symbol in guard.free_symbols:
            low, high = self._sizes.get_range(symbol)
            ranges[symbol] = ValueRanges(low, math.floor(min(high, MAX_EXTENT)))
        return bool(sympy_interp(SymPyValueRangeAnalysis, ranges, guard).lower)
