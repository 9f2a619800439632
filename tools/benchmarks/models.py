#!/usr/bin/env python3
"""Tunes whole models on the attached GPU, and times them beside PyTorch.

PyTorch runs eagerly and through torch.compile, a network in both NCHW and NHWC,
and all as graph replays by autosched-run's method. Every result is compared with
PyTorch's on the CPU in float64. The transformer's parts are f16 as written; the
others are f32, unless --precision narrows them on both sides. Needs numpy,
PyTorch and torchvision.
"""

import argparse
import math
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from autosched_tools import ToolError, run_main
from autosched_tools.comparison import Side, time_ours
from autosched_tools.models import MODEL_NAMES, Model, make_model
from autosched_tools.peer import Method, Peer
from autosched_tools.programs import Programs, add_bin_option
from autosched_tools.tables import format_table
from autosched_tools.workloads import Function

# By the narrowest type of a run, as autosched-run has them.
TOLERANCES = {"f32": 2e-4, "f16": 1e-2, "bf16": 8e-2}
# A network with random weights amplifies 16-bit roundings beyond those, whoever
# computes it. So a result also passes with at most this times PyTorch's error.
PEER_ERROR_FACTOR = 1.5
TORCH_TYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}


@dataclass(frozen=True)
class Row:
    name: str
    side: Side
    tuning: tuple[str, str, str] = ("", "", "")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", choices=MODEL_NAMES)
    add(
        "--tune",
        action="append",
        metavar="OPTIONS",
        help="options of --autosched, such as 'seconds=120 db=tuning.db'; "
        "each use gives one row, in order",
    )
    add("--batch", type=int, default=1, help="images for ResNet-50")
    add("--precision", choices=TOLERANCES, default="f32", help="of the f32 models")
    add("--no-compile", action="store_true", help="leave torch.compile out")
    add("--budget-ms", type=float, default=300, help="time to fill with our samples")
    add_bin_option(parser)
    args = parser.parse_args()
    if args.batch < 1:
        parser.error("--batch must be positive")
    return args


def get_precision(model: Model, args: argparse.Namespace) -> str:
    return "f16" if model.arguments[0].element_size() == 2 else str(args.precision)


def tune_and_time(
    model: Model, options: str, programs: Programs, peer: Peer, args: argparse.Namespace
) -> tuple[Row, Method]:
    source = programs.scratch / "model.mlir"
    source.write_text(model.source)
    settings = dict(word.partition("=")[::2] for word in shlex.split(options))
    if model.arguments[0].element_size() > 2:
        settings["precision"] = args.precision
    start = time.monotonic()
    entry = Function(model.entry, [], "")
    report = programs.compile(source, [entry], {"on": peer.driver} | settings)
    seconds = time.monotonic() - start

    inputs = [argument.numpy() for argument in model.arguments]
    run = time_ours(model.entry, inputs, programs, peer, args.budget_ms)
    estimate = f"{report['total_us']:.1f} ({report['source']})"
    tuning = (estimate, str(report["new_trials"]), f"{seconds:.0f}")
    tolerance = TOLERANCES[get_precision(model, args)]
    side = Side.of(run.timing, run.result, model.reference.numpy(), tolerance)
    return Row(f"autosched {options}", side, tuning), run.method


def time_peers(
    model: Model, peer: Peer, method: Method, args: argparse.Namespace
) -> Iterator[Row]:
    precision = get_precision(model, args)
    dtype = getattr(peer.torch, TORCH_TYPES[precision])
    arguments = [argument.to(dtype) for argument in model.arguments]
    is_parameter = [index >= model.inputs for index in range(len(arguments))]
    for layout in ["NCHW", "NHWC"] if model.arguments[0].dim() == 4 else [""]:
        calls = {"eager": model.call}
        if not args.no_compile:
            calls["torch.compile"] = peer.torch.compile(model.call, dynamic=False)
        for name, call in calls.items():
            timing, result = peer.time_call(
                call, arguments, is_parameter, layout, method
            )
            values, reference = result.float().cpu().numpy(), model.reference.numpy()
            side = Side.of(timing, values, reference, TOLERANCES[precision])
            yield Row(f"{name} {layout}", side)


def judge_by_peers(rows: list[Row], peers: list[Row]) -> list[Row]:
    least = min(row.side.error for row in peers)
    bound = PEER_ERROR_FACTOR * least if math.isfinite(least) else 0
    return [
        replace(row, side=replace(row.side, is_accurate=True))
        if row.side.error <= bound
        else row
        for row in rows
    ]


def format_rows(ours: list[Row], peers: list[Row]) -> str:
    fastest = min(row.side.timing.median_us for row in peers)
    table = [
        ["", "Time (us)", "Speedup", "Error", "Estimate (us)", "Trials", "Seconds"]
    ]
    for row in ours + peers:
        timing = row.side.timing
        speedup = f"{fastest / timing.median_us:.3f}"
        table.append(
            [
                row.name,
                f"{timing.median_us:.2f} ±{timing.stddev_us:.2f}",
                speedup if row.side.is_accurate else "WRONG",
                np.format_float_scientific(row.side.error, precision=1, trim="-"),
                *row.tuning,
            ]
        )
    return format_table(table, "<>>>>>>")


def main() -> int:
    args = parse_arguments()
    peer = Peer()
    print("{gpu}, PyTorch {pytorch}, {libraries}".format(**peer.describe()))
    print("Speedup is the fastest PyTorch time over a row's.")
    wrong = []
    for name in args.models:
        model = make_model(peer.torch, name, args.batch)
        ours = []
        with tempfile.TemporaryDirectory() as scratch:
            programs = Programs(args.bin, Path(scratch))
            for options in args.tune or [""]:
                row, method = tune_and_time(model, options, programs, peer, args)
                ours.append(row)
        peers = list(time_peers(model, peer, method, args))
        if get_precision(model, args) != "f32":
            ours, peers = judge_by_peers(ours, peers), judge_by_peers(peers, peers)
        shape = "x".join(map(str, model.arguments[0].shape))
        title = f"{name} on {shape} in {get_precision(model, args)}"
        print(f"\n{title}\n\n{format_rows(ours, peers)}", flush=True)
        wrong += [name for row in ours if not row.side.is_accurate]
    if wrong:
        raise ToolError(f"our result is wrong for {', '.join(wrong)}")
    return 0


if __name__ == "__main__":
    run_main(main)
