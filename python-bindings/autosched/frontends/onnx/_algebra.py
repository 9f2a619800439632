"""Extents that are open: polynomials in symbols, quotients, minima and maxima.

Equal polynomials are equal objects, and one that has no symbol is an `int`.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from .._nn import Extent

T = TypeVar("T")


@dataclass(frozen=True)
class Symbol:
    number: int
    name: str
    low: int
    high: int


@dataclass(frozen=True)
class Call:
    function: str
    """As the arith dialect names it."""
    lhs: Extent
    rhs: Extent


_Monomial: TypeAlias = "tuple[Symbol | Call, ...]"


class Size:
    __slots__ = ("key", "terms")

    def __init__(self, terms: Mapping[_Monomial, int]) -> None:
        # By degree first, which long division relies on.
        order = sorted(terms, key=lambda m: (len(m), [*map(_get_key, m)]))
        self.terms = {monomial: terms[monomial] for monomial in reversed(order)}
        self.key = "+".join(
            f"{factor}{''.join(map(_get_key, m))}" for m, factor in self.terms.items()
        )

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.key == other.key

    def __repr__(self) -> str:
        def name(leaf: Any) -> str:
            return str(getattr(leaf, "name", leaf))

        return fold(self, name, lambda f, a, b: _SPELLINGS[f].format(a, b))

    def __add__(self, other: Extent) -> Extent:
        return _collect([*self.terms.items(), *get_terms(other).items()])

    def __mul__(self, other: Extent) -> Extent:
        return _collect(
            (tuple(sorted(mine + theirs, key=_get_key)), m * n)
            for mine, m in self.terms.items()
            for theirs, n in get_terms(other).items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Extent:
        return self * -1

    def __sub__(self, other: Extent) -> Extent:
        return self + -other

    def __rsub__(self, other: Extent) -> Extent:
        return -self + other

    def __floordiv__(self, other: Extent) -> Extent:
        return _divide(self, other)

    def __rfloordiv__(self, other: Extent) -> Extent:
        return _divide(other, self)

    def __mod__(self, other: Extent) -> Extent:
        return self - self // other * other

    def __rmod__(self, other: Extent) -> Extent:
        return other - other // self * self


def _get_key(atom: Symbol | Call) -> str:
    if isinstance(atom, Symbol):
        return f"[{atom.number}:{atom.low}:{atom.high}]"
    lhs, rhs = (getattr(each, "key", each) for each in (atom.lhs, atom.rhs))
    return f"[{atom.function} {lhs} {rhs}]"


def get_terms(extent: Extent) -> Mapping[_Monomial, int]:
    return extent.terms if isinstance(extent, Size) else {(): operator.index(extent)}


def _collect(terms: Iterable[tuple[_Monomial, int]]) -> Extent:
    sums: Counter[_Monomial] = Counter()
    for monomial, factor in terms:
        sums[monomial] += factor
    kept = {monomial: factor for monomial, factor in sums.items() if factor}
    return Size(kept) if kept.keys() - {()} else kept.get((), 0)


def lift(atom: Symbol | Call) -> Extent:
    return Size({(atom,): 1})


def list_linear(extent: Extent) -> Iterator[tuple[Any, int, Extent]]:
    """Gives each way to write `extent` as an atom times a factor, plus the rest."""
    for monomial, factor in get_terms(extent).items():
        if len(monomial) == 1:
            yield monomial[0], factor, extent - lift(monomial[0]) * factor


def fold(
    extent: Extent, leaf: Callable[[Any], T], combine: Callable[[str, T, T], T]
) -> T:
    """`leaf` takes symbols and integers."""

    def visit(atom: Any) -> T:
        if not isinstance(atom, Call):
            return leaf(atom)
        parts = (fold(each, leaf, combine) for each in (atom.lhs, atom.rhs))
        return combine(atom.function, *parts)

    def join(function: str, parts: Iterable[T]) -> T:
        return functools.reduce(functools.partial(combine, function), parts)

    return join(
        "addi",
        (
            join("muli", map(visit, m if m and factor == 1 else (*m, factor)))
            for m, factor in get_terms(extent).items()
        ),
    )


def substitute(extent: Extent, find: Callable[[Symbol], Extent]) -> Extent:
    return fold(
        extent,
        lambda leaf: find(leaf) if isinstance(leaf, Symbol) else leaf,
        lambda function, lhs, rhs: _FUNCTIONS[function](lhs, rhs),
    )


def list_symbols(extent: Extent) -> set[Symbol]:
    return fold(
        extent, lambda x: {x} if isinstance(x, Symbol) else set(), lambda _, a, b: a | b
    )


def _divide_evenly(dividend: Extent, divisor: Size) -> Extent | None:
    (lead, weight), quotient = next(iter(divisor.terms.items())), 0
    while dividend != 0:
        monomial, factor = next(iter(get_terms(dividend).items()))
        if factor % weight or Counter(lead) - Counter(monomial):
            return None
        rest = tuple((Counter(monomial) - Counter(lead)).elements())
        part = _collect([(rest, factor // weight)])
        quotient, dividend = quotient + part, dividend - part * divisor
    return quotient


def _divide(dividend: Extent, divisor: Extent) -> Extent:
    """Rounds down. A divisor that is open must not be negative."""
    if isinstance(divisor, Size):
        if (quotient := _divide_evenly(dividend, divisor)) is not None:
            return quotient
        content = math.gcd(*divisor.terms.values())
        if content > 1 and (
            quotient := _divide_evenly(dividend, divisor // content)
        ) not in (None, 0):
            return quotient // content
        return lift(Call("floordivsi", dividend, divisor))
    if divisor < 0:
        return -dividend // -divisor
    terms = get_terms(dividend).items()
    whole = _collect((m, n // divisor) for m, n in terms if not m or n % divisor == 0)
    rest = dividend - whole * divisor
    if is_nonnegative(rest) and is_nonnegative(divisor - 1 - rest):
        return whole
    common = math.gcd(divisor, *(n for m, n in rest.terms.items() if m))
    if common > 1:
        return whole + rest // common // (divisor // common)
    for atom, factor, offset in list_linear(rest):
        if _is_quotient(atom) and factor == 1 and isinstance(offset, int):
            return whole + (atom.lhs + offset * atom.rhs) // (atom.rhs * divisor)
    return whole + lift(Call("floordivsi", rest, divisor))


def _is_quotient(atom: object) -> bool:
    """By a fixed number."""
    is_call = isinstance(atom, Call) and atom.function == "floordivsi"
    return is_call and isinstance(getattr(atom, "rhs", None), int)


def _choose(function: str, lhs: Extent, rhs: Extent) -> Extent:
    if isinstance(lhs, int) and isinstance(rhs, int):
        return min(lhs, rhs) if function == "minsi" else max(lhs, rhs)
    for low, high in ((lhs, rhs), (rhs, lhs)):
        if is_nonnegative(high - low):
            return low if function == "minsi" else high
    return lift(Call(function, *sorted((lhs, rhs), key=repr)))


def minimum(lhs: Extent, rhs: Extent) -> Extent:
    return _choose("minsi", lhs, rhs)


def maximum(lhs: Extent, rhs: Extent) -> Extent:
    return _choose("maxsi", lhs, rhs)


def _bound(leaf: Any) -> tuple[int, int]:
    return (leaf.low, leaf.high) if isinstance(leaf, Symbol) else (leaf, leaf)


def _combine_bounds(
    function: str, lhs: tuple[int, int], rhs: tuple[int, int]
) -> tuple[int, int]:
    if function == "floordivsi":
        rhs = max(rhs[0], 1), max(rhs[1], 1)
    corners = [_FUNCTIONS[function](one, other) for one in lhs for other in rhs]
    return min(corners), max(corners)


def is_nonnegative(extent: Extent, depth: int = 4) -> bool:
    """Whether that can be proven. `depth` limits the cases that are told apart."""
    low, high = fold(extent, _bound, _combine_bounds)
    if low >= 0 or high < 0 or depth == 0:
        return low >= 0
    for atom, factor, rest in list_linear(extent):
        if _is_quotient(atom):
            # The quotient is at its least favourable, and the whole is an integer.
            dividend = atom.lhs - (atom.rhs - 1) * (factor > 0)
            scaled = dividend * factor + rest * atom.rhs + atom.rhs - 1
            return is_nonnegative(scaled, depth - 1)
        if isinstance(atom, Call) and atom.function != "floordivsi":
            needed = all if (atom.function == "minsi") == (factor > 0) else any
            cases = (each * factor + rest for each in (atom.lhs, atom.rhs))
            return needed(is_nonnegative(case, depth - 1) for case in cases)
    return False


_FUNCTIONS: dict[str, Callable[[Extent, Extent], Extent]] = {
    "addi": operator.add,
    "muli": operator.mul,
    "floordivsi": operator.floordiv,
    "minsi": minimum,
    "maxsi": maximum,
}
_SPELLINGS = {
    "addi": "({} + {})",
    "muli": "{} * {}",
    "floordivsi": "({} // ({}))",
    "minsi": "min({}, {})",
    "maxsi": "max({}, {})",
}
