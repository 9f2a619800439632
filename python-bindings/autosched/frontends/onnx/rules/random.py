"""Random numbers. They have ONNX's distributions, and come from Philox4x32-10."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._nn import Shape, Value, widen
from ..._nn.functions import to_normal, to_uniform
from ..._nn.indexing import scan
from .._node import Node
from .._tensor import Tensor
from .._types import get_dtype
from .norms import softmax
from .table import rule, wide


def _draw(node: Node, shape: Shape, seed: float | None, stream: int = 0) -> Value:
    """A node with a seed gives the same numbers in each call."""
    if seed is None:
        return node.graph.draw(shape)
    key = node.graph.constant(np.float64(seed).view(np.int64), "int64")
    return node.graph.add("random", [key], shape, "uint64", stream=stream)


def _find_type(like: Any, shape: Sequence[int], dtype: int) -> tuple[Shape, str]:
    return like.shape if like else tuple(shape), get_dtype(
        dtype
    ) if dtype else like.dtype


@rule("RandomUniform RandomUniformLike")
def _uniform(
    node: Node,
    like: Tensor | None,
    *,
    high: float,
    low: float,
    dtype: int = 0,
    seed: float | None = None,
    shape: Sequence[int] = (),
) -> Value:
    extents, kind = _find_type(like, shape, dtype)
    return (to_uniform(_draw(node, extents, seed), kind) * (high - low) + low).cast(
        kind
    )


@rule("RandomNormal RandomNormalLike")
def _normal(
    node: Node,
    like: Tensor | None,
    *,
    mean: float,
    scale: float,
    dtype: int = 0,
    seed: float | None = None,
    shape: Sequence[int] = (),
) -> Value:
    extents, kind = _find_type(like, shape, dtype)
    first, second = (_draw(node, extents, seed, stream) for stream in (0, 1))
    return (to_normal(first, second, widen(kind)) * scale + mean).cast(kind)


@rule("Bernoulli")
def _bernoulli(node: Node, x: Tensor, *, dtype: int = 0, seed: Any = None) -> Value:
    drawn = to_uniform(_draw(node, x.shape, seed), widen(x.dtype))
    return (drawn < wide(x)).cast(get_dtype(dtype) if dtype else x.dtype)


@rule("Multinomial")
def _multinomial(
    node: Node, logits: Tensor, *, dtype: int, sample_size: int, seed: Any = None
) -> Value:
    batch, classes = logits.shape
    sums = scan(softmax(wide(logits), 1), "add", 1)
    drawn = to_uniform(_draw(node, (batch, sample_size), seed), sums.dtype)
    drawn *= sums.slice(1, classes - 1, 1)
    found = node.graph.add(
        "search", [sums, drawn], drawn.shape, "int64", [classes], right=True
    )
    return found.map("min", node.graph.integer(classes - 1)).cast(get_dtype(dtype))


@rule("Dropout")
def _dropout(
    node: Node,
    x: Tensor,
    share: Any,
    trains: Any,
    *,
    ratio: float = 0.5,
    seed: Any = None,
) -> tuple[Value, ...]:
    """Before opset 12, it has a `ratio` but never drops."""
    if trains is None or trains.number is False:
        return x, node.graph.full(x.shape, True, "bool")
    share = (
        share.reshape(()).cast("float32") if share else node.constant(0.5, "float32")
    )
    share = trains.reshape(()).select(share, 0)
    is_kept = to_uniform(_draw(node, x.shape, seed), "float32") >= share
    y = wide(x) * (1 / (1 - share)).cast(widen(x.dtype))
    return y * is_kept.cast(y.dtype), is_kept
