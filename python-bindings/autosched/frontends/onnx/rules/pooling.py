"""Pooling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._nn import UnsupportedError, Value, is_float
from ..._nn.indexing import scatter
from .._algebra import is_nonnegative
from .._node import Node
from .._tensor import Tensor
from .reductions import average
from .shapes import read_shape
from .table import choose, rule, wide
from .windows import Windows, read_list


def _fold(windows: Windows, function: str, x: Value, outside: Any) -> Value:
    return x.graph.add(
        f"pool {function}",
        [windows.pad(x, outside)],
        (*x.shape[:2], *windows.counts),
        wide(x).dtype,
        window=windows.sizes,
        strides=windows.strides,
        dilations=windows.dilations,
    )


def _locate_maxima(windows: Windows, x: Value, maxima: Value, by_columns: int) -> Value:
    """The position in all of `x` of the first maximum, or NaN, of each window."""
    graph, image, last = x.graph, x.shape[2:], np.iinfo(np.int64).max
    places = windows.unfold(graph.iota(math.prod(image)).reshape(image), -1)
    elements = wide(windows.unfold(x, 0))
    is_found = elements.map("ne", elements)
    is_found |= elements.map("eq", maxima.place(0, elements.rank))
    found = (is_found & (places >= 0)).select(places, last)
    place = found.reduce("min", range(x.rank, elements.rank))
    if by_columns:
        rest, place = place, graph.integer(0)
        for extent in map(graph.integer, reversed(image)):
            rest, place = rest / extent, place * extent + rest.map("rem", extent)
    plane = graph.iota(x.shape[0], 0, x.rank) * graph.integer(x.shape[1])
    plane += graph.iota(x.shape[1], 1, x.rank)
    return plane * graph.integer(math.prod(image)) + place


@rule("MaxPool")
def _max_pool(node: Node, x: Tensor, *, storage_order: int, **geometry: Any) -> Any:
    windows = Windows.of(node, x.shape[2:], **geometry)
    lowest = -math.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
    maxima = _fold(windows, "max", x, lowest)
    if not node.uses(1):
        return maxima
    choose("storage_order", storage_order, (0, 1))
    return maxima, _locate_maxima(windows, x, maxima, storage_order)


def _count(node: Node, windows: Windows, with_padding: bool) -> Value:
    """The elements of each window that lie in the image, or in it and its padding."""
    graph, count = node.graph, node.graph.integer(1)
    for axis, extent in enumerate(windows.image):
        size, gap = windows.sizes[axis], windows.dilations[axis]
        low, high = windows.low[axis], windows.high[axis]
        first, end = (0, low + extent + high) if with_padding else (low, low + extent)
        last_start = (windows.counts[axis] - 1) * windows.strides[axis]
        if first == 0 and is_nonnegative(end - 1 - last_start - (size - 1) * gap):
            count *= size
            continue
        if with_padding and gap > 1:
            raise UnsupportedError(
                "ONNX and its runtimes disagree on what a dilated window counts "
                "where it hangs over its padding"
            )
        place = graph.iota(windows.counts[axis], axis, len(windows.image))
        start = place * windows.strides[axis]
        before, inside = (
            (((graph.integer(edge) - start).map("max", 0) + gap - 1) / gap).map(
                "min", size
            )
            for edge in (first, end)
        )
        count *= inside - before
    return count


@rule("AveragePool")
def _average_pool(
    node: Node, x: Tensor, *, count_include_pad: int, **geometry: Any
) -> Value:
    windows = Windows.of(node, x.shape[2:], **geometry)
    sums = _fold(windows, "add", x, 0)
    return sums / _count(node, windows, bool(count_include_pad)).cast(sums.dtype)


@rule("LpPool")
def _lp_pool(node: Node, x: Tensor, *, p: int, **geometry: Any) -> Value:
    windows = Windows.of(node, x.shape[2:], **geometry)
    return _fold(windows, "add", wide(x).map("abs").map("pow", p), 0).map("pow", 1 / p)


rule("GlobalAveragePool")(lambda node, x: average(wide(x), range(2, x.rank)))
rule("GlobalMaxPool")(lambda node, x: wide(x).reduce("max", range(2, x.rank), True))


@rule("GlobalLpPool")
def _global_lp_pool(node: Node, x: Tensor, *, p: int) -> Value:
    powers = wide(x).map("abs").map("pow", p)
    return powers.reduce("add", range(2, x.rank), keep=True).map("pow", 1 / p)


@rule("MaxUnpool")
def _max_unpool(
    node: Node,
    x: Tensor,
    index: Tensor,
    wanted: Tensor | None,
    *,
    kernel_shape: Any,
    pads: Any = None,
    strides: Any = None,
) -> Value:
    axes = x.rank - 2
    strides = read_list("strides", strides, axes, 1)
    pads = read_list("pads", pads, 2 * axes, 0)
    image = [
        (extent - 1) * strides[axis] + kernel_shape[axis] - sum(pads[axis::axes])
        for axis, extent in enumerate(x.shape[2:])
    ]
    shape = read_shape(node, wanted) if wanted else (*x.shape[:2], *image)
    zeros = node.graph.full((math.prod(shape),), 0, x.dtype)
    places, values = (node.rename(y, x.shape).reshape((x.count,)) for y in (index, x))
    return scatter(zeros, 0, places, values).reshape(shape)
