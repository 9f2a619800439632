"""Floats that follow from open sizes, as in `floor(height * 0.7)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._nn import Extent, Graph, HostFloat

# Each integer up to this is a float.
EXACT = 2**24

FUNCTIONS: dict[str, Any] = {
    "add": np.add,
    "ceil": np.ceil,
    "div": np.divide,
    "floor": np.floor,
    "max": np.fmax,
    "min": np.fmin,
    "mul": np.multiply,
    "round": np.round,
    "sqrt": np.sqrt,
}


@dataclass(frozen=True)
class Real:
    function: str
    """One of `FUNCTIONS`, or "size", which converts an extent."""
    operands: tuple[Any, ...]
    dtype: str

    def list_leaves(self) -> Iterator[Any]:
        """Its extents and its floats."""
        for each in self.operands:
            yield from each.list_leaves() if isinstance(each, Real) else [each]

    def evaluate(self, find: Callable[[Extent], int]) -> float:
        if self.function == "size":
            return float(np.array(find(self.operands[0]), self.dtype))
        numbers = [
            x.evaluate(find) if isinstance(x, Real) else x for x in self.operands
        ]
        with np.errstate(all="ignore"):
            return float(FUNCTIONS[self.function](*np.array(numbers, self.dtype)))

    def compute(self, graph: Graph) -> HostFloat:
        element: Any = "f32" if self.dtype == "float32" else "f64"
        if self.function == "size":
            return HostFloat.from_size(graph, graph.get_size(self.operands[0]), element)
        first, *others = (
            x.compute(graph)
            if isinstance(x, Real)
            else HostFloat.from_number(graph, x, element)
            for x in self.operands
        )
        return first.map(self.function, *others)

    def to_fraction(self) -> tuple[Extent, int, list[Extent]] | None:
        """Returns a numerator and a denominator, if no step is rounded as long as
        some extents, which come third, are at most `EXACT`."""
        if self.function == "size":
            return self.operands[0], 1, list(self.operands)
        real, *numbers = sorted(self.operands, key=lambda x: not isinstance(x, Real))
        if not (found := real.to_fraction()) or Real in map(type, numbers):
            return None
        above, below, limited = found
        if self.function in ("floor", "ceil"):
            whole = (above + (below - 1) * (self.function == "ceil")) // below
            return whole, 1, limited
        if self.function == "div" and real is self.operands[0] and numbers[0]:
            numbers = [1 / numbers[0]]
        elif self.function != "mul":
            return None
        if not (0 < numbers[0] < 256 and (numbers[0] * 256).is_integer()):
            return None
        factor, divisor = numbers[0].as_integer_ratio()
        odd = factor // (factor & -factor)
        return above * factor, below * divisor, [*limited, above * odd]
