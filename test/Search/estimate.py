# RUN: %python %s %{inputs}/two-tasks.mlir %{cases}/conv_uneven_padding.mlir %{cases}/softmax_after_mask.mlir %t
"""The table's total covers every kernel: in the emulator it is the program's time."""

import json
import math
import subprocess
import sys
from pathlib import Path

*programs, scratch = sys.argv[1:]
module, report, run = (Path(scratch + end) for end in (".mlir", ".json", ".run.json"))
for program in programs:
    options = f"--autosched=device=gfx803 on=emulator jobs=1 trials=6 report='{report}'"
    subprocess.run(["autosched-opt", program, options, "-o", module], check=True)
    timing = ["--on=emulator", "--benchmark", f"--json={run}"]
    subprocess.run(["autosched-run", module, *timing], check=True)
    estimate = json.loads(report.read_text())
    whole_us = sum(f["median_us"] for f in json.loads(run.read_text())["functions"])
    assert estimate["source"] == "emulated", estimate
    assert math.isclose(estimate["total_us"], whole_us, rel_tol=1e-3), (
        program,
        whole_us,
    )
