"""What the import has assumed of the sizes, as checks for each call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._nn import MAX_EXTENT, Extent, Graph, Shape, format_max
from ._algebra import Size, Symbol, fold, lift, list_symbols
from ._sizes import Sizes

_OPERATORS = {"addi": "+", "muli": "*", "floordivsi": "floordiv"}


def _format_call(function: str, lhs: str, rhs: str) -> str:
    if function == "maxsi":
        return format_max(lhs, rhs)
    if function == "minsi":
        return f"(-{format_max(f'(-{lhs})', f'(-{rhs})')})"
    return f"({lhs} {_OPERATORS[function]} {rhs})"


class Requirements:
    def __init__(self, sizes: Sizes, shapes: Mapping[str, Shape]) -> None:
        self._sizes, self._shapes = sizes, shapes
        self._places = [
            (extent, name, axis)
            for name, shape in shapes.items()
            for axis, extent in enumerate(shape)
            if isinstance(extent, Size)
        ]
        self._first: dict[Extent, int] = {}
        """For each open extent, the number of its first place."""
        for number, (extent, _, _) in enumerate(self._places):
            self._first.setdefault(extent, number)

    def _format(self, extent: Extent) -> str:
        def name(leaf: Any) -> str:
            is_open = isinstance(leaf, Symbol)
            return f"s{self._first[lift(leaf)]}" if is_open else f"({leaf})"

        return fold(extent, name, _format_call)

    def _list_own(self) -> Iterator[tuple[str, str]]:
        for number, (extent, name, axis) in enumerate(self._places):
            own, place = f"s{number}", f"axis {axis} of '{name}'"
            if (text := self._format(extent)) != own:
                for margin in (f"{own} - {text}", f"{text} - {own}"):
                    yield margin, f"{place} must equal {extent}"
                continue
            [symbol] = list_symbols(extent)
            if symbol.low > 0:
                yield f"{own} - {symbol.low}", f"{place} must be at least {symbol.low}"
            if symbol.high < MAX_EXTENT:
                yield f"{symbol.high} - {own}", f"{place} must be at most {symbol.high}"

    def state(self, graph: Graph) -> dict[str, str]:
        """Returns the margins for `Graph.finish`, and asserts those that it cannot."""
        margins = dict(self._list_own())
        for margin, need, takes_floats in self._sizes.list_checks():
            if takes_floats:
                graph.require(graph.get_size(margin), need)
            else:
                margins[self._format(margin)] = need
        return margins

    def are_met(self, given: Mapping[str, Sequence[int]]) -> bool:
        def find(symbol: Symbol) -> int:
            _, name, axis = self._places[self._first[lift(symbol)]]
            return given[name][axis]

        def evaluate(extent: Extent) -> int:
            return self._sizes.evaluate(extent, find)

        symbols = {each for extent in self._first for each in list_symbols(extent)}
        shapes = self._shapes.items()
        try:
            return (
                all(len(own) == len(given[name]) for name, own in shapes)
                and all(each.low <= find(each) <= each.high for each in symbols)
                and all([*map(evaluate, own)] == [*given[name]] for name, own in shapes)
                and all(evaluate(x[0]) >= 0 for x in self._sizes.list_checks())
            )
        except (ArithmeticError, ValueError):
            return False
