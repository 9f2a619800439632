"""Softmax and norms. Their sums are in f32, or in f64 where `stash_type` asks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import onnx

from ..._nn import Value
from .._node import Node
from .._tensor import Tensor
from .._types import get_dtype
from .reductions import average
from .table import choose, replace_at, rule, wide, wrap


def _find_rows(node: Node, x: Value, axis: int) -> tuple[Value, int]:
    """Before opset 13, all axes from `axis` on make one row."""
    dim = wrap(axis, x.rank)
    if node.opset < 13:
        x = x.reshape((*x.shape[:dim], math.prod(x.shape[dim:])))
    return wide(x), dim


def softmax(x: Value, dim: int, **kind: Any) -> Value:
    return x.graph.add("softmax", [x], x.shape, x.dtype, dim=dim, **kind)


@rule("Softmax")
def _softmax(node: Node, x: Tensor, *, axis: int) -> Value:
    return softmax(*_find_rows(node, x, axis)).reshape(x.shape)


def guard_softmax(node: Node) -> Value:
    """The `Softmax` of `node`, but zeros for a row that is all -inf.

    Exporters say that by replacing NaNs, which would keep attention from being fused.
    """
    [x] = node.inputs
    given = {each.name: each.i for each in node.proto.attribute}
    axis = given.get("axis", 1 if node.opset < 13 else -1)
    return softmax(*_find_rows(node, x, axis), masked=True).reshape(x.shape)


@rule("LogSoftmax")
def _log_softmax(node: Node, x: Tensor, *, axis: int) -> Value:
    """The sum leaves out the 1 of a maximum, which would round small terms away."""
    rows, dim = _find_rows(node, x, axis)
    shifted = rows - rows.reduce("max", [dim], keep=True)
    is_peak = shifted.map("eq", 0)
    rest = is_peak.select(0, shifted.map("exp")).reduce("add", [dim], keep=True)
    ties = is_peak.cast(rows.dtype).reduce("add", [dim], keep=True) - 1
    return (shifted - (rest + ties).map("log1p")).reshape(x.shape)


@rule("Hardmax")
def _hardmax(node: Node, x: Tensor, *, axis: int) -> Value:
    rows, dim = _find_rows(node, x, axis)
    first = rows.find("max", dim)[1].unsqueeze(dim)
    is_first = node.graph.iota(rows.shape[dim], dim, rows.rank).map("eq", first)
    return is_first.reshape(x.shape)


def normalize(
    x: Value, dims: Sequence[int], epsilon: float, center: bool, stash_type: int = 1
) -> tuple[Value, Value, Value]:
    """Also returns the mean and the factor, which only some ops give."""
    x = x.cast("float64") if stash_type == onnx.TensorProto.DOUBLE else wide(x)
    settings = {"dims": list(dims), "epsilon": float(epsilon), "center": center}
    y = x.graph.add("normalize", [x], x.shape, x.dtype, (), **settings)
    mean = average(x, dims)
    deviation = x - mean if center else x
    factor = (average(deviation * deviation, dims) + epsilon).map("rsqrt")
    return y, *(each.cast(get_dtype(stash_type)) for each in (mean, factor))  # type: ignore[return-value]


def scale(node: Node, x: Value, weight: Value, bias: Value | None) -> Value:
    x *= node.fit(weight, x.shape).cast(x.dtype)
    return x if bias is None else x + node.fit(bias, x.shape).cast(x.dtype)


@rule("LayerNormalization")
def _layer_norm(
    node: Node,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *,
    axis: int,
    epsilon: float,
    stash_type: int,
) -> tuple[Value, ...]:
    dims = range(wrap(axis, x.rank), x.rank)
    y, *statistics = normalize(x, dims, epsilon, True, stash_type)
    return scale(node, y, weight, bias), *statistics


@rule("RMSNormalization SimplifiedLayerNormalization")
def _rms_norm(
    node: Node,
    x: Tensor,
    weight: Tensor,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Value, ...]:
    dims = range(wrap(axis, x.rank), x.rank)
    y, _, factor = normalize(x, dims, epsilon, False, stash_type)
    return scale(node, y, weight, None).cast(weight.dtype), factor


def _by_channel(node: Node, x: Value, *vectors: Value) -> list[Value]:
    return [node.rename(each, x.shape[1:2]).place(1, x.rank) for each in vectors]


@rule("InstanceNormalization")
def _instance_norm(
    node: Node, x: Tensor, weight: Tensor, bias: Tensor, *, epsilon: float
) -> Value:
    y = normalize(x, range(2, x.rank), epsilon, True)[0]
    return scale(node, y, *_by_channel(node, x, weight, bias))


@rule("GroupNormalization")
def _group_norm(
    node: Node,
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    epsilon: float,
    num_groups: int,
    stash_type: int = 1,
) -> Value:
    """Before opset 21, the channels of a group share a weight."""
    width = node.sizes.fix(x.shape[1]) // num_groups
    node.sizes.unify(x.shape[1], width * num_groups, "numbers of channels")
    groups = x.reshape(replace_at(x.shape, 1, num_groups, width))
    y = normalize(groups, range(2, groups.rank), epsilon, True, stash_type)[0]
    channels = (num_groups, width if node.opset >= 21 else 1)
    factors = [
        node.rename(each, (math.prod(channels),)).reshape(channels).place(1, y.rank)
        for each in (weight, bias)
    ]
    return scale(node, y, *factors).cast(x.dtype).reshape(x.shape)


@rule("BatchNormalization")
def _batch_norm(
    node: Node,
    data: Tensor,
    *vectors: Tensor,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
) -> tuple[Value, ...]:
    x = wide(data if data.rank > 1 else data.unsqueeze(1))
    weight, bias, mean, variance = (
        node.rename(each, x.shape[1:2]).cast(x.dtype) for each in vectors
    )
    running = []
    if training_mode or (node.opset < 14 and len(node.used) > 1):
        dims = [0, *range(2, x.rank)]
        deviation = x - average(x, dims)
        found = [average(each, dims) for each in (x, deviation * deviation)]
        found = [each.reshape(x.shape[1:2]) for each in found]
        pairs = zip((mean, variance), found, strict=True)
        running = [old * momentum + new * (1 - momentum) for old, new in pairs]
        mean, variance = found
    # In the form that becomes the epilogue of a convolution.
    factor = (variance + epsilon).map("rsqrt") * weight
    y = x - mean.place(1, x.rank)
    y = y * factor.place(1, x.rank) + bias.place(1, x.rank)
    return y.reshape(data.shape), *running


@rule("LpNormalization")
def _lp_norm(node: Node, data: Tensor, *, axis: int, p: int) -> Value:
    x, dims = wide(data), [wrap(axis, data.rank)]
    if choose("p", p, (1, 2)) == 1:
        norm = x.map("abs").reduce("add", dims, keep=True)
    else:
        norm = (x * x).reduce("add", dims, keep=True).map("sqrt")
    return norm.map("eq", 0).select(0, x / norm)


@rule("LRN")
def _local_norm(
    node: Node, data: Tensor, *, alpha: float, beta: float, bias: float, size: int
) -> Value:
    x = wide(data)
    low, high = (replace_at((0,) * x.rank, 1, n // 2) for n in (size - 1, size))
    indices = replace_at([f"d{dim}" for dim in range(x.rank)], 1, f"d1 + d{x.rank}")
    windows = x.pad(low, high).view((*x.shape, size), indices)
    sums = (windows * windows).reduce("add", [x.rank])
    return x / (sums * (alpha / size) + bias).map("pow", beta)
