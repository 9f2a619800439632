"""Convolutions, and `Col2Im`, which is a transposed one."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import UnsupportedError, Value, is_static, widen
from .._node import Node
from .._tensor import Tensor
from .table import choose, replace_at, rule
from .windows import AUTO_PADS, Windows, read_list, share_padding


def _fix_filter(node: Node, x: Value, weight: Value, kernel_shape: Any) -> Value:
    weight = node.rename(weight, tuple(map(node.sizes.fix, weight.shape)))
    if weight.rank != x.rank or x.rank < 3:
        raise UnsupportedError(f"the filter {weight.shape} does not suit {x.shape}")
    choose("kernel_shape", kernel_shape or None, (None, list(weight.shape[2:])))
    return weight


def add_bias(node: Node, y: Value, bias: Value | None) -> Value:
    if bias is None:
        return y
    return y + node.rename(bias, y.shape[1:2]).cast(y.dtype).place(1, y.rank)


def convolve(
    node: Node,
    x: Value,
    weight: Value,
    dtype: str,
    *,
    group: int = 1,
    kernel_shape: Any = None,
    **geometry: Any,
) -> Value:
    weight = _fix_filter(node, x, weight, kernel_shape)
    x = node.rename(x, replace_at(x.shape, 1, weight.shape[1] * group))
    if group < 1 or weight.shape[0] % group:
        raise UnsupportedError(f"its attribute 'group' cannot be {group}")
    windows = Windows.of(node, x.shape[2:], weight.shape[2:], **geometry)
    low, high = windows.low, windows.high
    if not is_static(low + high):
        x, low, high = x.pad(low, high), (0,) * len(low), (0,) * len(low)
    return node.graph.add(
        "conv",
        [x, weight],
        (x.shape[0], weight.shape[0], *windows.counts),
        widen(dtype),
        strides=windows.strides,
        dilations=windows.dilations,
        low=low,
        high=high,
        groups=group,
    )


@rule("Conv")
def _conv(node: Node, x: Tensor, weight: Tensor, bias: Any, **attributes: Any) -> Value:
    return add_bias(node, convolve(node, x, weight, x.dtype, **attributes), bias)


@rule("ConvTranspose")
def _conv_transpose(
    node: Node,
    x: Value,
    weight: Value,
    bias: Tensor | None,
    *,
    auto_pad: str,
    group: int,
    dilations: Any = None,
    kernel_shape: Any = None,
    output_padding: Any = None,
    output_shape: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> Value:
    weight, axes = _fix_filter(node, x, weight, kernel_shape), x.rank - 2
    x = node.rename(x, replace_at(x.shape, 1, weight.shape[0]))
    if group < 1 or weight.shape[0] % group:
        raise UnsupportedError(f"its attribute 'group' cannot be {group}")
    strides = read_list("strides", strides, axes, 1)
    dilations = read_list("dilations", dilations, axes, 1)
    extra = read_list("output_padding", output_padding, axes, 0)
    pads = read_list("pads", pads, 2 * axes, 0)
    is_same = choose("auto_pad", auto_pad, AUTO_PADS).startswith("SAME")
    found = []
    for axis, extent in enumerate(x.shape[2:]):
        node.sizes.require(extent - 1, "its image is empty")
        reach = (weight.shape[2 + axis] - 1) * dilations[axis] + 1
        whole = (extent - 1) * strides[axis] + reach + extra[axis]
        low, high = pads[axis::axes] if auto_pad == "NOTSET" else (0, 0)
        if output_shape or is_same:
            wanted = (
                output_shape[axis - axes] if output_shape else extent * strides[axis]
            )
            total = node.sizes.fix(whole - wanted)
            low, high = share_padding(total, auto_pad) if total > 0 else (0, total)
        node.sizes.require(whole - low - high - 1, "its pads leave no image")
        found.append((low, high - extra[axis], whole - low - high))
    low, high, image = zip(*found, strict=True)
    y = node.graph.add(
        "conv",
        [x, weight],
        (x.shape[0], weight.shape[1] * group, *image),
        widen(x.dtype),
        strides=strides,
        dilations=dilations,
        low=low,
        high=high,
        groups=group,
        transposed=True,
    )
    return add_bias(node, y, bias)


@rule("Col2Im")
def _col2im(
    node: Node, x: Tensor, image: Tensor, block: Tensor, **geometry: Any
) -> Any:
    """Each element of the result gathers what the blocks lay on it."""
    graph, sizes = node.graph, node.numbers(block)
    windows = Windows.of(node, tuple(node.extents(image)), sizes, **geometry)
    axes, taps = len(sizes), math.prod(sizes)
    batch, channels = x.shape[0], x.shape[1] // taps
    blocks = node.rename(x, (batch, channels * taps, math.prod(windows.counts)))
    blocks = blocks.reshape((batch, channels, *sizes, *windows.counts))
    rank, is_laid = 2 + 2 * axes, graph.constant(True, "bool")
    offsets = [graph.iota(n, dim, rank) for dim, n in enumerate(sizes, 2 + axes)]
    places = []
    for axis, offset in enumerate(offsets):
        start = graph.iota(windows.image[axis], 2 + axis, rank) + windows.low[axis]
        start -= offset * windows.dilations[axis]
        places.append(start / windows.strides[axis])
        is_laid &= (start >= 0) & start.map("rem", windows.strides[axis]).map("eq", 0)
        is_laid &= places[-1] < graph.integer(windows.counts[axis])
    leading = [graph.iota(n, dim, rank) for dim, n in enumerate((batch, channels))]
    laid = is_laid.select(blocks.gather([*leading, *offsets, *places], clamp=True), 0)
    return laid.cast(widen(x.dtype)).reduce("add", range(2 + axes, rank))
