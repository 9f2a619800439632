# RUN: %python %s %t
"""Each spelling of argmax gives its original's result under random schedules,
with NaNs, infinities and ties among the terms."""

import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
SELECT = "%value = arith.select %take, %x, %best : f32"
BODIES = {
    "first_nan": f"""%beats = arith.cmpf oORDER, %x, %best : f32
        %nan = arith.cmpf uno, %x, %x : f32
        %number = arith.cmpf ord, %best, %best : f32
        %first = arith.andi %nan, %number : i1
        %take = arith.ori %beats, %first : i1
        {SELECT}""",
    "tosa": f"""%beats = arith.cmpf uORDER, %x, %best : f32
        %number = arith.cmpf oeq, %best, %best : f32
        %take = arith.andi %beats, %number : i1
        {SELECT}""",
    "skips": f"%take = arith.cmpf oORDER, %x, %best : f32\n{SELECT}",
    "torch_mlir": """%take = arith.cmpf oORDER, %x, %best : f32
        %value = arith.EXTREMUM %x, %best : f32""",
}
PROGRAM = """
func.func @f(%terms: tensor<8xLENGTHxf32>) -> (tensor<8xf32>, tensor<8xi64>) {
  %least = arith.constant dense<START> : tensor<8xf32>
  %zero = arith.constant dense<0> : tensor<8xi64>
  %0:2 = linalg.generic {iterator_types = ["parallel", "reduction"],
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>,
                       affine_map<(i, k) -> (i)>]}
      ins(%terms : tensor<8xLENGTHxf32>)
      outs(%least, %zero : tensor<8xf32>, tensor<8xi64>) {
  ^bb0(%x: f32, %best: f32, %where: i64):
    %k = linalg.index 1 : index
    %here = arith.index_cast %k : index to i64
    BODY
    %position = arith.select %take, %here, %where : i64
    linalg.yield %value, %position : f32, i64
  } -> (tensor<8xf32>, tensor<8xi64>)
  return %0#0, %0#1 : tensor<8xf32>, tensor<8xi64>
}
"""


def run(*command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def expect(form, row):
    """Of an argmax."""
    nans = np.flatnonzero(np.isnan(row))
    if form == "skips" or not nans.size:
        position = np.argmax(np.where(np.isnan(row), -np.inf, row))
        return np.fmax(row[position], -np.inf), position
    if form == "torch_mlir":
        return np.nan, np.argmax(row[: nans[0]]) if nans[0] else 0
    return np.nan, nans[0]


random = np.random.default_rng(0)
steps = set()
for seed in range(16):
    form = list(BODIES)[seed % 4]
    sign = -1 if seed // 4 % 2 else 1
    length = [4099, 6000, 333][seed % 3]
    terms = random.integers(-500, 500, (8, length)).astype(np.float32)
    for row, count in enumerate([1, 2, 20]):
        terms[row, random.integers(0, length, count)] = np.nan
    terms[3], terms[4], terms[5, -1] = np.nan, -np.inf, np.nan
    terms[6, random.integers(0, length, 3)] = np.inf
    np.save(folder / "x.npy", sign * terms)

    text = PROGRAM.replace("BODY", BODIES[form])
    for word, value in {
        "LENGTH": "?" if seed > 11 else str(length),
        "START": "0xFF800000" if sign > 0 else "0x7F800000",
        "ORDER": "gt" if sign > 0 else "lt",
        "EXTREMUM": "maximumf" if sign > 0 else "minimumf",
    }.items():
        text = text.replace(word, value)
    (folder / "in.mlir").write_text(text)
    stages = ["set-device=device=gfx942", "prepare", "partition"]
    run("autosched-opt", "in.mlir", *(f"--autosched-{s}" for s in stages), "-o", "t")
    scheduled = run("autosched-test-draw", "t", str(seed), "reduction").stdout
    (folder / "s").write_text(scheduled)
    steps |= {(form, s) for s in ("split", "slice") if f"{s}_reduction" in scheduled}
    stages = ["apply", "plan", "verify", "lower"]
    run("autosched-opt", "s", *(f"--autosched-{s}" for s in stages), "-o", "out")
    run("autosched-run", "out", "--input=x.npy", "--output=v.npy", "--output=p.npy")
    values, positions = zip(*(expect(form, row) for row in terms), strict=True)
    np.testing.assert_array_equal(sign * np.load(folder / "v.npy"), values, form)
    np.testing.assert_array_equal(np.load(folder / "p.npy"), positions, form)
# Each form is recognised, and so gets both ways of sharing a reduction.
assert len(steps) == 2 * len(BODIES), steps
