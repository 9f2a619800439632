# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""Whatever a task is called, its files stay in the dump folder and its name stays text."""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


tasks = run(
    "autosched-opt", sys.argv[1], "--autosched-prepare", "--autosched-partition"
)
NAMES = {
    "map_1000_add": "../../x'); DROP TABLE trials; --\"\n/é",
    "matmul_24x32x32": "/" + "long/" * 100,
}
for plain, name in NAMES.items():
    escaped = "".join(f"\\{byte:02X}" for byte in name.encode())
    assert f"@{plain}" in tasks
    tasks = tasks.replace(f"@{plain}", f'@"{escaped}"')
Path("work/é dump").mkdir(parents=True)
Path("tasks.mlir").write_text(tasks)

options = "device=gfx803 measure=model db=work/tuning.db report=work/report.json"
tuned = run("autosched-opt", "tasks.mlir", f"--autosched={options} dump='work/é dump'")
files = {path for path in Path().rglob("*") if path.is_file()}
dumped = set(Path("work/é dump").iterdir())
assert files - dumped == {
    Path(p) for p in ["tasks.mlir", "work/tuning.db", "work/report.json"]
}
assert (
    sorted(path.suffix for path in dumped)
    == [".hsaco"] * 2 + [".mlir"] * 2 + [".s"] * 2
)

stored = sqlite3.connect("work/tuning.db").execute(
    "SELECT DISTINCT task_name FROM trials"
)
reported = json.loads(Path("work/report.json").read_text())["tasks"]
assert (
    {name for (name,) in stored}
    == {task["name"] for task in reported}
    == set(NAMES.values())
)
for name in NAMES.values():
    assert "named_sequence" in run(
        "autosched-db", "best", "work/tuning.db", f"--task={name}"
    )

# The files are found again, and the result runs.
again = "--autosched=device=gfx803 trials=0 schedules='work/é dump' report=again.json"
assert run("autosched-opt", "tasks.mlir", again) == tuned
assert {
    task["origin"] for task in json.loads(Path("again.json").read_text())["tasks"]
} == {"user"}
Path("tuned.mlir").write_text(tuned)
run("autosched-run", "tuned.mlir", "--on=emulator", f"--check={sys.argv[1]}")
