"""Matrix products and attention. Their sums, with any bias, are rounded once."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import UnsupportedError, Value, widen
from ..._nn.products import group_heads, multiply
from .table import Call, rule


@rule("matmul mm bmm mv dot _int_mm")
def _matmul(call: Call, x: Value, y: Value, dtype: Any = None) -> Value:
    return multiply(x, y, call.dtype)


@rule("linear")
def _linear(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    product = multiply(x, weight, call.dtype, transposed=True)
    return product if bias is None else product + call.promote(bias)


@rule("addmm.default baddbmm.default addmv")
def _addmm(call: Call, bias: Value, x: Value, y: Value, beta: Any, alpha: Any) -> Value:
    product = multiply(x, y, call.dtype)
    product = product if alpha == 1 else product * call.promote(alpha)
    if beta == 0:
        return product
    bias = call.promote(bias)
    return product + (bias if beta == 1 else bias * call.promote(beta))


@rule("scaled_dot_product_attention")
def _attend(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    mask: Value | None,
    dropout: float,
    is_causal: bool,
    scale: Any,
    shares_keys: bool = True,
) -> Value:
    if dropout:
        if call.node.target.overloadpacket.__name__.startswith("_"):
            raise UnsupportedError("this kernel takes no dropout; call model.eval()")
        return NotImplemented  # type: ignore[no-any-return]
    dtype, rank = widen(call.dtype), len(call.shape)
    if 0 in keys.shape[:-1]:
        return call.graph.full(call.shape, 0, dtype)
    if scale is None:
        depth = queries.shape[-1]
        scale = 1 / math.sqrt(max(depth, 1)) if isinstance(depth, int) else depth**-0.5
    if not isinstance(scale, (int, float)):
        queries, scale = call.promote(queries) * call.promote(scale), 1

    inputs = [x.place(rank - x.rank, rank) for x in (queries, keys, values, mask) if x]
    shape = call.shape
    if shares_keys and rank > 2:
        inputs, shape = group_heads(inputs, shape)
    result = call.graph.add(
        "attention", inputs, shape, dtype, scale=float(scale), causal=is_causal
    )
    return result.cast(call.dtype).reshape(call.shape)


# What PyTorch turns attention into on each device. Their other results serve the
# backward pass.


@rule("_scaled_dot_product_flash_attention")
def _flash(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    dropout: float,
    is_causal: bool,
    debug: bool,
    scale: Any,
) -> list[Value]:
    mask, rows, columns = None, queries.shape[-2], keys.shape[-2]
    if is_causal and rows != columns:
        # This kernel alone lines the last query up with the last key.
        last = call.graph.iota(rows, 0, 2) + call.graph.integer(columns - rows)
        mask, is_causal = call.graph.iota(columns, 1, 2) <= last, False
    return [_attend(call, queries, keys, values, mask, dropout, is_causal, scale)]


@rule("_scaled_dot_product_flash_attention_for_cpu")
def _flash_for_cpu(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    dropout: float,
    is_causal: bool,
    mask: Value | None,
    scale: Any,
) -> list[Value]:
    return [_attend(call, queries, keys, values, mask, dropout, is_causal, scale)]


@rule("_scaled_dot_product_efficient_attention")
def _efficient(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    mask: Value | None,
    gives_sums: bool,
    dropout: float,
    is_causal: bool,
    scale: Any,
) -> list[Value]:
    return [_attend(call, queries, keys, values, mask, dropout, is_causal, scale)]


@rule("_scaled_dot_product_cudnn_attention")
def _cudnn(
    call: Call,
    queries: Value,
    keys: Value,
    values: Value,
    mask: Value | None,
    gives_sums: bool,
    dropout: float,
    is_causal: bool,
    debug: bool,
    scale: Any,
) -> list[Value]:
    return [_attend(call, queries, keys, values, mask, dropout, is_causal, scale)]
