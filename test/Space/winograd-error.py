# RUN: %python %s %t
"""Winograd's results stay within the bounds that docs/architecture.md states."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
PROGRAM = """
!x = tensor<1x10x10x512xf32>
!w = tensor<3x3x512x16xf32>
!y = tensor<1x8x8x16xf32>
func.func @conv(%x: !x, %w: !w) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
  return %y : !y
}
"""
SCHEDULE = """
!op = !transform.any_op
module attributes {autosched.schedule_version = 2, transform.with_named_sequence} {
  transform.named_sequence @schedule(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %parts:4 = transform.autosched.winograd %op tile TILE
        : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
}
"""

random = np.random.default_rng(0)
image = random.standard_normal((1, 10, 10, 512), np.float32)
taps = random.standard_normal((3, 3, 512, 16), np.float32)
np.save(folder / "x.npy", image)
np.save(folder / "w.npy", taps)
windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), axis=(1, 2))
exact = np.einsum("nhwcrs,rscf->nhwf", windows, taps, dtype=np.float64)

(folder / "in.mlir").write_text(PROGRAM)
options = "--autosched=device=gfx803 trials=0 schedules=."
errors = []
for tile, bound in (2, 1e-5), (4, 1e-4):
    schedule = folder / "conv2d_10x10x512_16_k3s1.schedule.mlir"
    schedule.write_text(SCHEDULE.replace("TILE", str(tile)))
    for command in (
        ["autosched-opt", "in.mlir", options, "-o", "out"],
        ["autosched-run", "out", "--input=x.npy", "--input=w.npy", "--output=y.npy"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    difference = np.abs(np.load(folder / "y.npy") - exact)
    errors.append(np.max(difference / (np.abs(exact) + np.sqrt(np.mean(exact**2)))))
    print(tile, errors[-1])
    assert errors[-1] < bound
# Equal errors would mean that the schedules were not used.
assert errors[0] < errors[1]
