# RUN: %python %s %t
"""A batch norm after a product gives the original's infinities and zeros."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
(folder / "in.mlir").write_text("""
!y = tensor<2x4xf32>
!v = tensor<4xf32>
func.func @f(%x: tensor<2x2xf32>, %w: !y {autosched.parameter},
             %mean: !v {autosched.parameter}, %scale: !v {autosched.parameter}) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %product = linalg.matmul ins(%x, %w : tensor<2x2xf32>, !y) outs(%zero : !y) -> !y
  %means = linalg.broadcast ins(%mean : !v) outs(%zero : !y) dimensions = [0]
  %scales = linalg.broadcast ins(%scale : !v) outs(%zero : !y) dimensions = [0]
  %centred = arith.subf %product, %means : !y
  %y = arith.mulf %centred, %scales : !y
  return %y : !y
}
""")
# The columns: an infinite scale, a mean that cancels, and scales at which the
# weights would overflow and vanish.
inputs = {
    "x": np.float32([[1, 1], [np.inf, 1]]),
    "w": np.float32([[2, 1000.1, 2, 1e-20], [-1, 1000.1, -2, 1]]),
    "mean": np.float32([0, 2000.2, -1, 0]),
    "scale": np.float32([np.inf, 316.2, 3e38, 1e-30]),
}
for name, value in inputs.items():
    np.save(folder / f"{name}.npy", value)
for command in (
    ["autosched-opt", "in.mlir", "--autosched=device=gfx942 trials=0", "-o", "out"],
    ["autosched-run", "out", *(f"--input={n}.npy" for n in inputs), "--output=y.npy"],
):
    subprocess.run(command, cwd=folder, check=True)
expected = np.float32([[np.inf, 0, 3e38, 1e-30], [np.inf] * 4])
np.testing.assert_array_equal(np.load(folder / "y.npy"), expected)
