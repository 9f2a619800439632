#!/usr/bin/env python3
"""Times torch.compile(backend="autosched") beside eager PyTorch and Inductor.

It has default options, so the vendor's kernels compete with ours. Each side's first
call is made in a new process with empty caches. Every result is checked against eager
PyTorch in f32; one that is wrong fails the run. Needs the package autosched, PyTorch,
transformers and torchvision.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ToolError, run_main
from autosched_tools.models import lanes, measures
from autosched_tools.models.uses import (
    CACHED,
    EAGER,
    FROZEN,
    GENERATE,
    INDUCTOR,
    OURS,
    TRACED,
    TRAIN,
    USES,
    Figures,
    Job,
)
from autosched_tools.models.zoo import WHOLE_MODELS
from autosched_tools.tables import format_table, write_json

SIDES = (EAGER, INDUCTOR, OURS, FROZEN, TRACED, CACHED)
# Each process keeps its model on the GPU until it has been timed.
USES_AT_ONCE = 4
# No side's own compiler is among them: its import is part of its first call.
MODULES = ("torch._dynamo",)
MODEL_MODULES = (
    "torchvision.models",
    *(f"transformers.models.{x}.modeling_{x}" for x in ("bert", "llama", "whisper")),
)


def parse_use(text: str) -> str:
    if text not in USES:
        raise argparse.ArgumentTypeError(f"there is no use '{text}'; see --help")
    return text


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number over 0")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "uses",
        nargs="*",
        type=parse_use,
        default=[TRAIN, GENERATE, *WHOLE_MODELS],
        metavar="NAME",
        help=f"{', '.join(USES)}; by default the last two and the ten whole models",
    )
    add("--sides", nargs="+", choices=SIDES, default=SIDES, help="by default, all")
    add("--cores", type=parse_count, default=4, help="for each first call (4)")
    add("--timeout", type=parse_count, default=300, help="seconds for each (300)")
    add("--json", type=Path, metavar="FILE", help="write all figures")
    add("--emulate", metavar="CHIP", help="try small sizes in the emulator, untimed")
    return parser.parse_args()


def show(number: float | None, form: Callable[[float], str]) -> str:
    return "-" if number is None else form(number)


def format_row(job: Job, figures: Figures) -> list[str]:
    return [
        job.use,
        job.side,
        show(figures.time_us, "{:.0f}".format) if figures.is_right else "wrong",
        show(figures.replay_us, "{:.0f}".format),
        show(figures.peak_bytes, lambda size: f"{size / 2**20:.0f}"),
        f"{figures.first_seconds:.1f}",
        show(figures.share, "{:.0%}".format),
    ]


def compare_sides(use: str, sides: Mapping[str, Figures]) -> list[str]:
    def divide(field: str, first: str, second: str) -> str:
        one, other = (getattr(sides.get(x), field, None) for x in (first, second))
        return f"{one / other:.2f}" if one and other else "-"

    added = "-"
    if CACHED in sides and TRACED in sides:
        added = f"{sides[CACHED].first_seconds - sides[TRACED].first_seconds:+.1f}"
    return [
        use,
        divide("time_us", EAGER, OURS),
        divide("time_us", INDUCTOR, FROZEN if FROZEN in sides else OURS),
        divide("peak_bytes", OURS, EAGER),
        divide("first_seconds", OURS, INDUCTOR),
        added,
    ]


def measure(job: Job) -> object:
    # So that --help needs no package.
    from autosched_tools.models.use_worker import Measurement

    return Measurement(job)


def main() -> int:
    args = parse_arguments()
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    uses = list(dict.fromkeys(args.uses))
    has_models = not set(uses).isdisjoint([TRAIN, GENERATE, *WHOLE_MODELS])
    lanes.preload(MODULES + MODEL_MODULES * has_models)
    machine = measures.describe_machine(args.emulate)
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            Job(use, side, f"{folder}/{use}", args.emulate)
            for use in uses
            for side in dict.fromkeys(args.sides)
            if (use, side) != (TRAIN, FROZEN)
        ]
        outcomes: dict[Job, Figures | str] = {}
        for first in range(0, len(uses), USES_AT_ONCE):
            batch = [x for x in jobs if x.use in uses[first : first + USES_AT_ONCE]]
            outcomes |= lanes.run(batch, measure, args.cores, args.timeout)

    results: dict[Job, Figures] = {}
    problems = []
    for job in jobs:
        if isinstance(figures := outcomes[job], str):
            problems.append(f"{job}: {figures}")
            continue
        results[job] = figures
        wrong = [f"the error is {figures.error:.1e}"] * (not figures.is_right)
        problems += [f"{job}: {x}" for x in wrong + figures.warnings]

    print(measures.TITLE.format(**machine))
    header = ["Use", "Side", "Time", "Replay", "Peak MiB", "First call, s", "Our ops"]
    rows = [format_row(*each) for each in results.items()]
    print(format_table([header, *rows], "<<>>>>>"))
    if not args.emulate:
        header = ["Use", "Speed over eager", "Frozen, over torch.compile"]
        header += ["Memory over eager", "First call over torch.compile"]
        header += ["Second process over aot_eager, s"]
        rows = [
            compare_sides(use, {j.side: x for j, x in results.items() if j.use == use})
            for use in uses
        ]
        print("", format_table([header, *rows], "<>>>>>"), sep="\n")
    fields = [{"use": j.use, "side": j.side, **asdict(x)} for j, x in results.items()]
    write_json(args.json, {**machine, "cores": args.cores, "rows": fields})
    if problems:
        raise ToolError("\n".join(problems))
    return 0


if __name__ == "__main__":
    run_main(main)
