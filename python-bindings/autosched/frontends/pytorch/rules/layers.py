"""Whole layers, which `nn`'s modules call in inference and torch.compile records."""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F

from .table import decomposition

# The `mask_type` of a mask that has a row for each sequence of the batch.
_PADDING = 1


@decomposition("_native_multi_head_attention")
def _attend(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    in_weight: Any,
    in_bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    """Any element of `mask` that is not zero hides its key."""
    parts = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    q, k, v = (F.linear(*x).unflatten(-1, (heads, -1)).transpose(1, 2) for x in parts)
    scores = q @ k.mT * (width // heads) ** -0.5
    if mask is not None:
        mask = mask[:, None, None] if mask_type == _PADDING else mask
        scores = scores.masked_fill(mask != 0, -torch.inf)
    weights = scores.softmax(-1)
    result = F.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(1) if average_attn_weights else weights


@decomposition("_transformer_encoder_layer_fwd")
def _encode(x: Any, width: int, heads: int, *rest: Any) -> Any:
    projections, (uses_gelu, norms_first, epsilon) = rest[:4], rest[4:7]
    norms, up, down = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(y: Any) -> Any:
        arguments: Any = (y, y, y, width, heads, *projections, mask)
        keywords: Any = {"need_weights": False, "mask_type": mask_type}
        return _attend(*arguments, **keywords)[0]

    def feed_forward(y: Any) -> Any:
        return F.linear((F.gelu if uses_gelu else F.relu)(F.linear(y, *up)), *down)

    for block, norm in zip((attend, feed_forward), norms, strict=True):
        if norms_first:
            x = x + block(F.layer_norm(x, [width], *norm, epsilon))
        else:
            x = F.layer_norm(x + block(x), [width], *norm, epsilon)
    return x
