# REQUIRES: corpus
# RUN: %python %s %{corpus}
"""Programs of other projects leave no tensor work on the host."""

import re
import subprocess
import sys
from pathlib import Path

LEFT_ON_HOST = re.compile(r"linalg\.\w+|tensor\.(pad|concat|generate|\w+_slice)")

paths = sorted(Path(sys.argv[1]).glob("*.mlir"))
assert paths
for path in paths:
    process = subprocess.run(
        ["autosched-opt", path, "--autosched-prepare", "--autosched-partition"],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    left = LEFT_ON_HOST.search(process.stdout[: process.stdout.index("autosched.task")])
    assert not left, f"{path.name}: {left[0]} is left on the host"
