# RUN: %python %s %t
"""An online softmax gives NaN in the rows where the original does, and no others."""

import subprocess
import sys
from pathlib import Path

import numpy as np

SOURCE = """
!rows = tensor<1x8x4xf32>
!scores = tensor<1x8x40xf32>
func.func @f(%q: !rows, %k: tensor<1x4x40xf32>, %v: tensor<1x40x4xf32>, %mask: !scores)
    -> !rows {
  %zeros = arith.constant dense<0.0> : !scores
  %0 = linalg.batch_matmul ins(%q, %k : !rows, tensor<1x4x40xf32>)
      outs(%zeros : !scores) -> !scores
  %1 = arith.addf %0, %mask : !scores
  %2 = linalg.softmax dimension(2) ins(%1 : !scores) outs(%zeros : !scores) -> !scores
  %start = arith.constant dense<0.0> : !rows
  %3 = linalg.batch_matmul ins(%2, %v : !scores, tensor<1x40x4xf32>)
      outs(%start : !rows) -> !rows
  return %3 : !rows
}
"""
# As the first release spelled it.
SCHEDULE = """
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
transform.named_sequence @schedule(%task: !op {transform.readonly}) {
  %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
  %scores, %statistics, %product, %loop = transform.autosched.tile_attention %root
      queries 8 values 4 keys 16 lanes 4 : (!op) -> (!op, !op, !op, !op)
  transform.autosched.bind_threads %scores threads [8, 4] : (!op) -> ()
  transform.autosched.bind_threads %statistics threads [4, 8] cluster [4, 1]
      : (!op) -> ()
  transform.autosched.bind_threads %product threads [8, 4] : (!op) -> ()
  transform.yield
}}
"""

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
(folder / "f.mlir").write_text(SOURCE)
(folder / "attention_1x8x40x4.schedule.mlir").write_text(SCHEDULE)

generator = np.random.default_rng(0)
q, k, v = (generator.normal(size=(1, *s)) for s in ((8, 4), (4, 40), (40, 4)))
mask = np.zeros((1, 8, 40))
mask[0, 0] = -np.inf
mask[0, 1, 20] = np.nan
mask[0, 2, 3] = np.inf
# Whole blocks are hidden, first or last; all keys by a finite number; a late peak.
mask[0, 3, :35] = mask[0, 4, 2:] = -np.inf
mask[0, 5] = np.finfo(np.float32).min
mask[0, 6, 39] = 1000
inputs = []
for number, values in enumerate((q, k, v, mask)):
    np.save(folder / f"{number}.npy", values.astype(np.float32))
    inputs.append(f"--input={number}.npy")

options = "--autosched=device=gfx942 trials=0 schedules=. dump=dump"
run = ["autosched-run", "out.mlir", "--on=emulator", "--check=f.mlir", "--output=y.npy"]
for command in (["autosched-opt", "f.mlir", options, "-o", "out.mlir"], run + inputs):
    subprocess.run(command, cwd=folder, check=True)
assert "by 16" in (folder / "dump/attention_1x8x40x4.schedule.mlir").read_text()
(result,) = np.load(folder / "y.npy")
assert np.isnan(result[:3]).all() and np.isfinite(result[3:]).all(), result
np.testing.assert_allclose(result[5], v[0].mean(axis=0), atol=1e-5)
np.testing.assert_allclose(result[6], v[0, 39], atol=1e-5)
