#!/usr/bin/env python3
"""Tunes a workload on the attached GPU, and times it beside PyTorch.

Compares the workload's matrix products with torch.matmul and its convolutions
with conv2d, by one method, and checks every result against float64. Needs numpy
and a PyTorch built for the GPU, CUDA or ROCm.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ToolError, run_main
from autosched_tools.cases import Case, make_cases
from autosched_tools.comparison import (
    METHOD,
    Comparison,
    compare,
    format_comparisons,
    sum_by_weight,
)
from autosched_tools.peer import Peer
from autosched_tools.programs import Json, Programs, add_bin_option
from autosched_tools.tables import write_json
from autosched_tools.workloads import read_functions

JSON_VERSION = 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workload", type=Path, help="such as tools/workloads/gemms.mlir")
    add("--filter", default="", metavar="REGEX", help="only matching functions")
    add(
        "--tasks",
        type=Path,
        metavar="TSV",
        help="the convolutions' strides, padding, epilogues and weights "
        "(default: X-tasks.tsv for X-layers.mlir)",
    )
    add("--db", type=Path, help="the tuning database, which a later run continues")
    add("--seconds", type=float, help="tuning time; 0 takes the database's best")
    add("--trials", type=int, help="tuning trials; 0 takes the database's best")
    add("--seed", type=int, default=0, help="seeds the search and the inputs")
    add("--budget-ms", type=float, default=100, help="time to fill with our samples")
    add("--json", type=Path, metavar="FILE", help="also write the figures as JSON")
    add_bin_option(parser)
    args = parser.parse_args()
    for name in ("seconds", "trials", "seed", "budget_ms"):
        if not (getattr(args, name) or 0) >= 0:
            parser.error(f"--{name.replace('_', '-')} must not be negative")
    if 0 in (args.seconds, args.trials):
        args.seconds, args.trials = None, 0
    if not args.tasks and args.workload.name.endswith("-layers.mlir"):
        stem = args.workload.name.removesuffix("-layers.mlir")
        args.tasks = args.workload.with_name(f"{stem}-tasks.tsv")
    return args


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def select_cases(args: argparse.Namespace) -> list[Case]:
    functions = read_functions(args.workload, args.filter)
    cases = make_cases(functions, args.tasks)
    kept = [case.function for case in cases]
    if others := [function.name for function in functions if function not in kept]:
        say(f"no matrix product or convolution, so left out: {', '.join(others)}")
    if not cases:
        raise ToolError("there is nothing to compare")
    return cases


def compare_all(
    cases: list[Case], programs: Programs, peer: Peer, args: argparse.Namespace
) -> tuple[list[Comparison], dict[str, str]]:
    """Returns the comparisons, and the failures by function. None stops the rest."""
    comparisons, failures = [], {}
    for case in cases:
        name = case.function.name
        try:
            result = compare(
                case, programs, peer, seed=args.seed, budget_ms=args.budget_ms
            )
        # PyTorch reports a library's or the driver's failure as a RuntimeError.
        except (ToolError, RuntimeError) as error:
            failures[name] = str(error)
            say(f"{name}: {error}")
            continue
        comparisons.append(result)
        say(f"{name}: ours {result.ours_us:.2f} us, PyTorch {result.peer_us:.2f} us")
        if not result.ours.is_accurate:
            failures[name] = f"our result is off by {result.ours.error:.1e}"
    return comparisons, failures


def print_results(results: Json, comparisons: list[Comparison]) -> None:
    peer, tuning = results["peer"], results["tuning"]
    print(f"{results['workload']} on {peer['gpu']} ({tuning['chip']})")
    print(f"PyTorch {peer['pytorch']}, {peer['libraries']}")
    trials = sum(task["trials"] for task in tuning["tasks"])
    runtime = results["device"].get("runtime", "an unknown runtime")
    print(f"autosched on {runtime}, after {trials} trials\n")
    print(format_comparisons(comparisons, results["total"]) + f"\n\n{METHOD}")
    if untuned := [t["name"] for t in tuning["tasks"] if t["source"] != "measured"]:
        print(f"note: chosen by the model, not by tuning: {', '.join(untuned)}")
    for comparison in comparisons:
        for layout, side in comparison.peers.items():
            if not side.is_accurate:
                where = f"{comparison.case.function.name} in {layout}"
                print(f"note: PyTorch's {where} is off by {side.error:.1e}")


def main() -> int:
    args = parse_arguments()
    cases = select_cases(args)
    if args.json:
        args.json.touch()  # A bad path should fail before the tuning, not after.
    peer = Peer()

    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(args.bin, Path(scratch))
        options = {key: vars(args)[key] for key in ("db", "seconds", "trials", "seed")}
        options |= {"on": peer.driver}
        tuning = programs.compile(args.workload, [c.function for c in cases], options)
        start = time.monotonic()
        comparisons, failures = compare_all(cases, programs, peer, args)
        say(f"checked and timed in {time.monotonic() - start:.0f} s\n")

    results = {
        "version": JSON_VERSION,
        "workload": args.workload.name,
        "device": comparisons[0].device if comparisons else {},
        "peer": peer.describe(),
        "functions": [comparison.to_json() for comparison in comparisons],
        "total": None if failures else sum_by_weight(comparisons),
        "failures": failures,
        "tuning": tuning,
    }
    write_json(args.json, results)
    print_results(results, comparisons)
    if failures:
        sys.stdout.flush()
        raise ToolError("\n".join(f"{name}: {why}" for name, why in failures.items()))
    return 0


if __name__ == "__main__":
    run_main(main)
