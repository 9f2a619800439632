"""Reads, writes and scans at indices that are data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._text import quote
from ._types import broadcast_shapes
from ._value import Value


def take(x: Value, indices: Sequence[Value | None], **bounds: bool) -> Value:
    """As `x[indices]`. The indices' dimensions stand where they do, or first
    if they are apart."""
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


def take_along(x: Value, dim: int, index: Value, **bounds: bool) -> Value:
    """Reads along `dim` where `index` says, and elsewhere at its own position."""
    indices = [x.graph.iota(n, each, x.rank) for each, n in enumerate(index.shape)]
    indices[dim] = index
    return x.gather(indices, **bounds)


def take_slices(x: Value, index: Value, **bounds: bool) -> Value:
    """As `x[index]`."""
    return take(x, [index], **bounds)


def check(x: Value, holds: Value, message: str) -> Value:
    """Returns `x`, after failing the call unless all of `holds` is true."""
    shape = broadcast_shapes(x.shape, holds.shape)
    return x.graph.add("check", [x, holds], shape, x.dtype, message=quote(message))


def check_index(index: Value, extent: Any) -> Value:
    index, size = index.cast("int64"), index.graph.integer(extent)
    message = "an index is out of range"
    message += f" for a dimension of size {extent}" * isinstance(extent, int)
    index = (index < 0).select(index + size, index)
    return check(index, (index >= 0) & (index < size), message)


def get_fold(function: str, dtype: str) -> str:
    """Booleans are added by `max` and multiplied by `min`."""
    logical = {"add": "max", "mul": "min"} if dtype == "bool" else {}
    return logical.get(function, function)


def scatter(
    x: Value,
    dim: int,
    index: Value,
    updates: Value,
    function: str = "",
    wraps: bool = False,
    checked: bool = True,
) -> Value:
    """The indices and the updates are broadcast to what `nn.scatter` takes."""
    if 0 in index.shape:
        return x
    count = index.shape[dim]
    shape = (*x.shape[:dim], count, *x.shape[dim + 1 :])
    return x.graph.add(
        f"scatter {get_fold(function, x.dtype)}",
        [x, index, updates.cast(x.dtype).broadcast(shape)],
        x.shape,
        x.dtype,
        [count],
        dim=dim,
        wrap=wraps,
        checked=checked,
    )


def scan(x: Value, function: str, dim: int) -> Value:
    if x.shape[dim] in (0, 1):
        return x
    function = get_fold(function, x.dtype)
    return x.graph.add(f"scan {function}", [x], x.shape, x.dtype, dim=dim)
