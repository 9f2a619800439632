"""Matrix products, and the heads of attention."""

from __future__ import annotations

import math
from typing import Any

from ._text import format_map
from ._types import UnsupportedError, broadcast_shapes, widen
from ._value import Value


def multiply(x: Value, y: Value, dtype: str, transposed: bool = False) -> Value:
    """As `numpy.matmul`, perhaps with the last two dimensions of `y` exchanged."""
    batch = broadcast_shapes(x.shape[:-2], y.shape[:-2])
    rows, columns = x.shape[-2:-1], y.shape[-2:-1] if transposed else y.shape[-2:][1:]
    shape = batch + rows + columns
    loops = [f"d{loop}" for loop in range(len(shape) + 1)]
    row, column = loops[len(batch) :][: len(rows)], loops[len(batch) + len(rows) : -1]

    def locate(factor: Value, last: list[str]) -> tuple[Value, str]:
        own = factor.shape[:-2]
        dims = enumerate(own, len(batch) - len(own))
        kept = [dim for dim, extent in dims if extent != 1 or batch[dim] == 1]
        extents = tuple(own[dim - len(batch)] for dim in kept)
        indices = [loops[dim] for dim in kept] + last
        return factor.reshape(extents + factor.shape[-2:]), format_map(
            len(loops), indices
        )

    x, left = locate(x, row + loops[-1:])
    y, right = locate(y, column + loops[-1:] if transposed else loops[-1:] + column)
    maps = f"[{left}, {right}, {format_map(len(loops), loops[:-1])}]"
    return x.graph.add("contract", [x, y], shape, widen(dtype), maps=maps)


def group_heads(inputs: list[Value], shape: Any) -> tuple[list[Value], Any]:
    """Gives the heads that share keys and values a dimension to broadcast along."""
    heads = shape[-3]
    fewer = [x.shape[-3] for x in inputs[1:3] if x.shape[-3] not in (1, heads)]
    if not fewer:
        return inputs, shape
    if not all(isinstance(count, int) for count in (heads, *fewer)):
        raise UnsupportedError("its numbers of heads must be fixed")
    groups = math.lcm(*fewer)

    def split(x: Value) -> Value:
        batch, count, rest = x.shape[:-3], x.shape[-3], x.shape[-2:]
        if count == heads:
            return x.reshape((*batch, groups, heads // groups, *rest))
        if count not in (1, groups):
            x = x.unsqueeze(x.rank - 2).broadcast(
                (*batch, count, groups // count, *rest)
            )
            count = groups
        return x.reshape((*batch, count, 1, *rest))

    return list(map(split, inputs)), (*shape[:-3], groups, heads // groups, *shape[-2:])
