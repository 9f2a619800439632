# RUN: %python %s %t
"""What an op does not write of its output stays, though its body never reads it."""

import subprocess
import sys
from pathlib import Path

import numpy as np

PROGRAM = """
func.func @diagonal(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>],
                       iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
"""

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
x, y = np.arange(4, dtype="f") - 9, np.arange(16, dtype="f").reshape(4, 4) + 1
np.save(folder / "x.npy", x)
np.save(folder / "y.npy", y)
(folder / "original.mlir").write_text(PROGRAM)
for command in (
    [
        "autosched-opt",
        "original.mlir",
        "--autosched=device=gfx942 trials=0",
        "-o",
        "compiled.mlir",
    ],
    [
        "autosched-run",
        "compiled.mlir",
        "--on=emulator",
        "--check=original.mlir",
        "--input=x.npy",
        "--input=y.npy",
        "--output=z.npy",
    ],
):
    subprocess.run(command, cwd=folder, check=True)
np.fill_diagonal(y, x)
np.testing.assert_array_equal(np.load(folder / "z.npy"), y)
