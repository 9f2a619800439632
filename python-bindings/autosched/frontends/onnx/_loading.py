"""Reads a model, and has ONNX's own tools bring it to the form that we import."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner

from ..._errors import CompileError
from ._walk import get_opsets
from ._weights import Reader

# The rules know each version of an op from this opset on.
_OLDEST_OPSET = 11


@dataclass(frozen=True)
class Source:
    name: str
    model: Any
    reader: Reader
    inputs: list[Any]
    """The graph's, less the weights that old exporters list there too."""


def load(source: Any) -> Source:
    """Takes a path, a `ModelProto` or its bytes. External data is read when needed."""
    is_file = isinstance(source, Path)
    name = str(source) if is_file else "<ONNX model>"
    try:
        if is_file:
            model = onnx.load(source, "protobuf", load_external_data=False)
        elif isinstance(source, bytes):
            model = onnx.load_from_string(source)
        else:
            model = onnx.ModelProto()
            model.CopyFrom(source)
        if not model.graph.output:
            raise CompileError(f"'{name}' holds no ONNX graph with an output")
        opset, newest = get_opsets(model).get(""), onnx.defs.onnx_opset_version()
        if opset and opset > newest:
            raise CompileError(
                f"'{name}' has opset {opset}, but the package onnx knows only {newest}"
            )
        if model.functions:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        if opset and opset < _OLDEST_OPSET:
            # Version 3 of the format cannot have an initializer that is no input.
            model.ir_version = max(model.ir_version, 4)
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
    except (CompileError, OSError):
        raise
    except Exception as error:
        # protobuf and onnx each raise several kinds.
        raise CompileError(f"cannot import '{name}': {error}") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    folder = os.path.dirname(os.path.abspath(source)) if is_file else os.getcwd()
    return Source(name, model, Reader(folder), inputs)
