"""Ops that read at indices which are data. An index out of range is an error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value, broadcast_shapes
from .._refusals import DEPENDS_ON_DATA
from .table import Call, as_vector, rule, wrap


def is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in ("bool", "uint8")


def _index(x: Value, indices: Sequence[Value | None], **bounds: bool) -> Value:
    """The indices' dimensions stand where they do, or first if they are apart."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    shape = broadcast_shapes((), *[index.shape for index in given.values()])
    first = min(given) if max(given) - min(given) < len(given) else 0
    rank = x.rank - len(given) + len(shape)
    free = (dim for dim in range(rank) if not first <= dim < first + len(shape))
    return x.gather(
        [
            given[dim].place(first + len(shape) - given[dim].rank, rank)
            if dim in given
            else x.graph.iota(extent, next(free), rank)
            for dim, extent in enumerate(x.shape)
        ],
        **bounds,
    )


@rule("index.Tensor")
def _index_checked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    if any(map(is_mask, indices)):
        raise UnsupportedError(DEPENDS_ON_DATA)
    return _index(x, indices, wrap=True)


@rule("_unsafe_index")
def _index_unchecked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    return _index(x, indices, wrap=True, clamp=True)


@rule("index_select")
def _index_select(call: Call, x: Value, dim: int, index: Value) -> Value:
    x = as_vector(x)
    return _index(x, [*[None] * wrap(dim, x.rank), index])


@rule("embedding")
def _embedding(call: Call, table: Value, index: Value, *_: Any) -> Value:
    """Its other arguments concern gradients."""
    return _index(table, [index])


def take_along(x: Value, dim: int, index: Value, **bounds: bool) -> Value:
    """As `torch.gather`."""
    indices = [x.graph.iota(n, each, x.rank) for each, n in enumerate(index.shape)]
    indices[dim] = index
    return x.gather(indices, **bounds)


def take_slices(x: Value, index: Value, **bounds: bool) -> Value:
    """As `x[index]`."""
    return _index(x, [index], **bounds)


def check(x: Value, holds: Value, message: str) -> Value:
    """Returns `x`, after failing the call unless all of `holds` is true."""
    shape = broadcast_shapes(x.shape, holds.shape)
    return x.graph.add("check", [x, holds], shape, x.dtype, message=f'"{message}"')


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
