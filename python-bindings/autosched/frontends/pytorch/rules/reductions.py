"""Reductions, softmax and norms. Narrow floats are summed in f32."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._nn import UnsupportedError, Value, is_complex, widen
from ..._nn.indexing import get_fold
from .table import Call, rule, wrap


def _get_dims(x: Value, dims: int | Sequence[int] | None) -> list[int]:
    """No dimension stands for all."""
    listed = [dims] if isinstance(dims, int) else dims or range(x.rank)
    return sorted(wrap(dim, x.rank) for dim in listed) if x.rank else []


def _count(call: Call, x: Value, dims: Sequence[int]) -> Value:
    return call.convert(math.prod(x.shape[dim] for dim in dims), x.dtype)


def _average(call: Call, x: Value, dims: Sequence[int], keep: bool = False) -> Value:
    return x.reduce("add", dims, keep) / _count(call, x, dims)


def _add_fold(function: str, whole: str, partial: str) -> None:
    """The arguments that are left over are `keepdim` and `dtype`."""

    @rule(partial)
    def fold(call: Call, x: Value, dims: Any = None, *_: Any) -> Value:
        x = call.promote(x)
        return x.reduce(get_fold(function, x.dtype), _get_dims(x, dims))

    rule(whole)(lambda call, x, *_: fold(call, x))


_add_fold("add", "sum.default", "sum.dim_IntList prims::sum")
_add_fold("mul", "prod.default", "prod.dim_int prims::prod")
_add_fold("max", "max.default", "amax prims::amax")
_add_fold("min", "min.default", "amin prims::amin")


def _test(function: str, x: Value, dims: Any = None) -> Value:
    """Here an empty list of dimensions reduces none."""
    return x.cast("bool").reduce(
        function, [] if dims in ([], ()) else _get_dims(x, dims)
    )


rule("any")(lambda call, x, dims=None, keep=False: _test("max", x, dims))
rule("all")(lambda call, x, dims=None, keep=False: _test("min", x, dims))


@rule("mean.dim")
def _mean(call: Call, x: Value, dims: Any = None, *_: Any) -> Value:
    return _average(call, call.promote(x), _get_dims(x, dims))


rule("mean.default")(lambda call, x, dtype: _mean(call, x))


def _find(function: str, x: Value, dim: int | None) -> list[Value]:
    if dim is None or x.rank == 0:
        x, dim = x.reshape((x.count,)), 0
    return x.cast(widen(x.dtype)).find(function, wrap(dim, x.rank))


def _add_search(function: str) -> None:
    @rule(f"{function}.dim")
    def search(call: Call, x: Value, dim: int, keep: bool) -> list[Value]:
        # The value by itself is a plain reduction, which fuses with more.
        value = call.promote(x).reduce(function, _get_dims(x, dim))
        return [value, _find(function, x, dim)[1]]

    rule(f"arg{function}")(lambda call, x, dim, keep: _find(function, x, dim)[1])


_add_search("max")
_add_search("min")


@rule("var_mean.correction")
def _var_mean(call: Call, x: Value, dims: Any, correction: Any, *_: Any) -> list[Value]:
    x, dims = x.cast(widen(x.dtype)), _get_dims(x, dims)
    mean = _average(call, x, dims, keep=True)
    deviation = (x - mean).map("abs") if is_complex(x.dtype) else x - mean
    lost = call.convert(1 if correction is None else correction, deviation.dtype)
    freedom = (_count(call, deviation, dims) - lost).map("max", 0)
    return [(deviation * deviation).reduce("add", dims) / freedom, mean]


@rule("std_mean.correction")
def _std_mean(call: Call, *args: Any) -> list[Value]:
    variance, mean = _var_mean(call, *args)
    return [variance.map("sqrt"), mean]


rule("var.correction prims::var")(lambda call, *args: _var_mean(call, *args)[0])
rule("std.correction")(lambda call, *args: _std_mean(call, *args)[0])


def _softmax(call: Call, x: Value, dim: int, **kind: Any) -> Value:
    x = call.promote(x if x.rank else x.unsqueeze(0))
    return call.graph.add(
        "softmax", [x], x.shape, x.dtype, dim=wrap(dim, x.rank), **kind
    )


# Their last argument decides the type of the result.
rule("softmax.int _softmax")(lambda call, x, dim, _: _softmax(call, x, dim))
rule("_safe_softmax")(lambda call, x, dim, _: _softmax(call, x, dim, masked=True))
rule("log_softmax.int _log_softmax")(
    lambda call, x, dim, _: _softmax(call, x, dim, log=True)
)


def _normalize(
    call: Call, x: Value, dims: Sequence[int], epsilon: float, center: bool = True
) -> list[Value]:
    """Also returns the mean and the factor, which only some ops give."""
    if is_complex(x.dtype):
        raise UnsupportedError("its input must be real")
    x, epsilon = x.cast(widen(x.dtype)), float(epsilon)
    result = call.graph.add(
        "normalize",
        [x],
        x.shape,
        x.dtype,
        dims=list(dims),
        epsilon=epsilon,
        center=center,
    )
    mean = _average(call, x, dims, keep=True)
    deviation = x - mean if center else x
    variance = _average(call, deviation * deviation, dims)
    return [result, mean, (variance + epsilon).map("rsqrt")]


def _scale(x: Value, weight: Value | None, bias: Value | None, dim: int) -> Value:
    """The weight and the bias lie along the dimensions from `dim` on."""
    if weight is not None:
        x *= weight.cast(x.dtype).place(dim, x.rank)
    return x if bias is None else x + bias.cast(x.dtype).place(dim, x.rank)


def _give(call: Call, results: list[Value]) -> Any:
    return results if len(call.types) > 1 else results[0]


@rule("layer_norm native_layer_norm")
def _layer_norm(
    call: Call,
    x: Value,
    shape: Any,
    weight: Any,
    bias: Any,
    epsilon: float,
    cudnn: bool = False,
) -> Any:
    first = x.rank - len(shape)
    y, *rest = _normalize(call, x, range(first, x.rank), epsilon)
    return _give(call, [_scale(y, weight, bias, first), *rest])


@rule("rms_norm _fused_rms_norm")
def _rms_norm(
    call: Call, x: Value, shape: Any, weight: Any, epsilon: float | None
) -> Any:
    first = x.rank - len(shape)
    if epsilon is None:
        epsilon = float(np.finfo(widen(x.dtype)).eps)
    y, _, factor = _normalize(call, x, range(first, x.rank), epsilon, center=False)
    return _give(call, [_scale(y, weight, None, first), factor])


@rule("group_norm")
def _group_norm(
    call: Call,
    x: Value,
    groups: int,
    weight: Any,
    bias: Any,
    epsilon: float,
    cudnn: bool = False,
) -> Any:
    if not isinstance(x.shape[1], int):
        raise UnsupportedError("its number of channels must be fixed")
    channels = (groups, x.shape[1] // groups)
    split = x.reshape((x.shape[0], *channels, *x.shape[2:]))
    y, *rest = _normalize(call, split, range(2, split.rank), epsilon)
    weight, bias = (each and each.reshape(channels) for each in (weight, bias))
    y = _scale(y, weight, bias, 1).cast(call.dtype)
    return _give(call, [y.reshape(x.shape), *rest])


@rule("native_group_norm")
def _native_group_norm(
    call: Call, x: Value, weight: Any, bias: Any, *numbers: Any
) -> Any:
    *_, groups, epsilon = numbers
    return _group_norm(call, x, groups, weight, bias, epsilon)


def _use_statistics(
    x: Value, weight: Any, bias: Any, mean: Value, variance: Value, epsilon: float
) -> Value:
    """In the form that is folded into the weights of a convolution."""
    x = x.cast(widen(x.dtype))
    factor = (variance.cast(x.dtype) + epsilon).map("rsqrt")
    if weight is not None:
        factor *= weight.cast(x.dtype)
    return _scale(x - mean.cast(x.dtype).place(1, x.rank), factor, bias, 1)


def _add_channel_norm(name: str, pooled: Sequence[int]) -> None:
    """`pooled` has the batch dimension if its images share their statistics."""

    @rule(name)
    def apply(
        call: Call,
        x: Value,
        weight: Any,
        bias: Any,
        mean: Any,
        variance: Any,
        training: bool,
        momentum: float,
        epsilon: float,
        cudnn: bool,
    ) -> Value:
        if not training:
            return _use_statistics(x, weight, bias, mean, variance, epsilon)
        y = _normalize(call, x, [*pooled, *range(2, x.rank)], epsilon)[0]
        return _scale(y, weight, bias, 1)


_add_channel_norm("batch_norm", [0])
_add_channel_norm("instance_norm", [])


@rule("_native_batch_norm_legit_no_training")
def _batch_norm(
    call: Call,
    x: Value,
    weight: Any,
    bias: Any,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: float,
) -> list[Value]:
    return [_use_statistics(x, weight, bias, mean, variance, epsilon)]
