# RUN: %python %s %t
"""Under Winograd, a NaN, an infinity or a huge input reaches only the results
that read it, and ordinary data is not computed twice."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
# The direct sum must see through the pad and the product by 2 as well.
PROGRAM = """
!x = tensor<2x12x13x18xf32>
!padded = tensor<2x12x15x20xf32>
!w = tensor<24x12x3x3xf32>
!y = tensor<2x24x13x18xf32>
func.func @conv(%x: !x, %w: !w, %start: !y) -> !y {
  %zero = arith.constant 0.0 : f32
  %two = arith.constant dense<2.0> : !x
  %doubled = arith.mulf %x, %two : !x
  %padded = tensor.pad %doubled low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : !x to !padded
  %sum = linalg.conv_2d_nchw_fchw ins(%padded, %w : !padded, !w) outs(%start : !y) -> !y
  %y = arith.negf %sum : !y
  return %y : !y
}
"""


def run(*command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def check(image, bound):
    """Returns the number of instructions that ran."""
    np.save(folder / "x.npy", image)
    files = ["--input=x.npy", "--input=w.npy", "--input=start.npy", "--output=y.npy"]
    run("autosched-run", "out", *files, "--hazards", "--counters", "--json=run.json")
    padded = np.pad(2 * image.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    with np.errstate(invalid="ignore"):
        exact = -np.einsum("nchwrs,fcrs->nfhw", windows, taps) - start
    result, is_finite = np.load(folder / "y.npy"), np.isfinite(exact)
    np.testing.assert_array_equal(result[~is_finite], exact[~is_finite])
    largest = np.abs(np.where(is_finite, exact, 0)).max(axis=1, keepdims=True)
    error = np.abs(result[is_finite] - exact[is_finite])
    assert (error <= bound * np.broadcast_to(largest, exact.shape)[is_finite]).all()
    return count_loads(json.loads((folder / "run.json").read_text()))


def count_loads(report):
    return report["functions"][0]["kernels"][-1]["load_bytes"]


def plant(values):
    image = ordinary.copy()
    image.flat[random.choice(image.size, len(values), replace=False)] = values
    return image


random = np.random.default_rng(0)
ordinary = np.maximum(random.standard_normal((2, 12, 13, 18), np.float32), 0)
taps = random.standard_normal((24, 12, 3, 3), np.float32)
start = random.standard_normal((2, 24, 13, 18), np.float32) / 8
np.save(folder / "w.npy", taps)
np.save(folder / "start.npy", start)
(folder / "in.mlir").write_text(PROGRAM)
for seed, (device, sketch, bound) in enumerate(
    [
        ("gfx803", "winograd2", 1e-5),
        ("gfx803", "winograd4", 2e-3),
        ("gfx942", "winograd4", 2e-3),
        ("gfx1100", "winograd4", 2e-3),
    ]
):
    stages = [f"set-device=device={device}", "prepare", "partition"]
    run("autosched-opt", "in.mlir", *(f"--autosched-{s}" for s in stages), "-o", "t")
    draw = run("autosched-test-draw", "t", str(seed), sketch)
    assert sketch in draw.stderr, draw.stderr
    (folder / "s").write_text(draw.stdout)
    stages = ["apply", "plan", "verify", "lower"]
    run("autosched-opt", "s", *(f"--autosched-{s}" for s in stages), "-o", "out")

    least = check(np.zeros_like(ordinary), 1e-6)
    usual = check(ordinary, 1e-4)
    special = check(plant([np.inf, -np.inf, np.nan] * 3), 1e-4)
    check(plant(10 ** random.uniform(1, 7, 40)), bound)
    check(plant([1e30, -1e20, 1e37]), bound)
    print(device, sketch, least, usual, special)
    assert usual < 1.3 * least < special
