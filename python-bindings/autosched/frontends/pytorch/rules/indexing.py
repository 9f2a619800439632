"""Ops that read at indices which are data. An index out of range is an error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value, broadcast_shapes
from .._refusals import DEPENDS_ON_DATA
from .table import Call, rule, wrap


def _is_mask(index: Value | None) -> bool:
    return index is not None and index.dtype in ("bool", "uint8")


def _index(
    call: Call, x: Value, indices: Sequence[Value | None], **bounds: bool
) -> Value:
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
            else call.graph.iota(extent, next(free), rank)
            for dim, extent in enumerate(x.shape)
        ],
        **bounds,
    )


@rule("index.Tensor")
def _index_checked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    if any(map(_is_mask, indices)):
        raise UnsupportedError(DEPENDS_ON_DATA)
    return _index(call, x, indices, wrap=True)


@rule("_unsafe_index")
def _index_unchecked(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    return _index(call, x, indices, wrap=True, clamp=True)


@rule("index_select")
def _index_select(call: Call, x: Value, dim: int, index: Value) -> Value:
    x = x if x.rank else x.unsqueeze(0)
    return _index(call, x, [*[None] * wrap(dim, x.rank), index])


@rule("embedding")
def _embedding(call: Call, table: Value, index: Value, *_: Any) -> Value:
    """Its other arguments concern gradients."""
    return _index(call, table, [index])


@rule("gather")
def _gather(call: Call, x: Value, dim: int, index: Value, _: bool) -> Value:
    x, index = (each if each.rank else each.unsqueeze(0) for each in (x, index))
    indices = [call.graph.iota(n, each, x.rank) for each, n in enumerate(index.shape)]
    indices[dim] = index
    return x.gather(indices)


@rule("take")
def _take(call: Call, x: Value, index: Value) -> Value:
    return x.reshape((x.count,)).gather([index], wrap=True)


@rule("one_hot")
def _one_hot(call: Call, x: Value, _: Any) -> Value:
    classes = call.graph.iota(call.shape[-1])
    return classes.gather([x]).unsqueeze(x.rank).map("eq", classes)


@rule("index_put _unsafe_index_put")
def _index_put(
    call: Call,
    x: Value,
    indices: Sequence[Value | None],
    value: Value,
    accumulate: bool,
) -> Any:
    """`x[mask] = value` is a choice for each element, if all get the same."""
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if len(given) != 1 or not _is_mask(given[0][1]):
        return NotImplemented
    dim, mask = given[0]
    trailing = x.rank - dim - mask.rank
    cut = max(value.rank - trailing, 0)
    if any(extent != 1 for extent in value.shape[:cut]):
        return NotImplemented
    value = value.reshape(value.shape[cut:]).cast(x.dtype)
    if accumulate:
        value = (call.promote(x) + call.promote(value)).cast(x.dtype)
    return mask.cast("bool").place(dim, x.rank).select(value, x)
