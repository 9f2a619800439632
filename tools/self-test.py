#!/usr/bin/env python3
"""Tests autosched on the attached GPU, and writes a report to attach to a bug.

It prints the device and the limits that its runtime states, checks the conformance
functions against the CPU, and measures the memory bandwidth and the multiply-add
rate. Each function runs in a process of its own, so a fault spoils no other.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autosched_tools import ROOT, ToolError, run_main
from autosched_tools.probes import Probe, make_bandwidth_probe, make_fma_probe
from autosched_tools.programs import Json, Programs, add_bin_option
from autosched_tools.tables import format_table
from autosched_tools.workloads import Function, read_functions

CONFORMANCE = ROOT / "tools/workloads/conformance.mlir"
# These change which GPU is used, or which chip it claims to be.
VARIABLES = (
    "ROCM_PATH",
    "HSA_OVERRIDE_GFX_VERSION",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "AUTOSCHED_EMULATOR",
)


@dataclass
class SelfTest:
    programs: Programs
    device: str | None
    on: str
    failures: int = 0

    def run(self, workload: Path, function: Function, flag: str) -> Json:
        options = {"device": self.device, "trials": 0}
        compiled = self.programs.compile(workload, [function], options, quiet=True)
        outcome = self.programs.run([f"--on={self.on}", flag])
        return {**outcome, "compiled_for": compiled["device"]}

    def fail(self, name: str, error: ToolError) -> str:
        self.failures += 1
        lines = str(error).replace(f"{self.programs.scratch}/", "").splitlines()
        return "\n".join([f"- {name}: **FAILED**\n", *(f"      {x}" for x in lines)])

    def check(self, workload: Path, function: Function) -> str:
        try:
            self.run(workload, function, f"--check={workload.absolute()}")
        except ToolError as error:
            return self.fail(function.name, error)
        return f"- {function.name}: passed"

    def run_probe(self, probe: Probe) -> Json:
        path = self.programs.scratch / "probe.mlir"
        path.write_text(probe.text)
        return self.run(path, read_functions(path, "")[0], "--benchmark")

    def measure(self, probe: Probe) -> str:
        try:
            timing = self.run_probe(probe)["functions"][0]
        except ToolError as error:
            return self.fail(probe.name, error)
        rate = probe.amount / timing["median_us"] / 1e3
        return f"- {probe.name}: {rate:.0f} {probe.unit} ({timing['source']})"

    def report(self, workload: Path, elements: int | None) -> Iterator[str]:
        functions = read_functions(workload, "")
        yield "# autosched self-test\n"
        yield format_table([("System", ""), *describe_system()], "<<") + "\n"
        found = self.run_probe(make_bandwidth_probe(1024))
        keys = "device", "chip", "compiled_for", "on", "runtime"
        rows = [(key, found[key]) for key in keys]
        rows += [(key, str(x or "not reported")) for key, x in found["limits"].items()]
        yield format_table([("Device", ""), *rows], "<<")

        yield "\n## Conformance\n"
        yield from (self.check(workload, function) for function in functions)
        yield "\n## Speed\n"
        # On a GPU, three buffers of this size overflow the largest cache.
        elements = elements or (1 << 16 if found["on"] == "emulator" else 1 << 26)
        yield self.measure(make_bandwidth_probe(elements))
        yield self.measure(make_fma_probe(max(elements // 4, 1)))


def describe_system() -> Iterator[tuple[str, str]]:
    yield "platform", platform.platform()
    if (ROOT / ".git").exists():
        command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
        described = subprocess.run(command, capture_output=True, text=True)
        yield "autosched", described.stdout.strip()
    yield from ((name, os.environ[name]) for name in VARIABLES if name in os.environ)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--report", type=Path, default=Path("self-test.md"), help="the file to write")
    add("--device", help="a chip or product (default: the attached GPU)")
    add("--on", choices=["auto", "hip", "cuda", "emulator"], default="auto")
    add("--functions", type=Path, default=CONFORMANCE, help="other functions to check")
    add("--elements", type=int, help="the size of the buffers that are timed")
    add("--timeout", type=float, default=300, help="seconds that one program may take")
    add_bin_option(parser)
    options = parser.parse_args()
    if (
        options.elements is not None and options.elements < 1
    ) or not options.timeout > 0:
        parser.error("--elements and --timeout must be positive")
    return options


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, options.report.open("w") as report:

        def write(text: str) -> None:
            for stream in sys.stdout, report:
                print(text, file=stream, flush=True)

        programs = Programs(options.bin, Path(scratch), options.timeout)
        test = SelfTest(programs, options.device, options.on)
        try:
            for text in test.report(options.functions, options.elements):
                write(text)
        except ToolError as error:
            write(test.fail("starting", error))
        write(f"\n{test.failures} failed." if test.failures else "\nAll passed.")
    print(f"The report is in {options.report}.", file=sys.stderr)
    return 1 if test.failures else 0


if __name__ == "__main__":
    run_main(main)
