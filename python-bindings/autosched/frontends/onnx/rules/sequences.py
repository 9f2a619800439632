"""Sequences, which are lists while a model is imported, and optionals."""

from __future__ import annotations

from typing import Any

from ..._nn import UnsupportedError, Value
from .._node import Node
from .._tensor import Tensor
from .control import run_body, stack, unstack
from .moves import split
from .table import rule, wrap

rule("SequenceConstruct")(lambda node, *tensors: list(tensors))
rule("SequenceEmpty")(lambda node, *, dtype=1: [])
rule("SequenceLength")(lambda node, items: node.constant(len(items), "int64"))


def _locate(node: Node, position: Tensor | None, count: int, last: int) -> int:
    number = last if position is None else node.number(position)
    if not -count <= number <= last:
        raise UnsupportedError(f"the position {number} is out of range")
    return int(number + count if number < 0 else number)


@rule("SequenceAt")
def _at(node: Node, items: list[Tensor], position: Tensor) -> Value:
    return items[_locate(node, position, len(items), len(items) - 1)]


@rule("SequenceInsert")
def _insert(node: Node, items: list[Tensor], x: Tensor, position: Any) -> list[Tensor]:
    place = _locate(node, position, len(items), len(items))
    return [*items[:place], x, *items[place:]]


@rule("SequenceErase")
def _erase(node: Node, items: list[Tensor], position: Any) -> list[Tensor]:
    place = _locate(node, position, len(items), len(items) - 1)
    return items[:place] + items[place + 1 :]


@rule("SplitToSequence")
def _split(node: Node, x: Tensor, parts: Any, *, axis: int, keepdims: int) -> Any:
    dim = wrap(axis, x.rank)
    if parts and parts.rank:
        return split(node, x, dim, node.extents(parts))
    if not parts and not keepdims:
        return unstack(node, x, dim)
    most, extent = node.number(parts) if parts else 1, node.sizes.fix(x.shape[dim])
    return split(node, x, dim, [min(most, extent - n) for n in range(0, extent, most)])


@rule("ConcatFromSequence")
def _concat(node: Node, items: list[Tensor], *, axis: int, new_axis: int) -> Any:
    return (
        stack(node, items, axis) if new_axis else node.call("Concat", *items, axis=axis)
    )


@rule("SequenceMap")
def _map(node: Node, *inputs: Any, body: Any) -> Any:
    columns = [x if isinstance(x, list) else [x] * len(inputs[0]) for x in inputs]
    rows = [run_body(node, body, row) for row in zip(*columns, strict=True)]
    return tuple([row[n] for row in rows] for n in range(len(body.output)))


rule("Optional")(lambda node, x, *, type=None: x)
rule("OptionalHasElement")(lambda node, x: node.constant(x is not None, "bool"))


@rule("OptionalGetElement")
def _get_element(node: Node, x: Any) -> Any:
    if x is None:
        raise UnsupportedError("its input is empty")
    return x
