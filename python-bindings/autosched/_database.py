"""Reads tuning databases."""

from __future__ import annotations

import csv
import os
from dataclasses import dataclass, fields
from typing import Any

from . import _jobs
from ._core import JobKind


@dataclass(frozen=True)
class Trial:
    """One schedule of one task, tried on one device."""

    task: str
    """The task's structural key."""
    task_name: str
    device: str
    sketch: str
    decisions: dict[str, int]
    sequence: str
    source: str
    """`measured`, `emulated` or `predicted`."""
    retiming: bool
    winner: bool
    ended_at: str
    latency_us: float | None = None
    failure: str | None = None
    message: str | None = None


@dataclass(frozen=True)
class Best:
    """The best trial of one task on one device."""

    name: str
    key: str
    device: str
    trials: int
    latency_us: float
    source: str
    schedule: str


@dataclass(frozen=True)
class CurvePoint:
    seconds: float
    trials: int
    estimated_us: float | None
    """None until every task has a time."""
    source: str


class Database:
    """A tuning database. Each method reads the file anew, and none writes it."""

    def __init__(self, path: _jobs.StrPath) -> None:
        os.stat(path)
        self.path = os.path.abspath(path)

    def __repr__(self) -> str:
        return f"Database({self.path!r})"

    def __fspath__(self) -> str:
        return self.path

    def best(self) -> list[Best]:
        return [Best(**row) for row in _jobs.list_rows(JobKind.LIST_BEST, {"db": self})]

    def rows(self) -> list[dict[str, Any]]:
        """Everything, as `autosched-db export` prints it."""
        return _jobs.list_rows(JobKind.EXPORT_DATABASE, {"db": self})

    def trials(self, task: str | None = None) -> list[Trial]:
        """All trials, or those of the task with this name or key."""
        known = {field.name for field in fields(Trial)}
        return [
            Trial(**{name: row[name] for name in known & row.keys()})
            for row in self.rows()
            if row["type"] == "trial" and task in (None, row["task"], row["task_name"])
        ]

    def curve(self, chip: str | None = None) -> list[CurvePoint]:
        """How the time fell of the program that was tuned last, on `chip` if given."""
        text = _jobs.list_text(
            JobKind.TRACE_CURVE, {"db": self, "device": chip}
        ).decode()
        return [
            CurvePoint(
                float(row["seconds"]),
                int(row["trials"]),
                None if row["estimated_us"] == "NA" else float(row["estimated_us"]),
                row["source"],
            )
            for row in csv.DictReader(text.splitlines(), delimiter="\t")
        ]
