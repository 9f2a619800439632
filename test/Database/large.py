# REQUIRES: endurance
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""A database of a million records opens and answers in under a second of wall time."""

import contextlib
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

RECORDS = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
COMPILE = ["autosched-opt", sys.argv[1], "-o", "out.mlir"]


def get_seconds(command):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def look_up(key):
    return (
        get_seconds([*COMPILE, "--autosched=device=gfx803 trials=0 db=large.db"]),
        get_seconds(["autosched-db", "best", "large.db", f"--task={key}"]),
    )


tuning = "--autosched=device=gfx803 on=emulator trials=160 db=large.db"
subprocess.run([*COMPILE, tuning], check=True, capture_output=True)
with contextlib.closing(sqlite3.connect("large.db", isolation_level=None)) as database:
    [(key, own)] = database.execute("SELECT min(task), count(*) FROM trials")
    small, expected = look_up(key), Path("out.mlir").read_text()

    # Copies of the two tasks, under other keys and with other extents.
    columns = ", ".join(
        row[1] for row in database.execute("PRAGMA table_info(trials)").fetchall()[2:]
    )
    database.executescript(f"""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        CREATE TEMP TABLE own AS SELECT * FROM trials;
        CREATE TEMP TABLE copies AS WITH RECURSIVE counter(n) AS (
          SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < {RECORDS // own})
          SELECT n FROM counter;
        INSERT INTO trials (task, {columns})
          SELECT n || '-' || task, {columns} FROM copies CROSS JOIN own;
        INSERT INTO tasks
          SELECT n || '-' || task, name, kind, json_set(extents, '$[0]', n) FROM copies, tasks;
    """)
    [(records, tasks)] = database.execute(
        "SELECT count(*), count(DISTINCT task) FROM trials"
    )

large = look_up(key)
gigabytes = Path("large.db").stat().st_size / 1e9
Path("large.db").unlink()
print(f"{own} records: compiling {small[0]:.3f} s, best {small[1]:.3f} s")
print(f"{records} records of {tasks} tasks, {gigabytes:.1f} GB: ", end="")
print(f"compiling {large[0]:.3f} s, best {large[1]:.3f} s")
assert Path("out.mlir").read_text() == expected
assert records >= RECORDS and max(large) < 1
