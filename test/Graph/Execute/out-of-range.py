# RUN: %python %s %t
"""A gather that leaves its table fails the run, and no other does."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
# The positions count from 1, so a masked iteration's zero would be outside.
PROGRAM = """
!positions = tensor<3xNxi32>
func.func @f(%table: tensor<Txf32>, %positions: !positions) -> tensor<3xf32> {
  %one = arith.constant 1 : i32
  %zero = arith.constant dense<0.0> : tensor<3xf32>
  %0 = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>]}
      ins(%positions : !positions) outs(%zero : tensor<3xf32>) {
  ^bb0(%position: i32, %sum: f32):
    %offset = arith.subi %position, %one : i32
    %index = arith.index_cast %offset : i32 to index
    %x = tensor.extract %table[%index] : tensor<Txf32>
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  } -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
"""

table = np.arange(4, dtype=np.float32)
np.save(folder / "table.npy", table)
for length, entries in ("301", "4"), ("?", "4"), ("301", "?"):
    text = PROGRAM.replace("xNx", f"x{length}x").replace("<Tx", f"<{entries}x")
    (folder / "in.mlir").write_text(text)
    options = "--autosched=device=gfx942 trials=0"
    command = ["autosched-opt", "in.mlir", options, "-o", "out"]
    subprocess.run(command, cwd=folder, check=True)
    for last in 4, 5, 0:
        positions = np.random.default_rng(0).integers(1, 5, (3, 301), np.int32)
        positions[-1, -1] = last
        np.save(folder / "positions.npy", positions)
        files = ["--input=table.npy", "--input=positions.npy", "--output=y.npy"]
        result = subprocess.run(
            ["autosched-run", "out", *files], cwd=folder, capture_output=True, text=True
        )
        if last == 4:
            assert result.returncode == 0, result.stderr
            assert (np.load(folder / "y.npy") == table[positions - 1].sum(1)).all()
        else:
            assert result.returncode == 1, result.stderr
            assert "an index is out of range" in result.stderr, result.stderr
