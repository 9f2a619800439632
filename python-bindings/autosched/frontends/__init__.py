"""Turns models into programs. Each front end is imported only when needed."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._errors import CompileError
from .._program import Program
from . import mlir

__all__ = ["import_model"]


def require(extra: str) -> None:
    """Each extra brings the module of its name."""
    if importlib.util.find_spec(extra) is None:
        raise ModuleNotFoundError(
            f"{extra} is missing; run: pip install 'autosched[{extra}]'", name=extra
        )


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: a class has no instances before its module is loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _find_path(source: object) -> Path | None:
    """A string is a path unless it can only be MLIR, which has braces."""
    if isinstance(source, os.PathLike):
        return Path(source)
    if isinstance(source, str) and (
        os.path.isfile(source) or not ("{" in source or "\n" in source)
    ):
        return Path(source)
    return None


def import_model(
    source: Any,
    args: Any = None,
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Program:
    """Imports anything that `autosched.tune` takes, and compiles nothing."""
    if args is not None and not isinstance(args, (tuple, list)):
        args = (args,)
    path = _find_path(source)
    suffix = path.suffix.lower() if path else ""

    def refuse(kind: str, **unused: object) -> None:
        for name, value in unused.items():
            if value is not None:
                raise CompileError(f"'{name}' does not apply to {kind}")

    if _is_instance(source, "torch.nn", "Module"):
        refuse("a PyTorch module", shapes=shapes)
        require("torch")
        from .pytorch import import_module

        return import_module(source, args, kwargs, dynamic_shapes)

    if suffix == ".onnx" or _is_instance(source, "onnx", "ModelProto"):
        refuse("an ONNX model", dynamic_shapes=dynamic_shapes)
        require("onnx")
        from .onnx import import_onnx

        return import_onnx(path or source, args or (), kwargs or {}, shapes or {})

    refuse(
        "a program that states its own shapes",
        args=args,
        kwargs=kwargs,
        dynamic_shapes=dynamic_shapes,
        shapes=shapes,
    )
    if suffix == ".pt2" or _is_instance(source, "torch.export", "ExportedProgram"):
        require("torch")
        from .pytorch import import_exported, import_file

        return import_file(path) if path else import_exported(source)
    return source if isinstance(source, Program) else mlir.import_mlir(path or source)
