"""Reads a tensor between its elements."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from ..._nn import Value, is_float
from .._types import get_limits


@dataclass(frozen=True)
class Tap:
    """An element along one dimension, which is clamped into it."""

    index: Value
    weight: Value | None = None
    counts: Value | None = None
    """Where this is false, the element is taken to be 0."""


def weigh(distance: Value, mode: str, slope: float) -> Value:
    """The kernel of "linear", or of "cubic" with this slope at 1."""
    x = distance.map("abs")
    if mode == "linear":
        return (1 - x).map("max", 0)
    near = (x * (slope + 2) - (slope + 3)) * x * x + 1
    far = (((x - 5) * x + 8) * x - 4) * slope
    return (x <= 1).select(near, (x < 2).select(far, 0))


def to_index(place: Value) -> Value:
    """`place` is a whole number, or else anything far outside."""
    return place.map("min", 2.0**30).map("max", -(2.0**30)).cast("int32").cast("int64")


def list_taps(place: Value, mode: str, slope: float = -0.75) -> list[Tap]:
    below = place.map("floor")
    index, share = to_index(below), place - below
    if mode == "linear":
        return [Tap(index, 1 - share), Tap(index + 1, share)]
    return [Tap(index + n, weigh(share - n, mode, slope)) for n in (-1, 0, 1, 2)]


def blend(x: Value, taps: Sequence[Sequence[Tap]], *chosen: Value) -> Value:
    """Sums over a tap for each dimension, in one kernel."""
    if len(chosen) == x.rank:
        return x.gather(chosen, clamp=True)
    terms = []
    for tap in taps[len(chosen)]:
        term = blend(x, taps, *chosen, tap.index)
        term = term if tap.counts is None else tap.counts.select(term, 0)
        terms.append(term.cast(tap.weight.dtype) * tap.weight if tap.weight else term)
    return functools.reduce(operator.add, terms)


def get_real_type(x: Value) -> str:
    return "float64" if x.dtype in ("float64", "int32", "int64") else "float32"


def round_like(y: Value, x: Value) -> Value:
    """Integers are rounded to the nearest that their type holds."""
    if is_float(y.dtype) and "int" in x.dtype:
        limits = get_limits(x.dtype)
        y = y.map("round").map("min", float(limits.max)).map("max", float(limits.min))
    return y.cast(x.dtype)
