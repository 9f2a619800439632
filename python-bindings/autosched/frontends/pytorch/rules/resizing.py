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


def _find_step(
    call: Call, x: Value, dim: int, scale: Any, dtype: str, copies: bool = True
) -> Value:
    """Returns how far apart along `dim` of `x` the elements of the result lie. Most
    modes copy along an extent that a scale near 1 leaves as it is."""
    old, new = (call.convert(shape[dim], dtype) for shape in (x.shape, call.shape))
    if not scale:
        return old / new
    step = call.convert(1 / scale, dtype)
    return old.map("eq", new).select(1, step) if copies else step


def _find_repeats(call: Call, x: Value, scales: Sequence[Any]) -> list[int] | None:
    """Returns the scales, if all are powers of two."""
    repeats = []
    for dim, scale in enumerate(scales, 2):
        factors = (2**n for n in range(8) if x.shape[dim] * 2**n == call.shape[dim])
        if (factor := next(factors, None)) is None or scale not in (None, factor):
            return None
        repeats.append(factor)
    return repeats


def _nearest(call: Call, x: Value, scales: Sequence[Any], offset: float) -> Value:
    # A power of two needs no float to find an element, and so no gather.
    if repeats := _find_repeats(call, x, scales):
        quotients = (f"d{dim} floordiv {n}" for dim, n in enumerate(repeats, 2))
        return x.view(call.shape, ["d0", "d1", *quotients])
    indices = [call.graph.iota(n, dim, x.rank) for dim, n in enumerate(call.shape)]
    for dim, scale in enumerate(scales, 2):
        if x.shape[dim] != call.shape[dim] or scale not in (None, 1):
            place = indices[dim].cast("float32") + offset
            place *= _find_step(call, x, dim, scale, "float32", copies=not offset)
            indices[dim] = place.cast("int64")
    return x.gather(indices, clamp=True)


rule("upsample_nearest1d upsample_nearest2d upsample_nearest3d")(
    lambda call, x, _, *scales: _nearest(call, x, _list_scales(x, scales), 0)
)
rule("_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d")(
    lambda call, x, _, *scales: _nearest(call, x, _list_scales(x, scales), 0.5)
)


def _locate(call: Call, x: Value, dim: int, aligns_corners: bool, scale: Any) -> Value:
    """Returns where along `dim` of `x` each element of the result lies."""
    dtype = widen(x.dtype)
    place = call.graph.iota(call.shape[dim], dim, x.rank).cast(dtype)
    if aligns_corners:
        old, new = (call.convert(shape[dim], dtype) for shape in (x.shape, call.shape))
        return place * ((old - 1) / (new - 1).map("max", 1))
    step = _find_step(call, x, dim, scale, dtype)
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
