"""The modes of `interpolate` that models use most. The others are decomposed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value, is_float, widen
from .table import Call, rule


def _list_scales(x: Value, scales: Sequence[Any]) -> Sequence[Any]:
    """One overload takes a list of them, and the other one for each axis."""
    if len(scales) > 1 or isinstance(scales[0], float):
        return scales
    return scales[0] or (None,) * (x.rank - 2)


@rule(
    "upsample_nearest1d upsample_nearest2d upsample_nearest3d "
    "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d"
)
def _nearest(call: Call, x: Value, _: Any, *scales: Any) -> Any:
    """A power of two needs no float to find an element, and so no gather."""
    indices = ["d0", "d1"]
    for dim, scale in enumerate(_list_scales(x, scales), 2):
        factors = (2**n for n in range(8) if x.shape[dim] * 2**n == call.shape[dim])
        if (factor := next(factors, None)) is None or scale not in (None, factor):
            return NotImplemented
        indices.append(f"d{dim} floordiv {factor}")
    return x.view(call.shape, indices)


def _locate(call: Call, x: Value, dim: int, aligns_corners: bool, scale: Any) -> Value:
    """Returns where along `dim` of `x` each element of the result lies."""
    dtype = widen(x.dtype)
    place = call.graph.iota(call.shape[dim], dim, x.rank).cast(dtype)
    old, new = (call.convert(shape[dim], dtype) for shape in (x.shape, call.shape))
    if aligns_corners:
        return place * ((old - 1) / (new - 1).map("max", 1))
    step = call.convert(1 / scale, dtype) if scale else old / new
    return ((place + 0.5) * step - 0.5).map("max", 0)


@rule("upsample_linear1d upsample_bilinear2d upsample_trilinear3d")
def _linear(call: Call, x: Value, _: Any, aligns_corners: bool, *scales: Any) -> Any:
    """Weighs both neighbours, where PyTorch's decomposition makes NaN of infinity."""
    if not is_float(x.dtype):
        raise UnsupportedError(
            "it needs floats, since each device rounds integers its own way"
        )
    factors = _list_scales(x, scales)

    def blend(indices: list[Value]) -> Value:
        dim = len(indices)
        if dim == x.rank:
            return call.promote(x.gather(indices, clamp=True))
        if dim < 2 or x.shape[dim] == call.shape[dim]:
            return blend([*indices, call.graph.iota(x.shape[dim], dim, x.rank)])
        place = _locate(call, x, dim, aligns_corners, factors[dim - 2])
        share = place - place.map("floor")
        first = place.cast("int64")
        return (
            blend([*indices, first]) * (1 - share)
            + blend([*indices, first + 1]) * share
        )

    return blend([])
