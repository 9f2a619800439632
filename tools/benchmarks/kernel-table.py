#!/usr/bin/env python3
"""Tabulates the AMD kernels that autosched chooses for a workload. Needs no GPU.

Compiles with trials=0, and reads each kernel's resources and instructions from
its assembly and the code object metadata there.
"""

import argparse
import math
import re
import sys
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ToolError, run_main
from autosched_tools.assembly import read_kernel
from autosched_tools.programs import Json, Programs, add_bin_option
from autosched_tools.tables import format_table, write_json
from autosched_tools.workloads import read_functions

JSON_VERSION = 1
DEFAULT_DEVICES = ["gfx803", "gfx942", "gfx1100"]
LEGEND = """\
Loads are static counts by width in bits: global loads over the whole kernel, LDS
reads in the main loop. The main loop is the outermost loop with the most
multiply-adds. Every instruction in it counts, waits and barriers too; a packed
instruction is one, and a dual-issue pair is two. `nest`: it holds other loops,
whose instructions count once. `no loop`: the figures are for the whole kernel."""


@dataclass
class Launch:
    workgroups: int
    functions: list[str] = field(default_factory=list)


def read_launches(module: str) -> dict[str, Launch]:
    """Returns each kernel's grid, and the functions that launch it."""
    launches: dict[str, Launch] = {}
    for definition in re.split(r"(?m)^ *func\.func ", module)[1:]:
        name = re.findall(r"@([\w$.]+)", definition)[0]
        function = re.sub(r"_(once|run)$", "", name)
        constants = dict(re.findall(r"(%\w+) = arith\.constant (\d+) ", definition))
        pattern = r"gpu\.launch_func .*?::@([\w$.]+) blocks in \((.*?)\)"
        for kernel, grid in re.findall(pattern, definition):
            sizes = grid.split(", ")
            if not constants.keys() >= set(sizes):
                raise ToolError(
                    f"the grid of {kernel} depends on dynamic sizes; "
                    f"leave {function} out with --filter"
                )
            workgroups = math.prod(int(constants[size]) for size in sizes)
            launch = launches.setdefault(kernel, Launch(workgroups))
            if function not in launch.functions:
                launch.functions.append(function)
    return launches


def describe_kernels(report: Json, module: str, dump: Path) -> Json:
    launches = read_launches(module)
    tasks = {
        task["name"]: {
            **{key: task[key] for key in ("name", "weight", "sketch", "decisions")},
            "functions": [],
            "kernels": [],
        }
        for task in report["tasks"]
    }
    for kernel, launch in launches.items():
        # A task's first kernel has its name, and the others add a suffix.
        task = tasks[max(filter(kernel.startswith, tasks), key=len)]
        task["functions"] += [f for f in launch.functions if f not in task["functions"]]
        code = read_kernel((dump / f"{kernel}.s").read_text(), kernel)
        per_cu = launch.workgroups / report["compute_units"]
        grid = {"workgroups": launch.workgroups, "workgroups_per_cu": per_cu}
        task["kernels"].append(asdict(code) | grid)
    device = {key: report[key] for key in ("device", "chip", "compute_units")}
    return device | {"tasks": list(tasks.values())}


def format_widths(counts: dict[str, int]) -> str:
    return ", ".join(f"{width}: {count}" for width, count in counts.items()) or "-"


def format_kernel(kernel: Json) -> list[str]:
    loop = kernel["main_loop"] or kernel["whole"]
    mark = " (nest)" if kernel["main_loop_is_nest"] else ""
    mark = mark if kernel["main_loop"] else " (no loop)"
    return [
        kernel["name"],
        str(kernel["workgroups"]),
        f"{kernel['workgroups_per_cu']:.2f}",
        *(str(kernel[k]) for k in ("threads", "vgprs", "lds_bytes", "scratch_bytes")),
        format_widths(kernel["whole"]["global_loads"]),
        format_widths(loop["lds_reads"]),
        f"{loop['multiply_add_share']:.1%} of {loop['instructions']}{mark}",
    ]


def format_device(device: Json) -> str:
    rows = [
        [
            *("Function", "Kernel", "Workgroups", "Per CU", "Threads", "VGPRs"),
            *("LDS", "Scratch", "Global loads", "LDS reads", "Multiply-adds"),
        ]
    ]
    for task in device["tasks"]:
        functions = ", ".join(task["functions"])
        rows += [[functions, *format_kernel(kernel)] for kernel in task["kernels"]]
    title = f"## {device['device']} ({device['compute_units']} CUs)"
    return f"{title}\n\n{format_table(rows, '<<>>>>>><<<')}\n"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workload", type=Path, help="a module of linalg on tensors")
    add(
        "--device",
        action="append",
        help=f"a chip or product; repeatable (default: {', '.join(DEFAULT_DEVICES)})",
    )
    add("--filter", default="", metavar="REGEX", help="only matching functions")
    add("--db", type=Path, help="take the best schedules of this tuning database")
    add("--schedules", type=Path, metavar="DIR", help="take the schedules in DIR")
    add("--dump", type=Path, metavar="DIR", help="keep the kernels in DIR/<device>")
    add("--json", type=Path, metavar="FILE", help="also write the figures as JSON")
    add_bin_option(parser)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    functions = read_functions(args.workload, args.filter)
    devices = []
    for name in args.device or DEFAULT_DEVICES:
        with tempfile.TemporaryDirectory() as scratch:
            programs = Programs(args.bin, Path(scratch))
            dump = args.dump / name if args.dump else Path(scratch, "dump")
            options = {"device": name, "trials": 0, "dump": dump}
            # As the published kernels do, which the table is compared with.
            options |= {"flush-denormals": "true"}
            options |= {"db": args.db, "schedules": args.schedules}
            report = programs.compile(args.workload, functions, options, quiet=True)
            if not report["chip"].startswith("gfx"):
                raise ToolError(f"{name} is not an AMD GPU")
            devices.append(describe_kernels(report, programs.module.read_text(), dump))
        print(format_device(devices[-1]), flush=True)
    print(LEGEND)
    write_json(args.json, {"version": JSON_VERSION, "devices": devices})
    return 0


if __name__ == "__main__":
    run_main(main)
