"""Calls autosched-opt and autosched-run."""

import argparse
import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ROOT, ToolError
from .workloads import Function

Json = dict[str, Any]


def add_bin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bin",
        type=Path,
        default=ROOT / "build/bin",
        metavar="DIR",
        help="where the programs are",
    )


def quote_option(value: object) -> str:
    """Makes a value, such as a path with spaces, one value of a pass option."""
    for quote in "\"'":
        if quote not in str(value):
            return f"{quote}{value}{quote}"
    raise ToolError(f"a pass option cannot hold both kinds of quote: {value}")


def keep_only(functions: Sequence[Function]) -> list[str]:
    """Returns the passes that erase all but `functions` and what they call."""
    names = ",".join(function.name for function in functions)
    return [f"--symbol-privatize=exclude={names}", "--symbol-dce"]


@dataclass(frozen=True)
class Programs:
    """The programs in `bin_dir`, which write their files to `scratch`."""

    bin_dir: Path
    scratch: Path
    timeout_seconds: float | None = None

    @property
    def module(self) -> Path:
        """Where `compile` puts the lowered module."""
        return self.scratch / "lowered.mlir"

    def compile(
        self,
        workload: Path,
        functions: Sequence[Function],
        options: Mapping[str, object],
        *,
        quiet: bool = False,
    ) -> Json:
        """Runs `--autosched` on some functions, and returns its report."""
        report = self.scratch / "report.json"
        settings = " ".join(
            f"{name}={quote_option(value)}"
            for name, value in {**options, "report": report}.items()
            if value is not None
        )
        passes = [*keep_only(functions), f"--autosched={settings}"]
        arguments = [str(workload.absolute()), *passes, "-o", str(self.module)]
        self._call("autosched-opt", arguments, quiet=quiet)
        result: Json = json.loads(report.read_text())
        return result

    def extract(self, workload: Path, function: Function) -> Path:
        """Writes a module with one function and what it calls."""
        module = self.scratch / f"{function.name}.mlir"
        passes = keep_only([function])
        arguments = [str(workload.absolute()), *passes, "-o", str(module)]
        self._call("autosched-opt", arguments, quiet=True)
        return module

    def run(self, arguments: Sequence[str]) -> Json:
        """Runs the lowered module, and returns what `--json` writes."""
        output = self.scratch / "run.json"
        arguments = [str(self.module), *arguments, f"--json={output}"]
        self._call("autosched-run", arguments, quiet=True)
        result: Json = json.loads(output.read_text())
        return result

    def _call(self, name: str, arguments: Sequence[str], *, quiet: bool) -> None:
        program = self.bin_dir.absolute() / name
        if not program.exists():
            raise ToolError(f"there is no {program}; run tools/setup.sh, or pass --bin")
        try:
            result = subprocess.run(
                [program, *arguments],
                stdout=subprocess.PIPE if quiet else sys.stderr,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=self.timeout_seconds,
            )
        except subprocess.TimeoutExpired as error:
            raise ToolError(f"{name} did not end within {error.timeout:g} s") from None
        if result.returncode != 0:
            said = f":\n{result.stdout.strip()}" if quiet else ""
            raise ToolError(f"{name} exited with {result.returncode}{said}")
