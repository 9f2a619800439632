"""The other ops of ONNX Runtime: fused layers, and those on quantised tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value, is_float
from ..._nn.functions import gelu
from ..._nn.indexing import take, take_slices
from .._node import Node
from .._tensor import Tensor
from .._weights import split_bytes
from .norms import normalize, scale
from .products import matmul
from .quantization import dequantize, multiply_integers, quantize, spread
from .table import choose, rule, wide, wrap


def _add_bias(node: Node, x: Value, bias: Value | None) -> Value:
    return wide(x) + wide(node.fit(bias, x.shape)) if bias else wide(x)


@rule("com.microsoft.Gelu com.microsoft.BiasGelu com.microsoft.FastGelu")
def _gelu(node: Node, x: Tensor, bias: Tensor | None) -> Value:
    by_tanh = node.proto.op_type == "FastGelu"
    return gelu(_add_bias(node, x, bias), by_tanh).cast(x.dtype)


@rule("com.microsoft.QuickGelu")
def _quick_gelu(node: Node, x: Tensor, *, alpha: float = 1.702) -> Value:
    return (wide(x) / ((wide(x) * -alpha).map("exp") + 1)).cast(x.dtype)


def _add_and_normalize(
    node: Node, terms: Sequence[Any], weight: Value, bias: Any, epsilon: float
) -> tuple[Value, ...]:
    x, total = terms[0], wide(terms[0])
    for term in terms[1:]:
        total = _add_bias(node, total, term)
    center = "Simplified" not in node.proto.op_type
    y, mean, factor = normalize(total, [x.rank - 1], epsilon, center)
    mean = mean if center else node.graph.full(mean.shape, 0, mean.dtype)
    return scale(node, y, weight, bias).cast(x.dtype), mean, factor, total.cast(x.dtype)


@rule("com.microsoft.SkipLayerNormalization")
def _skip_layer_norm(
    node: Node,
    x: Any,
    skip: Any,
    gamma: Any,
    beta: Any,
    bias: Any,
    *,
    epsilon: float = 1e-12,
) -> tuple[Value, ...]:
    return _add_and_normalize(node, (x, skip, bias), gamma, beta, epsilon)


@rule("com.microsoft.SkipSimplifiedLayerNormalization")
def _skip_rms_norm(
    node: Node, x: Any, skip: Any, gamma: Any, bias: Any, *, epsilon: float = 1e-12
) -> tuple[Value, ...]:
    return _add_and_normalize(node, (x, skip, bias), gamma, None, epsilon)


@rule("com.microsoft.EmbedLayerNormalization")
def _embed_and_normalize(
    node: Node,
    words: Tensor,
    segments: Tensor | None,
    word_table: Tensor,
    position_table: Tensor,
    segment_table: Tensor | None,
    gamma: Tensor,
    beta: Tensor,
    mask: Tensor | None,
    positions: Tensor | None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[Value, ...]:
    """`mask_index_type` says only whether anything reads the lengths."""
    batch, length = words.shape
    node.sizes.require(position_table.shape[0] - length, "its sequence is too long")
    terms = [
        take_slices(word_table, words),
        take_slices(position_table, positions or node.graph.iota(length)),
        segments and segment_table and take_slices(segment_table, segments),
    ]
    y, _, _, total = _add_and_normalize(node, terms, gamma, beta, epsilon)
    is_real = mask.map("eq", 1) if mask else node.graph.full((batch, 1), False, "bool")
    return y, is_real.cast("int32").reduce("add", [1]), total


@rule("com.microsoft.FusedMatMul")
def _fused_matmul(
    node: Node,
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    def turn(x: Value, moves_batch: int, is_transposed: int) -> Value:
        order = list(range(x.rank))
        order = [*order[1:-1], 0, order[-1]] if moves_batch else order
        return x.permute([*order[:-2], *order[:-3:-1]] if is_transposed else order)

    y = matmul(
        node, turn(a, transBatchA, transA), turn(b, transBatchB, transB), a.dtype
    )
    return (y if alpha == 1 else y * alpha).cast(a.dtype)


def _unpack_zeros(node: Node, zeros: Any, rows: int, count: int, bits: int) -> Value:
    """They are floats, or packed as the weights are, with each row in whole bytes."""
    if zeros is None:
        return node.graph.constant(1 << bits - 1, "uint8")
    if is_float(zeros.dtype):
        bits = 8
    width = -(-count * bits // 8)
    node.sizes.unify(zeros.count, rows * width, "numbers of zero points")
    return split_bytes(zeros.reshape((rows, width)), bits).slice(1, 0, count)


@rule("com.microsoft.MatMulNBits")
def _matmul_packed(
    node: Node,
    x: Tensor,
    packed: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    groups: Tensor | None,
    bias: Tensor | None,
    *,
    K: int,
    N: int,
    block_size: int,
    accuracy_level: int = 0,
    bits: int = 4,
) -> Value:
    """The input is not quantised, which meets any `accuracy_level`."""
    blocks, bits = -(-K // block_size), choose("bits", bits, (2, 4, 8))
    node.sizes.unify(
        packed.count * 8, N * blocks * block_size * bits, "numbers of bits"
    )
    node.sizes.unify(scales.count, N * blocks, "numbers of scales")
    codes = split_bytes(packed.reshape((N, blocks, block_size * bits // 8)), bits)
    factors = [scales.reshape((N, blocks)), _unpack_zeros(node, zeros, N, blocks, bits)]
    if groups:
        codes = codes.reshape((N, blocks * block_size)).slice(1, 0, K)
        factors = [
            take(y, [None, groups.slice(0, 0, K)]) if y.rank else y for y in factors
        ]
    else:
        factors = [y.unsqueeze(2) if y.rank else y for y in factors]
    weights = dequantize(codes, factors[0], factors[1], x.dtype)
    weights = weights.reshape((N, weights.count // N)).slice(1, 0, K)
    y = matmul(node, x, weights, x.dtype, transposed=True)
    return _add_bias(node, y, bias).cast(x.dtype)


@rule("com.microsoft.GatherBlockQuantized")
def _gather_packed(
    node: Node,
    table: Tensor,
    index: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    """Only the chosen rows are unpacked. One that is out of range is zeros."""
    choose("gather_axis", wrap(gather_axis, table.rank), [0])
    choose("quantize_axis", wrap(quantize_axis, table.rank), [max(table.rank - 1, 1)])
    if is_float(table.dtype):
        raise UnsupportedError("its data must be integers")

    def choose_rows(x: Value) -> Value:
        return take_slices(x, index, wrap=True, clamp=True)

    codes, factors = choose_rows(table), choose_rows(scales)
    offsets = choose_rows(zeros) if zeros else None
    if not table.narrow:
        codes = split_bytes(codes, choose("bits", bits, (2, 4, 8)))
        if offsets:
            offsets = split_bytes(offsets, bits)
            offsets = offsets.slice(codes.rank - 1, 0, factors.shape[-1])
        else:
            offsets = node.graph.full(factors.shape, 1 << bits - 1, "uint8")
    offsets = offsets and spread(node, offsets, codes, -1, block_size)
    factors = spread(node, factors, codes, -1, block_size)
    y = dequantize(codes, factors, offsets, scales.dtype)
    count: int = table.shape[0]
    return ((index >= -count) & (index < count)).place(0, y.rank).select(y, 0)


def _scale_product(node: Node, y: Value, scales: Sequence[Value], bias: Any) -> Value:
    left, right = (wide(node.fit(x, y.shape)) for x in scales)
    scaled = _add_bias(node, y.cast(left.dtype) * (left * right), bias)
    return scaled.cast(scales[1].dtype)


@rule("com.microsoft.MatMulIntegerToFloat")
def _matmul_to_float(
    node: Node,
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    a_zero: Any,
    b_zero: Any,
    bias: Any,
) -> Value:
    y = multiply_integers(node, a, a_zero, b, b_zero)
    return _scale_product(node, y, (a_scale, b_scale), bias)


@rule("com.microsoft.DynamicQuantizeMatMul")
def _quantize_and_matmul(
    node: Node, x: Any, b: Any, b_scale: Any, b_zero: Any, bias: Any
) -> Value:
    a, a_scale, a_zero = node.call("DynamicQuantizeLinear", x, outputs=3)
    return _matmul_to_float(node, a, b, a_scale, b_scale, a_zero, b_zero, bias)


@rule("com.microsoft.QGemm")
def _quantized_gemm(
    node: Node,
    a: Value,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Value,
    b_scale: Tensor,
    b_zero: Tensor,
    bias: Tensor | None,
    own_scale: Tensor | None,
    zero: Tensor | None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a, b = (
        x.permute([1, 0]) if turns else x for x, turns in ((a, transA), (b, transB))
    )
    y = _add_bias(node, multiply_integers(node, a, a_zero, b, b_zero), bias)
    y = _scale_product(node, y, (a_scale * alpha, b_scale), None)
    if own_scale is None:
        return y
    return quantize(y / own_scale.reshape(()), zero, zero.kind if zero else a.dtype)


def _add_quantized(op: str) -> None:
    """The op on what its inputs stand for. Each has a scale and a zero point after it,
    and those of the result come last, or first for `Concat`."""

    @rule(f"com.microsoft.QLinear{op}")
    def apply(
        node: Node, *given: Any, channels_last: int = 0, **attributes: Any
    ) -> Any:
        choose("channels_last", channels_last, [0])
        given = (*given, None) if len(given) % 3 == 1 else given
        own, rest = (
            (given[:2], given[2:]) if op == "Concat" else (given[-2:], given[:-2])
        )
        triples = [rest[n : n + 3] for n in range(0, len(rest), 3)]
        y = node.call(
            op, *[node.call("DequantizeLinear", *x) for x in triples], **attributes
        )
        return quantize(
            y / own[0].reshape(()), own[1] and own[1].reshape(()), rest[0].kind
        )


for _op in ("Add", "Concat", "LeakyRelu", "Mul", "Sigmoid"):
    _add_quantized(_op)
_add_quantized("AveragePool")
_add_quantized("GlobalAveragePool")
