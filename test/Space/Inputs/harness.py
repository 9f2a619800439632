"""Gives functions random schedules, and checks them against the CPU reference."""

import subprocess
import sys


def check_random_schedules(folder, functions, device, seed, *preferred_sketch):
    """Exits unless all are right. Returns the line that describes each draw."""
    folder.mkdir(parents=True, exist_ok=True)

    def run(*command, output=None):
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
        if output:
            (folder / output).write_text(result.stdout)
        return result

    (folder / "original.mlir").write_text("\n".join(functions))
    # A random schedule may spill more than a search would accept.
    limits = f"device={device} max-scratch-bytes=65536 max-spills=65536"
    stages = [f"--autosched-set-device={limits}", "--autosched-prepare"]
    stages.append("--autosched-partition")
    run("autosched-opt", "original.mlir", *stages, output="tasks")
    draw = ["autosched-test-draw", "tasks", seed, *preferred_sketch]
    draws = run(*draw, output="scheduled.mlir").stderr
    (folder / "draws.txt").write_text(draws)
    stages = [f"--autosched-{stage}" for stage in ("apply", "plan", "verify", "lower")]
    run("autosched-opt", "scheduled.mlir", *stages, output="compiled.mlir")

    # A few results are all zero, which the check refuses to count as proof.
    check = ["autosched-run", "compiled.mlir", "--check=original.mlir"]
    result = subprocess.run(check, cwd=folder, capture_output=True, text=True)
    passed = result.stdout.count(": check passed")
    proves_nothing = result.stdout.count(": check inconclusive")
    count = len(functions)
    if passed + proves_nothing != count or proves_nothing > count / 10:
        sys.exit(result.stdout + result.stderr)
    return draws.splitlines()
