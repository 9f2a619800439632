"""Elementwise ops. Most activations are left to their definitions as functions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._nn import Value, is_float
from ..._nn.functions import POWERS, gelu
from .._algebra import Size, is_nonnegative, maximum, minimum
from .._node import Node
from .._tensor import Tensor
from .norms import guard_softmax
from .table import choose, rule, wide

_CIRCULAR = "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh"


def _add_function(name: str) -> None:
    rule(name)(lambda node, x: wide(x).map(name.lower()))


for _name in f"{_CIRCULAR} Erf Exp Expm1 Log Log1p".split():
    _add_function(_name)


def _add_known_function(name: str, compute: Callable[..., Any]) -> None:
    """Shapes are computed with these."""

    @rule(name)
    def apply(node: Node, x: Tensor) -> Value:
        y = wide(x).map(name.lower()).cast(x.dtype)
        return node.fold_map(y, compute, x, name=name.lower())


_add_known_function("Abs", lambda x: maximum(x, -x) if isinstance(x, Size) else abs(x))
_add_known_function("Ceil", np.ceil)
_add_known_function("Floor", np.floor)
_add_known_function("Neg", operator.neg)
_add_known_function("Round", np.round)
_add_known_function("Sqrt", np.sqrt)


def _combine(
    node: Node, function: str, compute: Callable[..., Any], *operands: Tensor
) -> Tensor:
    aligned = [wide(x) for x in node.align(*operands)]
    result = node.graph.map(function, *aligned)
    if result.dtype != "bool":
        result = result.cast(operands[0].dtype)
    return node.fold_map(result, compute, *operands, name=function)


def _add_operator(names: str, function: str, compute: Callable[..., Any]) -> None:
    rule(names)(lambda node, x, y: _combine(node, function, compute, x, y))


_add_operator("Add", "add", operator.add)
_add_operator("Sub", "sub", operator.sub)
_add_operator("Mul", "mul", operator.mul)
_add_operator("And", "and", operator.and_)
_add_operator("Or", "or", operator.or_)
_add_operator("Xor", "xor", operator.xor)
rule("Not")(lambda node, x: node.fold_map(~x, operator.not_, x))
rule("BitwiseNot")(lambda node, x: ~x)
rule("BitwiseAnd")(lambda node, x, y: node.graph.map("and", *node.align(x, y)))
rule("BitwiseOr")(lambda node, x, y: node.graph.map("or", *node.align(x, y)))
rule("BitwiseXor")(lambda node, x, y: node.graph.map("xor", *node.align(x, y)))


def _truncate(node: Node, x: Any, y: Any) -> Any:
    """Divides integers or sizes, towards zero."""
    if not node.holds(y):
        return -_truncate(node, x, -y)
    return x // y if node.holds(x) else -(-x // y)


@rule("Div")
def _div(node: Node, x: Tensor, y: Tensor) -> Value:
    whole = functools.partial(_truncate, node)
    return _combine(node, "div", np.divide if is_float(x.dtype) else whole, x, y)


@rule("Reciprocal")
def _reciprocal(node: Node, x: Tensor) -> Value:
    return node.fold_map((1 / wide(x)).cast(x.dtype), np.reciprocal, x)


@rule("Mod")
def _mod(node: Node, dividend: Tensor, divisor: Tensor, *, fmod: int) -> Value:
    x, y = map(wide, node.align(dividend, divisor))
    rest = x.map("rem", y)
    if not choose("fmod", fmod, (0, 1)):
        has_wrong_sign = rest.map("ne", 0) & (rest < 0).map("xor", y < 0)
        rest = has_wrong_sign.select(rest + y, rest)
        rest = rest.map("copysign", y) if is_float(x.dtype) else rest
    if is_float(x.dtype):
        return rest

    def compute(a: Any, b: Any) -> Any:
        if fmod:
            return a - _truncate(node, a, b) * b
        return a % b if node.holds(b) else -(-a % -b)

    return node.fold_map(rest, compute, dividend, divisor)


@rule("Pow")
def _pow(node: Node, base: Tensor, exponent: Tensor) -> Value:
    x, y = node.align(base, exponent)
    shape = node.sizes.broadcast(x.shape, y.shape)
    is_mixed = is_float(y.dtype) and not is_float(x.dtype)
    x = x.cast("float64") if is_mixed else wide(x)
    power = exponent.number
    if power in POWERS and (is_float(x.dtype) or power >= 1):
        result = POWERS[power](x).broadcast(shape)
    else:
        result = x.map("pow", y.cast(x.dtype))
    result = result.cast(base.dtype)
    if is_float(base.dtype) and isinstance(power, (int, float)):
        return node.fold_map(result, lambda a: np.power(a, float(power)), base)
    if isinstance(power, int) and power in POWERS and power > 0:
        return node.fold_map(result, lambda a: math.prod([a] * power), base)
    return result


@rule("BitShift")
def _shift(node: Node, x: Tensor, amount: Tensor, *, direction: str) -> Value:
    is_left = choose("direction", direction, ("LEFT", "RIGHT")) == "LEFT"
    return node.graph.map("shl" if is_left else "shr", *node.align(x, amount))


def _are_open(*elements: Any) -> bool:
    return any(isinstance(each, Size) for each in elements)


def _add_extreme(name: str, of_sizes: Callable[..., Any], of_numbers: Any) -> None:
    def compute(x: Any, y: Any) -> Any:
        return of_sizes(x, y) if _are_open(x, y) else of_numbers(x, y)

    @rule(name)
    def apply(node: Node, *operands: Tensor) -> Value:
        join = functools.partial(_combine, node, name.lower(), compute)
        return functools.reduce(join, operands)


_add_extreme("Max", maximum, np.maximum)
_add_extreme("Min", minimum, np.minimum)


@rule("Sum")
def _sum(node: Node, *terms: Tensor) -> Value:
    return functools.reduce(operator.add, map(wide, node.align(*terms)))


rule("Mean")(lambda node, *terms: _sum(node, *terms) / len(terms))


@rule("Clip")
def _clip(node: Node, x: Tensor, low: Tensor | None, high: Tensor | None) -> Value:
    for op, limit in (("Max", low), ("Min", high)):
        if limit is not None:
            x = node.call(
                op, x, node.call("Reshape", limit, node.constant([], "int64"))
            )
    return x


@rule("Equal")
def _equal(node: Node, x: Tensor, y: Tensor) -> Value:
    def compute(a: Any, b: Any) -> bool:
        if not _are_open(a, b) or a == b:
            return bool(a == b)
        if is_nonnegative(a - b - 1) or is_nonnegative(b - a - 1):
            return False
        node.require_demand()
        return node.sizes.are_equal(a, b)

    return _combine(node, "eq", compute, x, y)


def _add_order(name: str, is_strict: bool, direction: int) -> None:
    @rule(name)
    def apply(node: Node, x: Tensor, y: Tensor) -> Value:
        def compute(a: Any, b: Any) -> Any:
            if _are_open(a, b):
                return node.holds(b - a - is_strict)
            return a < b if is_strict else a <= b

        function = "lt" if is_strict else "le"
        return _combine(node, function, compute, *(x, y)[::direction])


_add_order("Less", True, 1)
_add_order("LessOrEqual", False, 1)
_add_order("Greater", True, -1)
_add_order("GreaterOrEqual", False, -1)


def _is_made_by(x: Tensor, op: str) -> bool:
    return bool(x.producer and x.producer.proto.op_type == op)


@rule("Where")
def _where(node: Node, condition: Tensor, x: Tensor, y: Tensor) -> Value:
    if (
        _is_made_by(condition, "IsNaN")
        and condition.producer.inputs[0] is y
        and _is_made_by(y, "Softmax")
        and (x.count, x.number) == (1, 0)
        and x.rank <= y.rank
    ):
        return guard_softmax(y.producer)
    holds, first, second = node.align(condition, x, y)
    return node.fold(holds.select(first, second), np.where, condition, x, y)


@rule("IsNaN")
def _is_nan(node: Node, x: Tensor) -> Value:
    return wide(x).map("ne", wide(x))


@rule("IsInf")
def _is_inf(
    node: Node, x: Tensor, *, detect_negative: int, detect_positive: int
) -> Value:
    found = node.graph.full(x.shape, False, "bool")
    for is_wanted, sign in ((detect_negative, -1), (detect_positive, 1)):
        found = found | wide(x).map("eq", sign * math.inf) if is_wanted else found
    return found


@rule("Sign")
def _sign(node: Node, x: Tensor) -> Value:
    y = wide(x)
    return (y > 0).select(1, (y < 0).select(-1, y))


rule("Relu")(lambda node, x: node.call("Max", x, node.constant(0, x.dtype)))
rule("Sigmoid")(lambda node, x: 1 / ((-wide(x)).map("exp") + 1))


@rule("Softplus")
def _softplus(node: Node, x: Tensor) -> Value:
    """ONNX's definition overflows."""
    return wide(x).map("logaddexp", 0)


@rule("Gelu")
def _gelu(node: Node, x: Value, *, approximate: str) -> Value:
    return gelu(wide(x), choose("approximate", approximate, ("none", "tanh")) == "tanh")
