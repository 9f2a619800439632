"""Reads the functions of a workload from its text."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import ToolError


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
