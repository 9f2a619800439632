"""Floats that the host computes from sizes, such as a length times a scale.

A launch plan rounds each step as IEEE 754 does, so a size that follows from one is
the framework's at every extent.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ._graph import Graph
from ._value import Result

Element: TypeAlias = Literal["f32", "f64"]

_OPS = {
    "add": "arith.addf",
    "ceil": "math.ceil",
    "div": "arith.divf",
    "floor": "math.floor",
    "max": "arith.maxnumf",
    "min": "arith.minnumf",
    "mul": "arith.mulf",
    "round": "math.roundeven",
    "sqrt": "math.sqrt",
}


@dataclass(frozen=True)
class HostFloat:
    graph: Graph
    result: Result
    element: Element

    @staticmethod
    def from_size(graph: Graph, size: Result, element: Element = "f64") -> HostFloat:
        wide = graph.add_text("arith.index_cast {} : index to i64", size)
        result = graph.add_text(f"arith.sitofp {{}} : i64 to {element}", wide)
        return HostFloat(graph, result, element)

    @staticmethod
    def from_number(graph: Graph, number: float, element: Element = "f64") -> HostFloat:
        bits = np.array(number, ">f8" if element == "f64" else ">f4").tobytes().hex()
        result = graph.add_text(f"arith.constant 0x{bits} : {element}")
        return HostFloat(graph, result, element)

    def map(self, function: str, *others: HostFloat | float) -> HostFloat:
        operands = [
            x
            if isinstance(x, HostFloat)
            else self.from_number(self.graph, x, self.element)
            for x in (self, *others)
        ]
        text = f"{_OPS[function]} {', '.join(['{}'] * len(operands))} : {self.element}"
        result = self.graph.add_text(text, *[x.result for x in operands])
        return HostFloat(self.graph, result, self.element)

    def truncate(self) -> Result:
        """Returns the `index` that is next towards zero."""
        text = f"arith.fptosi {{}} : {self.element} to i64"
        wide = self.graph.add_text(text, self.result)
        return self.graph.add_text("arith.index_cast {} : i64 to index", wide)
