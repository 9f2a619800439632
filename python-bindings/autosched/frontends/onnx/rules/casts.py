"""Conversions between element types."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import UnsupportedError, Value, is_float
from .._algebra import Size
from .._node import Node
from .._reals import Real
from .._tensor import Tensor, describe
from .._types import CARRIERS, get_dtype, get_limits
from .table import choose, rule, wide

_EXPONENT_BITS = 0x7F800000


def _bitcast(x: Value, dtype: str) -> Value:
    return x.graph.add("map bitcast", [x], x.shape, dtype)


def _round_to_float(x: Value, kind: str) -> Value:
    """Rounds f32 to a type that has neither infinity nor NaN."""
    limits = get_limits(kind)
    most = float(limits.max)
    bounded = x.map("ne", x).select(-0.0, x.map("min", most).map("max", -most))
    power = _bitcast(_bitcast(bounded, "int32") & _EXPONENT_BITS, "float32")
    step = power.map("max", float(limits.smallest_normal)) * float(limits.eps)
    return (bounded / step).map("round") * step


def _round_to_power(x: Value, saturates: bool, mode: str) -> Value:
    """Rounds f32 to the powers of two from 2^-127 to 2^127."""
    carry = {"down": 0, "nearest": 1 << 22, "up": (1 << 23) - 1}
    size, least, most = x.map("abs"), 2.0**-127, 2.0**127
    # Doubling makes the least of them normal.
    doubled = (size < 1).select(size * 2, size).map("min", most)
    bits = _bitcast(doubled, "int32") + carry[choose("round_mode", mode, list(carry))]
    power = _bitcast(bits & _EXPONENT_BITS, "float32")
    power = (size < 1).select(power * 0.5, power).map("max", least)
    is_valid = x.map("eq", x) if saturates else (size >= least) & (size <= most)
    return is_valid.select(power, math.nan)


def convert(x: Value, kind: str, saturates: bool = True, mode: str = "up") -> Tensor:
    """As the op `Cast`."""
    if kind == "float8_e8m0fnu":
        y = _round_to_power(x.cast("float32"), saturates, mode)
    elif kind in CARRIERS and is_float(kind):
        y = _round_to_float(x.cast("float32"), kind)
    elif kind in CARRIERS:
        limits = get_limits(kind)
        if is_float(x.dtype):
            # What is out of range is undefined, and NumPy makes it 0.
            x = ((wide(x) > limits.min - 1) & (wide(x) < limits.max + 1)).select(x, 0)
        codes = (x.cast("int32") - limits.min) & (1 << limits.bits) - 1
        y = (codes + limits.min).cast(CARRIERS[kind])
    elif kind.startswith("float8") and saturates:
        most = float(get_limits(kind).max)
        y = wide(x) if is_float(x.dtype) else x.cast("float32")
        y = y.map("min", most).map("max", -most).cast(kind)
    else:
        y = x.cast(kind)
    return describe(y, narrow=kind if kind in CARRIERS else None)


def _convert_element(node: Node, element: Any, dtype: str) -> Any:
    if isinstance(element, Size) and dtype in ("float32", "float64"):
        return Real("size", (element,), dtype)
    if isinstance(element, Size) and dtype in ("int32", "int64"):
        return element
    if isinstance(element, Size) and dtype == "bool":
        return node.holds(element - 1) or node.holds(-1 - element)
    if isinstance(element, Real) and dtype in ("int32", "int64"):
        node.require_demand()
        return node.sizes.truncate(element)
    return node.decide(element)


def _cast(node: Node, x: Tensor, kind: str, saturate: int, round_mode: str) -> Value:
    if kind == x.kind:
        return x
    y = convert(x, kind, bool(saturate), round_mode)
    if y.narrow or kind.startswith("float8"):
        return y

    def compute(elements: Any) -> Any:
        found = elements.copy()
        found.flat = [_convert_element(node, each, kind) for each in elements.flat]
        return found

    return node.fold(y, compute, x)


@rule("Cast")
def _cast_to(
    node: Node, x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return _cast(node, x, get_dtype(to), saturate, round_mode)


@rule("CastLike")
def _cast_like(
    node: Node, x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return _cast(node, x, like.kind, saturate, round_mode)


@rule("BitCast")
def _reinterpret(node: Node, x: Tensor, *, to: int) -> Value:
    kind = get_dtype(to)
    if x.narrow or kind in CARRIERS or kind == "bool":
        raise UnsupportedError(f"it cannot make {kind} of {x.kind}")
    return _bitcast(x.cast("uint8") if x.dtype == "bool" else x, kind)
