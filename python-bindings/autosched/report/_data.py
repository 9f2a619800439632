"""Reads the JSON of `report=`."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._database import CurvePoint
from .._errors import Error
from .._files import check_outputs, read_source, replace_file

_VERSION = 1


@dataclass(frozen=True)
class TaskReport:
    """docs/tuning.md explains each field."""

    name: str
    weight: int
    flops: int
    bytes: int
    latency_us: float
    source: str
    trials: int
    roofline_share: float
    origin: str
    sketch: str
    decisions: dict[str, int]
    kernels: list[dict[str, int]]
    candidates: int
    rejected: dict[str, int]
    schedule: str = field(repr=False)
    variant_of: str = ""
    labels: tuple[str, ...] = ()

    @property
    def total_us(self) -> float:
        """Its part of one call of the program."""
        return self.weight * self.latency_us

    @property
    def gflops(self) -> float:
        return self.flops / self.latency_us / 1e3 if self.latency_us else 0


@dataclass(frozen=True)
class TimeBySize:
    """A call's time as one dynamic extent varies, and the others stay as tuned."""

    function: str
    argument: int
    dimension: int
    predicted_us: dict[int, float]
    """By the extent, in rising order."""


def _read_number(value: Any) -> float:
    number = float(value or 0)
    if not math.isfinite(number) or number < 0:
        raise ValueError(f"{value} is not a number of at least 0")
    return number


def _read_count(value: Any) -> int:
    return int(_read_number(value))


def _read_counts(counts: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(count) for name, count in counts.items()}


def _read_task(task: Mapping[str, Any]) -> TaskReport:
    return TaskReport(
        name=str(task["name"]),
        weight=_read_count(task["weight"]),
        flops=_read_count(task["flops"]),
        bytes=_read_count(task.get("bytes")),
        latency_us=_read_number(task["latency_us"]),
        source=str(task["source"]),
        trials=_read_count(task["trials"]),
        roofline_share=_read_number(task.get("roofline_share")),
        origin=str(task.get("origin", "")),
        sketch=str(task.get("sketch", "")),
        decisions=_read_counts(task.get("decisions", {})),
        kernels=[_read_counts(kernel) for kernel in task.get("kernels", [])],
        candidates=_read_count(task.get("candidates")),
        rejected=_read_counts(task.get("rejected", {})),
        schedule=str(task.get("schedule", "")),
        variant_of=str(task.get("variant_of", "")),
        labels=tuple(map(str, task.get("labels", ()))),
    )


def _read_times(curve: Mapping[str, Any]) -> TimeBySize:
    points = zip(curve["sizes"], curve["predicted_us"], strict=True)
    return TimeBySize(
        str(curve["function"]),
        _read_count(curve["argument"]),
        _read_count(curve["dimension"]),
        {_read_count(size): _read_number(time) for size, time in points},
    )


def _read_point(point: Mapping[str, Any]) -> CurvePoint:
    return CurvePoint(
        _read_number(point["seconds"]),
        _read_count(point["trials"]),
        _read_number(point["estimated_us"]) or None,
        str(point["source"]),
    )


class Report:
    """What a search found. `source` says whether its times were measured."""

    def __init__(
        self, fields: Mapping[str, Any], *, inputs: Sequence[Path] = ()
    ) -> None:
        self._fields = fields
        self._inputs = inputs
        try:
            if (version := _read_count(fields.get("version"))) > _VERSION:
                raise Error(
                    f"the report has version {version}, but this autosched reads "
                    f"only up to version {_VERSION}"
                )
            self.device = str(fields["device"])
            self.chip = str(fields.get("chip", self.device))
            self.program = str(fields.get("program", ""))
            self.total_us = _read_number(fields["total_us"])
            self.source = str(fields.get("source", "predicted"))
            self.new_trials = _read_count(fields.get("new_trials"))
            self.stopped = str(fields.get("stopped", ""))
            self.peak_f32_gflops = _read_number(fields.get("peak_f32_gflops"))
            self.bandwidth_gb_per_s = _read_number(fields.get("bandwidth_gb_per_s"))
            self.tasks = [_read_task(task) for task in fields["tasks"]]
            self.curve = [_read_point(point) for point in fields.get("curve", [])]
            self.time_by_size = [_read_times(x) for x in fields.get("time_by_size", [])]
        except KeyError as error:
            raise Error(f"not a report: the key {error} is missing") from None
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise Error(f"not a report: {error}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        try:
            return cls(json.loads(read_source(path)))
        except (Error, RecursionError, ValueError) as error:
            raise Error(
                f"cannot read the report '{os.fspath(path)}': {error}"
            ) from None

    def __repr__(self) -> str:
        return f"<Report: {self.summary()}>"

    def summary(self) -> str:
        return (
            f"{len(self.tasks)} task(s) for {self.device}: "
            f"{self.total_us:.2f} us ({self.source})"
        )

    def json(self) -> str:
        return json.dumps(self._fields, indent=2)

    def html(self) -> str:
        """One page that needs no other file, no network and no script."""
        from ._page import render

        return render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON if the name ends in `.json`, and else the page."""
        text = self.json() if Path(path).suffix == ".json" else self.html()
        if self._inputs:
            check_outputs([path], self._inputs)
        replace_file(path, f"{text}\n".encode(errors="replace"))
