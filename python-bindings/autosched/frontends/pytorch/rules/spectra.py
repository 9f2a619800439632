"""Fourier transforms of real signals, as products with the transform's matrix."""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.nn.functional as F

from ..._nn import UnsupportedError
from .table import decomposition

# The work and the matrix grow with the square of the length.
_LONGEST = 4096


def _transform(x: Any, frequencies: int, scale: float) -> tuple[Any, Any]:
    """Returns the real and imaginary parts, along the last dimension."""
    length = x.shape[-1]
    if x.is_complex() or not isinstance(length, int) or length > _LONGEST:
        raise UnsupportedError(
            f"it needs real numbers, and a fixed length of at most {_LONGEST}"
        )
    turns = torch.arange(length).unsqueeze(1) * torch.arange(frequencies) % length
    angles = turns.double() * (-2 * math.pi / length)
    real, imaginary = (part.to(x.dtype) for part in (angles.cos(), angles.sin()))
    return x @ real * scale, x @ imaginary * scale


@decomposition("fft_rfft")
def _rfft(x: Any, n: int | None = None, dim: int = -1, norm: str | None = None) -> Any:
    x = (x if x.is_floating_point() else x.float()).movedim(dim, -1)
    n = x.shape[-1] if n is None else n
    scale = n ** {"forward": -1.0, "ortho": -0.5}.get(norm or "", 0.0)
    parts = _transform(F.pad(x, (0, n - x.shape[-1])), n // 2 + 1, scale)
    return torch.complex(*parts).movedim(-1, dim)


@decomposition("stft.default")
def _stft(
    x: Any,
    n: int,
    hop: int | None = None,
    width: int | None = None,
    window: Any = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Any:
    if align_to_window:
        raise UnsupportedError("its argument 'align_to_window' must be left out")
    width = width or n
    window = x.new_ones(width) if window is None else window
    left = (n - width) // 2
    frames = x.unfold(-1, n, hop or n // 4) * F.pad(window, (left, n - width - left))
    frequencies = n if onesided is False else n // 2 + 1
    parts = [
        y.mT for y in _transform(frames, frequencies, n**-0.5 if normalized else 1)
    ]
    return torch.complex(*parts) if return_complex else torch.stack(parts, -1)
