#!/usr/bin/env python3
"""Times calls from Python on PyTorch's GPU tensors, beside the graph's own time.

The graph's time is that of `Model.benchmark`. A waited call is the wall time of
one call and `torch.cuda.synchronize()`, on an idle GPU. A queued call is the wall
time of many in a row, over their number. Added is the waited call less the lower
of those two. Host is the time until a call returns. All are medians. Needs the
package autosched, PyTorch and torchvision.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import autosched
from autosched_tools import ToolError, run_main
from autosched_tools.cases import measure_error
from autosched_tools.models import MODEL_NAMES, make_model
from autosched_tools.peer import Peer
from autosched_tools.tables import format_table

TOLERANCES = {"torch.float32": 2e-4, "torch.float16": 1e-2}
SAMPLES, QUEUED_CALLS = 1000, 100
COLUMNS = ["Graph", "Queued call", "Waited call", "Added", "Host"]


def time_calls(torch: Any, model: autosched.Model, inputs: list[Any]) -> list[float]:
    """Returns the times of `COLUMNS`, in microseconds."""
    host, waited, queued = [], [], []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        model(*inputs)
        returned = time.perf_counter()
        torch.cuda.synchronize()
        waited.append(time.perf_counter() - start)
        host.append(returned - start)
    for _ in range(SAMPLES // QUEUED_CALLS):
        start = time.perf_counter()
        for _ in range(QUEUED_CALLS):
            model(*inputs)
        torch.cuda.synchronize()
        queued.append((time.perf_counter() - start) / QUEUED_CALLS)
    graph = model.benchmark(*inputs, budget_ms=200).median_us
    one, many, own = (1e6 * statistics.median(each) for each in (waited, queued, host))
    return [graph, many, one, one - min(graph, many), own]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODEL_NAMES)
    parser.add_argument("--db", help="a tuning database to take schedules from")
    args = parser.parse_args()
    peer = Peer()
    print("{gpu}, PyTorch {pytorch}; times in us".format(**peer.describe()))

    rows = [["Model", "Error", *COLUMNS]]
    for name in args.models:
        case = make_model(peer.torch, name, 1)
        model = autosched.compile(case.source, entry=case.entry, db=args.db).model
        model.set_parameters(case.arguments[case.inputs :])
        inputs = [tensor.cuda() for tensor in case.arguments[: case.inputs]]
        result = model(*inputs).cpu()
        error = measure_error(result.float().numpy(), case.reference.numpy())
        if not error <= TOLERANCES[str(result.dtype)]:
            raise ToolError(f"the result of {name} is wrong, with an error of {error}")
        times = time_calls(peer.torch, model, inputs)
        rows.append([name, f"{error:.0e}", *(f"{each:.1f}" for each in times)])
    print(format_table(rows, "<" + ">" * (len(rows[0]) - 1)))
    return 0


if __name__ == "__main__":
    run_main(main)
