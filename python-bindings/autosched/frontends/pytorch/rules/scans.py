"""Cumulative ops, and folds of segments."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import Shape, UnsupportedError, Value, is_complex, widen
from ..._nn.indexing import check, scan, take_slices
from .table import Call, as_vector, rule, wrap

FOLDS = {"sum": "add", "mean": "add", "prod": "mul", "max": "max", "min": "min"}


def _accumulate(function: str, call: Call, x: Value, dim: int) -> Value:
    if function == "logaddexp" and is_complex(x.dtype):
        raise UnsupportedError("its input must be real")
    return scan(as_vector(call.promote(x)), function, wrap(dim, x.rank))


# The last argument decides the type of the result.
rule("cumsum")(lambda call, x, dim, _: _accumulate("add", call, x, dim))
rule("cumprod")(lambda call, x, dim, _: _accumulate("mul", call, x, dim))
rule("logcumsumexp _logcumsumexp")(
    lambda call, x, dim: _accumulate("logaddexp", call, x, dim)
)


def _track(function: str, call: Call, x: Value, dim: int) -> list[Value]:
    """The position is the last of equal elements, or of NaNs."""
    x, dim = as_vector(call.promote(x)), wrap(dim, x.rank)
    best = scan(x, function, dim)
    is_best = x.map("eq", best) | x.map("ne", x)
    positions = call.graph.iota(x.shape[dim], dim, x.rank).cast("int32")
    return [best, scan(is_best.select(positions, 0), "max", dim)]


rule("cummax")(lambda call, x, dim: _track("max", call, x, dim))
rule("cummin")(lambda call, x, dim: _track("min", call, x, dim))


def _fold_segments(
    x: Value, function: str, dim: int, starts: Value, ends: Value, shape: Shape
) -> Value:
    if x.shape[dim] == 0:
        return x.reduce(function, [dim], keep=True).broadcast(shape)
    bounds = [each.place(0, x.rank) for each in (starts, ends)]
    return x.graph.add(
        f"segments {function}", [x, *bounds], shape, x.dtype, [x.shape[dim]], dim=dim
    )


def _check_segments(starts: Value, ends: Value, count: Any) -> Value:
    """Returns their lengths."""
    holds = (starts >= 0) & (starts <= ends) & (ends <= starts.graph.integer(count))
    return check(ends - starts, holds, "the offsets of a segment are out of range")


@rule("segment_reduce")
def _segment_reduce(
    call: Call,
    x: Value,
    name: str,
    lengths: Value | None,
    indices: Value | None,
    offsets: Value | None,
    dim: int,
    is_unsafe: bool,
    initial: Any,
) -> Any:
    dim, count = wrap(dim, x.rank), call.shape[dim]
    if offsets is not None:
        starts, ends = (offsets.cast("int64").slice(dim, n, count) for n in (0, 1))
    elif lengths is not None:
        ends = scan(lengths.cast("int64"), "add", dim)
        starts = ends - lengths.cast("int64")
    else:
        return NotImplemented
    sizes = _check_segments(starts, ends, x.shape[dim])
    result = _fold_segments(
        call.promote(x), FOLDS[name], dim, starts, starts + sizes, call.shape
    )
    if initial is not None:
        result = result.map(FOLDS[name], initial)
    if name != "mean":
        return result
    sizes = sizes.place(0, x.rank)
    empty = math.nan if initial is None else initial
    return (sizes > 0).select(result / sizes.cast(result.dtype), empty)


@rule("embedding_bag _embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    call: Call,
    table: Value,
    indices: Value,
    offsets: Value,
    scales_gradients: bool,
    mode: int,
    is_sparse: bool,
    weights: Value | None,
    has_last_offset: bool,
    padding: int | None = None,
) -> list[Value]:
    """Its other results serve the backward pass."""
    graph, name, bags = call.graph, ("sum", "mean", "max")[mode], call.shape[0]
    offsets, count = offsets.cast("int64"), indices.shape[0]
    if not has_last_offset:
        offsets = graph.concat([offsets, graph.integer(count).unsqueeze(0)], 0)
    starts = offsets.slice(0, 0, bags)
    sizes = _check_segments(starts, offsets.slice(0, 1, bags), count)
    ends = starts + sizes

    rows = take_slices(table, indices).cast(widen(table.dtype))
    if weights is not None:
        rows *= weights.cast(rows.dtype).unsqueeze(1)
    # Only the public op counts a negative index from the end.
    is_public = call.node.target.overloadpacket.__name__ == "embedding_bag"
    if padding is not None and (padding >= 0 or is_public):
        counts = indices.map("ne", padding % table.shape[0])
        rows = counts.unsqueeze(1).select(rows, -math.inf if name == "max" else 0)
        sizes = _fold_segments(counts.cast("int64"), "add", 0, starts, ends, (bags,))
    result = _fold_segments(rows, FOLDS[name], 0, starts, ends, call.shape)
    if name == "mean":
        result /= sizes.map("max", 1).cast(result.dtype).unsqueeze(1)
    return [(sizes > 0).unsqueeze(1).select(result, 0) if name == "max" else result]
