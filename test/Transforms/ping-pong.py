# RUN: %python %s %t
"""Waves that take turns are free of hazards, and sum as any other pipeline does."""

import subprocess
import sys
from pathlib import Path

import numpy as np

M, N, K = 70, 136, 328
PROGRAM = f"""
!a = tensor<{M}x{K}xf16>
!b = tensor<{N}x{K}xf16>
!c = tensor<{M}x{N}xf32>
func.func @product(%a: !a, %b: !b) -> !c {{
  %zeros = arith.constant dense<0.0> : !c
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  return %0 : !c
}}"""
SCHEDULE = """
!op = !transform.any_op
module attributes {{autosched.schedule_version = 2, transform.with_named_sequence}} {{
transform.named_sequence @schedule(%task: !op {{transform.readonly}}) {{
  %root = transform.structured.match attributes {{autosched.root}} in %task
      : (!op) -> !op
  %gemm = transform.autosched.view_as_contraction %root : (!op) -> !op
  %tile = transform.autosched.tile_to_workgroups %gemm tile [64, 64] : (!op) -> !op
  %step, %loop = transform.autosched.tile_reduction %tile by 64 : (!op) -> (!op, !op)
  transform.autosched.promote_to_lds %step operand 0 vector 8 : (!op) -> ()
  transform.autosched.promote_to_lds %step operand 1 transpose vector 8 along 0
      : (!op) -> ()
  transform.autosched.bind_matrix %step instruction [16, 16, 16] waves [2, 4]
      : (!op) -> ()
  {steps}
  transform.yield
}}}}"""

folder = Path(sys.argv[1])
(folder / "schedules").mkdir(parents=True, exist_ok=True)
(folder / "f.mlir").write_text(PROGRAM)
rng = np.random.default_rng(0)
a, b = (rng.standard_normal((rows, K)).astype(np.float16) for rows in (M, N))
np.save(folder / "a.npy", a)
np.save(folder / "b.npy", b)


def optimize(*arguments: str) -> None:
    subprocess.run(["autosched-opt", *arguments], cwd=folder, check=True)


def apply(device: str, *steps: str) -> str:
    """Returns the module with the kernel's gpu.func."""
    text = "\n".join(f"transform.autosched.{step} : (!op) -> ()" for step in steps)
    path = folder / f"schedules/matmul_{M}x{N}x{K}_tb_f16.schedule.mlir"
    path.write_text(SCHEDULE.format(steps=text))
    stages = [f"set-device=device={device}", "prepare", "partition"]
    stages += ["search=trials=0 schedules=schedules", "apply"]
    optimize("f.mlir", *(f"--autosched-{stage}" for stage in stages), "-o=kernel.mlir")
    return (folder / "kernel.mlir").read_text()


def run(module: str) -> subprocess.CompletedProcess[str]:
    (folder / "kernel.mlir").write_text(module)
    stages = (f"--autosched-{stage}" for stage in ("plan", "verify", "lower"))
    optimize("kernel.mlir", *stages, "-o=lowered.mlir")
    command = ["autosched-run", "lowered.mlir", "--on=emulator", "--hazards"]
    command += ["--input=a.npy", "--input=b.npy", "--output=c.npy"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def compute(module: str) -> np.ndarray:
    result = run(module)
    assert result.returncode == 0, result.stdout + result.stderr
    return np.load(folder / "c.npy")


expected = compute(apply("gfx942", "pipeline %loop stages 2"))
assert np.allclose(expected, a.astype(float) @ b.astype(float).T, rtol=0, atol=1e-3)

for device, options, *more in [
    ("gfx942", "clusters 4 buffers 1"),
    ("gfx942", "clusters 2 buffers 2", "unroll %loop by 4"),
    ("gfx942", "clusters 1 buffers 2"),
    ("gfx950", "clusters 1 buffers 4 async"),
    ("gfx950", "clusters 4 buffers 8 async", "unroll %loop by 6"),
    ("gfx950", "clusters 2 buffers 2 async"),
]:
    module = apply(device, f"ping_pong %loop {options}", *more)
    assert module.count("autosched.stagger") == 2, options
    assert compute(module).tobytes() == expected.tobytes(), options

# A thread copies a tile of both factors in two instructions, and the newer tile
# stays in flight. With one more in flight, the emulator objects.
assert "load(2)" in module
result = run(module.replace("load(2)", "load(3)"))
assert result.returncode != 0 and "missing wait" in result.stdout + result.stderr
