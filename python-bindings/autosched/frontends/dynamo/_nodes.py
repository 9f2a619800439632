"""What kind of op a node of a functional graph is, and how its tensor lies."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils import _pytree as pytree
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis
from torch.utils._sympy.symbol import SymT, symbol_is_type

from ..pytorch._refusals import get_name
from ..pytorch._sizes import SYMBOLIC

Node = Any

_HEAVY = re.compile(r"mm$|mv$|convolution|attention")


def get_traced(node: Node) -> Any:
    return node.meta.get("val")


def get_op(node: Node) -> Node:
    """The node itself, or the op that it is one of the results of."""
    return get_op(node.args[0]) if node.target is operator.getitem else node


def list_results(node: Node) -> list[Node]:
    """The nodes of an op's results that are in use, if it has several; else itself."""
    if isinstance(get_traced(node), (list, tuple)):
        return [user for user in node.users if user.target is operator.getitem]
    return [node]


def is_number(node: Node) -> bool:
    return isinstance(get_traced(node), (*SYMBOLIC, int, float))


def follows_from_sizes(node: Node) -> bool:
    """As against a number that comes from a tensor's elements."""
    if isinstance(get_traced(node), SYMBOLIC):
        return all(symbol_is_type(x, SymT.SIZE) for x in find_symbols([node]))
    return is_number(node) and "sym_" in str(node.target)


def is_view(node: Node) -> bool:
    target = get_op(node).target
    return isinstance(target, torch._ops.OpOverload) and (
        bool(target.is_view) or target is torch.ops.aten._unsafe_view.default
    )


def is_write(node: Node) -> bool:
    """Whether it stores the new value of one of the graph's inputs."""
    return node.target is torch.ops.aten.copy_.default and (
        node.args[0].op == "placeholder"
    )


def does_work(node: Node) -> bool:
    return node.op == "call_function" and not (
        node.target is operator.getitem or is_view(node) or follows_from_sizes(node)
    )


def is_heavy(op: Node) -> bool:
    """Whether it is a product, a convolution or attention."""
    return op.op == "call_function" and bool(_HEAVY.search(get_name(op.target)))


def list_aliases(node: Node) -> Iterator[Node]:
    """The node, and all views of it."""
    yield node
    for user in node.users:
        if is_view(user):
            yield from list_aliases(user)


def get_hint(number: Any) -> Any:
    """Its value in the example, or None if it depends on data."""
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def evaluate(expr: Any, values: dict[Any, int]) -> Any:
    """Works a number or an expression out from the values of its symbols."""
    if isinstance(expr, (bool, int, float)):
        return expr
    return sympy_interp(PythonReferenceAnalysis, values, expr)


def find_symbols(nodes: Iterable[Node]) -> list[Any]:
    """The symbols in the nodes' shapes and numbers."""
    symbols: dict[Any, None] = {}
    for value in pytree.tree_leaves([*map(get_traced, nodes)]):
        for number in value.shape if isinstance(value, torch.Tensor) else [value]:
            if isinstance(number, SYMBOLIC):
                symbols |= dict.fromkeys(sorted(number.node.expr.free_symbols, key=str))
    return list(symbols)


def get_device(op: Node) -> Any:
    return get_traced(list_results(op)[0]).device


def find_order(tensor: Any) -> list[int] | None:
    """The dimensions from the outermost in memory, if the example is dense."""
    shape, strides = ([*map(get_hint, x)] for x in (tensor.shape, tensor.stride()))
    if None in shape or None in strides:
        return None
    dims = list(range(len(shape)))
    for order in (dims, sorted(dims, key=lambda dim: (-strides[dim], -shape[dim]))):
        step, is_dense = 1, True
        for dim in reversed(order):
            is_dense &= shape[dim] == 1 or strides[dim] == step
            step *= shape[dim]
        if is_dense or step == 0:
            return order
    return None


def invert(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def lie_alike(one: Any, other: Any) -> bool:
    """Whether two traced tensors have the same type, place, shape and strides."""
    first, second = ((*x.shape, *x.stride()) for x in (one, other))
    return (one.dtype, one.device, one.dim()) == (
        other.dtype,
        other.device,
        other.dim(),
    ) and all(statically_known_true(n == m) for n, m in zip(first, second, strict=True))


def describe(nodes: Iterable[Node]) -> str:
    """A text that is the same for nodes that compute the same, whatever their names."""
    numbers: dict[Node, int] = {}

    def spell(value: Any) -> Any:
        if isinstance(value, torch.fx.Node):
            return f"%{numbers.setdefault(value, len(numbers))}"
        if isinstance(value, torch.Tensor):
            strides = value.stride() if value.layout == torch.strided else value.layout
            flags = value.is_conj(), value.is_neg()
            return f"{value.dtype}{value.shape}{strides}{value.device}{flags}"
        if isinstance(value, (*SYMBOLIC, int, float, complex, str, type(None))):
            return f"{type(value).__name__}:{value!r}"
        is_plain = (torch.dtype, torch.device, torch.layout, torch.memory_format)
        return str(value) if isinstance(value, is_plain) else type(value).__name__

    lines = []
    for node in nodes:
        is_op = isinstance(node.target, torch._ops.OpOverload)
        target = node.target if is_op else getattr(node.target, "__name__", node.op)
        parts = torch.fx.node.map_aggregate(
            (node, node.args, node.kwargs, get_traced(node)), spell
        )
        lines.append(f"{target}{parts}")
    return "\n".join(lines)
