"""Writes a function in the nn dialect, and has the compiler lower it to linalg.

docs/reference/nn.md says what each op means. Nothing here knows a framework.
"""

from ._floats import HostFloat
from ._graph import Graph, lower
from ._text import format_map, format_max
from ._types import (
    MAX_EXTENT,
    Extent,
    Shape,
    UnsupportedError,
    broadcast_shapes,
    is_complex,
    is_float,
    is_static,
    widen,
)
from ._value import Result, Value

__all__ = [
    "MAX_EXTENT",
    "Extent",
    "Graph",
    "HostFloat",
    "Result",
    "Shape",
    "UnsupportedError",
    "Value",
    "broadcast_shapes",
    "format_map",
    "format_max",
    "is_complex",
    "is_float",
    "is_static",
    "lower",
    "widen",
]
