"""Matrix products and attention. Their sums, with any bias, are rounded once."""

from __future__ import annotations

import math
from typing import Any

from ..._nn import UnsupportedError, Value, broadcast_shapes, format_map, widen
from .table import Call, rule


def multiply(call: Call, x: Value, y: Value, transposed: bool = False) -> Value:
    """As `torch.matmul`, perhaps with the last two dimensions of `y` exchanged."""
    batch = broadcast_shapes(x.shape[:-2], y.shape[:-2])
    rows, columns = x.shape[-2:-1], y.shape[-2:-1] if transposed else y.shape[-2:][1:]
    shape = batch + rows + columns
    loops = [f"d{loop}" for loop in range(len(shape) + 1)]
    row, column = loops[len(batch) :][: len(rows)], loops[len(batch) + len(rows) : -1]

    def locate(factor: Value, last: list[str]) -> tuple[Value, str]:
        own = factor.shape[:-2]
        dims = enumerate(own, len(batch) - len(own))
        kept = [dim for dim, extent in dims if extent != 1 or batch[dim] == 1]
        extents = tuple(own[dim - len(batch)] for dim in kept)
        indices = [loops[dim] for dim in kept] + last
        return factor.reshape(extents + factor.shape[-2:]), format_map(
            len(loops), indices
        )

    x, left = locate(x, row + loops[-1:])
    y, right = locate(y, column + loops[-1:] if transposed else loops[-1:] + column)
    maps = f"[{left}, {right}, {format_map(len(loops), loops[:-1])}]"
    return call.graph.add("contract", [x, y], shape, widen(call.dtype), maps=maps)


@rule("matmul mm bmm mv dot _int_mm")
def _matmul(call: Call, x: Value, y: Value, dtype: Any = None) -> Value:
    return multiply(call, x, y)


@rule("linear")
def _linear(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    product = multiply(call, x, weight, transposed=True)
    return product if bias is None else product + call.promote(bias)


@rule("addmm.default baddbmm.default addmv")
def _addmm(call: Call, bias: Value, x: Value, y: Value, beta: Any, alpha: Any) -> Value:
    product = multiply(call, x, y)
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
        inputs, shape = _group_heads(inputs, shape)
    result = call.graph.add(
        "attention", inputs, shape, dtype, scale=float(scale), causal=is_causal
    )
    return result.cast(call.dtype).reshape(call.shape)


def _group_heads(inputs: list[Value], shape: Any) -> tuple[list[Value], Any]:
    """Gives the heads that share keys and values a dimension to broadcast along."""
    heads = shape[-3]
    fewer = [x.shape[-3] for x in inputs[1:3] if x.shape[-3] not in (1, heads)]
    if not fewer:
        return inputs, shape
    if not all(isinstance(count, int) for count in (heads, *fewer)):
        raise UnsupportedError("its numbers of heads must be fixed")
    groups = math.lcm(*fewer)

    def split(x: Value) -> Value:
        batch, count, rest = x.shape[:-3], x.shape[-3], x.shape[-2:]
        if count == heads:
            return x.reshape((*batch, groups, heads // groups, *rest))
        if count not in (1, groups):
            x = x.unsqueeze(x.rank - 2).broadcast(
                (*batch, count, groups // count, *rest)
            )
            count = groups
        return x.reshape((*batch, count, 1, *rest))

    return list(map(split, inputs)), (*shape[:-3], groups, heads // groups, *shape[-2:])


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
