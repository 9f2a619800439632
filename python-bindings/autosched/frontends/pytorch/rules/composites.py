"""Our own decompositions, where PyTorch has none, or one that does not suit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ..._nn import UnsupportedError
from .table import decomposition

# Each row takes a few kernels of its own.
_LARGEST_DETERMINANT = 64


@decomposition("isclose")
def _isclose(
    x: Any, y: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    is_same = (x == y) | (x.isnan() & y.isnan()) if equal_nan else x == y
    if not (x.is_floating_point() or x.is_complex()):
        x, y = x.float(), y.float()
    error = (x - y).abs()
    return is_same | (error.isfinite() & (error <= atol + (rtol * y).abs()))


@decomposition("pad")
def _pad(x: Any, pads: Sequence[int], mode: str = "constant", value: Any = None) -> Any:
    if mode != "circular":
        return torch.ops.aten.pad.default.decompose(x, pads, mode, value)
    return _wrap_around(x, pads)


@decomposition("_pad_circular")
def _wrap_around(x: Any, pads: Sequence[int]) -> Any:
    for axis, (low, high) in enumerate(zip(pads[::2], pads[1::2], strict=True), 1):
        x = x.narrow(-axis, max(-low, 0), x.shape[-axis] + min(low, 0) + min(high, 0))
        before = [x.narrow(-axis, x.shape[-axis] - low, low)] if low > 0 else []
        after = [x.narrow(-axis, 0, high)] if high > 0 else []
        x = torch.cat([*before, x, *after], -axis)
    return x


@decomposition("roll")
def _roll(x: Any, shifts: Sequence[int], dims: Sequence[int] = ()) -> Any:
    """Slices fuse with what reads them, which PyTorch's gather would not."""
    if not dims:
        return _roll(x.flatten(), shifts, [0]).view(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        # A remainder of a dynamic size is more than a launch plan can compute.
        turn = shift if abs(shift) <= x.shape[dim] else shift % x.shape[dim]
        cut = -turn if turn <= 0 else x.shape[dim] - turn
        x = torch.cat(
            [x.narrow(dim, cut, x.shape[dim] - cut), x.narrow(dim, 0, cut)], dim
        )
    return x


@decomposition("addbmm")
def _addbmm(bias: Any, x: Any, y: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    rows = x.transpose(0, 1).flatten(1)
    return torch.addmm(bias, rows, y.flatten(0, 1), beta=beta, alpha=alpha)


@decomposition("isin")
def _isin(x: Any, members: Any, *, invert: bool = False, **_: Any) -> Any:
    """Compares all pairs, where PyTorch sorts."""
    if not isinstance(members, torch.Tensor):
        return x != members if invert else x == members
    found = members.flatten() == (x.unsqueeze(-1) if isinstance(x, torch.Tensor) else x)
    return ~found.any(-1) if invert else found.any(-1)


@decomposition("_cdist_forward")
def _cdist(x: Any, y: Any, power: float, mode: Any = None) -> Any:
    return torch.linalg.vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), power, -1)


@decomposition("_pdist_forward")
def _pdist(x: Any, power: float = 2) -> Any:
    rows, columns = torch.triu_indices(len(x), len(x), 1)
    return torch.linalg.vector_norm(x[rows] - x[columns], power, -1)


@decomposition("nextafter")
def _nextafter(x: Any, y: Any) -> Any:
    x, y = (each.to(torch.result_type(x, y)) for each in (x, y))
    bits = getattr(torch, f"int{8 * x.element_size()}")
    grows = (x == 0) | ((x < y) == (x > 0))
    moved = (x.view(bits) + torch.where(grows, 1, -1).to(bits)).view(x.dtype)
    moved = moved.copysign(torch.where(x == 0, y, x))
    return torch.where(x.isnan() | y.isnan(), x + y, torch.where(x == y, y, moved))


def _eliminate(matrices: Any) -> tuple[Any, Any]:
    """Returns the pivots of Gaussian elimination, and the sign of its swaps."""
    size = matrices.shape[-1]
    if not isinstance(size, int) or size > _LARGEST_DETERMINANT:
        raise UnsupportedError(
            f"it needs a fixed size, of at most {_LARGEST_DETERMINANT}"
        )
    sign = matrices.new_ones(matrices.shape[:-2])
    pivots = [sign]
    for left in range(size, 0, -1):
        best = matrices[..., :1].abs().argmax(-2, keepdim=True)
        row = matrices.gather(-2, best.expand(*best.shape[:-1], left))
        is_best = torch.arange(left).unsqueeze(-1) == best
        rest = torch.where(is_best, matrices[..., :1, :], matrices)[..., 1:, :]
        pivot = row[..., :1]
        factors = torch.where(pivot == 0, 0, rest[..., :1] / pivot)
        matrices = rest[..., 1:] - factors * row[..., 1:]
        sign = torch.where(best[..., 0, 0] == 0, sign, -sign)
        pivots.append(pivot[..., 0, 0])
    return torch.stack(pivots, -1), sign


@decomposition("linalg_det")
def _det(matrices: Any) -> Any:
    pivots, sign = _eliminate(matrices)
    return sign * pivots.prod(-1)


@decomposition("linalg_slogdet slogdet")
def _slogdet(matrices: Any) -> tuple[Any, Any]:
    pivots, sign = _eliminate(matrices)
    return sign * pivots.sgn().prod(-1), pivots.abs().log().sum(-1)


@decomposition("logdet")
def _logdet(matrices: Any) -> Any:
    sign, magnitude = _slogdet(matrices)
    return sign.log() + magnitude


def _along(numbers: Any, x: Any, axis: int) -> Any:
    return numbers.view([-1 if dim == axis % x.dim() else 1 for dim in range(x.dim())])


@decomposition("quantized_decomposed::quantize_per_tensor")
def _quantize(x: Any, scale: Any, zero: Any, low: Any, high: Any, dtype: Any) -> Any:
    return ((x.float() * (1 / scale)).round() + zero).clamp(low, high).to(dtype)


@decomposition("quantized_decomposed::quantize_per_channel")
def _quantize_channels(x: Any, scales: Any, zeros: Any, axis: int, *rest: Any) -> Any:
    return _quantize(x, _along(scales, x, axis), _along(zeros, x, axis), *rest)


@decomposition("quantized_decomposed::dequantize_per_tensor")
def _dequantize(x: Any, scale: Any, zero: Any, *_: Any, out_dtype: Any = None) -> Any:
    return (x.to(out_dtype or torch.float32) - zero) * scale


@decomposition("quantized_decomposed::dequantize_per_channel")
def _dequantize_channels(
    x: Any, scales: Any, zeros: Any, axis: int, *_: Any, out_dtype: Any = None
) -> Any:
    zero = 0 if zeros is None else _along(zeros, x, axis)
    return _dequantize(x, _along(scales, x, axis), zero, out_dtype=out_dtype)
