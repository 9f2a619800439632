"""Calls autosched-opt and autosched-run, and reads workloads."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import ToolError

Json = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    shape: tuple[int, ...]
    element_type: str
    is_parameter: bool


@dataclass(frozen=True)
class Function:
    name: str
    arguments: list[Argument]
    body: str


def read_functions(
    workload: Path, pattern: str, *, may_be_empty: bool = False
) -> list[Function]:
    """Returns the public functions whose names match, in order."""
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise ToolError(f"'{pattern}' is no regular expression: {error}") from None
    functions = []
    text = re.sub(r"(?m)^\s*//.*", "", workload.read_text(errors="replace"))
    for definition in text.split("func.func ")[1:]:
        parts = re.match(r"(?s)@([\w$.]+)\((.*?)\)(.*)", definition)
        if not parts or not wanted.search(parts[1]):
            continue
        tensors = re.findall(r"tensor<((?:\d+x)*)(\w+)>([^%]*)", parts[2])
        arguments = [
            Argument(
                tuple(map(int, re.findall(r"\d+", shape))),
                element_type,
                "autosched.parameter" in attributes,
            )
            for shape, element_type, attributes in tensors
        ]
        functions.append(Function(parts[1], arguments, parts[3]))
    if not functions and not may_be_empty:
        raise ToolError(f"no public function of {workload} matches '{pattern}'")
    return functions


def quote_option(value: object) -> str:
    """Makes a value, such as a path with spaces, one value of a pass option."""
    for quote in "\"'":
        if quote not in str(value):
            return f"{quote}{value}{quote}"
    raise ToolError(f"a pass option cannot hold both kinds of quote: {value}")


def format_table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Returns Markdown that also reads well as text; `align` has < or > per column."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(align, widths, strict=True))
    rule = ["-" * (width - 1) + (":" if a == ">" else "-") for a, width in columns]
    lines = []
    for row in [rows[0], rule, *rows[1:]]:
        cells = (f"{x:{a}{w}}" for x, (a, w) in zip(row, columns, strict=True))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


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
        names = ",".join(function.name for function in functions)
        passes = [f"--symbol-privatize=exclude={names}", "--symbol-dce"]
        passes.append(f"--autosched={settings}")
        arguments = [str(workload.absolute()), *passes, "-o", str(self.module)]
        self._call("autosched-opt", arguments, quiet=quiet)
        result: Json = json.loads(report.read_text())
        return result

    def extract(self, workload: Path, function: Function) -> Path:
        """Writes a module with one function and what it calls."""
        module = self.scratch / f"{function.name}.mlir"
        passes = [f"--symbol-privatize=exclude={function.name}", "--symbol-dce"]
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
