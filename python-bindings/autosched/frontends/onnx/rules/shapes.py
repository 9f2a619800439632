"""Ops that read shapes, make tensors of a shape, or change only that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._nn import Extent, Shape, UnsupportedError, Value, is_float
from .._algebra import Size, is_nonnegative, maximum
from .._node import Node
from .._reals import Real
from .._tensor import Tensor
from .._types import get_dtype
from .table import rule, wide, wrap, wrap_all


def _list_extents(node: Node, extents: Sequence[Extent]) -> Tensor:
    graph = node.graph
    parts = [graph.integer(extent).unsqueeze(0) for extent in extents]
    value = graph.concat(parts or [graph.full((0,), 0, "int64")], 0)
    return node.fold(value, lambda: np.fromiter(extents, object))


@rule("Shape")
def _shape(node: Node, x: Tensor, *, start: int = 0, end: int | None = None) -> Value:
    return _list_extents(node, x.shape[start:end])


rule("Size")(lambda node, x: node.fold(node.graph.integer(x.count), lambda: x.count))


@rule("Constant")
def _constant(node: Node, **attributes: Any) -> Value:
    [(name, value)] = attributes.items()
    if "string" in name:
        raise UnsupportedError("no kernel works on strings")
    if name not in ("value", "sparse_value"):
        value = np.array(value, np.int64 if "int" in name else np.float32)
    if node.is_in_function:
        return node.walk.weights.make_constant(node.walk.weights.reader.read(value))
    return node.walk.weights.add(node.proto.output[0], node.key, value)


def read_shape(node: Node, tensor: Tensor) -> Shape:
    shape = tuple(node.extents(tensor))
    for extent in shape:
        node.sizes.require(extent, f"the extent {extent} is negative")
    return shape


@rule("ConstantOfShape")
def _fill(node: Node, shape: Tensor, *, value: Any = None) -> Value:
    weights = node.walk.weights
    array = np.zeros((), np.float32) if value is None else weights.reader.read(value)
    number = weights.make_constant(array.reshape(()))
    return _broadcast(node, number, read_shape(node, shape))


def _broadcast(node: Node, x: Tensor, shape: Shape) -> Tensor:
    return node.fold(node.fit(x, shape).broadcast(shape), lambda a: a, x)


@rule("Expand")
def _expand(node: Node, x: Tensor, shape: Tensor) -> Value:
    return _broadcast(node, x, node.sizes.broadcast(x.shape, read_shape(node, shape)))


@rule("Range")
def _range(
    node: Node, start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1
) -> Value:
    if (step := node.number(delta)) == 0:
        raise UnsupportedError("its step is 0")
    [first], [last] = node.extents(start), node.extents(limit)
    if is_float(start.dtype):
        count = _count_floats(node, first, last, step)
        dtype = start.dtype if wide(start) is start else get_dtype(stash_type)
    else:
        count, dtype = maximum(-((first - last) // step), 0), start.dtype
    y = node.graph.iota(count).cast(dtype)
    y = y if step == 1 else y * step
    y = y if first == 0 else y + start.reshape(()).cast(dtype)
    if is_float(dtype):
        return y
    return node.fold(y, lambda: first + step * np.arange(count).astype(object))


def _count_floats(node: Node, first: Any, last: Any, step: float) -> Extent:
    """Exporters count positions up to a size that they have made a float."""
    is_whole = isinstance(first, float) and first.is_integer() and step == 1
    if is_whole and isinstance(last, Real) and last.function == "size":
        return maximum(node.sizes.truncate(last) - int(first), 0)
    return max(math.ceil((node.fix(last) - node.fix(first)) / step), 0)


@rule("EyeLike")
def _eye(node: Node, x: Tensor, *, k: int, dtype: int | None = None) -> Value:
    row, column = (node.graph.iota(n, dim, 2) for dim, n in enumerate(x.shape))
    return (column - row).map("eq", k).cast(get_dtype(dtype) if dtype else x.dtype)


def reshape(node: Node, x: Tensor, shape: Shape) -> Tensor:
    node.sizes.unify(x.count, math.prod(shape), "numbers of elements")
    value = node.graph.full(shape, 0, x.dtype) if 0 in shape else x.reshape(shape)
    return node.fold(value, lambda a: a.reshape(shape), x)


@rule("Reshape")
def _reshape(node: Node, x: Tensor, wanted: Tensor, *, allowzero: int = 0) -> Value:
    shape = node.extents(wanted)
    for dim, extent in enumerate(shape):
        is_own = x.shape[dim : dim + 1] == (extent,)
        if isinstance(extent, Size) and not is_own:
            least = 0 if allowzero or dim >= x.rank else 1
            if not node.sizes.holds(extent - least):
                shape[dim] = extent = node.sizes.fix(extent)
        if extent == 0 and not allowzero:
            shape[dim] = x.shape[dim]
    if any(isinstance(n, int) and n < -1 for n in shape) or shape.count(-1) > 1:
        raise UnsupportedError(f"{shape} is no shape")
    if -1 in shape:
        others = -math.prod(shape)
        if not is_nonnegative(others - 1):
            node.sizes.require(others - 1, f"{shape} leaves an extent undecided")
        shape[shape.index(-1)] = x.count // others
    return reshape(node, x, tuple(shape))


@rule("Flatten")
def _flatten(node: Node, x: Tensor, *, axis: int) -> Value:
    axis = axis if axis == x.rank else wrap(axis, x.rank)
    return reshape(node, x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@rule("Squeeze")
def _squeeze(node: Node, x: Tensor, listed: Tensor | None, *, axes: Any = None) -> Any:
    if listed is not None:
        axes = node.numbers(listed)
    if axes:
        dims = wrap_all(axes, x.rank)
    else:
        dims = [dim for dim, n in enumerate(x.shape) if node.sizes.are_equal(n, 1)]
    ones = tuple(1 if dim in dims else n for dim, n in enumerate(x.shape))
    shape = tuple(n for dim, n in enumerate(x.shape) if dim not in dims)
    value = node.rename(x, ones).reshape(shape)
    return node.fold(value, lambda a: a.reshape(shape), x)


@rule("Unsqueeze")
def _unsqueeze(node: Node, x: Tensor, listed: Any, *, axes: Any = None) -> Value:
    axes = axes if listed is None else node.numbers(listed)
    dims, kept = wrap_all(axes, x.rank + len(axes)), iter(x.shape)
    shape = [1 if dim in dims else next(kept) for dim in range(x.rank + len(dims))]
    return reshape(node, x, tuple(shape))


rule("Identity")(lambda node, x: x)
