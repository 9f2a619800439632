# RUN: %python %s %t
"""Denormal factors count, unless `flush-denormals` is given.

The matrix instructions of gfx90a flush them, as does the multiply-add of gfx803.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

M, N, K = 70, 50, 136
PRODUCT = f"""
!a = tensor<{M}x{K}xf32>
!b = tensor<{K}x{N}xf32>
!c = tensor<{M}x{N}xf32>
func.func @f(%wideA: !a, %wideB: !b, %c: !c) -> !c {{
  %a = CAST %wideA : !a to tensor<{M}x{K}xTYPE>
  %b = CAST %wideB : !b to tensor<{K}x{N}xTYPE>
  %y = linalg.matmul ins(%a, %b : tensor<{M}x{K}xTYPE>, tensor<{K}x{N}xTYPE>)
                     outs(%c : !c) -> !c
  return %y : !c
}}"""
ATTENTION = """
!x = tensor<1x64x64xf16>
!s = tensor<1x64x64xf32>
func.func @f(%q: !x, %k: !x, %v: !x) -> !s {
  %zero = arith.constant dense<0.0> : !s
  %s = linalg.batch_matmul ins(%q, %k : !x, !x) outs(%zero : !s) -> !s
  %wide = linalg.softmax dimension(2) ins(%s : !s) outs(%zero : !s) -> !s
  %p = arith.truncf %wide : !s to !x
  %y = linalg.batch_matmul ins(%p, %v : !x, !x) outs(%zero : !s) -> !s
  return %y : !s
}"""
folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
rng = np.random.default_rng(0)


def run(*command, given=None):
    result = subprocess.run(
        command, input=given, cwd=folder, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


def build(program, device, sketch, seed=0):
    first = [f"--autosched-set-device=device={device}", "--autosched-prepare"]
    tasks = run("autosched-opt", *first, "--autosched-partition", given=program)
    drawn = run("autosched-test-draw", "-", str(seed), sketch, given=tasks.stdout)
    assert f" {sketch} " in drawn.stderr, drawn.stderr
    last = [f"--autosched-{stage}" for stage in ("apply", "plan", "lower")]
    run("autosched-opt", *last, "-o", "compiled.mlir", given=drawn.stdout)


def call(*inputs):
    for number, values in enumerate(inputs):
        np.save(folder / f"{number}.npy", values)
    given = [f"--input={number}.npy" for number in range(len(inputs))]
    run("autosched-run", "compiled.mlir", "--on=emulator", *given, "--output=y.npy")
    return np.load(folder / "y.npy")


def draw(shape, unit):
    """Multiples of `unit` that every type holds exactly."""
    return (rng.integers(-100, 100, shape) * unit).astype(np.float32)


def is_right(a, b, start=0.0):
    a64, b64 = a.astype(np.float64), b.astype(np.float64)
    got = call(a, b, np.full((M, N), start, np.float32))
    with np.errstate(invalid="ignore"):
        want, bound = a64 @ b64 + start, 1e-6 * (abs(a64) @ abs(b64) + start)
        return np.where(np.isfinite(want), abs(got - want) <= bound, got == want).all()


def build_product(element, *arguments):
    cast = "arith.bitcast" if element == "f32" else "arith.truncf"
    build(PRODUCT.replace("CAST", cast).replace("TYPE", element), *arguments)


A, B = (M, K), (K, N)
for seed in range(2):
    build_product("f16", "gfx90a", "matrix", seed)
    assert is_right(draw(A, 2**-24), draw(B, 2**-1))
    assert is_right(draw(A, 2**-24), draw(B, 2**-24))
    assert is_right(np.full(A, 63.96875, np.float32), draw(B, 2**-24))
    assert is_right(np.full(A, -64, np.float32), draw(B, 2**-24))
    assert is_right(draw(A, 1), draw(B, 2**-1), start=2.0**127)
    # Only some waves and steps meet these.
    outliers = draw(A, 2**-24)
    outliers[3, 5], outliers[M - 1, K - 1] = 65504, np.inf
    assert is_right(outliers, abs(draw(B, 2**-24)) + 2**-24)

    build_product("bf16", "gfx90a", "matrix", seed)
    assert is_right(draw(A, 2**-133), draw(B, 2.0**100))
    assert is_right(draw(A, 2**-70), draw(B, 2**-70))
    assert is_right(draw(A, 2**-56), draw(B, 2.0**40))

for element, chip, sketch, unit in (
    ("f16", "gfx90a", "matrix", 2**-24),
    ("f32", "gfx803", "contraction", 2**-140),
):
    for flushes in (False, True):
        option = " flush-denormals=true" * flushes
        build_product(element, chip + option, sketch)
        assert is_right(draw(A, unit), draw(B, 4)) != flushes, (chip, flushes)

# The scores need the queries' denormals, and the result the values'.
q, k, v = (draw((1, 64, 64), x).astype(np.float16) for x in (2**-21, 512, 2**-24))
powers = np.exp(q.astype(np.float64) @ k - 100)
want = powers / powers.sum(-1, keepdims=True) @ v
for seed in range(2):
    build(ATTENTION, "gfx90a", "attention", seed)
    assert abs(call(q, k, v) - want).max() < 2e-3 * abs(want).max()
