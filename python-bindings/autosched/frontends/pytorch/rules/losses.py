"""Margin losses. PyTorch's decompositions give NaN where its kernels do not."""

from __future__ import annotations

from typing import Any

import torch

from .table import decomposition

# PyTorch's numbers for `reduction`.
_NONE, _MEAN = 0, 1


def _reduce(losses: Any, x: Any, reduction: int) -> Any:
    """Takes the sum of each sample's terms."""
    losses = losses / torch.atleast_1d(x).shape[-1]
    if reduction == _NONE:
        return losses if x.dim() == 2 else losses[0]
    return losses.mean() if reduction == _MEAN else losses.sum()


@decomposition("multi_margin_loss")
def _multi_margin(
    x: Any,
    target: Any,
    p: float = 1,
    margin: float = 1,
    weight: Any = None,
    reduction: int = _MEAN,
) -> Any:
    scores, target = torch.atleast_2d(x), target.view(-1, 1)
    excess = margin - scores.gather(1, target) + scores
    terms = excess if p == 1 else excess * excess
    if weight is not None:
        terms = terms * weight.view(-1)[target]
    counts = (excess > 0) & (torch.arange(scores.shape[1]) != target)
    return _reduce(torch.where(counts, terms, 0).sum(1), x, reduction)


@decomposition("multilabel_margin_loss")
def _multilabel_margin(x: Any, target: Any, reduction: int = _MEAN) -> Any:
    scores, target = torch.atleast_2d(x), torch.atleast_2d(target)
    # A sample's list of labels ends at the first negative one.
    is_listed = (target < 0).cumsum(1) == 0
    labels = torch.where(is_listed, target, 0)
    is_listed = is_listed.unsqueeze(2)
    is_label = (labels.unsqueeze(2) == torch.arange(scores.shape[1])) & is_listed
    excess = 1 - scores.gather(1, labels).unsqueeze(2) + scores.unsqueeze(1)
    counts = (excess > 0) & is_listed & ~is_label.any(1, keepdim=True)
    return _reduce(torch.where(counts, excess, 0).sum((1, 2)), x, reduction)


@decomposition("multilabel_margin_loss_forward")
def _multilabel_margin_forward(x: Any, target: Any, reduction: int) -> tuple[Any, None]:
    return _multilabel_margin(x, target, reduction), None
