#!/usr/bin/env python3
"""Times calls of untuned PyTorch modules on the GPU, beside the graph's own time.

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

import torch

import autosched
from autosched_tools import ToolError, run_main
from autosched_tools.models.measures import TOLERANCES, measure_error
from autosched_tools.models.zoo import ZOO, Instance, Work
from autosched_tools.tables import format_table

MODELS = [
    Work(
        "A dense layer",
        "f32",
        lambda _: Instance(torch.nn.Linear(2048, 1000), (torch.randn(1, 2048),)),
    ),
    Work(
        "Layer norm",
        "f32",
        lambda _: Instance(torch.nn.LayerNorm(1024), (torch.randn(4096, 1024),)),
    ),
    ZOO["resnet50-f32"],
]
SAMPLES, QUEUED_CALLS = 1000, 100
COLUMNS = ["Graph", "Queued call", "Waited call", "Added", "Host"]


def time_calls(model: autosched.Compiled, inputs: tuple[Any, ...]) -> list[float]:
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
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not torch.cuda.is_available():
        raise ToolError(f"PyTorch {torch.__version__} sees no GPU")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; times in us")

    rows = [["Model", "Error", *COLUMNS]]
    for work in MODELS:
        instance = work.build("cuda", small=False)
        inputs = instance.inputs
        model = autosched.compile(instance.model, inputs)
        error = measure_error(model(*inputs), instance.model(*inputs))
        if error > TOLERANCES[work.dtype]:
            raise ToolError(f"{work.summary} is wrong, with an error of {error}")
        times = time_calls(model, inputs)
        rows.append([work.summary, f"{error:.0e}", *(f"{each:.1f}" for each in times)])
    print(format_table(rows, "<" + ">" * (len(rows[0]) - 1)))
    return 0


if __name__ == "__main__":
    run_main(main)
