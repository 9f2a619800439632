"""Lowers torch-mlir's dialect to the linalg that autosched takes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from torch_mlir import ir, passmanager
from torch_mlir.dialects import torch as torch_dialect

from .._errors import CompileError, Diagnostic
from ._sizes import simplify_sizes
from .mlir import print_module

ENTRY = "forward"

_TO_LINALG = "torch-backend-to-linalg-on-tensors-backend-pipeline"

# What torch-mlir leaves in dialects of its own, or keeps as state.
_UNSUPPORTED = {
    "tm_tensor.attention": "fused attention",
    "tm_tensor.scan": "a cumulative op",
    "tm_tensor.scatter": "a scatter",
    "tm_tensor.sort": "sorting",
    "tm_tensor.topk": "top-k",
    "ml_program.global_load": "a random op, such as dropout in training mode,",
}
# An error of torch-mlir may go on to print the op, and its constants.
_MAX_MESSAGE_LENGTH = 500


def create_context() -> Any:
    context = ir.Context()
    torch_dialect.register_dialect(context)
    return context


def _describe(location: Any, message: str) -> Diagnostic:
    text = str(location)
    if place := re.search(r'"([^"]+)":(\d+):(\d+)', text):
        where = ":".join(place.groups())
    else:
        where = next(iter(re.findall(r'"([^"]+)"', text)), "")
    message = message[:_MAX_MESSAGE_LENGTH]
    prefix = f"{where}: " if where else ""
    return Diagnostic("error", message, where, f"{prefix}error: {message}")


def _refuse(diagnostics: Sequence[Diagnostic]) -> CompileError:
    return CompileError("\n".join(map(str, diagnostics)), diagnostics)


def _check_supported(module: Any) -> None:
    problems = []

    def visit(op: Any) -> Any:
        if what := _UNSUPPORTED.get(op.name):
            problems.append(_describe(op.location, f"{what} is not supported"))
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    if problems:
        raise _refuse(list(dict.fromkeys(problems)))


def _find_entry(module: Any) -> Any:
    return ir.SymbolTable(module.operation)[ENTRY]


def lower(module: Any, pipeline: str, is_parameter: Sequence[bool]) -> bytes:
    """Runs `pipeline`, which ends in the torch dialect, and goes on to linalg."""
    with module.context:
        passes = passmanager.PassManager.parse(
            f"builtin.module({pipeline},{_TO_LINALG},symbol-dce)"
        )
        try:
            passes.run(module.operation)
        except ir.MLIRError as error:
            found = [
                _describe(each.location, f"torch-mlir: {each.message}")
                for each in error.error_diagnostics
            ]
            raise _refuse(found or [_describe("", error.message)]) from None
        _check_supported(module)
        simplify_sizes(_find_entry(module).operation)

        mark = {"autosched.parameter": ir.UnitAttr.get()}
        _find_entry(module).attributes["arg_attrs"] = ir.ArrayAttr.get(
            [ir.DictAttr.get(mark if each else {}) for each in is_parameter]
        )
    return print_module(module)
