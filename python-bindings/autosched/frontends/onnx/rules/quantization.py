"""Quantised tensors, and the ops on them. Sums of integers are exact."""

from __future__ import annotations

from typing import Any

from ..._nn import UnsupportedError, Value, is_float, widen
from .._node import Node
from .._tensor import Tensor
from .._types import get_dtype, get_limits
from .casts import convert
from .convolutions import add_bias, convolve
from .products import matmul
from .table import replace_at, rule, wide, wrap


def spread(node: Node, factor: Value, x: Value, axis: int, block_size: int) -> Value:
    """Makes a scale or a zero point fit to be broadcast to `x`."""
    if factor.count == 1 and not block_size:
        return factor.reshape(())
    dim = wrap(axis, x.rank)
    if not block_size:
        return node.rename(factor, (x.shape[dim],)).place(dim, x.rank)
    if block_size < 0:
        raise UnsupportedError(f"its attribute 'block_size' cannot be {block_size}")
    factor = node.rename(
        factor, replace_at(x.shape, dim, -(-x.shape[dim] // block_size))
    )
    indices = [f"d{each}" for each in range(x.rank)]
    return factor.view(
        x.shape, replace_at(indices, dim, f"d{dim} floordiv {block_size}")
    )


def _is_zero(zero: Any) -> bool:
    return zero is None or getattr(zero, "number", None) == 0


def dequantize(x: Value, scale: Value, zero: Value | None, dtype: str) -> Value:
    """The operands must be fit to be broadcast."""
    exact = widen(dtype)
    if zero is not None and x.dtype == "int32":
        x, zero = x - zero, None
    y = x.cast(exact) if zero is None else x.cast(exact) - zero.cast(exact)
    return (y * scale.cast(exact)).cast(dtype)


@rule("DequantizeLinear com.microsoft.DequantizeLinear")
def _dequantize(
    node: Node,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    dtype = get_dtype(output_dtype) if output_dtype else scale.dtype
    offset = (
        None if _is_zero(zero) else zero and spread(node, zero, x, axis, block_size)
    )
    return dequantize(x, spread(node, scale, x, axis, block_size), offset, dtype)


def quantize(y: Value, zero: Value | None, kind: str, saturates: bool = True) -> Value:
    """`y` has been divided by the scale."""
    if is_float(kind):
        return convert(y if zero is None else y + zero.cast(y.dtype), kind, saturates)
    limits, y = get_limits(kind), y.map("round")
    y = y if zero is None else y + zero.cast(y.dtype)
    bounded = y.map("ne", y).select(limits.min, y.map("min", limits.max))
    return convert(bounded.map("max", limits.min), kind)


@rule("QuantizeLinear com.microsoft.QuantizeLinear")
def _quantize(
    node: Node,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    kind = zero.kind if zero else get_dtype(output_dtype) if output_dtype else "uint8"
    dtype = get_dtype(precision) if precision else scale.dtype
    dtype = dtype if is_float(dtype) else "float64"
    divisor = spread(node, scale, x, axis, block_size)
    y = wide((wide(x.cast(dtype)) / wide(divisor.cast(dtype))).cast(dtype))
    offset = (
        None if _is_zero(zero) else zero and spread(node, zero, x, axis, block_size)
    )
    return quantize(y, offset, kind, bool(saturate))


@rule("DynamicQuantizeLinear")
def _quantize_dynamically(node: Node, x: Tensor) -> tuple[Value, ...]:
    low = x.reduce("min", range(x.rank)).map("min", 0)
    high = x.reduce("max", range(x.rank)).map("max", 0)
    scale = high.map("eq", low).select(1, (high - low) / 255)
    zero = (-low / scale).map("min", 255).map("max", 0).map("round")
    return quantize(x / scale, zero, "uint8"), scale, zero.cast("uint8")


def _make_signed(x: Value, zero: Value | None) -> tuple[Value, Value | None]:
    """Matrix instructions take two signed bytes. The zero point becomes an int32."""
    offset = None if zero is None or _is_zero(zero) else zero.cast("int32")
    if x.dtype == "int8":
        return x, offset
    shift = x.graph.constant(-128, "int32")
    return x.map("xor", 128).cast("int8"), shift if offset is None else offset + shift


def _by_row(factor: Any) -> Any:
    """A vector has a number for each row of the left factor."""
    if factor is None or factor.rank != 1:
        return factor
    return factor.reshape(()) if factor.count == 1 else factor.unsqueeze(1)


def multiply_integers(
    node: Node, a: Value, a_zero: Any, b: Value, b_zero: Any
) -> Value:
    """The zero points are taken out of the sum, so that the factors stay bytes."""
    if min(a.rank, b.rank) < 2:
        left = a if a.rank > 1 else a.unsqueeze(0)
        y = multiply_integers(
            node, left, a_zero, b if b.rank > 1 else b.unsqueeze(1), b_zero
        )
        kept = y.shape[-2:-1] * (a.rank > 1) + y.shape[-1:] * (b.rank > 1)
        return y.reshape(y.shape[:-2] + kept)
    (a, a_offset), (b, b_offset) = _make_signed(a, a_zero), _make_signed(b, b_zero)
    y = matmul(node, a, b, "int32")
    columns = b.cast("int32").reduce("add", [b.rank - 2], keep=True)
    if b_offset is not None:
        b_offset = node.fit(b_offset, y.shape)
        rows = a.cast("int32").reduce("add", [a.rank - 1], keep=True)
        y -= node.fit(rows, y.shape) * b_offset
        columns -= b_offset * node.graph.integer(a.shape[-1]).cast("int32")
    if a_offset is not None:
        y -= node.fit(_by_row(a_offset), y.shape) * node.fit(columns, y.shape)
    return y


rule("MatMulInteger")(
    lambda node, a, b, a_zero, b_zero: multiply_integers(node, a, a_zero, b, b_zero)
)


@rule("QLinearMatMul")
def _quantized_matmul(
    node: Node,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Value:
    if is_float(a.dtype) or is_float(b.dtype):
        left, right = wide(a) - wide(_by_row(a_zero)), wide(b) - wide(b_zero)
        y = matmul(node, left, right, "float32")
    else:
        y = multiply_integers(node, a, a_zero, b, b_zero)
    left, right, own, offset = (
        node.fit(wide(x.reshape(()) if x.count == 1 else x), y.shape)
        for x in (_by_row(a_scale), b_scale, scale, zero)
    )
    return quantize(y.cast("float32") * (left * right / own), offset, zero.kind)


def _convolve_integers(
    node: Node,
    x: Value,
    x_zero: Any,
    weight: Value,
    weight_zero: Any,
    **attributes: Any,
) -> Value:
    """The padding stands for the zero point."""
    if not _is_zero(x_zero):
        x = x.cast("int16") - x_zero.reshape(()).cast("int16")
    if not _is_zero(weight_zero):
        offset = spread(node, weight_zero, weight, 0, 0)
        weight = weight.cast("int16") - offset.cast("int16")
    return convolve(node, x, weight, "int32", **attributes)


@rule("ConvInteger")
def _integer_conv(
    node: Node, x: Tensor, weight: Tensor, x_zero: Any, zero: Any, **attributes: Any
) -> Value:
    return _convolve_integers(node, x, x_zero, weight, zero, **attributes)


@rule("QLinearConv")
def _quantized_conv(
    node: Node,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None,
    **attributes: Any,
) -> Value:
    y = _convolve_integers(node, x, x_zero, weight, weight_zero, **attributes)
    factor = (
        x_scale.reshape(()) * spread(node, weight_scale, y, 1, 0) / scale.reshape(())
    )
    y = add_bias(node, y, bias).cast("float32") * factor
    return quantize(y, zero.reshape(()), zero.kind)
