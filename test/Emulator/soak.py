# RUN: %python %s %t --draws 156 --batch 13 --seed 1 | FileCheck %s
# CHECK: 156 draws on 12 devices: {{[0-9]+}} right, {{[0-9]}} inconclusive, 0 failures
"""Compiles random ops under random schedules, and checks each on the CPU.

A draw is one function. AMD code runs in the emulator with the hazard checks on, and
NVIDIA code on the attached GPU. Each kernel's LDS and occupancy by the verifier must
agree with the compiler's. The files of a batch that fails are kept.
"""

import argparse
import json
import random
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Space" / "Inputs"))
sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from hip import CHIPS
from problems import draw_function

REMARKS = r"(?s)Function Name: (\S+).*?Occupancy \[waves/SIMD\]: (\d+)"


class StageError(Exception):
    """A program failed, so that nothing more can be learned from a batch."""


@dataclass
class Batch:
    folder: Path
    device: str
    seed: int
    size: int
    totals: Counter[str] = field(default_factory=Counter)

    def call(
        self, *command: str, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        try:
            result = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, timeout=1200
            )
        except subprocess.TimeoutExpired as error:
            raise StageError(error) from None
        if result.returncode < 0 or (check and result.returncode):
            said = re.sub(r"(?m)^remark: .*\n", "", result.stdout + result.stderr)
            raise StageError(
                f"{shlex.join(command)}: {result.returncode}\n{said[-3000:]}"
            )
        return result

    def optimize(self, source: str, output: str, *options: str) -> str:
        flags = ["--mlir-disable-threading", "-o", output, *options]
        return self.call("autosched-opt", source, *flags).stderr

    def compile(self) -> dict[str, int]:
        """Returns the occupancy that LLVM states for each AMD kernel."""
        generator = random.Random(self.seed)
        functions = [draw_function(generator, number) for number in range(self.size)]
        (self.folder / "original.mlir").write_text("\n".join(functions))
        # A random schedule may spill more than a search would accept.
        limits = f"device={self.device} max-scratch-bytes=65536 max-spills=65536"
        front = [
            f"--autosched-{x}" for x in (f"set-device={limits}", "prepare", "partition")
        ]
        self.optimize("original.mlir", "tasks.mlir", *front)
        drawn = self.call("autosched-test-draw", "tasks.mlir", str(self.seed))
        (self.folder / "scheduled.mlir").write_text(drawn.stdout)
        (self.folder / "draws.txt").write_text(drawn.stderr)
        middle = [f"--autosched-{x}" for x in ("apply", "plan", "verify")]
        self.optimize("scheduled.mlir", "planned.mlir", *middle)
        back = ["--autosched-lower", "--pass-remarks-analysis=kernel-resource-usage"]
        remarks = self.optimize("planned.mlir", "lowered.mlir", *back)
        return {name: int(waves) for name, waves in re.findall(REMARKS, remarks)}

    def audit(self, llvm_waves: dict[str, int]) -> Iterator[str]:
        table = self.call("autosched-test-audit", "planned.mlir", "lowered.mlir").stdout
        for name, *figures in map(str.split, table.splitlines()):
            verified, compiled, waves, unrounded = map(int, figures)
            self.totals.update({"kernels": 1, "with LDS": compiled > 0})
            if verified != compiled:
                yield f"{name}: LDS is {verified} by the verifier, but {compiled} in the code"
            if self.device.startswith("sm_"):
                continue
            self.totals["rounded"] += waves != unrounded
            if not waves <= unrounded == llvm_waves.get(name):
                yield (
                    f"{name}: occupancy is {waves}, or {unrounded} without rounding, "
                    f"but {llvm_waves.get(name)} by LLVM"
                )

    def check(self, wrapper: Sequence[str]) -> Iterator[str]:
        on = "cuda" if self.device.startswith("sm_") else "emulator"
        flags = [
            f"--on={on}",
            f"--seed={self.seed}",
            "--check=original.mlir",
            "--json=run.json",
        ]
        result = self.call(
            *wrapper, "autosched-run", "lowered.mlir", *flags, check=False
        )
        report = self.folder / "run.json"
        functions = (
            json.loads(report.read_text())["functions"] if report.exists() else []
        )
        verdicts = Counter(function.get("check") for function in functions)
        self.totals.update(
            right=verdicts["passed"], inconclusive=verdicts["inconclusive"]
        )
        expected_status = 2 if verdicts["inconclusive"] else 0
        is_complete = verdicts["passed"] + verdicts["inconclusive"] == self.size
        if not is_complete or result.returncode != expected_status:
            yield re.sub(r"(?m)^.*check passed.*\n", "", result.stdout) + result.stderr

    def run(self, wrapper: Sequence[str]) -> list[str]:
        """Returns what went wrong."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        try:
            failures = [*self.audit(self.compile()), *self.check(wrapper)]
        except StageError as error:
            failures = [str(error)]
        if not failures:
            shutil.rmtree(self.folder)
        return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to work")
    parser.add_argument("--draws", type=int, default=10000)
    parser.add_argument("--batch", type=int, default=52, help="draws in one module")
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first batch; each adds 1"
    )
    parser.add_argument("--devices", nargs="+", default=CHIPS, help="taken in turn")
    parser.add_argument(
        "--wrap",
        type=shlex.split,
        default=[],
        help="a command to run autosched-run under",
    )
    parser.add_argument("--jobs", type=int, default=1, help="batches to run at once")
    options = parser.parse_args()
    if min(options.draws, options.batch, options.jobs) < 1 or options.seed < 0:
        parser.error(
            "--draws, --batch and --jobs must be positive, and --seed not negative"
        )
    if not shutil.which("autosched-test-audit"):
        parser.error("put build/bin on PATH")

    batches = []
    firsts = range(0, options.draws, options.batch)
    for index, (first, device) in enumerate(zip(firsts, cycle(options.devices))):
        seed, size = options.seed + index, min(options.batch, options.draws - first)
        batches.append(Batch(options.folder / f"{device}-{seed}", device, seed, size))

    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = pool.map(lambda batch: batch.run(options.wrap), batches)
        for batch, failures in zip(batches, outcomes, strict=True):
            for failure in failures:
                print(f"FAILED in {batch.folder}: {failure}", flush=True)
            totals.update(batch.totals, draws=batch.size, failures=len(failures))
            print(f"{batch.device}, seed {batch.seed}: {dict(totals)}", file=sys.stderr)
    print(
        f"{options.draws} draws on {len({x.device for x in batches})} devices: {totals['right']} right, "
        f"{totals['inconclusive']} inconclusive, {totals['failures']} failures\n"
        f"{totals['kernels']} kernels, {totals['with LDS']} with LDS; "
        f"rounding lowers the occupancy of {totals['rounded']}"
    )
    return 1 if totals["failures"] or not totals["right"] else 0


if __name__ == "__main__":
    sys.exit(main())
