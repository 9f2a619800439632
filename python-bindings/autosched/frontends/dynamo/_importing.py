"""Writes a region in the nn dialect, with each tensor as it lies in memory."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from .._nn import MAX_EXTENT, Graph, UnsupportedError, Value
from ..pytorch._refusals import find_place
from ..pytorch._requirements import Requirements
from ..pytorch._sizes import Sizes
from ..pytorch._walk import Walk
from ._nodes import find_order, get_hint, get_traced, invert, is_heavy, is_write
from ._regions import Region, Symbols

NAME = "<torch.compile>"


@dataclass(frozen=True)
class Binding:
    """Which of a region's inputs each argument of its model is, by position."""

    numbers: list[int]
    """These come first, each as the extent of an empty array."""
    tensors: list[int]
    parameters: list[int]
    written: list[int]
    """Their new values come before the other results."""
    input_orders: list[list[int]]
    output_orders: list[list[int]]


@dataclass(frozen=True)
class Imported:
    text: str
    sizes: list[int]
    binding: Binding


def _make_functional(region: Region) -> Any:
    """Returns a graph that gives the new values of inputs first, and writes none."""
    graph = torch.fx.Graph()
    copies: dict[Any, Any] = {}
    outputs = graph.graph_copy(region.graph, copies)
    writes = [copy for copy in copies.values() if is_write(copy)]
    for write in writes:
        write.target = torch.ops.aten.copy.default
    graph.output([*writes, *outputs])
    return graph


def _find_order(value: Any) -> list[int]:
    """A call copies an input that is not dense."""
    if not isinstance(value, torch.Tensor):
        return []
    return find_order(value) or list(range(value.dim()))


def _list_carried(traced: list[Any], orders: list[list[int]]) -> list[int]:
    """The symbols that the first extent with them does not give as they are."""
    first: dict[Any, Any] = {}
    for value, order in zip(traced, orders, strict=True):
        for extent in (value.shape[dim] for dim in order):
            expr = extent.node.expr if isinstance(extent, torch.SymInt) else None
            if expr is not None and len(expr.free_symbols) == 1:
                first.setdefault(min(expr.free_symbols), expr)
    return [
        position
        for position, value in enumerate(traced)
        if isinstance(value, torch.SymInt)
        and first.get(value.node.expr) != value.node.expr
    ]


def _import(region: Region, frozen: Container[int]) -> Imported | None:
    """Returns None if a decomposition has fixed a size, which outdates the types."""
    source = _make_functional(region)
    traced = [get_traced(x) for x in source.find_nodes(op="placeholder")]
    orders = [_find_order(value) for value in traced]
    sizes = Sizes(SimpleNamespace(graph=source, range_constraints={}))
    graph = Graph(sizes.compute)
    place = find_place(region.ops[0]) or (NAME, 0)
    graph.locate(*place)
    walk = Walk(graph, sizes, place)
    # Regions that share a model may name their nodes differently.
    walk.labels = {op: str(n) for n, op in enumerate(filter(is_heavy, source.nodes))}

    arguments: dict[int, Value] = {}
    inputs = [sizes.read(value) for value in traced]
    numbers = [
        n for n in _list_carried(traced, orders) if not isinstance(inputs[n], int)
    ]
    for position in numbers:
        # These become guards, so Dynamo compiles again for other values.
        if not 0 <= get_hint(traced[position]) <= MAX_EXTENT:
            raise UnsupportedError("an integer that varies must be from 0 to 2^30")
        sizes.holds(inputs[position] >= 0)
        arguments[position] = sizes.add_number(graph, inputs[position])
    for position, (value, order) in enumerate(zip(traced, orders, strict=True)):
        if isinstance(value, torch.Tensor):
            shape, dtype = walk.get_type(value)
            stored = tuple(shape[dim] for dim in order)
            arguments[position] = graph.add_argument(stored, dtype, position in frozen)
            sizes.name_symbols(arguments[position])
            inputs[position] = arguments[position].permute(invert(order))

    results = walk.run(source, inputs, len(region.writes))
    if sizes.have_changed():
        return None
    graph.locate(*place)
    written = [region.inputs.index(write.args[0]) for write in region.writes]
    for position, value in zip(written, results, strict=False):
        graph.update(arguments[position], value.permute(orders[position]))
    output_orders = [_find_order(get_traced(x)) for x in region.outputs]
    stored_results = [
        value.permute(order)
        for value, order in zip(results[len(written) :], output_orders, strict=True)
    ]
    given = [x for n, x in arguments.items() if n not in frozen]
    text, kept = graph.finish(stored_results, Requirements(sizes, given).list_own())
    parameters = [n for n, x in arguments.items() if n in frozen and x in kept]
    tensors = [n for n in arguments if n not in frozen and n not in numbers]
    binding = Binding(numbers, tensors, parameters, written, orders, output_orders)
    return Imported(text, sizes.get_examples(kept), binding)


def import_region(region: Region, frozen: Container[int] = ()) -> Imported:
    """The inputs at the positions `frozen` become parameters. Heavy ops get their
    positions among each other as labels."""
    symbols = Symbols(region.graph).traced.values()
    environment = next((x.node.shape_env for x in symbols), None)
    guards = len(environment.guards) if environment else 0
    imported = None
    while imported is None:
        imported = _import(region, frozen)
    # A backward graph may be compiled after Dynamo has taken the guards.
    if environment and environment.frozen and len(environment.guards) > guards:
        raise UnsupportedError("it would hold only for some sizes")
    return imported
