"""Backward ops that PyTorch cannot decompose, or only into a scatter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ..._nn import Value
from .table import Call, decomposition, repeat, rule


def _correlate(
    x: Any, gradient: Any, filter_sizes: Sequence[int], window: Any, groups: int
) -> Any:
    """A filter's gradient: a convolution whose channels are the batch."""
    strides, padding, dilations = window
    pads = []
    for axis in reversed(range(x.dim() - 2)):
        reach = (gradient.shape[axis + 2] - 1) * strides[axis]
        read = reach + dilations[axis] * (filter_sizes[axis] - 1) + 1
        pads += [padding[axis], read - x.shape[axis + 2] - padding[axis]]
    images = F.pad(x, pads).unflatten(1, (groups, -1)).transpose(0, 2).flatten(1, 2)
    none = [0] * len(strides)
    return torch.convolution(
        images,
        gradient.transpose(0, 1),
        None,
        dilations,
        none,
        strides,
        False,
        none,
        groups,
    ).transpose(0, 1)


@decomposition("convolution_backward")
def _convolution(
    gradient: Any,
    x: Any,
    weight: Any,
    bias_sizes: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    transposed: bool,
    extra: Any,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Any, Any, Any]:
    axes, sizes = range(x.dim() - 2), weight.shape[2:]
    window = [list(repeat(each, len(axes))) for each in (strides, padding, dilations)]
    strides, padding, dilations = window
    of_input = of_weight = of_bias = None
    if wanted[0]:
        # The last elements of the input may lie in no window.
        unread = [
            0
            if transposed
            else (x.shape[n + 2] + 2 * padding[n] - dilations[n] * (sizes[n] - 1) - 1)
            % strides[n]
            for n in axes
        ]
        of_input = torch.convolution(
            gradient, weight, None, *window, not transposed, unread, groups
        )
        for n in axes:
            of_input = of_input.narrow(n + 2, 0, x.shape[n + 2])
    if wanted[1]:
        pair = (gradient, x) if transposed else (x, gradient)
        of_weight = _correlate(*pair, sizes, window, groups)
    if wanted[2]:
        of_bias = gradient.sum([0, *(n + 2 for n in axes)])
    return of_input, of_weight, of_bias


@rule("max_pool2d_with_indices_backward max_pool3d_with_indices_backward")
def _max_pool(
    call: Call,
    gradient: Value,
    x: Value,
    sizes: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    overhangs: bool,
    places: Value,
) -> Value:
    """Each element sums the gradients of the windows around it that chose it."""
    axes = 3 if "3d" in call.node.target.name() else 2
    sizes, strides, padding, dilations = (
        repeat(each, axes) for each in (sizes, strides or sizes, padding, dilations)
    )
    first, rank = x.rank - axes, x.rank + axes
    earlier = tuple(
        dilation * (size - 1) // stride
        for size, stride, dilation in zip(sizes, strides, dilations, strict=True)
    )
    counts = tuple(count + 1 for count in earlier)
    indices = [f"d{dim}" for dim in range(first)]
    place = call.graph.integer(0)
    for axis in range(axes):
        dim = first + axis
        last = f"(d{dim} + {padding[axis]}) floordiv {strides[axis]}"
        indices.append(f"{last} + d{x.rank + axis}")
        extent = x.shape[dim]
        place = place * call.graph.integer(extent) + call.graph.iota(extent, dim, rank)

    def unfold(value: Value, outside: int) -> Value:
        return value.pad(earlier, counts, outside).view(x.shape + counts, indices)

    was_chosen = unfold(places, -1).map("eq", place)
    parts = was_chosen.select(call.promote(unfold(gradient, 0)), 0)
    return parts.reduce("add", range(x.rank, rank))
