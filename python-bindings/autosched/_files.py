"""Reads sources, and writes files whole and never over an input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._core import Files
from ._errors import CompileError
from ._jobs import StrPath


def _encode(path: StrPath) -> bytes:
    if b"\0" in (encoded := os.fsencode(path)):
        raise ValueError(f"the path {os.fspath(path)!r} holds a null character")
    return encoded


def _is_file(source: object) -> bool:
    return isinstance(source, (str, os.PathLike)) and os.path.isfile(source)


def check_size(source: Any) -> None:
    """Refuses an oversized file without reading it. A `.pt2` is nearly all weights."""
    is_limited = _is_file(source) and Path(source).suffix.lower() != ".pt2"
    if is_limited and (problem := Files.check_source(_encode(source))):
        raise CompileError(os.fsdecode(problem))


def read_source(path: StrPath) -> bytes:
    check_size(path)
    return Path(path).read_bytes()


def list_inputs(source: Any, options: Mapping[str, Any]) -> list[Path]:
    """The files that a compilation reads, and the schedules in its `dump`."""
    paths = [Path(source)] if _is_file(source) else []
    for folder in (options.get("schedules"), options.get("dump")):
        if isinstance(folder, (str, os.PathLike)):
            paths += Path(folder).glob("*.schedule.mlir")
    return paths


def _list_external_data(path: Path) -> list[Path]:
    """The files that an ONNX model keeps its weights in."""
    if path.suffix.lower() != ".onnx":
        return []
    check_size(path)
    try:
        import onnx

        graph = onnx.load(path, load_external_data=False).graph
    except Exception:  # The importer says what is wrong.
        return []
    constants = [attribute.t for node in graph.node for attribute in node.attribute]
    return [
        path.parent / entry.value
        for tensor in [*graph.initializer, *constants]
        for entry in tensor.external_data
        if entry.key == "location"
    ]


def check_outputs(outputs: Sequence[StrPath], inputs: Iterable[Path]) -> None:
    """Finds out before any work that each output can be written, and loses nothing."""
    taken = set(inputs)
    if any(map(os.path.isfile, outputs)):
        taken |= {data for path in taken for data in _list_external_data(path)}
    if problem := Files.check_outputs(
        [*map(_encode, outputs)], [*map(_encode, sorted(taken))]
    ):
        raise OSError(os.fsdecode(problem))


def replace_file(path: StrPath, data: bytes) -> None:
    """Follows links. A pipe or device, such as /dev/stdout, is written as it is."""
    if problem := Files.replace(_encode(path), data):
        raise OSError(os.fsdecode(problem))
