"""Ops that move elements to places that no data decides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._nn import MAX_EXTENT, Extent, UnsupportedError, Value
from .._algebra import Size, maximum, minimum
from .._node import Node
from .._tensor import Tensor
from .shapes import read_shape
from .table import choose, replace_at, rule, wrap, wrap_all


@rule("Transpose")
def _transpose(node: Node, x: Tensor, *, perm: Sequence[int] | None = None) -> Value:
    order = list(range(x.rank))[::-1] if perm is None else list(perm)
    if sorted(order) != list(range(x.rank)):
        raise UnsupportedError(f"{order} is no order of {x.rank} axes")
    return node.fold(x.permute(order), lambda a: a.transpose(order), x)


@rule("Concat")
def _concat(node: Node, *parts: Tensor, axis: int) -> Value:
    dim = wrap(axis, parts[0].rank)
    # Runtimes let a tensor with no elements have any other extents.
    kept = [part for part in parts if part.shape[dim] != 0] or parts[:1]
    shape = kept[0].shape
    fitted = [node.rename(x, replace_at(shape, dim, x.shape[dim])) for x in kept]
    value = node.graph.concat(fitted, dim)
    return node.fold(value, lambda *arrays: np.concatenate(arrays, dim), *kept)


def cut(
    node: Node, x: Tensor, dim: int, start: Extent, extent: Extent, step: int = 1
) -> Tensor:
    """The elements must exist."""
    if step > 0 or extent in (0, 1):
        value = x.slice(dim, start, extent, step if extent != 1 and step > 0 else 1)
    else:
        indices = [f"d{each}" for each in range(x.rank)]
        is_open = isinstance(start, Size)
        indices[dim] = f"{'s0' if is_open else start} - d{dim} * {-step}"
        value = x.view(replace_at(x.shape, dim, extent), indices, [start] * is_open)

    def compute(array: Any) -> Any:
        first = node.decide(start)
        return np.take(array, [first + n * step for n in range(extent)], dim)

    return node.fold(value, compute, x)


def _clamp(node: Node, position: Extent, extent: Extent, low: int) -> Extent:
    """Counts a negative position from the end. `low` is 0, or -1 to go backwards."""
    if isinstance(position, int) and abs(position) >= MAX_EXTENT:
        return extent + low if position > 0 else low
    if not node.sizes.holds(position):
        position = maximum(position + extent, low)
    return minimum(position, extent + low)


@rule("Slice")
def _slice(
    node: Node, x: Tensor, starts: Tensor, ends: Tensor, axes: Any, steps: Any
) -> Value:
    firsts, lasts = node.extents(starts), node.extents(ends)
    dims = wrap_all(node.numbers(axes), x.rank) if axes else range(len(firsts))
    strides = node.numbers(steps) if steps else [1] * len(firsts)
    for dim, first, last, step in zip(dims, firsts, lasts, strides, strict=True):
        if step == 0:
            raise UnsupportedError("its step is 0")
        extent, low = x.shape[dim], -(step < 0)
        start = _clamp(node, first, extent, low)
        if step < 0:
            start = minimum(maximum(start, 0), extent - 1)
        count = maximum(-((start - _clamp(node, last, extent, low)) // step), 0)
        x = cut(node, x, dim, start, count, step)
    return x


def split(node: Node, x: Tensor, dim: int, extents: Sequence[Extent]) -> list[Tensor]:
    node.sizes.unify(sum(extents), x.shape[dim])
    start, parts = 0, []
    for extent in extents:
        node.sizes.require(extent, f"a part has the extent {extent}")
        parts.append(cut(node, x, dim, start, extent))
        start += extent
    return parts


@rule("Split")
def _split(
    node: Node, x: Tensor, listed: Any, *, axis: int, **attributes: Any
) -> tuple[Value, ...]:
    dim, count = wrap(axis, x.rank), len(node.used)
    extents = node.extents(listed) if listed else attributes.get("split")
    if not extents:
        choose("num_outputs", attributes.get("num_outputs", count), [count])
        most = -(-x.shape[dim] // count)
        ends = [minimum(most * n, x.shape[dim]) for n in range(count + 1)]
        if "num_outputs" not in attributes:
            ends = [x.shape[dim] // count * n for n in range(count + 1)]
        extents = [ends[n + 1] - ends[n] for n in range(count)]
    if len(extents) != count:
        raise UnsupportedError(f"it has {len(extents)} parts for {count} outputs")
    return tuple(split(node, x, dim, extents))


@rule("Tile")
def _tile(node: Node, x: Tensor, repeats: Tensor) -> Value:
    pairs = list(zip(read_shape(node, repeats), x.shape, strict=True))
    spaced = x.reshape(tuple(n for extent in x.shape for n in (1, extent)))
    repeated = spaced.broadcast(tuple(n for pair in pairs for n in pair))
    value = repeated.reshape(tuple(map(math.prod, pairs)))
    return node.fold(value, lambda a: np.tile(a, [pair[0] for pair in pairs]), x)


def bring_inside(index: Value, extent: Extent, mode: str) -> Value:
    """Maps any position into `extent`, by a mode of `numpy.pad`."""
    size = index.graph.integer(extent).cast(index.dtype)
    if mode == "edge":
        return index.map("min", size - 1).map("max", 0)
    period = {"wrap": size, "reflect": size * 2 - 2, "symmetric": size * 2}[mode]
    period = period.map("max", 1)
    rest = index.map("rem", period)
    rest = (rest < 0).select(rest + period, rest)
    if mode == "wrap":
        return rest
    return rest.map("min", period - rest - int(mode == "symmetric"))


def _pad_constant(
    node: Node, x: Value, low: Sequence[Extent], high: Sequence[Extent], fill: Any
) -> Value:
    number = 0 if fill is None or 0 in fill.shape else fill.number
    if isinstance(number, (int, float)):
        return x.pad(tuple(low), tuple(high), number)
    is_inside = node.graph.full(x.shape, True, "bool").pad(tuple(low), tuple(high))
    return is_inside.select(x.pad(tuple(low), tuple(high)), fill.reshape(()))


@rule("Pad")
def _pad(
    node: Node, data: Tensor, pads: Tensor, fill: Any, axes: Any, *, mode: str
) -> Value:
    """A negative amount cuts elements off first."""
    choose("mode", mode, ("constant", "edge", "reflect", "wrap"))
    dims = wrap_all(node.numbers(axes), data.rank) if axes else range(data.rank)
    amounts, x = node.extents(pads), data
    low, high = [0] * x.rank, [0] * x.rank
    pairs = zip(amounts[: len(dims)], amounts[len(dims) :], strict=True)
    for dim, pair in zip(dims, pairs, strict=True):
        low[dim], high[dim] = (n if node.sizes.holds(n) else 0 for n in pair)
        start = low[dim] - pair[0]
        extent = x.shape[dim] - start + pair[1] - high[dim]
        if mode == "constant" and not node.sizes.holds(extent):
            # The cut goes on into what the other end adds.
            low[dim], high[dim], start, extent = low[dim] + high[dim] + extent, 0, 0, 0
        for margin in (extent, low[dim]):
            node.sizes.require(margin, "it cuts more elements off than there are")
        x = cut(node, x, dim, start, extent)
    if mode == "constant":
        value = _pad_constant(node, x, low, high, fill)
        number = getattr(fill, "number", 0)
        widths = list(zip(low, high, strict=True))
        if number is None or not x.rank:
            return value
        return node.fold(value, lambda a: np.pad(a, widths, constant_values=number), x)
    indices = []
    for dim, extent in enumerate(x.shape):
        index = node.graph.iota(low[dim] + extent + high[dim], dim, x.rank)
        if (low[dim], high[dim]) != (0, 0):
            node.sizes.require(extent - 1, "it has no element to repeat")
            index = bring_inside(index - node.graph.integer(low[dim]), extent, mode)
        indices.append(index)
    return x.gather(indices, clamp=True)


def _regroup(node: Node, x: Value, parts: Any, order: Any, shape: Any) -> Value:
    node.sizes.unify(x.count, math.prod(parts), "numbers of elements")
    return x.reshape(parts).permute(order).reshape(shape)


@rule("DepthToSpace")
def _depth_to_space(node: Node, x: Tensor, *, blocksize: int, mode: str) -> Value:
    (n, depth, h, w), b = x.shape, blocksize
    c = depth // (b * b)
    if choose("mode", mode, ("DCR", "CRD")) == "DCR":
        parts, order = (n, b, b, c, h, w), [0, 3, 4, 1, 5, 2]
    else:
        parts, order = (n, c, b, b, h, w), [0, 1, 4, 2, 5, 3]
    return _regroup(node, x, parts, order, (n, c, h * b, w * b))


@rule("SpaceToDepth")
def _space_to_depth(node: Node, x: Tensor, *, blocksize: int, mode: str = "DCR") -> Any:
    (n, c, *image), b = x.shape, blocksize
    h, w = (extent // b for extent in image)
    is_deep_first = choose("mode", mode, ("DCR", "CRD")) == "DCR"
    order = [0, 3, 5, 1, 2, 4] if is_deep_first else [0, 1, 3, 5, 2, 4]
    whole = node.rename(x, (n, c, h * b, w * b))
    return _regroup(node, whole, (n, c, h, b, w, b), order, (n, c * b * b, h, w))


@rule("Trilu")
def _trilu(node: Node, x: Tensor, k: Tensor | None, *, upper: int) -> Value:
    row, column = (node.graph.iota(n, dim, 2) for dim, n in enumerate(x.shape[-2:]))
    edge = row if k is None else row + k.reshape(())
    return (edge <= column if upper else column <= edge).select(x, 0)


@rule("ReverseSequence")
def _reverse(
    node: Node, x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int
) -> Value:
    choose("time_axis", time_axis, [1 - choose("batch_axis", batch_axis, (0, 1))])
    indices = [node.graph.iota(n, dim, x.rank) for dim, n in enumerate(x.shape)]
    length = node.rename(lengths, (x.shape[batch_axis],)).place(batch_axis, x.rank)
    step = indices[time_axis]
    indices[time_axis] = (step < length).select(length - 1 - step, step)
    return x.gather(indices)
