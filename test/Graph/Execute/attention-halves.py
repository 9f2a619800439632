# RUN: %python %s %t gfx942 f16 1
# RUN: %python %s %t gfx1100 bf16 3
"""With 16-bit weights the maximum lags, and a causal mask skips blocks of keys.

Arguments: a folder to work in, a device, the type of the factors, and the
workgroups that share the keys.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

LENGTH = 128
SOURCE = """
!rows = tensor<128x16xf32>
!halves = tensor<128x16xHALF>
!scores = tensor<128x128xf32>
#same = affine_map<(i, j) -> (i, j)>
func.func @f(%q: !rows, %k: tensor<16x128xf32>, %v: !rows, %bias: !scores) -> !rows {
  %q16 = arith.truncf %q : !rows to !halves
  %k16 = arith.truncf %k : tensor<16x128xf32> to tensor<16x128xHALF>
  %v16 = arith.truncf %v : !rows to !halves
  %zeros = arith.constant dense<0.0> : !scores
  %mask = linalg.generic {indexing_maps = [#same],
      iterator_types = ["parallel", "parallel"]} outs(%zeros : !scores) {
  ^bb0(%zero: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sees = arith.cmpi sle, %j, %i : index
    %never = arith.constant 0xFF800000 : f32
    %term = arith.select %sees, %zero, %never : f32
    linalg.yield %term : f32
  } -> !scores
  %0 = linalg.matmul ins(%q16, %k16 : !halves, tensor<16x128xHALF>)
      outs(%zeros : !scores) -> !scores
  %1 = arith.addf %0, %bias : !scores
  %2 = arith.addf %1, %mask : !scores
  %3 = linalg.softmax dimension(1) ins(%2 : !scores) outs(%zeros : !scores) -> !scores
  %4 = arith.truncf %3 : !scores to tensor<128x128xHALF>
  %start = arith.constant dense<0.0> : !rows
  %5 = linalg.matmul ins(%4, %v16 : tensor<128x128xHALF>, !halves)
      outs(%start : !rows) -> !rows
  return %5 : !rows
}
"""
SCHEDULE = """
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
transform.named_sequence @schedule(%task: !op {transform.readonly}) {
  %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
  %chain = transform.autosched.view_as_chain %root : (!op) -> !op
  %part, %combine = transform.autosched.split_reduction %chain ways WAYS granule 16
      : (!op) -> (!op, !op)
  %tile = transform.autosched.tile_to_workgroups %part tile [16, 16] : (!op) -> !op
  %step, %loop = transform.autosched.tile_reduction %tile by 16 : (!op) -> (!op, !op)
  %product, %weights = transform.autosched.make_online %step : (!op) -> (!op, !op)
  %scores = transform.autosched.fuse_producer %product : (!op) -> !op
  transform.autosched.bound_loop %loop : (!op) -> ()
  transform.autosched.bind_matrix %scores instruction [16, 16, 16] waves [1]
      : (!op) -> ()
  transform.autosched.bind_matrix %product instruction [16, 16, 16] waves [1]
      : (!op) -> ()
  transform.yield
}}
"""

folder, device, half, ways = Path(sys.argv[1]), *sys.argv[2:]
folder.mkdir(exist_ok=True)
(folder / "f.mlir").write_text(SOURCE.replace("HALF", half))
name = f"attention_1x128x128x16_{half}"
(folder / f"{name}.schedule.mlir").write_text(SCHEDULE.replace("WAYS", ways))

# Eighths are exact in both types.
generator = np.random.default_rng(0)
q, k, v = generator.integers(-8, 9, size=(3, LENGTH, 16)) / 8
bias = np.zeros((LENGTH, LENGTH), np.float32)
keys = np.arange(LENGTH)
# The maximum creeps up, leaps, falls, or is far from 0 from some block on.
bias[-1], bias[-2], bias[-3] = keys / 3, keys * 40, keys * -40
bias[-4], bias[-5], bias[-6] = 1.1e9, -3.3e12, np.finfo(np.float32).min
bias[-7, :50], bias[-8, 70:], bias[-9] = -1e30, 7e5, 340 + keys / 4
bias[-10, :100] = -np.inf
# The values are as large as their type allows for weights that are rounded up.
scale = 2.0 ** (15 if half == "f16" else 127)
v[:, 0] = 1.875
inputs = []
for number, values in enumerate((q, k.T, v * scale, bias)):
    np.save(folder / f"{number}.npy", np.ascontiguousarray(values, np.float32))
    inputs.append(f"--input={number}.npy")

options = f"--autosched=device={device} trials=0 schedules=."
build = ["autosched-opt", "f.mlir", options, "-o", "out.mlir"]
subprocess.run(build, cwd=folder, check=True)
run = ["autosched-run", "out.mlir", "--on=emulator", "--hazards", "--counters"]
counters = subprocess.check_output(
    [*run, "--output=y.npy", *inputs], cwd=folder, text=True
)

logits = ((q @ k.T).astype(np.float32) + bias).astype(np.float64)
logits[keys[None] > keys[:, None]] = -np.inf
weights = np.exp(logits - logits.max(axis=1, keepdims=True))
expected = weights @ v / weights.sum(axis=1, keepdims=True)
tolerance = 1e-3 if half == "f16" else 8e-3
np.testing.assert_allclose(np.load(folder / "y.npy") / scale, expected, atol=tolerance)

# Two instructions for each of the 36 of 64 blocks that a query sees into.
assert sum(map(int, re.findall(r"matrix (\d+)", counters))) == 72, counters
