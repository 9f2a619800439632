"""`Resize`. Positions are computed in f32, as runtimes do."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ..._nn import Extent, UnsupportedError, Value
from .._algebra import Size
from .._node import Node
from .._reals import Real
from .._tensor import Tensor, round_element
from .interpolation import (
    Tap,
    blend,
    get_real_type,
    list_taps,
    round_like,
    to_index,
    weigh,
)
from .shapes import read_shape
from .table import choose, replace_at, rule, wrap_all

_HALF_PIXEL = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
_TRANSFORMATIONS = (
    *_HALF_PIXEL,
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
    "tf_half_pixel_for_nn",
)
_ROUNDINGS = {
    "ceil": lambda x: x.map("ceil"),
    "floor": lambda x: x.map("floor"),
    "round_prefer_ceil": lambda x: (x + 0.5).map("floor"),
    "round_prefer_floor": lambda x: (x - 0.5).map("ceil"),
}


@dataclass(frozen=True)
class _Axis:
    old: Extent
    new: Extent
    scale: float | None = None
    """None stands for `new / old`."""
    region: tuple[Value, Value] | None = None

    @property
    def is_unchanged(self) -> bool:
        return self.old == self.new and self.scale in (None, 1) and not self.region

    def get_factor(self) -> int | None:
        """The scale, if that is whole."""
        factor = self.new // self.old if self.old != 0 else None
        is_whole = isinstance(factor, int) and factor * self.old == self.new
        return factor if is_whole and self.scale in (None, factor) else None


def _scale_extent(node: Node, extent: Extent, scale: float) -> Extent:
    if not 0 < scale < math.inf:
        raise UnsupportedError(f"it has the scale {scale}")
    if not isinstance(extent, Size):
        return int(round_element(extent * scale, "float32"))
    if scale.is_integer():
        return extent * int(scale)
    size = Real("size", (extent,), "float32")
    return node.sizes.truncate(Real("mul", (size, scale), "float32"))


def _list_axes(
    node: Node, olds: Sequence[Extent], scales: Any, sizes: Any, policy: str
) -> list[_Axis]:
    has_scales, has_sizes = (bool(x) and 0 not in x.shape for x in (scales, sizes))
    if has_scales == has_sizes:
        raise UnsupportedError("it needs either scales or sizes")
    if has_scales:
        pairs = zip(olds, node.numbers(scales), strict=True)
        return [_Axis(n, _scale_extent(node, n, scale), scale) for n, scale in pairs]
    axes = [_Axis(*pair) for pair in zip(olds, read_shape(node, sizes), strict=True)]
    if policy == "stretch":
        return axes
    fixed = [(node.sizes.fix(x.new), node.sizes.fix(x.old)) for x in axes]
    ratio = (min if policy == "not_larger" else max)(Fraction(*x) for x in fixed)
    return [_Axis(n, int(n * ratio + Fraction(1, 2)), float(ratio)) for _, n in fixed]


def _locate(place: Value, axis: _Axis, transformation: str) -> Value:
    """Where in the input the elements numbered `place` lie."""
    old, new = (place.graph.integer(n).cast(place.dtype) for n in (axis.old, axis.new))

    def shrink(x: Value) -> Value:
        return x * old / new if axis.scale is None else x / axis.scale

    centre = shrink(place + 0.5)
    if transformation == "align_corners":
        return place * (old - 1) / (new - 1).map("max", 1)
    if transformation == "asymmetric":
        return shrink(place)
    if transformation == "tf_half_pixel_for_nn":
        return centre
    if transformation == "pytorch_half_pixel":
        return (new > 1).select(centre - 0.5, 0)
    if transformation == "half_pixel_symmetric" and axis.scale is not None:
        return centre - 0.5 + (old - shrink(new)) * 0.5
    if axis.region:
        start, end = (each.cast(place.dtype) for each in axis.region)
        inside = start * (old - 1) + place * (end - start) * (old - 1) / (new - 1)
        return (new > 1).select(inside, (start + end) * (old - 1) * 0.5)
    return centre - 0.5


def _is_inside(index: Value, extent: Extent) -> Value:
    return (index >= 0) & (index <= index.graph.integer(extent - 1).cast(index.dtype))


def _exclude_outside(taps: Sequence[Tap], extent: Extent) -> list[Tap]:
    weights = [_is_inside(x.index, extent).select(x.weight or 1, 0) for x in taps]
    total = functools.reduce(operator.add, weights)
    total = total.map("eq", 0).select(1, total)
    return [Tap(x.index, w / total) for x, w in zip(taps, weights, strict=True)]


def _filter(
    node: Node, x: Value, dim: int, axis: _Axis, place: Value, **kernel: Any
) -> Value:
    """Stretches the kernel over all that a smaller element covers."""
    graph, rank, radius = node.graph, x.rank + 1, 1 + (kernel["mode"] == "cubic")
    if axis.scale is None:
        old, new = (graph.integer(n).cast(place.dtype) for n in (axis.old, axis.new))
        scale = (new / old).map("min", 1)
        reach = -(-radius * axis.old // axis.new) + radius
    else:
        scale = graph.constant(min(axis.scale, 1), place.dtype)
        reach = math.ceil(radius / min(axis.scale, 1))
    place = place.unsqueeze(x.rank)
    index = to_index(place.map("floor")) + graph.iota(2 * reach, x.rank, rank)
    index -= graph.integer(reach - 1)
    distance = (index.cast(place.dtype) - place) * scale
    weights = weigh(distance, kernel["mode"], kernel["slope"])
    if kernel["excludes"]:
        weights = _is_inside(index, axis.old).select(weights, 0)
    indices = [graph.iota(n, each, rank) for each, n in enumerate(x.shape)]
    taken = x.gather(replace_at(indices, dim, index), clamp=True).cast(place.dtype)
    return (taken * weights).reduce("add", [x.rank]) / weights.reduce("add", [x.rank])


@rule("Resize")
def _resize(
    node: Node,
    data: Tensor,
    roi: Tensor | None,
    scales: Tensor | None,
    sizes: Tensor | None,
    *,
    coordinate_transformation_mode: str,
    cubic_coeff_a: float,
    exclude_outside: int,
    extrapolation_value: float,
    mode: str,
    nearest_mode: str,
    antialias: int = 0,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
) -> Value:
    graph, how = node.graph, coordinate_transformation_mode
    choose("coordinate_transformation_mode", how, _TRANSFORMATIONS)
    choose("mode", mode, ("nearest", "linear", "cubic"))
    choose("nearest_mode", nearest_mode, list(_ROUNDINGS))
    policies = ("stretch", "not_larger", "not_smaller")
    policy = choose("keep_aspect_ratio_policy", keep_aspect_ratio_policy, policies)
    dims = wrap_all(axes or range(data.rank), data.rank)
    listed = _list_axes(node, [data.shape[dim] for dim in dims], scales, sizes, policy)
    if how == "tf_crop_and_resize" and roi:
        bounds = node.rename(roi, (2 * len(dims),))
        edges = [bounds.slice(0, n, 1).reshape(()) for n in range(2 * len(dims))]
        listed = [
            replace(axis, region=(edges[n], edges[len(dims) + n]))
            for n, axis in enumerate(listed)
        ]
    changed = {d: x for d, x in zip(dims, listed, strict=True) if not x.is_unchanged}
    shape = tuple(
        changed[d].new if d in changed else n for d, n in enumerate(data.shape)
    )

    factors = {dim: axis.get_factor() for dim, axis in changed.items()}
    repeats = how == "asymmetric" if nearest_mode == "floor" else how in _HALF_PIXEL
    repeats &= mode == "nearest" and nearest_mode != "ceil"
    if repeats and all(factors.values()):
        # Each element is repeated, which takes no gather.
        indices = [f"d{d} floordiv {factors.get(d, 1)}" for d in range(data.rank)]
        return data.view(shape, indices)

    y: Value = data
    is_inside = graph.constant(True, "bool")
    taps = [[Tap(graph.iota(n, dim, data.rank))] for dim, n in enumerate(shape)]
    for dim, axis in changed.items():
        numbers = taps[dim][0].index.cast(get_real_type(data))
        place = _locate(numbers, axis, how)
        if axis.region:
            is_inside &= _is_inside(place, axis.old)
        if mode == "nearest":
            taps[dim] = [Tap(to_index(_ROUNDINGS[nearest_mode](place)))]
        elif antialias:
            kernel = {"mode": mode, "slope": cubic_coeff_a, "excludes": exclude_outside}
            y = _filter(node, y, dim, axis, place, **kernel)
        else:
            taps[dim] = list_taps(place, mode, cubic_coeff_a)
            if exclude_outside:
                taps[dim] = _exclude_outside(taps[dim], axis.old)
    if mode == "nearest" or not antialias:
        y = blend(y, taps)
    if how == "tf_crop_and_resize":
        y = is_inside.select(y, extrapolation_value)
    return round_like(y, data)
