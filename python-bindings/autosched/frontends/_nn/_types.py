"""Element types, by NumPy's names, and shapes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

MAX_EXTENT = 2**30

Extent: TypeAlias = Any
"""An `int`, or a symbolic size that has arithmetic and structural equality."""
Shape: TypeAlias = "tuple[Extent, ...]"


class UnsupportedError(Exception):
    """Says why an op cannot be imported, as a clause."""


def is_float(dtype: str) -> bool:
    return "float" in dtype


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def is_static(extents: Iterable[Extent]) -> bool:
    return all(isinstance(extent, int) for extent in extents)


def widen(dtype: str) -> str:
    """The type that arithmetic on `dtype` is done in."""
    return "float32" if is_float(dtype) and dtype != "float64" else dtype


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = zip(*[(1,) * (rank - len(each)) + each for each in shapes], strict=True)
    return tuple(next((n for n in column if n != 1), 1) for column in columns)
