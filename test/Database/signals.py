# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""Runs that are interrupted, killed or side by side lose no trial that has ended."""

import contextlib
import json
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

PROGRAM = sys.argv[1]


def start(name: str, options: str) -> subprocess.Popen[str]:
    options += f" entry=layers device=gfx803 on=emulator jobs=1 report={name}.json"
    command = ["autosched-opt", PROGRAM, "-o", f"{name}.mlir", f"--autosched={options}"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def finish(name: str, process: subprocess.Popen[str]) -> tuple[dict, str]:
    _, log = process.communicate()
    assert process.returncode == 0, log
    return json.loads(Path(f"{name}.json").read_text()), log


def query(path: str, sql: str) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database:
        return database.execute(sql).fetchall()


def read_trials(path: str) -> list[tuple]:
    return query(path, "SELECT sketch, decisions FROM trials WHERE NOT retiming")


def wait_for_trials(path: str, count: int, process: subprocess.Popen[str]) -> int:
    while process.poll() is None:
        with contextlib.suppress(sqlite3.OperationalError):
            if Path(path).exists() and (stored := len(read_trials(path))) >= count:
                return stored
        time.sleep(0.02)
    raise AssertionError(process.communicate()[1])


def test_interrupt() -> None:
    process = start("stopped", "db=stopped.db strategy=random")
    wait_for_trials("stopped.db", 2, process)
    process.send_signal(signal.SIGINT)
    report, log = finish("stopped", process)
    assert report["stopped"] == "interrupted", report
    assert "to continue, run again with db=stopped.db" in log, log
    assert report["new_trials"] == len(read_trials("stopped.db"))
    [(best,)] = query("stopped.db", "SELECT min(latency_us) FROM trials")
    assert report["tasks"][0]["latency_us"] == best
    check = ["autosched-run", "stopped.mlir", "--on=emulator", f"--check={PROGRAM}"]
    subprocess.run(check, check=True)


def test_kill() -> None:
    pauses = random.Random(0)
    stored = 0
    for _ in range(3):
        process = start("killed", "db=killed.db")
        seen = wait_for_trials("killed.db", stored + 1, process)
        time.sleep(pauses.random() / 5)
        process.kill()
        process.communicate()
        # Only a kill in the middle of a commit leaves a journal that counts.
        if not Path("killed.db-journal").exists():
            assert len(read_trials(shutil.copy("killed.db", "copy.db"))) >= seen
        assert query("killed.db", "PRAGMA integrity_check") == [("ok",)]
        stored = len(read_trials("killed.db"))
        assert stored >= seen

    report, _ = finish("killed", start("killed", "db=killed.db trials=2"))
    trials = read_trials("killed.db")
    assert report["tasks"][0]["trials"] == len(trials) == len(set(trials)) == stored + 2


def test_kill_in_a_commit() -> None:
    """A reader undoes the pages that were written, as a writer would."""
    export = ["autosched-db", "export", "killed.db"]
    before, pages = subprocess.check_output(export), Path("killed.db").read_bytes()
    script = """if True:
        import os, sqlite3
        database = sqlite3.connect("killed.db")
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE trials SET sequence = zeroblob(100000)")
        os._exit(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Path("killed.db").read_bytes() != pages
    assert subprocess.check_output(export) == before


def test_log_in_use() -> None:
    """SQLite cannot end a write-ahead log while another program has it open."""
    stored = len(read_trials("killed.db"))
    with contextlib.closing(sqlite3.connect("killed.db")) as reader:
        assert reader.execute("PRAGMA journal_mode = WAL").fetchall() == [("wal",)]
        reader.execute("SELECT * FROM tasks").fetchall()
        finish("killed", start("killed", "db=killed.db trials=2"))
        # Closing the file in this process would drop the reader's lock.
        subprocess.run(["cp", "killed.db", "copy.db"], check=True)
    assert len(read_trials("copy.db")) == stored + 2


def test_no_shared_memory() -> None:
    """A write-ahead log needs it, and the hosts of a network file system have none."""
    assert query("killed.db", "PRAGMA journal_mode") == [("wal",)]
    finish("killed", start("killed", "db=killed.db trials=1"))
    assert query("killed.db", "PRAGMA journal_mode") == [("delete",)]


def test_sharing() -> None:
    runs = {
        name: start(name, f"db=shared.db trials=5 strategy=random seed={seed}")
        for seed, name in enumerate(["left", "right"])
    }
    times = [finish(name, process)[0]["total_us"] for name, process in runs.items()]
    assert len(read_trials("shared.db")) == 10
    report, _ = finish("both", start("both", "db=shared.db trials=0"))
    assert report["total_us"] == min(times), (report, times)


test_interrupt()
test_kill()
test_kill_in_a_commit()
test_log_in_use()
test_no_shared_memory()
test_sharing()
