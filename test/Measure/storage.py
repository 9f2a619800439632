# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{lib}/libfull-disk.so
"""A full disk or a locked database stops a search clearly, and loses nothing stored."""

import contextlib
import os
import sqlite3
import sys
import time
from pathlib import Path

from searches import Search, query, run_tests

OPTIONS = "entry=layers on=emulator jobs=1"


def fill(folder, size):
    """The environment in which `folder` has room for `size` more bytes."""
    return {
        "LD_PRELOAD": sys.argv[1],
        "FULL_DISK": os.path.abspath(folder),
        "FULL_DISK_BYTES": str(size),
    }


def read_all(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_database_fills_the_disk():
    os.mkdir("disk")
    options = f"{OPTIONS} db=disk/tuning.db"
    Search("full", f"{options} trials=2").end()
    output = Path("full.mlir").read_bytes()
    before = query("disk/tuning.db", "SELECT * FROM trials")

    search = Search("full", f"{options} trials=100", **fill("disk", 100_000)).end(1)
    search.expect("disk is full", "the trials stored so far are kept")
    assert Path("full.mlir").read_bytes() == output
    assert query("disk/tuning.db", "PRAGMA integrity_check") == [("ok",)]
    after = query("disk/tuning.db", "SELECT * FROM trials")
    assert after[: len(before)] == before and len(after) > len(before)
    Search("full", f"{options} trials=1").end()


def test_outputs_fill_the_disk():
    os.mkdir("outputs")
    for name, options in [
        ("outputs/module", "report=module.json"),
        ("report", "report=outputs/report.json"),
        ("dump", "dump=outputs"),
    ]:
        options += " entry=sum trials=0"
        Search(name, options).end()
        before = read_all("outputs")
        search = Search(name, f"{options} device=gfx942", **fill("outputs", 300)).end(1)
        search.expect("cannot write 'outputs/", "No space left on device")
        assert read_all("outputs") == before


@contextlib.contextmanager
def lock(search):
    search.wait_for_trials(2)
    with contextlib.closing(
        sqlite3.connect(f"{search.name}.db", timeout=60)
    ) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_locked_for_a_moment():
    search = Search("waiting", f"{OPTIONS} trials=10")
    with lock(search):
        time.sleep(1)
    search.end_unharmed(10)


def test_locked_for_good():
    search = Search("locked", f"{OPTIONS} jobs=2 trials=1000")
    with lock(search):
        stored = search.trials()
        search.end(1).expect(
            "database is locked", "to continue, run again with db=locked.db"
        )
    assert search.trials() == stored


run_tests(globals())
