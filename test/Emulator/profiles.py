# RUN: %python %s %t gfx906 1
# RUN: %python %s %t gfx90a 2
# RUN: %python %s %t gfx950 3
# RUN: %python %s %t gfx1100 4
"""Each kernel's profile agrees with what the emulator counts, under random schedules.

Matrix instructions and barriers must be equal. Accesses to LDS and to memory must be
within 10% in every kernel with matrix instructions, and in 85% of all kernels. In the rest,
LLVM has spilled or merged otherwise than expected, or a branch on data is taken.

Arguments: a folder to work in, a device and a seed.
"""

import json
import math
import random
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Space" / "Inputs"))
from attention import draw_attention
from problems import Function, contraction, convolution, draw_function

folder, device, seed = Path(sys.argv[1]), *sys.argv[2:]
folder.mkdir(parents=True, exist_ok=True)


def run(*command):
    return subprocess.check_output(command, cwd=folder, text=True)


def draw_functions(generator):
    for number in range(13):
        yield draw_function(generator, number)
    for number in range(3):
        yield draw_attention(generator, number, "f16")
    # Only long loops over whole vectors get the deeper pipelines.
    for number in range(8):
        f = Function(generator)
        f.product_types = [("f16", "f32")]
        if number % 2:
            results = convolution(f, [16, 32, 48])
        else:
            results = contraction(f, [16, 48, 64, 80], [128, 272, 512])
        yield f.finish(f"product_{number}", *results)


def count():
    """Returns each kernel's profile, and its counters."""
    (folder / "original.mlir").write_text(
        "\n".join(draw_functions(random.Random(seed)))
    )
    limits = f"device={device} max-scratch-bytes=65536 max-spills=65536"
    front = [
        f"--autosched-{x}" for x in (f"set-device={limits}", "prepare", "partition")
    ]
    run("autosched-opt", "original.mlir", *front, "-o", "tasks.mlir")
    (folder / "scheduled.mlir").write_text(
        run("autosched-test-draw", "tasks.mlir", seed)
    )
    back = [f"--autosched-{x}" for x in ("apply", "print-profiles", "plan", "lower")]
    printed = run("autosched-opt", "scheduled.mlir", *back, "-o", "lowered.mlir")
    run("autosched-run", "lowered.mlir", "--counters", "--json=run.json")
    functions = json.loads((folder / "run.json").read_text())["functions"]
    counted = {kernel["name"]: kernel for x in functions for kernel in x["kernels"]}
    profiles = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    return [(profile, counted[profile["name"]]) for profile in profiles]


def compare(profile, counted):
    """Yields each count's name, its value in the profile and in the emulator."""

    def total(*keys):
        once, step = profile["once"], profile["per_step"]
        return sum(once[key] + profile["steps"] * step[key] for key in keys)

    waves = counted["waves"] / counted["launches"]
    workgroups = math.prod(profile["grid"])
    expected = {
        "matrix": total("matrix_instructions"),
        # LLVM drops the barriers of a workgroup that is one wave.
        "barrier": total("barriers") if waves > workgroups else 0,
        "lds": total("lds_reads", "lds_writes"),
        "vector_memory": total("global_loads", "global_stores"),
    }
    for name, value in expected.items():
        yield name, value, counted[name] / counted["waves"]


pairs = count()
close = 0
for profile, counted in pairs:
    counts = {name: values for name, *values in compare(profile, counted)}
    assert math.isclose(*counts["matrix"]), (profile["name"], counts)
    assert math.isclose(*counts["barrier"]), (profile["name"], counts)
    is_close = all(abs(a - b) <= 0.1 * b for a, b in counts.values())
    assert is_close or not counted["matrix"], (profile["name"], counts)
    close += is_close

assert close >= 0.85 * len(pairs), (close, len(pairs))
assert sum(counted["barrier"] > 0 for _, counted in pairs) >= 5
assert sum(counted["matrix"] > 0 for _, counted in pairs) >= 5 or device == "gfx906"
