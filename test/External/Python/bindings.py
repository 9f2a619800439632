# RUN: %pytest %s
"""A module of another project's MLIR bindings is compiled, beside their LLVM."""

from pathlib import Path

from iree.compiler import ir

import autosched


def test_a_module_of_iree():
    text = (Path(__file__).parents[2] / "Inputs/two-tasks.mlir").read_text()
    assert autosched.tasks(ir.Module.parse(text, ir.Context())) == autosched.tasks(text)
