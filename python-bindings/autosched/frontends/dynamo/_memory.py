"""Works out the most memory that the steps of a graph hold at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from ._nodes import Node, get_hint, get_traced, list_results
from ._regions import Region


def _find_storages(sources: Iterable[Any]) -> dict[int, int]:
    """The bytes of each, by its identity. Traced views share theirs as real ones do."""
    traced = (get_traced(x) for x in sources if isinstance(x, torch.fx.Node))
    storages = (x.untyped_storage() for x in traced if torch.is_tensor(x))
    return {x._cdata: get_hint(x.nbytes()) or 0 for x in storages}


def count_peak_bytes(
    graph: Any, steps: Sequence[Node | Region], get_workspace: Callable[[Region], int]
) -> int:
    """At the example's sizes. The graph's inputs are held throughout."""
    inputs = _find_storages(graph.find_nodes(op="placeholder"))
    live, peak = _find_storages(graph.output_node().all_input_nodes), 0
    for step in reversed(steps):
        if isinstance(step, Region):
            read, made, workspace = step.inputs, step.outputs, get_workspace(step)
        else:
            read, made, workspace = step.all_input_nodes, list_results(step), 0
        used, results = _find_storages(read), _find_storages(made)
        peak = max(peak, sum((inputs | live | used | results).values()) + workspace)
        live = {key: size for key, size in live.items() if key not in results} | used
    return peak
