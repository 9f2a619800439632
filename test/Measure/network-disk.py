# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{lib}/libnetwork-disk.so
"""Hosts share a database over a file system that does not pass their locks on."""

import os
import subprocess
import sys
from pathlib import Path

from searches import Search, query, run_tests

os.environ["LD_PRELOAD"] = sys.argv[1]
OPTIONS = "entry=sum on=emulator jobs=1 strategy=random db=shared.db"


def count_trials(path):
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert not Path(f"{path}-lock").exists()
    return query(path, "SELECT count(*) FROM trials WHERE NOT retiming")[0][0]


def test_searches():
    searches = [Search(f"host{n}", f"{OPTIONS} trials=3 seed={n}") for n in range(2)]
    assert sum(each.end().report["new_trials"] for each in searches) == 6
    assert count_trials("shared.db") == 6


def test_imports():
    rows = subprocess.check_output(["autosched-db", "export", "shared.db"], text=True)
    for host in range(8):
        Path(f"{host}.jsonl").write_text(rows.replace("gfx803", f"gfx{host}"))
    commands = [["import", "all.db", f"{host}.jsonl"] for host in range(8)]
    imports = [subprocess.Popen(["autosched-db", *command]) for command in commands]
    assert [process.wait() for process in imports] == [0] * 8
    subprocess.run(["autosched-db", "merge", "all.db", "./all.db"], check=True)
    assert count_trials("all.db") == 8 * 6


def test_holder_was_killed():
    Path("shared.db-lock").write_text("0123456789abcdef 3")
    Search("heir", f"{OPTIONS} trials=1").end()
    assert count_trials("shared.db") == 7


run_tests(globals())
