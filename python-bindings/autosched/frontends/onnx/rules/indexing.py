"""Ops that read or write at indices which are data. One out of range is an error."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._nn import UnsupportedError, Value, is_float, widen
from ..._nn.indexing import check_index, scatter, take, take_along
from .._node import Node
from .._tensor import Tensor
from .moves import cut
from .shapes import reshape
from .table import choose, replace_at, rule, wrap

_REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")


def _read_indices(node: Node, elements: Any) -> Any:
    return np.array([*map(node.decide, elements.flat)], int).reshape(elements.shape)


@rule("Gather")
def _gather(node: Node, x: Tensor, index: Tensor, *, axis: int) -> Value:
    dim = wrap(axis, x.rank)
    shape, extent = replace_at(x.shape, dim, *index.shape), x.shape[dim]
    if index.count == 1 and (position := index.number) is not None:
        position += 0 if node.sizes.holds(position) else extent
        problem = f"the index {index.number} is out of range"
        for margin in (position, extent - 1 - position):
            node.sizes.require(margin, problem)
        return reshape(node, cut(node, x, dim, position, 1), shape)
    value = take(x, [*[None] * dim, index], wrap=True)
    return node.fold(
        value, lambda a, at: np.take(a, _read_indices(node, at), dim), x, index
    )


def _require_inside(node: Node, index: Value, x: Value, dim: int) -> None:
    pairs = zip(index.shape, x.shape, strict=True)
    for each, (own, most) in enumerate(pairs):
        if each != dim:
            node.sizes.require(most - own, "its indices outnumber its data")


@rule("GatherElements")
def _gather_elements(node: Node, x: Tensor, index: Tensor, *, axis: int) -> Value:
    dim = wrap(axis, x.rank)
    _require_inside(node, index, x, dim)
    return take_along(x, dim, index, wrap=True)


def _list_digits(node: Node, index: Value) -> list[Value]:
    """The last dimension of `index` holds a position in several dimensions."""
    last = index.rank - 1
    return [
        index.slice(last, n, 1).reshape(index.shape[:-1])
        for n in range(node.sizes.fix(index.shape[-1]))
    ]


@rule("GatherND")
def _gather_nd(node: Node, x: Tensor, index: Value, *, batch_dims: int = 0) -> Value:
    batch = x.shape[:batch_dims]
    index = node.rename(index, batch + index.shape[batch_dims:])
    digits, places = _list_digits(node, index), index.rank - 1
    rest = x.shape[batch_dims + len(digits) :]
    if batch_dims + len(digits) > x.rank:
        raise UnsupportedError("its indices have more parts than its data has axes")
    rank, iota = places + len(rest), node.graph.iota
    indices = [
        *[iota(n, dim, rank) for dim, n in enumerate(batch)],
        *[digit.place(0, rank) for digit in digits],
        *[iota(n, dim, rank) for dim, n in enumerate(rest, places)],
    ]
    return x.gather(indices, wrap=True)


def _scatter(
    x: Value, dim: int, index: Value, updates: Value, reduction: str, **bounds: bool
) -> Value:
    if choose("reduction", reduction, _REDUCTIONS) != "mean":
        return scatter(x, dim, index, updates, reduction.replace("none", ""), **bounds)
    dtype = widen(x.dtype) if is_float(x.dtype) else "int64"
    sums = scatter(x.cast(dtype), dim, index, updates, "add", **bounds)
    one = x.graph.constant(1, dtype)
    counts = scatter(one.broadcast(x.shape), dim, index, one, "add", **bounds)
    if is_float(dtype):
        return (sums / counts).cast(x.dtype)
    return (sums / counts - (sums.map("rem", counts) < 0).cast(dtype)).cast(x.dtype)


@rule("Scatter ScatterElements")
def _scatter_elements(
    node: Node,
    x: Tensor,
    index: Tensor,
    updates: Value,
    *,
    axis: int,
    reduction: str = "none",
) -> Value:
    dim, box = wrap(axis, x.rank), x.slice(0, 0, x.shape[0])
    _require_inside(node, index, x, dim)
    updates = node.rename(updates, index.shape)
    for each, extent in enumerate(index.shape):
        box = box if each == dim else box.slice(each, 0, extent)
    box = _scatter(box, dim, index, updates, reduction, wraps=True)
    if box.shape == x.shape or 0 in box.shape:
        return x if 0 in box.shape else box
    return node.graph.add(
        "insert", [x, box], x.shape, x.dtype, [0] * x.rank, strides=[1] * x.rank
    )


@rule("ScatterND")
def _scatter_nd(
    node: Node, x: Tensor, index: Tensor, updates: Tensor, *, reduction: str = "none"
) -> Value:
    digits = _list_digits(node, index)
    indexed, rest = x.shape[: len(digits)], x.shape[len(digits) :]
    fitted = node.rename(updates, index.shape[:-1] + rest)
    if 0 in fitted.shape:
        return x
    place = node.graph.full(index.shape[:-1], 0, "int64")
    for number, (digit, extent) in enumerate(zip(digits, indexed, strict=True)):
        digit = digit if len(digits) == 1 else check_index(digit, extent)
        place = place * node.graph.integer(extent) + digit if number else digit
    rows = x.reshape((math.prod(indexed), *rest))
    value = _scatter(
        rows,
        0,
        place.reshape((place.count,)).place(0, rows.rank),
        fitted.reshape((place.count, *rest)),
        reduction,
        wraps=len(digits) == 1,
        checked=len(digits) == 1,
    ).reshape(x.shape)

    def compute(array: Any, at: Any, new: Any) -> Any:
        changed = array.copy()
        changed[tuple(np.moveaxis(_read_indices(node, at), -1, 0))] = new
        return changed

    return (
        value if reduction != "none" else node.fold(value, compute, x, index, updates)
    )


@rule("TensorScatter")
def _append(
    node: Node, cache: Tensor, new: Value, starts: Any, *, axis: int, mode: str
) -> Value:
    dim = choose("axis", wrap(axis, cache.rank), range(1, cache.rank))
    new = node.rename(new, replace_at(cache.shape, dim, new.shape[dim]))
    index = node.graph.iota(new.shape[dim], dim, cache.rank)
    if starts:
        index += node.rename(starts, cache.shape[:1]).place(0, cache.rank)
    if choose("mode", mode, ("linear", "circular")) == "circular":
        index = index.map("rem", node.graph.integer(cache.shape[dim]))
    return scatter(cache, dim, index, new)


@rule("OneHot")
def _one_hot(
    node: Node, index: Tensor, depth: Tensor, values: Tensor, *, axis: int
) -> Value:
    dim, graph = wrap(axis, index.rank + 1), node.graph
    count = int(node.number(depth)) if is_float(depth.dtype) else node.extents(depth)[0]
    node.sizes.require(count - 1, "its depth is not positive")
    wanted = index.cast("int64").unsqueeze(dim)
    wanted = (wanted < 0).select(wanted + graph.integer(count), wanted)
    off, on = (node.rename(values, (2,)).slice(0, n, 1).reshape(()) for n in (0, 1))
    return graph.iota(count, dim, wanted.rank).map("eq", wanted).select(on, off)


@rule("NonZero Compress Unique NonMaxSuppression")
def _depend_on_data(node: Node, *inputs: Any, **attributes: Any) -> Value:
    raise UnsupportedError("the size of its result depends on the values of its input")
