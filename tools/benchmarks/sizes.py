#!/usr/bin/env python3
"""Times models that are compiled once for a range of sizes, at sizes in that range.

Beside each stand our own build for that size alone, and torch.compile with
dynamic=True. Every result is checked against eager PyTorch in f32; one that is wrong
or refused fails the run. Needs the package autosched, PyTorch, transformers and
torchvision.
"""

import argparse
import os
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ToolError, run_main
from autosched_tools.models import measures
from autosched_tools.models.ranges import (
    DYNAMIC,
    FIXED,
    INDUCTOR,
    RANGES,
    Cell,
    Job,
    Size,
)
from autosched_tools.models.turns import take_turns
from autosched_tools.tables import format_table, write_json

# By the model's name, the size and the side.
Cells = dict[tuple[str, Size, str], Cell]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="NAME",
        help=f"of {', '.join(RANGES)}; by default, all",
    )
    add("--seconds", type=float, default=0, help="each build's tuning budget")
    add("--no-compile", action="store_true", help="leave torch.compile out")
    add("--json", type=Path, metavar="FILE", help="write all figures")
    add("--emulate", metavar="CHIP", help="try small sizes in the emulator")
    args = parser.parse_args()
    if unknown := set(args.models) - RANGES.keys():
        parser.error(f"there is no model '{min(unknown)}'")
    return args


def list_jobs(name: str, args: argparse.Namespace) -> list[Job]:
    sizes = RANGES[name].list_sizes(small=bool(args.emulate))
    # A process for each fixed size would not fit the memory of a GPU.
    calls = [
        (DYNAMIC, sizes),
        *((FIXED, sizes[first::3]) for first in range(3) if sizes[first:]),
    ]
    if not (args.no_compile or args.emulate):
        calls.append((INDUCTOR, sizes))
    return [Job(name, *call, args.seconds, args.emulate) for call in calls]


def run_jobs(jobs: list[Job]) -> tuple[Cells, list[str]]:
    """Returns the cells, and what went wrong."""
    # So that --help needs no package.
    from autosched_tools.models.range_worker import Measurement

    cells: Cells = {}
    problems = []
    futures = take_turns(jobs, Measurement)
    for job, future in zip(jobs, futures, strict=True):
        if error := future.exception():
            problems.append(f"{job}: {error}")
            continue
        for size, cell in zip(job.sizes, future.result(), strict=True):
            cells[job.name, size, job.side] = cell
            if not cell.is_right:
                what = f"the error at {size} is {cell.error:.1e}"
                problems.append(f"{job}: {what}")
    return cells, problems


def format_time(cell: Cell | None) -> str:
    if cell is None:
        return "-"
    return f"{cell.time_us:.0f}" if cell.is_right else "wrong"


def format_model(name: str, cells: Cells, *, small: bool) -> str:
    sides = (FIXED, DYNAMIC, INDUCTOR)
    rows = [[RANGES[name].summary, "Fixed", "Dynamic", INDUCTOR, "Ratio", "First call"]]
    sizes, ratios = RANGES[name].list_sizes(small=small), {}
    for size in sizes:
        fixed, dynamic, _ = found = [cells.get((name, size, side)) for side in sides]
        if fixed and dynamic and fixed.is_right and dynamic.is_right:
            ratios[size] = dynamic.time_us / fixed.time_us
        extra_us = dynamic.first_extra_us if dynamic else None
        rows.append(
            [
                "x".join(map(str, size)) + (", the example" * (size == sizes[0])),
                *map(format_time, found),
                f"{ratios[size]:.2f}" if size in ratios else "-",
                "-" if extra_us is None else f"{extra_us:+.0f}",
            ]
        )
    if len(ratios) == len(sizes):
        mean = statistics.geometric_mean(ratios[size] for size in sizes[1:])
        rows.append(["Geometric mean of the others", "", "", "", f"{mean:.2f}", ""])
    return format_table(rows, "<>>>>>")


def main() -> int:
    args = parse_arguments()
    names, machine = (
        args.models or list(RANGES),
        measures.describe_machine(args.emulate),
    )
    # The processes would write them into the table.
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    cells, problems = run_jobs([job for name in names for job in list_jobs(name, args)])
    print(measures.TITLE.format(**machine))
    for name in names:
        print(format_model(name, cells, small=bool(args.emulate)), end="\n\n")
    rows = [
        {"model": name, "size": size, "side": side, **asdict(cell)}
        for (name, size, side), cell in cells.items()
    ]
    write_json(args.json, {**machine, "cells": rows})
    if problems:
        raise ToolError("\n".join(problems))
    return 0


if __name__ == "__main__":
    run_main(main)
