"""Branches and loops. A branch is chosen, and a loop unrolled, on import."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._nn import UnsupportedError, Value
from .._node import Node
from .._tensor import Tensor, describe
from .moves import cut
from .shapes import reshape
from .table import replace_at, rule, wrap

# A limit beyond this stands for none, and the steps after the last are wasted.
_MOST_IDLE_STEPS = 256


def run_body(node: Node, body: Any, inputs: Sequence[Any]) -> list[Any]:
    names = [value.name for value in body.input]
    given = dict(zip(names, inputs, strict=True))
    return node.walk.run_graph(body, given, node.opsets, node)


@rule("If")
def _if(node: Node, condition: Tensor, *, then_branch: Any, else_branch: Any) -> Any:
    """A condition that is data has both branches run, if their types agree."""
    if condition.elements is None and node.follows_from_sizes(condition):
        node.demand(condition)
    if condition.elements is not None:
        branch = then_branch if node.number(condition) else else_branch
        return tuple(run_body(node, branch, []))
    branches = (run_body(node, branch, []) for branch in (then_branch, else_branch))
    pairs = list(zip(*branches, strict=True))
    for one, other in pairs:
        are_tensors = isinstance(one, Tensor) and isinstance(other, Tensor)
        if not are_tensors or (one.shape, one.kind) != (other.shape, other.kind):
            node.known(condition)
    holds = condition.reshape(())
    return tuple(describe(holds.select(x, y), narrow=x.narrow) for x, y in pairs)


def stack(node: Node, parts: Sequence[Value], axis: int) -> Value:
    if not parts:
        raise UnsupportedError("it has no step, so the shape of a result is unknown")
    dim, shape = wrap(axis, parts[0].rank + 1), parts[0].shape
    return node.graph.concat([node.rename(x, shape).unsqueeze(dim) for x in parts], dim)


def unstack(node: Node, x: Tensor, axis: int) -> list[Tensor]:
    dim = wrap(axis, x.rank)
    return [
        reshape(node, cut(node, x, dim, step, 1), replace_at(x.shape, dim))
        for step in range(node.sizes.fix(x.shape[dim]))
    ]


@rule("Loop")
def _loop(node: Node, limit: Any, condition: Any, *state: Any, body: Any) -> Any:
    """If the condition is data, all steps up to the limit run, and the state stops
    changing once it is false."""
    most = node.number(limit) if limit else None
    carried, runs = list(state), condition or node.constant(True, "bool")
    rows: list[list[Any]] = []
    has_rows = len(body.output) > len(state) + 1
    can_go_on = most is not None and most <= _MOST_IDLE_STEPS and not has_rows
    while most is None or len(rows) < most:
        if runs.elements is None and not can_go_on:
            node.known(runs)
        if runs.elements is not None and not node.number(runs):
            break
        step = node.constant(len(rows), "int64")
        goes_on, *results = run_body(node, body, [step, runs, *carried])
        new, row = results[: len(state)], results[len(state) :]
        if runs.elements is None:
            goes_on = describe(goes_on.reshape(()) & runs.reshape(()))
            new = [
                describe(runs.reshape(()).select(node.rename(y, x.shape), x))
                for y, x in zip(new, carried, strict=True)
            ]
        carried, runs = new, goes_on if condition else runs
        rows.append(row)
    count = len(body.output) - len(state) - 1
    return *carried, *(stack(node, [row[n] for row in rows], 0) for n in range(count))


@rule("Scan")
def _scan(
    node: Node,
    *inputs: Tensor,
    body: Any,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> Any:
    def pick(numbers: Sequence[int], position: int) -> int:
        return numbers[position] if numbers else 0

    count = len(inputs) - num_scan_inputs
    state, rows = list(inputs[:count]), []
    columns = [
        unstack(node, x, pick(scan_input_axes, n))[
            :: 1 - 2 * pick(scan_input_directions, n)
        ]
        for n, x in enumerate(inputs[count:])
    ]
    for elements in zip(*columns, strict=True):
        results = run_body(node, body, [*state, *elements])
        state = results[:count]
        rows.append(results[count:])
    scanned = [
        stack(
            node,
            [row[n] for row in rows][:: 1 - 2 * pick(scan_output_directions, n)],
            pick(scan_output_axes, n),
        )
        for n in range(len(body.output) - count)
    ]
    return *state, *scanned
