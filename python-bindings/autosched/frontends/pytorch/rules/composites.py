"""Our own decompositions, where PyTorch has none, or one that needs a scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .table import decomposition


@decomposition("roll")
def _roll(x: Any, shifts: Sequence[int], dims: Sequence[int] = ()) -> Any:
    """Slices fuse with what reads them, which PyTorch's gather would not."""
    if not dims:
        return _roll(x.flatten(), shifts, [0]).view(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        cut = -shift % x.shape[dim]
        x = torch.cat(
            [x.narrow(dim, cut, x.shape[dim] - cut), x.narrow(dim, 0, cut)], dim
        )
    return x
