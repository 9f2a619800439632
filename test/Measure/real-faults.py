# REQUIRES: nvidia-gpu
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""On a real GPU, a search survives a kernel that faults and one that never ends."""

import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

saboteur = Path(__file__).parent / "Inputs" / "saboteur.py"
Path("bin").mkdir()
shutil.copy(shutil.which("autosched-worker"), "bin")
compiler = Path("bin/autosched-compiler")
real = shutil.which(compiler.name)
compiler.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{saboteur}" "{real}"\n')
compiler.chmod(0o755)

options = "entry=layers on=cuda jobs=1 trials=10 timeout=2 db=tuning.db"
options += " compilers='bin/autosched-worker --serve'"
subprocess.run(
    ["autosched-opt", sys.argv[1], "-o", "out", f"--autosched={options}"], check=True
)
subprocess.run(["autosched-run", "out", f"--check={sys.argv[1]}"], check=True)

sql = "SELECT failure, message, latency_us FROM trials WHERE NOT retiming ORDER BY id"
rows = sqlite3.connect("tuning.db").execute(sql).fetchall()
print(*rows, sep="\n")
assert [failure for failure, _, _ in rows] == [
    "device-fault" if trial in (1, 4) else None for trial in range(10)
]
assert "CUDA_ERROR_ILLEGAL_ADDRESS" in rows[1][1]
assert "gave no answer within 2 s" in rows[4][1]
