"""Follows a graph of ATen ops, and adds ops of the nn dialect for it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .._nn import Graph, Shape, UnsupportedError, Value, is_static
from ._constants import Constants
from ._decompose import Decomposer
from ._refusals import Place, explain, find_place, get_name, locating
from ._sizes import SYMBOLIC, Sizes
from .rules import Call, apply_rule, get_dtype

_WRAPPERS = (
    torch.ops.higher_order.wrap_with_autocast,
    torch.ops.higher_order.wrap_with_set_grad_enabled,
)
_INSERTIONS = (
    torch.ops.aten.slice_scatter.default,
    torch.ops.aten.select_scatter.default,
)
_ITEMS = (torch.ops.aten.item.default, torch.ops.aten._local_scalar_dense.default)


def _find_live(graph: Any) -> set[Any]:
    live = {graph.output_node()}
    for node in reversed(graph.nodes):
        if node in live:
            live.update(node.all_input_nodes)
    return live


def _find_updating(updates: Sequence[Any]) -> set[Any]:
    """The nodes between inputs and their new values. What an op changes is its first
    argument, and a changed view is put back as the second."""
    copy = torch.ops.aten.copy.default
    pending = [x.args[1] if x.target is copy else x for x in updates]
    found = set()
    while pending:
        node = pending.pop()
        if isinstance(node, torch.fx.Node) and node not in found:
            found.add(node)
            pending += node.args[: 2 if node.target in _INSERTIONS else 1]
    return found


def _get_traced(argument: Any) -> Any:
    return argument.meta.get("val") if isinstance(argument, torch.fx.Node) else argument


class Walk:
    def __init__(self, graph: Graph, sizes: Sizes, place: Place) -> None:
        self._graph = graph
        self._sizes = sizes
        self._place = place
        self._decomposer = Decomposer(sizes.environment)
        self.constants = Constants()
        self.labels: dict[Any, str] = {}
        """For the locations of some nodes."""
        # The ops whose decompositions are being followed, outermost first.
        self._open: list[Any] = []
        self._updating: set[Any] = set()

    def get_type(self, tensor: Any) -> tuple[Shape, str]:
        if tensor.layout != torch.strided or tensor.is_nested:
            raise UnsupportedError("its tensors must be dense")
        return tuple(map(self._sizes.read, tensor.shape)), get_dtype(tensor.dtype)

    def run(self, graph: Any, inputs: Sequence[Any], num_updates: int = 0) -> Any:
        """Returns the outputs of a graph of the model, of which the first
        `num_updates` are new values of inputs. A refusal names the op."""
        if num_updates:
            self._updating = _find_updating(graph.output_node().args[0][:num_updates])
        return self._follow(graph, inputs, is_model=True)

    def _follow(self, graph: Any, inputs: Sequence[Any], is_model: bool) -> Any:
        values = dict(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
        live = _find_live(graph)
        for node in graph.nodes:
            if node.op != "call_function" or node not in live:
                continue
            if node.target in _WRAPPERS:
                values[node] = self._unwrap(node, values)
            elif not is_model:
                values[node] = self._call(node, values)
            else:
                place = find_place(node) or self._place
                self._graph.locate(*place, self.labels.get(node))
                source = node.args[0] if node.target is operator.getitem else node
                with locating(f"'{get_name(source.target)}'", place):
                    values[node] = self._call(node, values)
        return self._read(graph.output_node().args[0], values)

    def _unwrap(self, node: Any, values: dict[Any, Any]) -> Any:
        """Neither gradients nor an autocast that is off change what a body gives."""
        start = [getattr(x, "op", None) for x in node.args].index("get_attr")
        body = getattr(node.graph.owning_module, node.args[start].target)
        return self.run(body.graph, self._read(node.args[start + 1 :], values))

    def _read(self, arguments: Any, values: dict[Any, Any]) -> Any:
        def read(argument: Any) -> Any:
            if isinstance(argument, torch.fx.Node):
                return values[argument]
            if isinstance(argument, torch.Tensor):
                return self._add_constant(argument)
            return self._sizes.read(argument)

        return pytree.tree_map(read, arguments)

    def _add_constant(self, tensor: Any) -> Value:
        """Decompositions make small tensors from Python's numbers."""
        with torch.utils._python_dispatch._disable_current_modes():
            elements = tensor.tolist()
        return self._graph.constant(elements, get_dtype(tensor.dtype))

    def _call(self, node: Any, values: dict[Any, Any]) -> Any:
        op, traced = node.target, node.meta.get("val")
        if op in _ITEMS and isinstance(traced, torch.SymFloat):
            self._sizes.name_item(traced, values[node.args[0]])
        if isinstance(traced, (*SYMBOLIC, int, float)):
            return self._sizes.read(traced)
        if op is operator.getitem:
            item = values[node.args[0]][node.args[1]]
            if item is None and isinstance(traced, torch.Tensor):
                raise UnsupportedError(f"its result {node.args[1]} cannot be had")
            return item
        if not isinstance(op, torch._ops.OpOverload) or self._open.count(op) > 1:
            raise explain(op)

        is_single = not isinstance(traced, (list, tuple))
        types = [
            self.get_type(x) if isinstance(x, torch.Tensor) else None
            for x in ([traced] if is_single else traced)
        ]
        if all(each and 0 in each[0] for each in types):
            results = [self._graph.full(t[0], 0, t[1]) for t in types if t]
            return results[0] if is_single else results
        if (number := self.constants.find_number(node)) is not None and types[0]:
            return self._graph.full(types[0][0], number, types[0][1])
        if (known := self.constants.find_rule(self._graph, node)) is not None:
            return known
        args, kwargs = self._read((node.args, node.kwargs), values)
        is_update = node in self._updating
        call = Call(self._graph, self._sizes, node, values, types, is_update)
        result = apply_rule(call, args, kwargs)
        if result is NotImplemented:
            result = self._decompose(node, (args, kwargs))
        if is_single:
            return self._conform(result, types[0])
        padded = [*result, *[None] * len(types)]
        return [self._conform(x, each) for x, each in zip(padded, types, strict=False)]

    def _decompose(self, node: Any, arguments: Any) -> Any:
        traced = pytree.tree_map(_get_traced, (node.args, node.kwargs))
        graph = self._decomposer.decompose(node.target, *traced)
        inputs = [x for x in pytree.tree_leaves(arguments) if isinstance(x, Value)]
        self._open.append(node.target)
        try:
            return self._follow(graph, inputs, is_model=False)
        finally:
            self._open.pop()

    def _fix_extents(self, value: Value, shape: Shape) -> tuple[Value, Shape]:
        """An extent may have one value that only PyTorch has found, or only we."""
        if value.rank != len(shape):
            return value, shape
        pairs = [
            self._sizes.reconcile(*pair)
            for pair in zip(value.shape, shape, strict=True)
        ]
        fixed = tuple(own for own, _ in pairs)
        if fixed != value.shape:
            value = value.view(fixed, [f"d{dim}" for dim in range(value.rank)])
        return value, tuple(wanted for _, wanted in pairs)

    def _conform(self, value: Any, expected: tuple[Shape, str] | None) -> Any:
        """Rounds a result to its type, and gives it the extents of 1 that it keeps."""
        if expected and 0 in expected[0]:
            return self._graph.full(expected[0], 0, expected[1])
        if value is None or expected is None:
            return value
        shape, dtype = expected
        value, shape = self._fix_extents(value, shape)
        own, wanted = ([n for n in each if n != 1] for each in (value.shape, shape))
        if len(own) != len(wanted) or any(
            n != m and (is_static([n]) or is_static([m]))
            for n, m in zip(own, wanted, strict=True)
        ):
            raise UnsupportedError(f"it gives the shape {value.shape} for {shape}")
        kept = tuple(1 if extent == 1 else own.pop(0) for extent in shape)
        return value.cast(dtype).reshape(kept)
