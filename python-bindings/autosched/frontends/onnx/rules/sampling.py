"""Ops that read images at positions which are data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._nn import Extent, UnsupportedError, Value, widen
from ..._nn.indexing import check_index
from .._node import Node
from .._tensor import Tensor
from .convolutions import add_bias
from .interpolation import Tap, blend, get_real_type, list_taps, round_like, to_index
from .moves import bring_inside
from .products import matmul
from .table import choose, rule, wide
from .windows import Windows

_MODES = ("nearest", "linear", "cubic", "bilinear", "bicubic")


def _keep_inside(taps: Sequence[Tap], extent: Extent) -> list[Tap]:
    """Takes the elements outside to be 0."""
    size = taps[0].index.graph.integer(extent)
    return [replace(x, counts=(x.index >= 0) & (x.index < size)) for x in taps]


@rule("GridSample")
def _grid_sample(
    node: Node,
    x: Tensor,
    grid: Value,
    *,
    align_corners: int,
    mode: str,
    padding_mode: str,
) -> Value:
    graph, axes = node.graph, x.rank - 2
    mode = choose("mode", mode, _MODES).removeprefix("bi")
    choose("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    grid = node.rename(grid, (x.shape[0], *grid.shape[1 : 1 + axes], axes))
    dtype = "float64" if grid.dtype == "float64" else get_real_type(x)
    taps = [[Tap(graph.iota(n, dim, x.rank))] for dim, n in enumerate(x.shape[:2])]
    for axis, extent in enumerate(x.shape[2:]):
        node.sizes.require(extent - 1, "its image is empty")
        # The grid lists the last axis first.
        share = grid.slice(axes + 1, axes - 1 - axis, 1).cast(dtype)
        share = share.reshape((grid.shape[0], 1, *grid.shape[1:-1])) + 1
        size = graph.integer(extent).cast(dtype)
        place = share / 2 * (size - 1) if align_corners else (share * size - 1) / 2
        if mode == "nearest":
            found = [Tap(to_index(place.map("round")))]
        else:
            found = list_taps(place, mode)
        if padding_mode == "reflection":
            way = "reflect" if align_corners else "symmetric"
            found = [
                replace(t, index=bring_inside(t.index, extent, way)) for t in found
            ]
        taps.append(_keep_inside(found, extent) if padding_mode == "zeros" else found)
    return round_like(blend(x, taps), x)


@rule("RoiAlign")
def _roi_align(
    node: Node,
    x: Tensor,
    rois: Value,
    owners: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Value:
    if sampling_ratio < 1:
        raise UnsupportedError("it needs a sampling_ratio, or its work depends on data")
    choose("mode", mode, ["avg"])
    hows = ("output_half_pixel", "half_pixel")
    is_centred = hows.index(
        choose("coordinate_transformation_mode", coordinate_transformation_mode, hows)
    )
    graph, rank = node.graph, 6
    corners = wide(node.rename(rois, (*owners.shape, 4))) * spatial_scale
    owner = check_index(owners, x.shape[0]).place(0, rank)
    taps = [[Tap(owner)], [Tap(graph.iota(x.shape[1], 1, rank))]]
    for axis, bins in enumerate((output_height, output_width)):
        start, end = (corners.slice(1, n - axis, 1).place(0, rank) for n in (1, 3))
        length = end - start if is_centred else (end - start).map("max", 1)
        step = graph.iota(sampling_ratio, 4 + axis, rank).cast(start.dtype) + 0.5
        step = (
            graph.iota(bins, 2 + axis, rank).cast(start.dtype) + step / sampling_ratio
        )
        place = start - 0.5 * is_centred + step * (length / bins)
        size = graph.integer(x.shape[2 + axis]).cast(place.dtype)
        is_near = (place >= -1) & (place <= size)
        taps.append([replace(t, counts=is_near) for t in list_taps(place, "linear")])
    return blend(x, taps).reduce("add", [4, 5]) / sampling_ratio**2


@rule("DeformConv")
def _deform_conv(
    node: Node,
    x: Value,
    weight: Tensor,
    offsets: Value,
    bias: Tensor | None,
    mask: Value | None,
    *,
    group: int,
    offset_group: int,
    kernel_shape: Any = None,
    **geometry: Any,
) -> Value:
    """Samples each window, and multiplies that with the filter."""
    graph, sizes, axes = node.graph, weight.shape[2:], x.rank - 2
    choose("kernel_shape", kernel_shape, (None, list(sizes)))
    windows = Windows.of(node, x.shape[2:], sizes, **geometry)
    batch, channels, count = x.shape[0], weight.shape[1] * group, math.prod(sizes)
    groups = (batch, offset_group, channels // offset_group)
    x = node.rename(x, (batch, math.prod(groups[1:]), *x.shape[2:]))
    x = x.reshape((*groups, *x.shape[2:]))
    shape, rank = (batch, offset_group, 1, *sizes, *windows.counts), 3 + 2 * axes
    offsets = node.rename(
        offsets, (batch, offset_group * count * axes, *windows.counts)
    )
    offsets = wide(offsets).reshape(
        (batch, offset_group * count, axes, *windows.counts)
    )
    taps = [[Tap(graph.iota(n, dim, rank))] for dim, n in enumerate(groups)]
    for axis, extent in enumerate(windows.image):
        start = graph.iota(windows.counts[axis], 3 + axes + axis, rank)
        start = start * windows.strides[axis] - windows.low[axis]
        start += graph.iota(sizes[axis], 3 + axis, rank) * windows.dilations[axis]
        place = start.cast(offsets.dtype) + offsets.slice(2, axis, 1).reshape(shape)
        taps.append(_keep_inside(list_taps(place, "linear"), extent))
    samples = blend(x, taps)
    if mask:
        mask = node.rename(mask, (batch, offset_group * count, *windows.counts))
        samples *= mask.reshape(shape).cast(samples.dtype)
    depth, places = weight.shape[1] * count, math.prod(windows.counts)
    filters = weight.reshape((group, weight.shape[0] // group, depth))
    columns = samples.cast(x.dtype).reshape((batch, group, depth, places))
    y = matmul(node, filters, columns, widen(x.dtype))
    return add_bias(node, y.reshape((batch, weight.shape[0], *windows.counts)), bias)
