"""Runs searches, watches their databases and processes, and checks what they leave."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
import uuid
from pathlib import Path

import psutil

PROGRAM = Path(__file__).parents[2] / "Inputs" / "two-tasks.mlir"
SERVE = "autosched-worker --serve"


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


def find_tagged(tag):
    """The live processes that have inherited SEARCH_TAG=tag, even if orphaned."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("SEARCH_TAG") == tag:
                found.append(process)
    return found


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database:
        return database.execute(sql).fetchall()


def install(folder, compiler):
    """Returns the launcher of a worker whose compiler is the given script."""
    programs = Path(folder, "bin").absolute()
    programs.mkdir(parents=True)
    shutil.copy(shutil.which("autosched-worker"), programs)
    (programs / "autosched-compiler").write_text(f"#!/bin/sh\n{compiler}\n")
    (programs / "autosched-compiler").chmod(0o755)
    return f"{programs}/{SERVE}"


class Search:
    """One run of autosched-opt, whose files are named after it."""

    def __init__(self, name, options, program=PROGRAM, **environment):
        self.name = name
        self.tag = uuid.uuid4().hex
        options = f"device=gfx803 db={name}.db report={name}.json {options}"
        with open(f"{Path(name).name}.log", "w") as log:
            self.process = psutil.Popen(
                [
                    "autosched-opt",
                    program,
                    "-o",
                    f"{name}.mlir",
                    f"--autosched={options}",
                ],
                stderr=log,
                env={**os.environ, **environment, "SEARCH_TAG": self.tag},
            )

    @property
    def log(self):
        return Path(f"{Path(self.name).name}.log").read_text(errors="replace")

    @property
    def report(self):
        return json.loads(Path(f"{self.name}.json").read_text())

    def is_running(self):
        return self.process.poll() is None

    def trials(self, columns="failure, message"):
        return query(
            f"{self.name}.db", f"SELECT {columns} FROM trials WHERE NOT retiming"
        )

    def count_trials(self):
        """With retimings, of which there are none before the finals."""
        with contextlib.suppress(sqlite3.OperationalError):
            if Path(f"{self.name}.db").exists():
                return query(f"{self.name}.db", "SELECT max(id) FROM trials")[0][0] or 0
        return 0

    def wait_for_trials(self, count):
        wait_until(
            lambda: self.count_trials() >= count or not self.is_running(), "trials"
        )
        assert self.is_running(), self.log

    def children(self, *command):
        """The descendants that run a program, with exactly these arguments."""
        found = []
        for child in find_tagged(self.tag):
            with contextlib.suppress(psutil.Error, ValueError):
                program, *arguments = child.cmdline()
                if (Path(program).name, *arguments) == command:
                    found.append(child)
        return found

    def end(self, status=0):
        assert self.process.wait() == status, self.log
        wait_until(lambda: not find_tagged(self.tag), "the children to end")
        return self

    def end_unharmed(self, trials):
        """Every trial has been made once, and none is blamed for what befell a worker."""
        self.end()
        rows = self.trials("task, sketch, decisions")
        assert len(rows) == len(set(rows)) == self.report["new_trials"] == trials, (
            self.log
        )
        faults = [row for row in self.trials() if row[0] not in (None, "rejected")]
        assert not faults, faults
        return self

    def expect(self, *texts):
        for text in texts:
            assert text in self.log, f"no '{text}' in:\n{self.log}"
        return self


def reproduce(message):
    """Runs the command at the end of a fault's message, and returns its error."""
    _, command = message.split("\nto reproduce: ")
    run = subprocess.run(
        command, shell=True, capture_output=True, text=True, check=False
    )
    assert run.returncode == 1, (command, run.stderr)
    return run.stderr


def run_tests(scope):
    for name, test in list(scope.items()):
        if name.startswith("test_"):
            print(name, flush=True)
            test()
