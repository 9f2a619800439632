# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""A database that is cut anywhere is noticed, and is left as it is."""

import random
import subprocess
import sys
from pathlib import Path


def tune(options):
    options = f"--autosched=device=gfx803 entry=sum measure=model {options}"
    return ["autosched-opt", sys.argv[1], "-o", "out", options]


def expect(command, status, *texts):
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == status and any(text in run.stderr for text in texts), run


subprocess.run(tune("db=whole.db"), check=True)
whole, cut = Path("whole.db").read_bytes(), Path("cut.db")
sizes = [1, 16, 100, len(whole) - 1, *range(4096, len(whole), 4096)]
for size in sizes + random.Random(0).sample(range(1, len(whole)), 10):
    cut.write_bytes(whole[:size])
    expect(["autosched-db", "show", cut], 1, "is cut short", "is not a tuning database")

cut.write_bytes(whole[:-1])
for command in (
    tune("db=cut.db"),
    tune("db=cut.db trials=0"),
    ["autosched-db", "merge", "whole.db", cut],
    ["autosched-db", "merge", cut, "whole.db"],
):
    expect(command, 1, "db 'cut.db' is cut short or damaged")
    assert cut.read_bytes() == whole[:-1]

# An empty file may also be a new one from mktemp.
cut.write_bytes(b"")
expect(["autosched-db", "export", cut], 1, "db 'cut.db' is empty")
expect(tune("db=cut.db trials=0"), 0, "db 'cut.db' is empty")
expect(tune("db=cut.db"), 0, "db 'cut.db' is empty")
subprocess.run(["autosched-db", "show", cut], check=True)
