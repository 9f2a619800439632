"""Gives each model a process, so that a crash or a hang costs only its row."""

import multiprocessing
import sys
import time
from collections.abc import Sequence
from multiprocessing.connection import wait

from .results import Result
from .worker import Settings, serve


class Process:
    def __init__(self, name: str, settings: Settings) -> None:
        self.result = Result(name)
        self.is_busy = True
        self._shown: set[str] = set()
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(name, settings, theirs))
        self._process.start()
        theirs.close()

    def start_turn(self) -> None:
        if not self.result.failure:
            self.is_busy = True
            if self._process.is_alive():
                self.connection.send(None)

    def receive(self) -> None:
        has_ended = not self._process.is_alive()
        try:
            while self.is_busy and self.connection.poll():
                self.result, is_done = self.connection.recv()
                self.is_busy = not is_done
        except (EOFError, OSError):
            self._process.join(10)
            has_ended = True
        if has_ended and self.is_busy:
            self.fail(f"its process ended with status {self._process.exitcode}")
        for problem in self.result.problems:
            if problem not in self._shown:
                print(problem, file=sys.stderr)
                self._shown.add(problem)

    def fail(self, reason: str) -> None:
        self.result.failure = f"{reason} while {self.result.step}"
        self.end()

    def end(self) -> None:
        """The GPU is free of it when this returns."""
        self.is_busy = False
        self._process.kill()
        self._process.join()


def finish(processes: Sequence[Process], seconds: float) -> None:
    """Waits until none is busy, and ends those that are after `seconds`."""
    deadline = time.monotonic() + seconds
    while busy := [each for each in processes if each.is_busy]:
        # A dead process's children may hold its connection open.
        wait([each.connection for each in busy], timeout=1)
        for each in busy:
            if time.monotonic() > deadline:
                each.fail(f"it ran out of its {seconds:g} s")
            each.receive()
