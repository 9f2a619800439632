"""Ops that write at indices which are data. An index out of range is an error.

Of several values for one place, the last is kept, as on PyTorch's CPU.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._nn import UnsupportedError, Value, broadcast_shapes, is_float, widen
from ..._nn.indexing import check, check_index, scan, scatter, take_slices
from .._refusals import DEPENDS_ON_DATA
from .indexing import is_mask
from .scans import FOLDS
from .table import Call, as_vector, rule, wrap


def _get_neutral(function: str, dtype: str) -> Any:
    if function in ("add", "mul"):
        return int(function == "mul")
    if is_float(dtype) or dtype == "bool":
        least, most = (-math.inf, math.inf) if is_float(dtype) else (False, True)
        return least if function == "max" else most
    return np.iinfo(dtype).min if function == "max" else np.iinfo(dtype).max


def _reduce(
    x: Value, dim: int, index: Value, updates: Value, name: str, includes_self: bool
) -> Value:
    graph, function = x.graph, FOLDS[name.removeprefix("a")]
    if includes_self and name != "mean":
        return scatter(x, dim, index, updates, function)
    lines = (*index.shape[:dim], x.shape[dim], *index.shape[dim + 1 :])
    counts = graph.full(lines, int(includes_self), "int32")
    counts = scatter(counts, dim, index, graph.constant(1, "int32"), "add")
    x = x.cast(widen(x.dtype))
    neutral = graph.full(x.shape, _get_neutral(function, x.dtype), x.dtype)
    result = scatter(x if includes_self else neutral, dim, index, updates, function)
    if name == "mean" and is_float(x.dtype):
        result /= counts.cast(x.dtype)
    elif name == "mean":
        total, divisor = result.cast("int64"), counts.map("max", 1).cast("int64")
        result = total / divisor - (total.map("rem", divisor) < 0).cast("int64")
    return (counts > 0).select(result.cast(x.dtype), x)


@rule("scatter_reduce")
def _scatter_reduce(
    call: Call,
    x: Value,
    dim: int,
    index: Value,
    source: Any,
    name: str | None,
    includes_self: bool = True,
) -> Value:
    """The indices may be fewer in any dimension than the other tensors' elements."""
    if 0 in index.shape:
        return x
    x, index, dim = as_vector(x), as_vector(index), wrap(dim, x.rank)
    box, updates = x, as_vector(call.convert(source, x.dtype))
    for each, extent in enumerate(index.shape):
        box = box if each == dim else box.slice(each, 0, extent)
        if isinstance(source, Value):
            updates = updates.slice(each, 0, extent)
    if name is None:
        box = scatter(box, dim, index, updates)
    else:
        box = _reduce(box, dim, index, updates, name, includes_self).cast(x.dtype)
    if box.shape == x.shape:
        return box
    return call.graph.add(
        "insert", [x, box], x.shape, x.dtype, [0] * x.rank, strides=[1] * x.rank
    )


@rule("scatter")
def _scatter_any(
    call: Call, x: Value, dim: int, index: Value, source: Any, name: str = ""
) -> Value:
    kind = {"add": "sum", "multiply": "prod"}.get(name)
    return _scatter_reduce(call, x, dim, index, source, kind)


rule("scatter_add")(
    lambda call, x, dim, index, source: _scatter_any(call, x, dim, index, source, "add")
)


def _along(x: Value, dim: int, index: Value) -> tuple[Value, int, Value]:
    """Lays a vector of indices along `dim`."""
    x, dim = as_vector(x), wrap(dim, x.rank)
    return x, dim, as_vector(index).place(dim, x.rank)


@rule("index_copy")
def _index_copy(call: Call, x: Value, dim: int, index: Value, source: Value) -> Value:
    return scatter(*_along(x, dim, index), source)


@rule("index_fill")
def _index_fill(call: Call, x: Value, dim: int, index: Value, value: Any) -> Value:
    return scatter(*_along(x, dim, index), call.convert(value, x.dtype), wraps=True)


@rule("index_add")
def _index_add(
    call: Call, x: Value, dim: int, index: Value, source: Value, alpha: Any
) -> Value:
    if alpha != 1:
        source = call.promote(source) * call.promote(alpha)
    return scatter(*_along(x, dim, index), source, "add")


@rule("index_reduce")
def _index_reduce(
    call: Call, x: Value, dim: int, index: Value, source: Value, *how: Any
) -> Value:
    return _reduce(*_along(x, dim, index), source, *how)


@rule("put")
def _put(call: Call, x: Value, index: Value, source: Value, accumulate: bool) -> Value:
    flat, index, source = (each.reshape((each.count,)) for each in (x, index, source))
    function = "add" if accumulate else ""
    return scatter(flat, 0, index, source, function, wraps=True).reshape(x.shape)


def _number_marks(mask: Value) -> Value:
    """Gives each marked element the number of those before it."""
    seen = scan(mask.cast("int32").reshape((mask.count,)), "add", 0)
    return seen.reshape(mask.shape) - 1


@rule("masked_scatter")
def _masked_scatter(call: Call, x: Value, mask: Value, source: Value) -> Value:
    mask = mask.cast("bool").broadcast(call.shape)
    if 0 in source.shape:
        return check(x, ~mask, "a mask marks more elements than its source has")
    index = mask.select(_number_marks(mask), 0)
    return mask.select(source.reshape((source.count,)).gather([index]), x)


def _put_masked(
    call: Call, x: Value, dim: int, mask: Value, value: Value, accumulate: bool
) -> Value:
    """`value` is the same for all marked places, or has a slice for each."""
    mask, trailing = mask.cast("bool"), x.rank - dim - mask.rank
    cut = max(value.rank - trailing, 0)
    if any(extent != 1 for extent in value.shape[: max(cut - 1, 0)]):
        raise UnsupportedError(DEPENDS_ON_DATA)
    if cut and (count := value.shape[cut - 1]) != 1:
        marked = mask.cast("int64").reduce("add", range(mask.rank))
        is_even = marked.map("eq", call.graph.integer(count))
        mask = check(
            mask, is_even, "a mask marks more or fewer places than it is given"
        )
        if count == 0:
            return mask.place(dim, x.rank).select(x, x)
        slices = value.reshape(value.shape[cut - 1 :])
        value = take_slices(slices, _number_marks(mask), clamp=True)
    else:
        value = value.reshape(value.shape[cut:])
    value = value.cast(x.dtype)
    if accumulate:
        value = (call.promote(x) + call.promote(value)).cast(x.dtype)
    return mask.place(dim, x.rank).select(value, x)


@rule("index_put _unsafe_index_put")
def _index_put(
    call: Call,
    x: Value,
    indices: Sequence[Value | None],
    value: Value,
    accumulate: bool,
) -> Value:
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    first, last = min(given), max(given)
    if any(map(is_mask, indices)):
        if first != last:
            raise UnsupportedError(DEPENDS_ON_DATA)
        return _put_masked(call, x, first, given[first], value, accumulate)
    shape = broadcast_shapes((), *[index.shape for index in given.values()])
    if 0 in shape:
        return x

    # The dimensions from the first indexed to the last become one.
    before, after = x.shape[:first], x.shape[last + 1 :]
    between = tuple(x.shape[dim] for dim in range(first, last) if dim not in given)
    places, rank = shape + between, len(before + shape + between + after)
    value = value.reshape(value.shape[max(value.rank - rank, 0) :])
    if between:
        # Indices that stand apart give the first dimensions of the values.
        order = [*range(len(shape), len(shape) + first), *range(len(shape))]
        value = value.broadcast(shape + before + between + after)
        value = value.permute([*order, *range(len(order), rank)])
    else:
        value = value.broadcast(before + shape + after)

    index, free = given[first], iter(range(len(shape), len(places)))
    if first != last:
        index = call.graph.constant(0, "int64")
        for dim, extent in enumerate(x.shape[first : last + 1], first):
            if dim in given:
                digit = check_index(given[dim], extent)
                digit = digit.place(len(shape) - digit.rank, len(places))
            else:
                digit = call.graph.iota(extent, next(free), len(places))
            index = index * call.graph.integer(extent) + digit
    count = math.prod(places)
    lines = x.reshape((*before, math.prod(x.shape[first : last + 1]), *after))
    return scatter(
        lines,
        first,
        index.reshape((count,)).place(first, lines.rank),
        value.reshape((*before, count, *after)),
        "add" if accumulate else "",
        wraps=first == last,
        checked=first == last,
    ).reshape(x.shape)


@rule("max_unpool2d max_unpool3d")
def _max_unpool(call: Call, x: Value, index: Value, size: Any, *_: Any) -> Value:
    dim = x.rank - len(size)
    x, index = (
        each.reshape((*x.shape[:dim], math.prod(x.shape[dim:]))) for each in (x, index)
    )
    zeros = call.graph.full((*x.shape[:dim], math.prod(size)), 0, x.dtype)
    return scatter(zeros, dim, index, x).reshape(call.shape)
