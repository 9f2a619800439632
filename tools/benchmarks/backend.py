#!/usr/bin/env python3
"""Times torch.compile(backend="autosched") beside eager PyTorch and Inductor.

It has default options, so the vendor's kernels compete with ours. Every result is
checked against eager PyTorch in f32; one that is wrong fails the run. Needs the package
autosched, PyTorch, transformers and torchvision.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ToolError, run_main
from autosched_tools.models import measures
from autosched_tools.models.turns import take_turns
from autosched_tools.models.uses import (
    CACHED,
    EAGER,
    FROZEN,
    INDUCTOR,
    OURS,
    TRACED,
    TRAIN,
    USES,
    Figures,
    Job,
)
from autosched_tools.tables import format_table, write_json

SIDES = (EAGER, INDUCTOR, OURS, FROZEN, TRACED, CACHED)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("uses", nargs="+", choices=USES, metavar="NAME", help=", ".join(USES))
    add("--sides", nargs="+", choices=SIDES, default=SIDES, help="by default, all")
    add("--json", type=Path, metavar="FILE", help="write all figures")
    add("--emulate", metavar="CHIP", help="try small sizes in the emulator, untimed")
    return parser.parse_args()


def format_row(use: str, side: str, figures: Figures) -> list[str]:
    def show(number: float | None, form: Callable[[float], str]) -> str:
        return "-" if number is None else form(number)

    return [
        use,
        side,
        show(figures.time_us, "{:.0f}".format) if figures.is_right else "wrong",
        show(figures.peak_bytes, lambda size: f"{size / 2**20:.0f}"),
        f"{figures.first_seconds:.1f}",
        show(figures.share, "{:.0%}".format),
    ]


def main() -> int:
    args = parse_arguments()
    # So that --help needs no package.
    from autosched_tools.models.use_worker import Measurement

    machine = measures.describe_machine(args.emulate)
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    results: dict[tuple[str, str], Figures] = {}
    problems = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/inductor"
        jobs = [
            Job(use, side, f"{folder}/{use}", args.emulate)
            for use in args.uses
            for side in args.sides
            if (use, side) != (TRAIN, FROZEN)
        ]
        for is_second in (False, True):
            batch = [job for job in jobs if (job.side == CACHED) == is_second]
            futures = take_turns(batch, Measurement) if batch else []
            for job, future in zip(batch, futures, strict=True):
                if error := future.exception():
                    problems.append(f"{job}: {error!r}")
                    continue
                results[job.use, job.side] = figures = future.result()
                wrong = [f"the error is {figures.error:.1e}"] * (not figures.is_right)
                problems += [f"{job}: {x}" for x in wrong + figures.warnings]

    keys = [(job.use, job.side) for job in jobs if (job.use, job.side) in results]
    header = ["Use", "Side", "Time", "Peak MiB", "First call, s", "Our ops"]
    print(measures.TITLE.format(**machine))
    print(format_table([header, *(format_row(*x, results[x]) for x in keys)], "<<>>>>"))
    rows = [{"use": x[0], "side": x[1], **asdict(results[x])} for x in keys]
    write_json(args.json, {**machine, "rows": rows})
    if problems:
        raise ToolError("\n".join(problems))
    return 0


if __name__ == "__main__":
    run_main(main)
