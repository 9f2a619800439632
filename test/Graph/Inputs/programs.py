"""Compiles programs as they are, and checks them at sizes that the emulator likes."""

import re
import subprocess
from pathlib import Path


def shrink(text: str, extents: dict[int, int]) -> str:
    """Replaces each extent wherever it stands as a whole number."""
    number = re.compile(r"(?<![\w.%#])\d+(?![\w.])|(?<=[<x])\d+(?=x)")
    return number.sub(lambda found: str(extents.get(int(found[0]), found[0])), text)


def compile_program(original: Path, compiled: Path, device: str = "gfx942") -> None:
    """Also checks that partitioning leaves no linalg op outside a task."""
    stages = ["autosched-opt", original, "--autosched-prepare", "--autosched-partition"]
    tasks = subprocess.run(stages, check=True, stdout=subprocess.PIPE, text=True).stdout
    for function in tasks.split("func.func")[1:]:
        left = re.search(r"\blinalg\.\w+", function)
        assert "autosched.task" in function or not left, f"{left[0]} is on the host"
    options = f"--autosched=device={device} trials=0"
    subprocess.run(["autosched-opt", original, options, "-o", compiled], check=True)


def check_program(original: Path, compiled: Path, *flags: str) -> None:
    command = ["autosched-run", compiled, "--on=emulator", f"--check={original}"]
    subprocess.run([*command, *flags], check=True)
