"""Ops that read at indices which are data. An index out of range is an error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value
from ..._nn.indexing import take, take_along
from .._refusals import DEPENDS_ON_DATA
from .table import Call, as_vector, rule, wrap


def is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in ("bool", "uint8")


@rule("index.Tensor")
def _index_checked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    if any(map(is_mask, indices)):
        raise UnsupportedError(DEPENDS_ON_DATA)
    return take(x, indices, wrap=True)


@rule("_unsafe_index")
def _index_unchecked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    return take(x, indices, wrap=True, clamp=True)


@rule("index_select")
def _index_select(call: Call, x: Value, dim: int, index: Value) -> Value:
    x = as_vector(x)
    return take(x, [*[None] * wrap(dim, x.rank), index])


@rule("embedding")
def _embedding(call: Call, table: Value, index: Value, *_: Any) -> Value:
    """Its other arguments concern gradients."""
    return take(table, [index])


@rule("gather")
def _gather(call: Call, x: Value, dim: int, index: Value, _: bool) -> Value:
    return take_along(as_vector(x), dim, as_vector(index))


@rule("take")
def _take(call: Call, x: Value, index: Value) -> Value:
    return x.reshape((x.count,)).gather([index], wrap=True)


@rule("one_hot")
def _one_hot(call: Call, x: Value, _: Any) -> Value:
    classes = call.graph.iota(call.shape[-1])
    return classes.gather([x]).unsqueeze(x.rank).map("eq", classes)
