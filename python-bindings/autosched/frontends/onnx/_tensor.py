"""A value, with what is known of it when the model is imported."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._nn import Value, is_float, is_static
from ._algebra import Size
from ._reals import Real

# A larger tensor is data, and no shape or list of axes.
MOST_KNOWN = 256


@dataclass(frozen=True, eq=False)
class Tensor(Value):
    elements: NDArray[Any] | None = None
    """Python's numbers, `Size`s and `Real`s, if they are known."""
    narrow: str | None = None
    """ONNX's element type, if `dtype` only carries it."""
    sources: Sequence[Tensor] | None = field(default=None, repr=False)
    """Those from whose elements its own could be worked out."""
    key: Hashable = None
    """What a later pass must be told, to work them out: see `Walk.demanded`."""
    producer: Any = field(default=None, repr=False)
    """The `Node` whose output it is."""

    @property
    def kind(self) -> str:
        return self.narrow or self.dtype

    @property
    def is_small(self) -> bool:
        return is_static(self.shape) and self.count <= MOST_KNOWN

    @property
    def number(self) -> Any:
        """What all its elements are, if that is one known number or size."""
        found = set() if self.elements is None else {*map(repr, self.elements.flat)}
        if self.elements is None or len(found) != 1:
            return None
        return None if isinstance(first := self.elements.flat[0], Real) else first


def describe(value: Value, **facts: Any) -> Tensor:
    if isinstance(value, Tensor):
        return replace(value, **facts)
    return Tensor(value.graph, value.result, value.shape, value.dtype, **facts)


def to_elements(array: Any) -> NDArray[Any]:
    plain = np.asarray(array)
    if is_float(plain.dtype.name):
        plain = plain.astype(np.float64)
    return plain.astype(object)


def round_element(element: Any, dtype: str) -> Any:
    """Raises `OverflowError` for an integer that the type cannot hold."""
    if isinstance(element, (Size, Real)):
        return element
    if is_float(dtype):
        return float(np.float64(element).astype(dtype))
    return np.dtype(dtype).type(element if dtype == "bool" else int(element)).item()
