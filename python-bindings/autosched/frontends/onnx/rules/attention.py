"""Attention and rotary embeddings."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import onnx

from ..._nn import Extent, UnsupportedError, Value, widen
from ..._nn.indexing import take_slices
from ..._nn.products import group_heads, multiply
from .._algebra import is_nonnegative
from .._node import Node
from .._tensor import Tensor
from .norms import softmax
from .table import choose, replace_at, rule, wide


def split_heads(node: Node, x: Value, heads: int) -> Value:
    """Gives batch x heads x positions x width, if it is not that already."""
    if x.rank == 4:
        return x
    batch, length, hidden = x.shape
    x = node.rename(x, (batch, length, hidden // heads * heads))
    return x.reshape((batch, length, heads, hidden // heads)).permute([0, 2, 1, 3])


def join_heads(x: Value) -> Value:
    batch, heads, length, width = x.shape
    return x.permute([0, 2, 1, 3]).reshape((batch, length, heads * width))


def append(node: Node, past: Value | None, new: Value) -> Value:
    return node.call("Concat", past, new, axis=2) if past else new


@dataclass
class Scores:
    """How the products of queries and keys become weights."""

    node: Node
    queries: Value
    keys: Value
    scale: float | None
    cap: float = 0
    bias: Value | None = None
    is_seen: Value | None = None
    """Where it is false, the score is -inf."""
    is_causal: bool = False
    """Query `i` sees the keys up to `i`."""
    dtype: str = "float32"

    @property
    def shape(self) -> tuple[Extent, ...]:
        return (*self.queries.shape[:3], self.keys.shape[2])

    def number(self, dim: int) -> Value:
        """The positions of the queries, in dimension 2, or of the keys, in 3."""
        return self.node.graph.iota(self.shape[dim], dim, 4)

    def add(self, bias: Value) -> None:
        bias = self.node.fit(bias, self.shape).place(4 - bias.rank, 4)
        self.bias = bias if self.bias is None else wide(self.bias) + wide(bias)

    def hide_unless(self, holds: Value) -> None:
        holds = self.node.fit(holds, self.shape).place(4 - holds.rank, 4)
        self.is_seen = holds if self.is_seen is None else self.is_seen & holds

    def limit(self, offset: Any, before: int, after: int) -> None:
        """Query `i` is at `i + offset`, and sees so many keys on each side of that.
        A negative number is no limit."""
        if after == 0 and not isinstance(offset, Value) and offset == 0:
            self.is_causal, after = True, -1
        if not isinstance(offset, Value):
            offset = self.node.graph.integer(offset)
        place = self.number(2) + offset
        if before >= 0:
            self.hide_unless(place - before <= self.number(3))
        if after >= 0:
            self.hide_unless(self.number(3) <= place + after)

    def attend(self, values: Value, with_stages: bool = False) -> list[Value]:
        """Returns the result, and perhaps the scores after each of four stages."""
        node, q = self.node, self.queries
        heads, width = node.sizes.fix(self.keys.shape[1]), node.sizes.fix(q.shape[3])
        if node.sizes.fix(q.shape[1]) % heads:
            raise UnsupportedError(f"{q.shape[1]} heads cannot share {heads} of keys")
        keys = node.rename(self.keys, (q.shape[0], heads, self.shape[3], width))
        values = node.rename(values, (*keys.shape[:3], values.shape[3]))
        shape, dtype = (*q.shape[:3], values.shape[3]), widen(q.dtype)
        scale = 1 / math.sqrt(width) if self.scale is None else float(self.scale)
        mask = self.is_seen
        if self.bias:
            mask = mask.select(wide(self.bias), -math.inf) if mask else self.bias
        inputs, grouped = group_heads([*filter(None, (q, keys, values, mask))], shape)
        if not (self.cap or with_stages or self.dtype == "float64" != dtype):
            y = node.graph.add(
                "attention", inputs, grouped, dtype, scale=scale, causal=self.is_causal
            )
            return [y.cast(q.dtype).reshape(shape)]

        stages = [multiply(inputs[0], inputs[1], dtype, transposed=True) * scale]
        y, cap = stages[0], self.cap
        stages.append(y := (y / cap).map("tanh") * cap if cap else y)
        for each in inputs[3:]:
            is_bias = each.dtype != "bool"
            y = y + each.cast(y.dtype) if is_bias else each.select(y, -math.inf)
        if self.is_causal:
            row, column = (node.graph.iota(n, d, 2) for d, n in enumerate(y.shape[-2:]))
            y = (column <= row).select(y, -math.inf)
        stages.append(y)
        y = y.cast("float64") if self.dtype == "float64" else y
        stages.append(softmax(y, y.rank - 1, masked=True))
        y = multiply(stages[3].cast(values.dtype), inputs[2], dtype)
        stages = [each.reshape(self.shape).cast(q.dtype) for each in stages]
        return [y.cast(q.dtype).reshape(shape), *stages]


@rule("Attention")
def _attention(
    node: Node,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Value | None,
    past_keys: Tensor | None,
    past_values: Tensor | None,
    lengths: Value | None,
    *,
    is_causal: int,
    qk_matmul_output_mode: int,
    softcap: float,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softmax_precision: int = 0,
) -> tuple[Value, ...]:
    keys = append(node, past_keys, split_heads(node, k, kv_num_heads))
    values = append(node, past_values, split_heads(node, v, kv_num_heads))
    scores = Scores(node, split_heads(node, q, q_num_heads), keys, scale, softcap)
    if softmax_precision == onnx.TensorProto.DOUBLE:
        scores.dtype = "float64"
    if mask:
        is_bias, missing = mask.dtype != "bool", keys.shape[2] - mask.shape[-1]
        if missing != 0 and (lengths or is_nonnegative(missing - 1)):
            node.sizes.require(missing, "its mask has more keys than there are")
            mask = mask.pad((), (missing,), -math.inf if is_bias else False)
        (scores.add if is_bias else scores.hide_unless)(
            mask.cast(q.dtype) if "int" in mask.dtype else mask
        )
    offset = past_keys.shape[2] if past_keys else 0
    if lengths:
        lengths = node.rename(lengths, q.shape[:1]).place(0, 4)
        offset = offset if past_keys else lengths - node.graph.integer(scores.shape[2])
        scores.hide_unless(scores.number(3) < lengths)
    scores.limit(offset, left_window_size, 0 if is_causal else right_window_size)
    y, *stages = scores.attend(values, node.uses(3))
    stage = choose("qk_matmul_output_mode", qk_matmul_output_mode, range(4))
    return join_heads(y) if q.rank == 3 else y, keys, values, *stages[stage : stage + 1]


def rotate(node: Node, x: Value, cos: Value, sin: Value, interleaved: int) -> Value:
    """Turns pairs at the start of each head. `x` has its heads split, and the angles
    are batch x positions x pairs."""
    pairs, width = cos.shape[-1], x.shape[3]
    node.sizes.require(width - 2 * pairs, "it has more angles than pairs of elements")
    dim = 4 if interleaved else 3
    halves = x.slice(3, 0, 2 * pairs).reshape(
        (*x.shape[:3], *((pairs, 2) if interleaved else (2, pairs)))
    )
    cos, sin = (
        wide(node.fit(each.unsqueeze(1), (*x.shape[:3], pairs))).unsqueeze(dim)
        for each in (cos, sin)
    )
    indices = replace_at([f"d{each}" for each in range(5)], dim, f"1 - d{dim}")
    partners = wide(halves.view(halves.shape, indices))
    is_first = node.graph.iota(2, dim, 5).map("eq", 0)
    y = wide(halves) * cos + partners * is_first.select(-sin, sin)
    y = y.cast(x.dtype).reshape((*x.shape[:3], 2 * pairs))
    return node.graph.concat([y, x.slice(3, 2 * pairs, width - 2 * pairs)], 3)


@rule("RotaryEmbedding")
def _rotary_embedding(
    node: Node,
    x: Tensor,
    cos: Value,
    sin: Value,
    positions: Tensor | None,
    *,
    interleaved: int,
    rotary_embedding_dim: int,
    num_heads: int = 0,
) -> Value:
    heads = split_heads(node, x, num_heads)
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    cos, sin = (take_slices(t, positions) if positions else t for t in (cos, sin))
    node.sizes.require(cos.shape[2] - pairs, "it has fewer angles than pairs")
    y = rotate(node, heads, cos.slice(2, 0, pairs), sin.slice(2, 0, pairs), interleaved)
    return join_heads(y) if x.rank == 3 else y
