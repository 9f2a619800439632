"""Reductions, scans and top-k. Narrow floats are summed in f32."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._nn import UnsupportedError, Value, is_float
from ..._nn.indexing import scan
from .._algebra import maximum, minimum
from .._node import Node
from .._tensor import Tensor, describe
from .moves import cut
from .table import replace_at, rule, wide, wrap, wrap_all

_OF_SIZES = {
    "ReduceMax": (maximum, None),
    "ReduceMin": (minimum, None),
    "ReduceProd": (operator.mul, 1),
    "ReduceSum": (operator.add, 0),
}


def average(x: Value, dims: Sequence[int]) -> Value:
    """Keeps the dimensions."""
    count = x.graph.integer(math.prod(x.shape[dim] for dim in dims))
    return x.reduce("add", dims, keep=True) / count.cast(x.dtype)


def _to_float(x: Value) -> Value:
    return x if is_float(x.dtype) else x.cast("float64")


def _log_sum_exp(x: Value, dims: Sequence[int]) -> Value:
    x = _to_float(x)
    peak = x.reduce("max", dims, keep=True)
    peak = (peak.map("abs") < math.inf).select(peak, 0)
    return (x - peak).map("exp").reduce("add", dims, keep=True).map("log") + peak


def _add_reduction(name: str, reduce: Callable[[Value, Sequence[int]], Value]) -> None:
    @rule(name)
    def apply(
        node: Node,
        x: Tensor,
        listed: Tensor | None,
        *,
        keepdims: int,
        axes: Any = None,
        noop_with_empty_axes: int = 0,
    ) -> Value:
        if listed is not None and 0 not in listed.shape:
            axes = node.numbers(listed)
        everything = range(0 if noop_with_empty_axes else x.rank)
        dims = sorted(wrap_all(axes, x.rank) if axes else everything)
        y = reduce(wide(x), dims).cast(x.dtype)
        if not keepdims:
            y = y.reshape(tuple(n for dim, n in enumerate(x.shape) if dim not in dims))
        if name not in _OF_SIZES or "int" not in x.dtype:
            return y
        function, neutral = _OF_SIZES[name]
        join = np.frompyfunc(function, 2, 1, identity=neutral)

        def compute(array: Any) -> Any:
            for dim in dims:
                array = join.reduce(array, dim, keepdims=True)
            return array.reshape(y.shape)

        return node.fold(y, compute, x)


def _fold(function: str, x: Value, dims: Sequence[int]) -> Value:
    return x.reduce(function, dims, keep=True)


_sum = functools.partial(_fold, "add")
_add_reduction("ReduceSum", _sum)
_add_reduction("ReduceProd", functools.partial(_fold, "mul"))
_add_reduction("ReduceMax", functools.partial(_fold, "max"))
_add_reduction("ReduceMin", functools.partial(_fold, "min"))
_add_reduction("ReduceMean", average)
_add_reduction("ReduceL1", lambda x, dims: _sum(x.map("abs"), dims))
_add_reduction("ReduceSumSquare", lambda x, dims: _sum(x * x, dims))
_add_reduction("ReduceL2", lambda x, dims: _to_float(_sum(x * x, dims)).map("sqrt"))
_add_reduction("ReduceLogSum", lambda x, dims: _to_float(_sum(x, dims)).map("log"))
_add_reduction("ReduceLogSumExp", _log_sum_exp)


def flip(node: Node, x: Value, dim: int) -> Value:
    return cut(node, describe(x), dim, x.shape[dim] - 1, x.shape[dim], -1)


def _add_search(name: str, function: str) -> None:
    @rule(name)
    def search(
        node: Node, x: Value, *, axis: int, keepdims: int, select_last_index: int = 0
    ) -> Value:
        dim = wrap(axis, x.rank)
        node.sizes.require(x.shape[dim] - 1, "it searches among no elements")
        x = wide(flip(node, x, dim) if select_last_index else x)
        position = x.find(function, dim)[1]
        if select_last_index:
            position = node.graph.integer(x.shape[dim] - 1) - position
        return position.unsqueeze(dim) if keepdims else position


_add_search("ArgMax", "max")
_add_search("ArgMin", "min")


def _add_scan(name: str, function: str, neutral: int) -> None:
    @rule(name)
    def accumulate(
        node: Node, data: Tensor, axis: Tensor, *, exclusive: int, reverse: int
    ) -> Value:
        dim = wrap(node.number(axis), data.rank)
        x = wide(flip(node, data, dim) if reverse else data)
        if exclusive:
            shift = replace_at((0,) * x.rank, dim, 1)
            x = x.pad(shift, (), neutral).slice(dim, 0, x.shape[dim])
        y = scan(x, function, dim)
        return flip(node, y, dim) if reverse else y


_add_scan("CumSum", "add", 0)
_add_scan("CumProd", "mul", 1)


@rule("LogCumSumExp")
def _log_cum_sum_exp(node: Node, x: Tensor, *, axis: int) -> Value:
    """ONNX's definition is a loop."""
    return scan(wide(x), "logaddexp", wrap(axis, x.rank))


@rule("TopK")
def _top_k(
    node: Node, x: Tensor, k: Tensor, *, axis: int, largest: int, sorted: int
) -> tuple[Value, ...]:
    """The results are in order, whether or not `sorted` asks for that."""
    dim, [count] = wrap(axis, x.rank), node.extents(k)
    for margin in (count, x.shape[dim] - count):
        node.sizes.require(margin, f"it cannot take {count} of {x.shape[dim]} elements")
    shape = replace_at(x.shape, dim, count)
    if x.shape[dim] == 1:
        return x.slice(dim, 0, count), node.graph.full(shape, 0, "int64")
    order = {"dim": dim, "descending": bool(largest)}
    dtypes = [wide(x).dtype, "int64"]
    return tuple(
        node.graph.add_several("sort", [wide(x)], shape, dtypes, [x.shape[dim]], order)
    )


@rule("Det")
def _determinant(node: Node, x: Tensor) -> Value:
    """Expands by minors, whose number doubles with each row."""
    size = node.sizes.fix(node.sizes.unify(*x.shape[-2:]))
    if size > 4:
        raise UnsupportedError("its matrices may have at most 4 rows")

    def expand(row: int, columns: Sequence[int]) -> Value:
        total = node.graph.full(x.shape[:-2], int(not columns), wide(x).dtype)
        for n, column in enumerate(columns):
            entry = wide(x).slice(x.rank - 2, row, 1).slice(x.rank - 1, column, 1)
            minor = expand(row + 1, replace_at(columns, n))
            total += entry.reshape(x.shape[:-2]) * minor * (-1) ** n
        return total

    return expand(0, range(size))
