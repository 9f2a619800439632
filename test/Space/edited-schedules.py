# RUN: %python %s %t --edits 120 --seed 1 | FileCheck %s
# CHECK: 120 edits: {{[1-9][0-9]}} right, {{[1-9][0-9]}} refused, {{[0-9]}} inconclusive, 0 failures
"""Edits good schedules at random, as a careless user might.

Each result must be refused with a located error, or give kernels that are right and
free of hazards in the emulator. The files of those that are neither are kept.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from attention import draw_attention
from problems import KINDS, draw_function

DEVICES = ["gfx942", "gfx803", "gfx1100", "gfx950"]
EDITS_PER_SCHEDULE = 10
NUMBERS = [-1, 0, 1, 1, 2, 2, 3, 4, 4, 5, 8, 16, 32, 64, 1000]
# Steps without results, on an OP or a LOOP, where N stands for any number.
STEPS = [
    "bind_matrix OP instruction [16, 16, 16] waves [N]",
    "bind_threads OP threads [N]",
    "bound_loop LOOP",
    "fuse_epilogue OP",
    "keep_resident OP workgroups N",
    "lag_matrix OP",
    "order_workgroups OP group N dies N",
    "pipeline LOOP stages 2",
    "pipeline LOOP stages 3",
    "pipeline_async LOOP stages N",
    "promote_to_lds OP operand 0",
    "promote_to_lds OP operand 1 transpose pad N",
    "swizzle_lds OP operand 0 rows N",
    "transpose_in_registers OP operand 1 rows N",
    "unroll LOOP by N",
    "use_buffer_loads OP",
]
ONE_HANDLE = "(!transform.any_op)"
TARGET = re.compile(r"transform\S+ (%[\w#]+)")


def find_handles(steps):
    """Returns the handles to ops and to loops that `steps` leave valid."""
    ops, loops = [], []
    for step in steps:
        results, defines, rest = step.partition(" = ")
        if not defines:
            continue
        if target := TARGET.search(rest):
            ops = [op for op in ops if op != target[1]]
        name, _, count = results.strip().partition(":")
        ops += [f"{name}#{i}" for i in range(int(count))] if count else name.split(", ")
        if "tile_reduction" in rest:
            loops.append(ops.pop())
    return ops, loops


def add_step(steps, at, rng):
    ops, loops = find_handles(steps[:at])
    step = rng.choice([step for step in STEPS if loops or "LOOP" not in step])
    choices = {"N": NUMBERS, "OP": ops, "LOOP": loops}
    step = re.sub(r"\b(N|OP|LOOP)\b", lambda x: str(rng.choice(choices[x[0]])), step)
    steps.insert(at, f"transform.autosched.{step} : {ONE_HANDLE} -> ()")


def nest_reduction(steps, at, rng):
    """Adds a loop or a slicing, whose op takes the place of an earlier one."""
    old, new = rng.choice(find_handles(steps[:at])[0]), f"%new{rng.getrandbits(32)}"
    step = rng.choice(["tile_reduction {} by"] * 3 + ["slice_reduction {} ways"])
    steps[at:] = [re.sub(old + r"(?![\w#])", new, later) for later in steps[at:]]
    steps.insert(
        at,
        f"{new}, {new}_ = transform.autosched.{step.format(old)} "
        f"{rng.choice([1, 2, 4])} : {ONE_HANDLE} -> (!transform.any_op, !transform.any_op)",
    )


def edit(steps, rng):
    """Changes the list of a schedule's lines in place. The first finds the root."""
    at = rng.randrange(1, len(steps))
    # Most steps apply only within a kernel, which the first few lines make.
    late = rng.randint(min(3, len(steps)), len(steps))
    numbers = list(re.finditer(r"(?<=[ \[])\d+\b", steps[at]))
    kind = rng.choice(["number"] * 3 + ["add", "add", "nest", "drop", "move"])
    if kind == "number" and numbers:
        found = rng.choice(numbers)
        value = rng.choice([int(found[0]) * 2, int(found[0]) // 2, rng.choice(NUMBERS)])
        steps[at] = f"{steps[at][: found.start()]}{value}{steps[at][found.end() :]}"
    elif kind == "drop" and " = " not in steps[at] and len(steps) > 2:
        del steps[at]
    elif kind == "move" and " = " not in steps[at]:
        steps.insert(rng.randint(max(at - 2, 1), len(steps) - 1), steps.pop(at))
    elif kind == "nest":
        nest_reduction(steps, late, rng)
    else:
        add_step(steps, late, rng)


def run(folder, *command):
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=600
    )


def judge(folder, name):
    """Returns the outcome for one file, or else what went wrong."""
    stages = [f"--autosched-{stage}" for stage in ("apply", "plan", "verify", "lower")]
    result = run(folder, "autosched-opt", name, *stages, "-o", "lowered.mlir")
    if result.returncode == 1 and re.match(r"\S+:\d+:\d+: error: ", result.stderr):
        return "refused"
    if result.returncode == 0:
        flags = ["--on=emulator", "--check=original.mlir"]
        result = run(folder, "autosched-run", "lowered.mlir", *flags)
        for verdict, outcome in ("passed", "right"), ("inconclusive", "inconclusive"):
            if f": check {verdict}" in result.stdout and result.returncode in (0, 2):
                return outcome
    said = (result.stdout + result.stderr)[:600]
    return f"FAILED {folder / name}: status {result.returncode}\n{said}"


def try_edits(folder, seed):
    rng = random.Random(seed)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if seed % 4 == 0:
        function = draw_attention(rng, 0, rng.choice(["f16", "f32"]))
    else:
        function = draw_function(rng, rng.randrange(len(KINDS)))
    (folder / "original.mlir").write_text(function)
    limits = f"device={rng.choice(DEVICES)} max-scratch-bytes=65536 max-spills=65536"
    front = [
        f"--autosched-{x}" for x in (f"set-device={limits}", "prepare", "partition")
    ]
    run(folder, "autosched-opt", "original.mlir", *front, "-o", "tasks.mlir")
    drawn = run(folder, "autosched-test-draw", "tasks.mlir", str(seed)).stdout
    schedules = list(
        re.finditer(
            r"(?s) +\S+ = transform.structured.match.*?(?=\n +transform.yield)", drawn
        )
    )

    outcomes = []
    for number in range(EDITS_PER_SCHEDULE):
        schedule = rng.choice(schedules)
        steps = schedule[0].splitlines()
        for _ in range(rng.choice([1, 1, 1, 2])):
            edit(steps, rng)
        text = drawn[: schedule.start()] + "\n".join(steps) + drawn[schedule.end() :]
        (folder / f"{number}.mlir").write_text(text)
        outcomes.append(judge(folder, f"{number}.mlir"))
    if not any(outcome.startswith("FAILED") for outcome in outcomes):
        shutil.rmtree(folder)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to work")
    parser.add_argument("--edits", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=0, help="of the first schedule")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    totals = Counter()
    seeds = range(options.seed, options.seed + options.edits // EDITS_PER_SCHEDULE)
    with ThreadPoolExecutor(options.jobs) as pool:
        for outcomes in pool.map(
            lambda s: try_edits(options.folder / str(s), s), seeds
        ):
            for outcome in outcomes:
                if outcome.startswith("FAILED"):
                    print(outcome, flush=True)
                totals[outcome.split()[0]] += 1
    print(
        f"{totals.total()} edits: {totals['right']} right, {totals['refused']} refused, "
        f"{totals['inconclusive']} inconclusive, {totals['FAILED']} failures"
    )
    return 1 if totals["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
