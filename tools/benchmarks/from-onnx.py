#!/usr/bin/env python3
"""Times models as PyTorch modules and as their default ONNX exports, both tuned.

Needs the package autosched, PyTorch, onnxscript and the models' libraries.
"""

import argparse
import copy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import torch

import autosched
from autosched_tools import ToolError, run_main
from autosched_tools.models import measures
from autosched_tools.models.zoo import ZOO
from autosched_tools.tables import format_table


def compare(name: str, seconds: float, chip: str | None) -> list[str]:
    work = ZOO[name]
    instance = work.build("cpu" if chip else "cuda", small=bool(chip))
    module, inputs = instance.model, instance.inputs
    exact = copy.deepcopy(module).float()(*[x.float() for x in inputs])
    eager_error = measures.measure_error(module(*inputs), exact)
    exported = torch.onnx.export(module, inputs, verbose=False).model_proto
    times, launches = [], []
    for source in (module, exported):
        if chip:
            compiled = autosched.compile(source, inputs, device=chip, on="emulator")
        else:
            compiled = autosched.tune(source, inputs, seconds=seconds, progress=False)
        error = measures.measure_error(compiled(*inputs), exact)
        if error > measures.find_error_bound(work.dtype, eager_error):
            raise ToolError(f"{name} is wrong, with an error of {error}")
        times.append(compiled.benchmark(*inputs, budget_ms=250).median_us)
        launches.append(sum(task.weight for task in compiled.report.tasks))
    ratio = f"{times[1] / times[0]:.2f}"
    return [name, *(f"{each:.1f}" for each in times), ratio, *map(str, launches)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=ZOO, metavar="MODEL")
    parser.add_argument("--seconds", type=float, default=10, help="for each search")
    parser.add_argument("--emulate", metavar="CHIP", help="small sizes, and no search")
    args = parser.parse_args()
    measures.set_up_pytorch()
    print(measures.TITLE.format(**measures.describe_machine(args.emulate)))
    rows = [["Model", "PyTorch", "ONNX", "Ratio", "Tasks", "ONNX's tasks"]]
    rows += [compare(name, args.seconds, args.emulate) for name in args.models]
    print(format_table(rows, "<>>>>>"))
    return 0


if __name__ == "__main__":
    run_main(main)
