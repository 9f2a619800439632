# REQUIRES: gpu
# RUN: %{torch-python} %s %t
"""On a GPU too, Winograd keeps an infinity or a huge input to its own results."""

import sys
from pathlib import Path

import numpy as np

import autosched

SOURCE = """
!x = tensor<1x30x30x64xf32>
!w = tensor<3x3x64x64xf32>
!y = tensor<1x28x28x64xf32>
func.func @conv(%x: !x, %w: !w) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
  return %y : !y
}"""
SCHEDULE = """
!op = !transform.any_op
module attributes {autosched.schedule_version = 2, transform.with_named_sequence} {
  transform.named_sequence @schedule(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %parts:4 = transform.autosched.winograd %op tile TILE
        : (!op) -> (!op, !op, !op, !op)
    %output = transform.autosched.tile_to_workgroups %parts#3 tile [TILE, TILE, 64]
        : (!op) -> !op
    transform.autosched.bind_threads %output threads [32] : (!op) -> ()
    transform.yield
  }
}"""

random = np.random.default_rng(0)
image = random.standard_normal((1, 30, 30, 64), np.float32)
taps = random.standard_normal((3, 3, 64, 64), np.float32) / 24
image.flat[random.choice(image.size, 5)] = np.inf, -np.inf, np.nan, 1e6, 1e30
windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), axis=(1, 2))
exact = np.einsum("nhwcrs,rscf->nhwf", windows, taps, dtype=np.float64)
is_finite = np.isfinite(exact)
bound = 2e-3 * np.abs(np.where(is_finite, exact, 0)).max(axis=3, keepdims=True)

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
results = []
for tile in "2", "4":
    schedule = folder / "conv2d_30x30x64_64_k3s1.schedule.mlir"
    schedule.write_text(SCHEDULE.replace("TILE", tile))
    result = autosched.compile(SOURCE, schedules=folder)(image, taps)
    np.testing.assert_array_equal(result[~is_finite], exact[~is_finite])
    with np.errstate(invalid="ignore"):
        assert (np.abs(result - exact) <= bound)[is_finite].all()
    results.append(result[is_finite])
# Equal results would mean that the schedules were not used.
assert not np.array_equal(*results)
