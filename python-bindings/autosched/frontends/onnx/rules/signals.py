"""Spectra. A Fourier transform is a product with its matrix."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import UnsupportedError, Value
from .._node import Node
from .._tensor import Tensor
from .._types import get_dtype
from .products import matmul
from .table import choose, rule, wide, wrap

# The work and the matrix grow with the square of the length.
_LONGEST = 4096


def _split(node: Node, x: Value) -> list[Value]:
    """The real part, and any imaginary one."""
    count = choose("last extent", node.sizes.fix(x.shape[-1]), (1, 2))
    return [x.slice(x.rank - 1, n, 1).reshape(x.shape[:-1]) for n in range(count)]


def _transform(
    node: Node, parts: list[Value], length: int, count: int, sign: int
) -> list[Value]:
    """Gives `count` frequencies of the last dimension, as if it had `length`."""
    if not 0 < length <= _LONGEST:
        raise UnsupportedError(f"its length must be from 1 to {_LONGEST}")
    dtype, given = wide(parts[0]).dtype, min(node.sizes.fix(parts[0].shape[-1]), length)
    turns = (node.graph.iota(given, 0, 2) * node.graph.iota(count, 1, 2)).map(
        "rem", length
    )
    angles = turns.cast("float64") * (sign * math.tau / length)
    cos, sin = (angles.map(function).cast(dtype) for function in ("cos", "sin"))
    (real, imaginary), *rest = (
        [
            matmul(node, wide(x.slice(x.rank - 1, 0, given)), m, dtype)
            for m in (cos, sin)
        ]
        for x in parts
    )
    return [real - rest[0][1], imaginary + rest[0][0]] if rest else [real, imaginary]


def _join(parts: list[Value]) -> Value:
    return parts[0].graph.concat([x.unsqueeze(x.rank) for x in parts], parts[0].rank)


@rule("DFT")
def _dft(
    node: Node,
    x: Tensor,
    wanted: Any,
    along: Any,
    *,
    inverse: int,
    onesided: int,
    axis: int = -2,
) -> Value:
    dim = wrap(node.number(along) if along else axis, x.rank)
    choose("axis", dim, range(x.rank - 1))
    order = [each for each in range(x.rank - 1) if each != dim] + [dim]
    parts, extent = [part.permute(order) for part in _split(node, x)], x.shape[dim]
    gives_real = bool(inverse and onesided)
    usual = 2 * (extent - 1) if gives_real else extent
    length = node.number(wanted) if wanted else node.sizes.fix(usual)
    if gives_real:
        # Each frequency but the first and the middle one stands for its mirror too.
        doubled = node.graph.iota(extent) * 2
        weights = (doubled.map("eq", 0) | doubled.map("eq", length)).cast(wide(x).dtype)
        weights = (doubled > length).select(0, 2 - weights)
        parts = [wide(part) * weights for part in parts]
    count = length // 2 + 1 if onesided and not inverse else length
    parts = _transform(node, parts, length, count, 1 if inverse else -1)
    back = [order.index(each) for each in range(x.rank - 1)]
    y = _join([part.permute(back) for part in parts[: 2 - gives_real]])
    return y / length if inverse else y


@rule("STFT")
def _stft(
    node: Node, x: Tensor, hop: Tensor, window: Any, wanted: Any, *, onesided: int
) -> Value:
    step, (batch, samples, _) = node.number(hop), x.shape
    usual = window.shape[0] if window else samples
    length = node.number(wanted) if wanted else node.sizes.fix(usual)
    node.sizes.require(samples - length, "its frame is longer than its signal")
    choose("frame_step", step > 0, [True])
    shape = (batch, (samples - length) // step + 1, length)
    frames = [wide(y.view(shape, ["d0", f"d1 * {step} + d2"])) for y in _split(node, x)]
    if window:
        frames = [y * wide(node.rename(window, (length,))) for y in frames]
    count = length // 2 + 1 if onesided else length
    return _join(_transform(node, frames, length, count, -1))


@rule("MelWeightMatrix")
def _mel_weights(
    node: Node, bands: Tensor, length: Tensor, *numbers: Tensor, output_datatype: int
) -> Value:
    """Each band is a triangle over three points, evenly spaced on the mel scale."""
    graph, count, size = node.graph, node.number(bands), node.number(length)
    rate, *edges = (x.reshape(()).cast("float64") for x in numbers)
    low, high = ((edge / 700).map("log1p") for edge in edges)
    band = graph.iota(count, 1, 2).cast("float64")
    hertz = (
        (low + (band + n) * (high - low) / (count + 2)).map("expm1") * 700
        for n in range(3)
    )
    left, peak, right = ((each * (size + 1) / rate).map("floor") for each in hertz)
    row = graph.iota(size // 2 + 1, 0, 2).cast("float64")
    slope = (row < peak).select(
        (row - left) / (peak - left), (right - row) / (right - peak)
    )
    weights = row.map("eq", peak).select(1, slope.map("max", 0))
    return weights.cast(get_dtype(output_datatype))
