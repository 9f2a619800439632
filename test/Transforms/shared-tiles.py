# RUN: %python %s %t gfx942 1
# RUN: %python %s %t gfx950 2
# RUN: %python %s %t gfx1100 3
"""Persistent workgroups and Stream-K are right, and do each step of each tile once.

Arguments: a folder to work in, a device and a seed.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

PRODUCT = """
func.func @f(%a: tensor<{m}x{k}xf16>, %b: tensor<{k}x{n}xf16>, %c: !c) -> !c {{
  %0 = linalg.matmul ins(%a, %b : tensor<{m}x{k}xf16>, tensor<{k}x{n}xf16>)
      outs(%c : !c) -> !c
  %1 = arith.negf %0 : !c
  return %1 : !c
}}"""
SCHEDULE = """
!op = !transform.any_op
module attributes {{autosched.schedule_version = 1, transform.with_named_sequence}} {{
  transform.named_sequence @schedule(%task: !op {{transform.readonly}}) {{
    %root = transform.structured.match attributes {{autosched.root}} in %task
        : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %root tile [32, 32] : (!op) -> !op
    transform.autosched.order_workgroups %tile group {} dies {} : (!op) -> ()
    transform.autosched.fuse_epilogue %tile : (!op) -> ()
    %own:2 = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    {}
    transform.yield
  }}
}}"""

folder, device, seed = Path(sys.argv[1]), *sys.argv[2:]
folder.mkdir(exist_ok=True)
rng = random.Random(seed)


def run(*command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def step(text):
    return f"transform.autosched.{text} : (!op) -> ()"


def bind(name):
    pipelines = [
        "pipeline {} stages 2",
        "pipeline {} stages 3",
        "pipeline_async {} stages 3",
    ]
    return [
        step(f"promote_to_lds %{name}#0 operand 0 vector 8"),
        step(f"promote_to_lds %{name}#0 operand 1 vector 8"),
        step(f"bind_matrix %{name}#0 instruction [16, 16, 16] waves [1, 2]"),
        step(rng.choice(pipelines).format(f"%{name}#1")),
    ]


def count_instructions(m, n, k, stream=None, persist=None, dynamic=False):
    """Returns the workgroups and the steps that each kernel executes."""
    steps = bind("own")
    if stream:
        steps.insert(
            0,
            "%shared:2 = transform.autosched.stream_reduction %own#0 "
            "tiles {} workgroups {} : (!op) -> (!op, !op)".format(*stream),
        )
        steps += bind("shared")
    if persist:
        steps.append(step(f"persist %own#0 workgroups {persist}"))
    order = rng.choice([1, 2, 4]), rng.choice([1, 3, 8])
    schedules = folder / f"{m}x{n}x{k}"
    schedules.mkdir(exist_ok=True)
    prefix, depth = ("dynamic_", "?") if dynamic else ("", k)
    (schedules / f"{prefix}matmul_{m}x{n}x{k}_f16_neg.schedule.mlir").write_text(
        SCHEDULE.format(*order, "\n".join(steps))
    )
    (folder / "f.mlir").write_text(
        f"!c = tensor<{m}x{n}xf32>" + PRODUCT.format(m=m, n=n, k=depth)
    )
    options = f"--autosched=device={device} trials=0 schedules={schedules.name}"
    options += f" sizes={k}" * dynamic
    run("autosched-opt", "f.mlir", options, "-o", "compiled.mlir")
    checks = "--check=f.mlir", "--hazards", "--counters", "--json=counters.json"
    run("autosched-run", "compiled.mlir", "--on=emulator", *checks)
    (function,) = json.loads((folder / "counters.json").read_text())["functions"]
    # Two waves do a step in 8 instructions.
    return [(one["waves"] / 2, one["matrix"] / 8) for one in function["kernels"]]


# 305 tiles of 20 steps on 304 units: no workgroup takes over 20, and the rest take one.
kernels = count_instructions(5 * 32, 61 * 32, 20 * 32, stream=(305, 304))
assert sorted(kernels) == [(290, 305 * 19), (305, 305)], kernels

# A dynamic reduction is streamed too, and may be shorter than the pipeline.
kernels = count_instructions(70, 96, 328, stream=(7, 5), dynamic=True)
assert len(kernels) == 2, kernels
assert sum(steps for _, steps in kernels) <= 9 * 11, kernels
for k in (0, 19, 33, 517):
    # A masked load from an empty tensor reads padding, which nothing has written.
    checks = "--check=f.mlir", f"--sizes={k}", f"--hazards={int(k > 0)}"
    run("autosched-run", "compiled.mlir", "--on=emulator", *checks)

for number in range(3):
    m, n, k = rng.randint(33, 150), 8 * rng.randint(5, 18), 8 * rng.randint(9, 60)
    tiles = -(-m // 32) * -(-n // 32)
    stream = number % 3 and (rng.randint(1, tiles), rng.randint(1, 40))
    persist = number % 3 != 1 and rng.randint(1, tiles - 1)
    kernels = count_instructions(m, n, k, stream, persist)
    # The back end may skip an instruction whose results are all beyond the edge.
    assert sum(steps for _, steps in kernels) <= tiles * -(-k // 32), kernels
    assert (persist or tiles) in [workgroups for workgroups, _ in kernels], kernels
