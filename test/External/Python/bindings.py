# RUN: %pytest %s
"""A module of another project's MLIR bindings is compiled, beside their LLVM."""

from iree.compiler import ir

import autosched

TEXT = """
!matrix = tensor<8x8xf32>
func.func @product(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %0 = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %0 : !matrix
}"""


def test_a_module_of_iree():
    [task] = autosched.tasks(ir.Module.parse(TEXT, ir.Context()))
    assert [task] == autosched.tasks(TEXT) and task.flops == 2 * 8**3
