"""Our own decompositions, where PyTorch has none, or one that needs a scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch._refs

from .table import DECOMPOSITIONS, decomposition

# PyTorch's decompositions of these give NaN where its kernels do not.
DECOMPOSITIONS["aten.multi_margin_loss"] = None
DECOMPOSITIONS["aten.multilabel_margin_loss_forward"] = None

# Its composite kernel works in place, by an op that cannot be made functional.
decomposition("isclose")(torch._refs.isclose)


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
