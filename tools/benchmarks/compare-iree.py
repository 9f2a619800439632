#!/usr/bin/env python3
"""Tabulates our matrix kernels beside IREE's. Needs no GPU.

These are static figures, not speeds. Each function is compiled alone, ours with
trials=0 and IREE's at O3, and its kernel with the most multiply-adds is shown.
Needs iree-compile, from the package iree-base-compiler.
"""

import argparse
import math
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ROOT, ToolError, run_main
from autosched_tools.assembly import KernelCode, read_kernel
from autosched_tools.emulator import Counts, Emulator
from autosched_tools.programs import Programs, add_bin_option
from autosched_tools.tables import format_table, write_json
from autosched_tools.workloads import Function, read_functions

JSON_VERSION = 1
WORKLOADS = [ROOT / f"tools/workloads/{x}.mlir" for x in ("gemms", "convolutions")]
# The multiply-adds of one matrix operation, whatever the instruction's shape.
OPERATION = 16 * 16 * 16
LEGEND = """\
Each cell is ours / IREE's. A matrix operation is 16x16x16 multiply-adds, so a
32x32x8 instruction is two. Loop: all instructions of the main loop for each
operation in it; † is a kernel with no loop, counted whole. Executed: the same for
all that the first workgroup executes in the emulator. Waves: per SIMD, as
registers and LDS allow. Conflicts: the share of that workgroup's LDS cycles, in
and outside the loop. Compile: CPU seconds. `-`: no matrix instructions, or no LDS."""


@dataclass(frozen=True)
class Chip:
    """What limits occupancy, per SIMD and per unit that shares one LDS."""

    lanes: int
    registers: int
    granule: int
    waves: int
    lds_bytes: int
    simds: int = 4

    def count_waves(self, code: KernelCode) -> float:
        granules = math.ceil(code.vgprs / self.granule)
        slots = min(self.waves, self.registers // self.granule // granules)
        waves = math.ceil(code.threads / self.lanes)
        workgroups = self.simds * slots // waves
        if code.lds_bytes:
            workgroups = min(workgroups, self.lds_bytes // code.lds_bytes)
        return workgroups * waves / self.simds


CHIPS = {
    "gfx942": Chip(64, 512, 8, 8, 64 << 10),
    "gfx1100": Chip(32, 1536, 24, 16, 128 << 10),
}


@dataclass(frozen=True)
class Figures:
    code: KernelCode
    waves_per_simd: float
    compile_seconds: float
    # None if the emulator cannot run the kernel.
    counts: Counts | None

    @property
    def loop_cost(self) -> float | None:
        loop = self.code.main_loop or self.code.whole
        work = loop.matrix_multiply_adds
        return loop.instructions * OPERATION / work if work else None

    @property
    def executed_cost(self) -> float | None:
        whole = self.code.whole
        if not self.counts or not self.counts.matrix_instructions:
            return None
        size = whole.matrix_multiply_adds / whole.matrix_instructions
        work = self.counts.matrix_instructions * size
        return self.counts.instructions * OPERATION / work

    def format(self) -> list[str]:
        code, counts = self.code, self.counts
        mark = "" if code.main_loop else "†"
        conflicts = "-" if counts else "not run"
        if counts and counts.lds_cycles:
            conflicts = f"{counts.lds_conflict_cycles / counts.lds_cycles:.1%}"
        return [
            f"{self.loop_cost:.2f}{mark}" if self.loop_cost else "-",
            f"{self.executed_cost:.2f}" if self.executed_cost else "-",
            str(code.vgprs),
            f"{self.waves_per_simd:g}",
            str(code.scratch_bytes),
            conflicts,
            f"{self.compile_seconds:.1f}",
        ]


def time_children(action: Callable[[], object]) -> float:
    def read_clock() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = read_clock()
    action()
    return read_clock() - start


def describe(
    listings: list[Path], seconds: float, chip: Chip, emulator: Emulator
) -> Figures:
    """Each of `listings` is one kernel's assembly, beside its code object."""
    kernels = []
    for path in listings:
        text = path.read_text()
        (name,) = re.findall(r"\.amdhsa_kernel (\S+)", text)
        kernels.append((read_kernel(text, name), path, text.count("global_buffer")))
    code, path, pointers = max(
        kernels,
        key=lambda x: (x[0].whole.matrix_instructions, x[0].whole.multiply_adds),
    )
    try:
        image = path.with_suffix(".hsaco").read_bytes()
        counts = emulator.count(image, code.name, code.threads, pointers)
    except ToolError as error:
        print(f"{code.name} is not run: {error}", file=sys.stderr)
        counts = None
    return Figures(code, chip.count_waves(code), seconds, counts)


def compile_with_iree(program: str, source: Path, chip: str, dump: Path) -> None:
    options = [
        *("--iree-hal-target-device=hip", f"--iree-rocm-target={chip}"),
        *("--iree-opt-level=O3", "--iree-hal-link-executables=false"),
        f"--iree-hal-dump-executable-intermediates-to={dump}",
        f"--iree-hal-dump-executable-binaries-to={dump}",
    ]
    command = [program, str(source), *options, "-o", str(dump / "module.vmfb")]
    dump.mkdir(parents=True)
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise ToolError(f"IREE fails on {source.stem}: {result.stderr[:300]}")


def compare(
    workload: Path, function: Function, chip: str, args: argparse.Namespace
) -> list[Figures]:
    """Returns ours, then IREE's unless that is left out."""
    with tempfile.TemporaryDirectory() as folder:
        programs = Programs(args.bin, Path(folder))
        source = programs.extract(workload, function)
        ours, theirs = Path(folder, "ours"), Path(folder, "iree")
        options = {"device": chip, "trials": 0, "dump": ours, "db": args.db}
        seconds = time_children(
            lambda: programs.compile(source, [function], options, quiet=True)
        )
        sides = [(sorted(ours.glob("*.s")), seconds)]
        if not args.no_iree:
            seconds = time_children(
                lambda: compile_with_iree(args.iree, source, chip, theirs)
            )
            sides.append((sorted(theirs.glob("*.rocmasm")), seconds))
        if args.dump:
            kept = args.dump / chip / function.name
            shutil.copytree(folder, kept, dirs_exist_ok=True)

        # Results and padded copies lie in one workspace.
        elements = max(math.prod(argument.shape) for argument in function.arguments)
        library = args.bin / "../lib/libAutoschedEmulator.so"
        emulator = Emulator(library, chip, max(16 * elements, 1 << 26))
        figures = [describe(*side, CHIPS[chip], emulator) for side in sides]
        emulator.close()
        return figures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", type=Path, help="default: products and convolutions")
    add("--device", action="append", choices=CHIPS, help="repeatable (default: all)")
    add("--filter", default="_f16", metavar="REGEX", help="only matching functions")
    add("--iree", default="iree-compile", metavar="PROGRAM")
    add("--no-iree", action="store_true", help="show ours alone")
    add("--db", type=Path, help="take the best schedules of this tuning database")
    add("--dump", type=Path, metavar="DIR", help="keep both sides' kernels in DIR")
    add("--json", type=Path, metavar="FILE", help="also write the figures as JSON")
    add_bin_option(parser)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    if not args.no_iree and not shutil.which(args.iree):
        raise ToolError(f"there is no {args.iree}; pip install iree-base-compiler")
    cases = [
        (workload, function)
        for workload in args.workloads or WORKLOADS
        for function in read_functions(workload, args.filter, may_be_empty=True)
    ]
    if not cases:
        raise ToolError(f"no public function matches '{args.filter}'")

    records = []
    for chip in args.device or CHIPS:
        rows = [
            [
                *("Function", "Loop", "Executed", "VGPRs", "Waves", "Scratch"),
                *("Conflicts", "Compile"),
            ]
        ]
        for workload, function in cases:
            sides = compare(workload, function, chip, args)
            cells = zip(*(side.format() for side in sides), strict=True)
            rows.append([function.name, *map(" / ".join, cells)])
            records += [
                {"chip": chip, "function": function.name, "compiler": compiler}
                | asdict(side)
                | {"loop": side.loop_cost, "executed": side.executed_cost}
                for compiler, side in zip(("autosched", "iree"), sides, strict=False)
            ]
        print(f"## {chip}\n\n{format_table(rows, '<>>>>>>>')}\n", flush=True)
    print(LEGEND)
    write_json(args.json, {"version": JSON_VERSION, "kernels": records})
    return 0


if __name__ == "__main__":
    run_main(main)
