# RUN: %python %s %{workloads} | diff %S/../Inputs/task-keys.txt -
"""The workloads' tasks keep their keys, under which users have stored their trials.

A task that is cut anew on purpose gets a new line, and the changelog says so.
"""

import re
import subprocess
import sys
from pathlib import Path

CASES = [
    ("blocks", "f32"),
    ("conformance", "f32"),
    ("convolutions", "f32"),
    ("gemms", "f32"),
    ("resnet50", "f32"),
    ("resnet50", "f16"),
    ("transformer", "f32"),
    ("transformer", "bf16"),
]

for name, precision in CASES:
    command = [
        "autosched-opt",
        Path(sys.argv[1]) / f"{name}.mlir",
        f"--autosched-prepare=precision={precision}",
        "--autosched-partition",
        "--remarks-filter=tasks",
    ]
    remarks = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    for task, key in sorted(set(re.findall(r"@(\w+) has the key (\w+)", remarks))):
        print(name, precision, key, task)
