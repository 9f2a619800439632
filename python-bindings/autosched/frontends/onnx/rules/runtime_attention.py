"""The attention ops of ONNX Runtime, which its optimisers and exporters write."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import Extent, UnsupportedError, Value
from ..._nn.indexing import check, take_slices
from .._algebra import maximum
from .._node import Node
from .._tensor import Tensor
from .attention import Scores, append, join_heads, rotate, split_heads
from .products import matmul
from .table import choose, replace_at, rule, wide


@rule("com.microsoft.RotaryEmbedding")
def _rotary_embedding(
    node: Node,
    x: Tensor,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    interleaved: int = 0,
    is_packed_batching: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Any:
    """One position is that of the first element of each sequence."""
    choose("is_packed_batching", is_packed_batching, [0])
    choose("scale", scale, [1.0])
    if positions.rank < 2:
        length = x.shape[2 if x.rank == 4 else 1]
        positions = node.graph.iota(length, 1, 2) + positions.reshape(())
    heads = num_heads or node.sizes.fix(x.shape[-1] // (2 * cos.shape[1]))
    return node.call(
        "RotaryEmbedding",
        x,
        cos,
        sin,
        positions,
        interleaved=interleaved,
        num_heads=heads,
        rotary_embedding_dim=rotary_embedding_dim,
    )


def _cut_columns(x: Value, widths: Sequence[Extent]) -> list[Value]:
    starts = [sum(widths[:n]) for n in range(len(widths))]
    return [x.slice(x.rank - 1, *each) for each in zip(starts, widths, strict=True)]


def _attend_heads(
    node: Node,
    parts: Sequence[Value],
    padding: Value | None,
    bias: Value | None,
    past: Sequence[Value | None],
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0,
    unidirectional: int = 0,
) -> tuple[Value, ...]:
    """Padding is hidden by a finite number, so a query may see only padding."""
    q, k, v = (split_heads(node, x, num_heads) for x in parts)
    scores = Scores(node, q, append(node, past[0], k), scale or None)
    values = append(node, past[1], v)
    if bias:
        scores.add(bias)
    if padding:
        if padding.rank == 1:
            lengths = node.rename(padding, q.shape[:1]).cast("int64").place(0, 4)
            is_real = scores.number(3) < lengths
        else:
            shape = (padding.shape[0], *[1] * (4 - padding.rank), *padding.shape[1:])
            is_real = padding.reshape(shape) > 0
        scores.add(is_real.select(0, node.graph.constant(mask_filter_value, "float32")))
    if unidirectional:
        scores.limit(scores.shape[3] - k.shape[2], -1, 0)
    return join_heads(scores.attend(values)[0]), scores.keys, values


@rule("com.microsoft.MultiHeadAttention")
def _multi_head_attention(
    node: Node,
    q: Value,
    k: Value | None,
    v: Value | None,
    bias: Tensor | None,
    padding: Tensor | None,
    score_bias: Tensor | None,
    past_keys: Tensor | None,
    past_values: Tensor | None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0,
    unidirectional: int = 0,
) -> tuple[Value, ...]:
    parts = []
    for x in filter(None, (q, k, v)):
        # Stacked projections are batch x positions x heads x projections x width.
        count = x.shape[3] if x.rank == 5 else 0
        flat = (*x.shape[:2], num_heads * x.shape[-1])
        parts += [x.slice(3, n, 1).reshape(flat) for n in range(count)] or [x]
    if bias:
        widths = [x.shape[-1] * (num_heads if x.rank == 4 else 1) for x in parts]
        terms = _cut_columns(node.rename(bias, (sum(widths),)), widths)
        # Keys and values whose heads are split have their bias already.
        parts = [
            x if x.rank == 4 else (wide(x) + wide(term)).cast(x.dtype)
            for x, term in zip(parts, terms, strict=True)
        ]
    return _attend_heads(
        node,
        parts,
        padding,
        score_bias,
        (past_keys, past_values),
        num_heads=num_heads,
        mask_filter_value=mask_filter_value,
        scale=scale,
        unidirectional=unidirectional,
    )


@rule("com.microsoft.Attention")
def _project_and_attend(
    node: Node,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    padding: Tensor | None,
    past: Tensor | None,
    score_bias: Tensor | None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float = 0,
    unidirectional: int = 0,
) -> tuple[Value, ...]:
    y = matmul(node, x, weights, x.dtype)
    y = y + wide(node.fit(bias, y.shape)) if bias else y
    widths = qkv_hidden_sizes or [y.shape[-1] // 3] * 3
    node.sizes.unify(sum(widths), y.shape[-1], "widths")
    y, *present = _attend_heads(
        node,
        _cut_columns(y.cast(x.dtype), widths),
        padding,
        score_bias,
        [past and past.slice(0, n, 1).reshape(past.shape[1:]) for n in (0, 1)],
        num_heads=num_heads,
        mask_filter_value=mask_filter_value,
        scale=scale,
        unidirectional=unidirectional,
    )
    if not node.uses(1):
        return (y,)
    return y, node.graph.concat([each.unsqueeze(0) for each in present], 0)


def _write_cache(
    node: Node, past: Value | None, new: Value, start: Value, length: Extent
) -> Value:
    """Each sequence has `start` old rows, then the new ones, then zeros."""
    graph = node.graph
    shape, row = replace_at(new.shape, 2, length), graph.iota(length, 2, 4)
    indices = [graph.iota(n, dim, 4) for dim, n in enumerate(shape)]
    fresh = new.gather(replace_at(indices, 2, row - start), clamp=True)
    cache = (row < start + graph.integer(new.shape[2])).select(fresh, 0)
    if past is None:
        return cache
    past = node.rename(past, replace_at(new.shape, 2, past.shape[2]))
    return (row < start).select(past.pad((), (length - past.shape[2], 0)), cache)


@rule("com.microsoft.GroupQueryAttention")
def _group_query_attention(
    node: Node,
    q: Value,
    k: Value | None,
    v: Value | None,
    past_keys: Tensor | None,
    past_values: Tensor | None,
    last_positions: Tensor,
    total_length: Tensor,
    cos: Tensor | None,
    sin: Tensor | None,
    positions: Value | None,
    bias: Tensor | None,
    *,
    kv_num_heads: int,
    num_heads: int,
    causal: int = 1,
    do_rotary: int = 0,
    local_window_size: int = -1,
    rotary_interleaved: int = 0,
    scale: float = 0,
    smooth_softmax: int = 0,
    softcap: float = 0,
) -> tuple[Value, ...]:
    choose("smooth_softmax", smooth_softmax, (0, -1))
    graph, (batch, count, hidden) = node.graph, q.shape
    counts = (num_heads, kv_num_heads, kv_num_heads)
    if k is None or v is None:
        q, k, v = _cut_columns(q, [hidden // sum(counts) * n for n in counts])
    q, k, v = (split_heads(node, *each) for each in zip((q, k, v), counts, strict=True))
    k, v = (node.rename(x, (batch, kv_num_heads, count, x.shape[3])) for x in (k, v))

    # A first prompt starts at 0, and may be padded at its end.
    [total], held = node.extents(total_length), past_keys.shape[2] if past_keys else 0
    ends = last_positions.reshape((batch,)).cast("int64").place(0, 4) + 1
    is_first = graph.integer(total).map("eq", graph.integer(count))
    start = is_first.select(0, ends - graph.integer(count))
    fits = (
        (start >= 0) & (start <= graph.integer(held)) & (ends <= graph.integer(total))
    )
    start = check(start, fits, "seqlens_k does not suit the cache")

    if do_rotary and cos and sin:
        counted = graph.iota(count, 1, 2)
        if positions:
            first = positions.slice(0, 0, 1).slice(1, 0, 1)
            positions = is_first.select(
                first + counted, node.fit(positions, (batch, count))
            )
        else:
            positions = start.reshape((batch, 1)) + counted
        cosines, sines = take_slices(cos, positions), take_slices(sin, positions)
        q, k = (rotate(node, x, cosines, sines, rotary_interleaved) for x in (q, k))
    elif do_rotary:
        raise UnsupportedError("it needs cos_cache and sin_cache")
    length = maximum(total, held)
    keys = _write_cache(node, past_keys, k, start, length)
    values = _write_cache(node, past_values, v, start, length)

    scores = Scores(node, q, keys, scale or None, softcap)
    if bias:
        scores.add(bias.pad((), (length - node.sizes.unify(bias.shape[3], total),)))
    scores.hide_unless(scores.number(3) < ends)
    before = local_window_size - 1 if local_window_size > 0 else -1
    scores.limit(start, before, 0 if causal else -1)
    return join_heads(scores.attend(values)[0]), keys, values
