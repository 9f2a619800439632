"""The open extents of a model's inputs, and what its ops need of them.

What one pass over the model learns, such as a bound, simplifies the next. Each call
checks all of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._nn import (
    MAX_EXTENT,
    Extent,
    Graph,
    Result,
    Shape,
    UnsupportedError,
    Value,
)
from ._algebra import (
    Call,
    Size,
    Symbol,
    fold,
    get_terms,
    is_nonnegative,
    lift,
    list_linear,
    list_symbols,
    substitute,
)
from ._reals import EXACT, Real


class Sizes:
    def __init__(self, has_examples: bool) -> None:
        self._has_examples = has_examples
        """Whether the usual sizes are a call's, and so decide what is in doubt."""
        self._symbols: list[Symbol] = []
        self._usual: list[int] = []
        self._solved: dict[int, Extent] = {}
        self._derived: dict[int, Real] = {}
        """The symbols that are the whole parts of floats."""
        self._places: dict[int, tuple[Value, int]] = {}
        self._margins: dict[Extent, str] = {}
        self.reason = ""
        """Who needs what is required now."""
        self.have_changed = False

    def create(self, name: str, usual: int) -> Extent:
        self._symbols.append(Symbol(len(self._symbols), name, 0, MAX_EXTENT))
        self._usual.append(usual)
        return lift(self._symbols[-1])

    def truncate(self, real: Real) -> Extent:
        """Prefers integers, of which the compiler can prove more."""
        fraction = real.to_fraction()
        leaves = list(real.list_leaves())
        is_signed = not all(
            x >= 0 if isinstance(x, float) else is_nonnegative(x) for x in leaves
        )
        if fraction and not is_signed:
            for each in fraction[2]:
                self.require(EXACT - each, "a size is too large for a float")
            return fraction[0] // fraction[1]
        if real not in self._derived.values():
            number = len(self._symbols)
            low, name = -MAX_EXTENT * is_signed, f"a size scaled by {self.reason}"
            self._symbols.append(Symbol(number, name, low, MAX_EXTENT))
            self._usual.append(0)
            self._derived[number] = real
        return next(
            lift(self._symbols[n]) for n, x in self._derived.items() if x == real
        )

    def _is_derived(self, extent: Extent) -> bool:
        return any(each.number in self._derived for each in list_symbols(extent))

    def evaluate(self, extent: Extent, find: Callable[[Symbol], int]) -> int:
        """`find` gives the open extents of the inputs."""

        def find_any(symbol: Symbol) -> int:
            if real := self._derived.get(symbol.number):
                return int(real.evaluate(lambda each: self.evaluate(each, find)))
            return find(symbol)

        return int(substitute(self.update(extent), find_any))

    def update(self, extent: Extent) -> Extent:
        """Applies what has been learnt since `extent` was made."""

        def find(symbol: Symbol) -> Extent:
            if symbol.number in self._solved:
                return self.update(self._solved[symbol.number])
            return lift(self._symbols[symbol.number])

        return substitute(extent, find)

    def start_pass(self) -> None:
        self._places, self._margins, self.have_changed = {}, {}, False

    def name_symbols(self, argument: Value) -> None:
        for dim, extent in enumerate(argument.shape):
            for atom, factor, rest in list_linear(extent):
                if isinstance(atom, Symbol) and (factor, rest) == (1, 0):
                    self._places.setdefault(atom.number, (argument, dim))

    def get_usual(self, extent: Extent, least: int = 0) -> int:
        def find(symbol: Symbol) -> int:
            usual = max(self._usual[symbol.number], least, symbol.low)
            return min(usual, symbol.high)

        return self.evaluate(extent, find)

    def _guess(self, extent: Extent) -> int:
        """Without an example, a size is taken to be neither 0 nor 1."""
        return self.get_usual(extent, 0 if self._has_examples else 2)

    def holds(self, margin: Extent) -> bool:
        """Decides whether `margin` is not negative, and has each call check that."""
        outcome = self._guess(margin) >= 0
        self.require(margin if outcome else -1 - margin, "its sizes do not fit")
        return outcome

    def are_equal(self, lhs: Extent, rhs: Extent) -> bool:
        if self._guess(lhs - rhs) != 0:
            self.holds(lhs - rhs if self._guess(lhs - rhs) < 0 else rhs - lhs)
            return False
        self.unify(lhs, rhs)
        return True

    def is_single(self, extent: Extent) -> bool:
        """Whether it is 1 in the example. Assumes nothing."""
        return self._guess(extent) == 1

    def fix(self, extent: Extent) -> int:
        """For an op that cannot do with an open size."""
        if isinstance(extent, Size) and not self._has_examples:
            raise UnsupportedError(
                f"it needs a fixed size for {extent}; give shapes= or --shape"
            )
        for symbol in list_symbols(extent):
            if real := self._derived.get(symbol.number):
                real.evaluate(self.fix)
                continue
            self.unify(lift(symbol), self._guess(lift(symbol)))
        return self._guess(extent)

    def require(self, margin: Extent, problem: str) -> None:
        """`problem` is what it means if `margin` is negative."""
        if is_nonnegative(margin) or is_nonnegative(margin := self.update(margin)):
            return
        if is_nonnegative(-1 - margin) or (
            self._has_examples and self._guess(margin) < 0
        ):
            raise UnsupportedError(problem)
        if self._is_derived(margin) or not self._tighten(margin, problem):
            need = f"{self.reason} needs that {margin} is not negative"
            self._margins.setdefault(margin, need)

    def _tighten(self, margin: Extent, problem: str) -> bool:
        """Returns whether bounds on symbols now say that `margin` is not negative."""
        found = next(list_linear(margin), None)
        if found is None or not isinstance(found[2], int):
            return False
        atom, factor, rest = found
        sign = 1 if factor > 0 else -1
        limit = -(rest // factor) if sign > 0 else rest // -factor
        if isinstance(atom, Symbol):
            bound: Any = {"low" if sign > 0 else "high": limit}
            self._symbols[atom.number] = symbol = replace(atom, **bound)
            if symbol.low == symbol.high:
                self._solved[atom.number] = limit
            self.have_changed = True
            return True
        if atom.function == "floordivsi" and isinstance(atom.rhs, int):
            edge = limit * atom.rhs + (atom.rhs - 1) * (sign < 0)
            self.require((atom.lhs - edge) * sign, problem)
            return True
        if atom.function != ("minsi" if sign > 0 else "maxsi"):
            return False
        for each in (atom.lhs, atom.rhs):
            self.require((each - limit) * sign, problem)
        return True

    def unify(self, lhs: Extent, rhs: Extent, what: str = "extents") -> Extent:
        """Requires that they are equal, and returns the simpler."""
        if lhs == rhs:
            return lhs
        problem = f"its {what} {lhs} and {rhs} must be equal"
        excess = self.update(lhs - rhs)
        if self._has_examples and self._guess(excess) != 0:
            raise UnsupportedError(problem)
        if self._is_derived(excess) or not self._solve(excess, problem):
            self.require(excess, problem)
            self.require(-excess, problem)
        return min(lhs, rhs, key=lambda each: len(getattr(each, "key", "")))

    def _solve(self, excess: Extent, problem: str) -> bool:
        """Returns whether a bound, or a symbol less, makes `excess` zero."""
        for atom, factor, rest in list_linear(excess):
            if isinstance(atom, Call) and atom.function != "floordivsi":
                for one, other in ((atom.lhs, atom.rhs), (atom.rhs, atom.lhs)):
                    if one * factor + rest == 0:
                        sign = 1 if atom.function == "minsi" else -1
                        self.require((other - one) * sign, problem)
                        return True
        for atom, factor, rest in list_linear(excess):
            if (
                isinstance(atom, Symbol)
                and atom not in list_symbols(rest)
                and all(
                    n % factor == 0 and n * factor <= 0
                    for monomial, n in get_terms(rest).items()
                    if monomial or isinstance(rest, int)
                )
                and get_terms(rest).get((), 0) % factor == 0
            ):
                self.require((solution := -rest // factor) - atom.low, problem)
                if atom.high < MAX_EXTENT:
                    self.require(atom.high - solution, problem)
                self._solved[atom.number], self.have_changed = solution, True
                return True
        return False

    def broadcast(self, *shapes: Shape) -> Shape:
        """Open extents are taken to agree, unless the example has a 1 for one."""

        def join(column: Sequence[Extent]) -> Extent:
            extents = [extent for extent in dict.fromkeys(column) if extent != 1]
            if longer := [each for each in extents if not self.is_single(each)]:
                for each in set(extents) - set(longer):
                    self.unify(each, 1)
            joined, *others = longer or extents or [1]
            for each in others:
                joined = self.unify(joined, each)
            return joined

        rank = max(map(len, shapes))
        padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
        return tuple(map(join, zip(*padded, strict=True)))

    def compute(self, graph: Graph, extent: Extent) -> Result:
        def name(leaf: Any) -> Result:
            if not isinstance(leaf, Symbol):
                return graph.get_size(leaf)
            if real := self._derived.get(leaf.number):
                return real.compute(graph).truncate()
            return graph.name_size(
                *self._places[leaf.number],
                min=leaf.low,
                max=leaf.high if leaf.high < MAX_EXTENT else None,
                usual=self.get_usual(lift(leaf), 1),
            )

        return fold(extent, name, graph.compute)

    def list_checks(self) -> Iterator[tuple[Extent, str, bool]]:
        """Gives what must not be negative, the message if it is, and whether it
        takes floats. Bounds are not among these."""
        return ((x, need, self._is_derived(x)) for x, need in self._margins.items())
