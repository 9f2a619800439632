"""Follows the nodes of a graph, and adds ops of the nn dialect for them."""

from __future__ import annotations

import graphlib
from collections import ChainMap
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import onnx

from ..._errors import CompileError, Diagnostic
from .._nn import Graph, UnsupportedError, Value
from . import _schemas
from ._node import DemandError, Node
from ._sizes import Sizes
from ._tensor import describe
from ._weights import Reader, Weights
from .rules import apply_rule

# Loops are unrolled, so a small file could ask for any amount of work.
_MOST_NODES = 200_000


def get_opsets(owner: Any) -> dict[str, int]:
    """Of a model or a function. ONNX Runtime's tools may not state their own."""
    return {"com.microsoft": 1} | {
        "" if each.domain == "ai.onnx" else each.domain: each.version
        for each in owner.opset_import
    }


def _has_graph(node: Any) -> bool:
    return any(attribute.type == attribute.GRAPH for attribute in node.attribute)


def _is_function(parent: Node) -> bool:
    """Whether the nodes that it runs are ONNX's or ours, and not the model's."""
    return parent.is_in_function or not _has_graph(parent.proto)


def _list_reads(node: Any) -> Iterator[str]:
    """With all that its subgraphs read, whether or not they define it."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        if attribute.type == attribute.GRAPH:
            yield from (output.name for output in attribute.g.output)
            for inner in attribute.g.node:
                yield from _list_reads(inner)


def _find_order(nodes: Sequence[Any], outputs: Iterable[str]) -> tuple[list[int], Any]:
    """Returns the nodes that `outputs` need, each after its sources, and all that is
    read. Files that tools have edited are often out of order."""
    producers = {name: n for n, node in enumerate(nodes) for name in node.output}
    read, sources = set(outputs), {}
    pending = [producers[name] for name in read if name in producers]
    while pending:
        if (number := pending.pop()) not in sources:
            names = set(_list_reads(nodes[number]))
            sources[number] = {producers[name] for name in names & producers.keys()}
            if _has_graph(nodes[number]):
                sources[number].discard(number)
            pending += sources[number]
            read |= names
    if all(source < n for n, each in sources.items() for source in each):
        return sorted(sources), read
    try:
        return list(graphlib.TopologicalSorter(sources).static_order()), read
    except graphlib.CycleError:
        raise UnsupportedError("its nodes form a cycle") from None


class Walk:
    """One pass over a model."""

    def __init__(
        self,
        name: str,
        sizes: Sizes,
        reader: Reader,
        demanded: set[Hashable],
        specializes: bool,
    ) -> None:
        self.name = name
        self.sizes = sizes
        self.graph = Graph(sizes.compute)
        self.demanded = demanded
        """The keys of the inputs, weights and nodes whose elements a shape needs."""
        self.specializes = specializes
        """Whether other values of an input get a compilation of their own."""
        self.weights = Weights(self.graph, reader, demanded)
        self._count = 0

    @contextmanager
    def locating(self, label: str) -> Iterator[None]:
        self.graph.locate(f"{self.name}: {label}", 0)
        self.sizes.reason = label
        try:
            yield
        except (CompileError, DemandError):
            raise
        # A file may hold anything, and each library raises kinds of its own.
        except Exception as error:
            is_ours = isinstance(error, UnsupportedError)
            reason = str(error) if is_ours else f"it is malformed ({error})"
            message = f"cannot import {label}: {reason}"
            text = f"{self.name}: error: {message}"
            found = Diagnostic("error", message, self.name, text)
            raise CompileError(text, [found]) from (None if is_ours else error)

    def run_graph(
        self,
        graph: Any,
        inputs: Mapping[str, Any],
        opsets: Mapping[str, int],
        parent: Node | None = None,
    ) -> list[Any]:
        """The graph may read what its `parent` can."""
        place = parent and (parent.key, graph.name)
        outputs = [output.name for output in graph.output]
        scope = dict(inputs)
        stored = [(tensor.name, tensor) for tensor in graph.initializer]
        stored += [(each.values.name, each) for each in graph.sparse_initializer]
        order, read = _find_order(graph.node, outputs)
        for name, tensor in stored:
            if name in read and name not in inputs:
                with self.locating(f"the weight '{name}'"):
                    scope[name] = self.weights.add(name, place, tensor)
        visible = ChainMap(scope, parent.scope if parent else {})  # type: ignore[arg-type]
        return self._follow(graph.node, order, read, outputs, visible, opsets, parent)

    def _follow(
        self,
        nodes: Sequence[Any],
        order: Sequence[int],
        read: set[str],
        outputs: Sequence[str],
        scope: Any,
        opsets: Mapping[str, int],
        parent: Node | None,
    ) -> list[Any]:
        def find(name: str) -> Any:
            if name and name not in scope:
                raise UnsupportedError(f"nothing defines '{name}'")
            return scope[name] if name else None

        for proto in (nodes[number] for number in order):
            with self.locating(self._get_label(proto, parent)):
                inputs = list(map(find, proto.input))
            used = [name in read for name in proto.output]
            results = self.apply(proto, inputs, opsets, scope, used, parent)
            scope.update(zip(proto.output, results, strict=False))
        return list(map(find, outputs))

    def _get_label(self, proto: Any, parent: Node | None) -> str:
        """The nodes of a function are the business of the node that calls it."""
        if parent and _is_function(parent):
            return parent.label
        if proto.name:
            return f"the node '{proto.name}' ({proto.op_type})"
        return f"the node of '{next(iter(proto.output), '')}' ({proto.op_type})"

    def apply(
        self,
        proto: Any,
        inputs: Sequence[Any],
        opsets: Mapping[str, int],
        scope: Mapping[str, Any],
        used: Sequence[bool],
        parent: Node | None,
    ) -> list[Any]:
        key = parent and parent.key, proto.op_type, *proto.output
        label = self._get_label(proto, parent)
        is_in_function = bool(parent and _is_function(parent))
        node = Node(
            self, proto, inputs, opsets, scope, used, key, label, is_in_function
        )
        with self.locating(label):
            self._count += 1
            if self._count > _MOST_NODES:
                raise UnsupportedError(f"it unrolls to over {_MOST_NODES} nodes")
            if proto.domain == "ai.onnx":
                proto.domain = ""
            if proto.domain not in opsets:
                raise UnsupportedError(f"the model lacks the opset '{proto.domain}'")
            schema = _schemas.find_schema(proto.op_type, node.opset, proto.domain)
            if schema:
                _schemas.check_node(schema, proto, inputs)
            results = apply_rule(node, schema)
            if results is NotImplemented:
                results = self._expand(node, schema)
            for number, is_used in enumerate(used):
                if is_used and number >= len(results):
                    raise UnsupportedError(f"its output {number} cannot be had")
            results = [describe(y) if isinstance(y, Value) else y for y in results]
            if schema:
                results = _schemas.round_outputs(schema, inputs, results)
        return [
            describe(y, producer=node)
            if isinstance(y, Value) and y not in inputs
            else y
            for y in results
        ]

    def _expand(self, node: Node, schema: Any) -> list[Any]:
        function = schema and _schemas.find_function(
            schema, node.proto, node.inputs, node.opset
        )
        if not function:
            domain = node.proto.domain and f" of {node.proto.domain}"
            raise UnsupportedError(
                f"there is no kernel for this op{domain} in opset {node.opset}"
            )
        given = [*node.inputs, *[None] * len(function.input)]
        scope = dict(zip(function.input, given, strict=False))
        pairs = zip(function.output, node.used, strict=False)
        outputs = [name if is_used else "" for name, is_used in pairs]
        opsets = {"": onnx.defs.onnx_opset_version(), **get_opsets(function)}
        order, read = _find_order(function.node, filter(None, outputs))
        return self._follow(function.node, order, read, outputs, scope, opsets, node)
