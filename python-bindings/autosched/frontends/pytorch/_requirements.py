"""What export has assumed of the sizes, as checks for the launch plan.

A plan checks *margins*: affine expressions, with products, that must not be negative.
Their symbols are the dynamic extents of the inputs, in order. A margin that needs
floats is asserted in the function instead.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from torch.utils._sympy.functions import CeilToInt, FloorToInt, Max, Min
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.value_ranges import SymPyValueRangeAnalysis, ValueRanges

from .._nn import MAX_EXTENT, Graph, UnsupportedError, Value, format_max
from ._sizes import Sizes, get_kind, has_floats


def _rules_out_0_or_1(guard: Any) -> bool:
    if not guard.is_Relational:
        return False
    relation = guard.canonical
    ruled_out = (("!=", 0), ("!=", 1), (">", 1), (">=", 2))
    return (relation.rel_op, relation.rhs) in ruled_out


def _compare(lhs: Any, rhs: Any) -> Any:
    """Returns 1, 0 or -1 for floats. SymPy must not regroup their terms."""
    number = sympy.Add(lhs, sympy.Mul(-1, rhs, evaluate=False), evaluate=False)
    above = Min(Max(number, 0.0, evaluate=False), 1.0, evaluate=False)
    below = Max(Min(number, 0.0, evaluate=False), -1.0, evaluate=False)
    return CeilToInt(above, evaluate=False) + FloorToInt(below, evaluate=False)


def _find_margin(guard: Any) -> Any:
    """Returns an integer that is negative exactly if `guard` fails."""
    if guard in (sympy.true, sympy.false):
        return sympy.Integer(0 if guard else -1)
    if isinstance(guard, (sympy.And, sympy.Or)):
        extreme = sympy.Min if isinstance(guard, sympy.And) else sympy.Max
        return extreme(*map(_find_margin, guard.args), evaluate=False)
    if isinstance(guard, sympy.Not):
        return -1 - _find_margin(guard.args[0])
    if not guard.is_Relational:
        raise UnsupportedError(f"no call can check {guard}; fix its sizes")
    lhs, rhs = guard.args
    excess = lhs - rhs if lhs.is_integer and rhs.is_integer else _compare(lhs, rhs)
    distance = sympy.Max(excess, -excess, evaluate=False)
    return {
        ">=": excess,
        ">": excess - 1,
        "<=": -excess,
        "<": -excess - 1,
        "==": -distance,
        "!=": distance - 1,
    }[guard.rel_op]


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
        for guard in self._sizes.list_guards():
            guard = self._sizes.environment.replace(guard)
            symbols = guard.free_symbols
            if not symbols or not symbols <= self._names.keys():
                continue
            if self._always_holds(guard):
                continue
            # Export assumes that no extent is 0 or 1, and takes what holds for 2 to
            # hold below. It assumes no such thing of a number.
            extents = set() if "Mod" in str(guard) else symbols - self._sizes.numbers
            if extents == symbols and _rules_out_0_or_1(guard):
                continue
            message = self._explain(guard, guard)
            guard = self._sizes.remove_floats(guard)
            margin = _find_margin(guard)
            if has_floats(margin):
                lenient = guard.xreplace(
                    {x: Max(x, 2, evaluate=False) for x in extents}
                )
                margin = Max(margin, _find_margin(lenient), evaluate=False)
                graph.require(self._sizes.compute(graph, margin), message)
                continue
            text = _format(margin, self._names)
            if extents:
                raised = {x: format_max(self._names[x], "2") for x in extents}
                text = format_max(text, _format(margin, self._names | raised))
            yield text, message

    def _always_holds(self, guard: Any) -> bool:
        """By the bounds alone, which have checks of their own."""
        ranges = {}
        for symbol in guard.free_symbols:
            low, high = self._sizes.get_range(symbol)
            ranges[symbol] = ValueRanges(low, math.floor(min(high, MAX_EXTENT)))
        return bool(sympy_interp(SymPyValueRangeAnalysis, ranges, guard).lower)
