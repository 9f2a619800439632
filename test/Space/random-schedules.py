# RUN: %python %s %t gfx803 1 | FileCheck %s
# RUN: %python %s %t gfx942 3 | FileCheck %s
# CHECK: right: contraction map plain reduction rows transpose winograd2 winograd4
"""Random ops under random schedules agree with the CPU reference.

Arguments: a folder to work in, a device, a seed, and optionally the number of
functions.
"""

import random
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from problems import KINDS, draw_function

folder, device, seed = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
count = int(sys.argv[4]) if len(sys.argv) > 4 else 8 * len(KINDS)
folder.mkdir(parents=True, exist_ok=True)


def run(*command, output=None):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    if output:
        (folder / output).write_text(result.stdout)
    return result


generator = random.Random(seed)
functions = [draw_function(generator, number) for number in range(count)]
(folder / "original.mlir").write_text("\n".join(functions))

# A random schedule may spill more than a search would accept.
limits = f"device={device} max-scratch-bytes=65536 max-spills=65536"
stages = [f"--autosched-set-device={limits}", "--autosched-prepare"]
run("autosched-opt", "original.mlir", *stages, "--autosched-partition", output="tasks")
draws = run("autosched-test-draw", "tasks", seed, output="scheduled.mlir").stderr
(folder / "draws.txt").write_text(draws)
stages = [f"--autosched-{stage}" for stage in ("apply", "plan", "verify", "lower")]
run("autosched-opt", "scheduled.mlir", *stages, output="compiled.mlir")

# A few results are all zero, which the check refuses to count as proof.
check = ["autosched-run", "compiled.mlir", "--check=original.mlir"]
result = subprocess.run(check, cwd=folder, capture_output=True, text=True)
passed = result.stdout.count(": check passed")
proves_nothing = result.stdout.count(": check inconclusive")
if passed + proves_nothing != count or proves_nothing > count / 10:
    sys.exit(result.stdout + result.stderr)
print("right:", *sorted({line.split()[1] for line in draws.splitlines()}))
