# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{lib}/libfull-disk.so
"""A fault of the machine loses nothing stored, and is never blamed on a candidate."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from searches import PROGRAM, Search, query, run_tests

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


def check_result(search, trials):
    """The output is the best of all trials, stored or not."""
    search.end().expect("warning: not all trials are stored")
    assert search.report["new_trials"] == trials
    assert search.report["tasks"][0]["origin"] in ("search", "database")
    assert search.report["source"] == "emulated"
    check = ["autosched-run", f"{search.name}.mlir", "--on=emulator"]
    subprocess.run([*check, f"--check={PROGRAM}"], check=True)
    return search


def test_database_fills_the_disk():
    os.mkdir("disk")
    options = f"{OPTIONS} db=disk/tuning.db"
    Search("full", f"{options} trials=2").end()
    before = query("disk/tuning.db", "SELECT * FROM trials")

    search = Search("full", f"{options} trials=10", **fill("disk", 100_000))
    check_result(search, 10).expect("disk is full")
    assert query("disk/tuning.db", "PRAGMA integrity_check") == [("ok",)]
    after = query("disk/tuning.db", "SELECT * FROM trials")
    assert after[: len(before)] == before
    Search("full", f"{options} trials=1").end()


def test_database_is_deleted():
    search = Search("deleted", f"{OPTIONS} trials=10")
    search.wait_for_trials(1)
    with contextlib.closing(sqlite3.connect("deleted.db", timeout=60)) as database:
        database.execute("BEGIN EXCLUSIVE")
        os.remove("deleted.db")
    check_result(search, 10).expect("has been moved or deleted")


def test_temporary_folder_is_gone():
    search = Search("homeless", f"{OPTIONS} trials=3", TMPDIR=os.path.abspath("gone"))
    assert search.end().trials() == [(None, None)] * 3


def test_compiler_cannot_start():
    programs = Path("broken/bin").absolute()
    programs.mkdir(parents=True)
    for name in ("autosched-opt", "autosched-worker"):
        shutil.copy(shutil.which(name), programs)
    (programs / "autosched-compiler").write_text("#!/absent\n")
    (programs / "autosched-compiler").chmod(0o755)
    path = f"{programs}:{os.environ['PATH']}"
    search = Search("broken", "entry=sum measure=model", PATH=path)
    assert not search.end(1).expect("error: cannot start").trials()

    # On another machine, it costs only that machine.
    options = f"entry=sum measure=model compilers='{programs}/autosched-worker --serve'"
    search = Search("remote", options).end().expect("going on without a compiler")
    assert search.trials() == [(None, None)]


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
    search = Search("locked", f"{OPTIONS} trials=10")
    with lock(search):
        stored = search.trials()
        check_result(search, 10).expect("database is locked")
    assert search.trials() == stored


run_tests(globals())
