"""Symbolic sizes: how they are computed, and what export has assumed of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy.functions import FloorDiv

from .._nn import Extent, Graph, Result, UnsupportedError, Value
from ._refusals import DEPENDS_ON_DATA

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

_FLOAT_FUNCTIONS = {
    "Add": "add",
    "FloatPow": "pow",
    "FloatTrueDiv": "div",
    "IntTrueDiv": "div",
    "Max": "max",
    "Min": "min",
    "Mul": "mul",
    "OpaqueUnaryFn_exp": "exp",
    "OpaqueUnaryFn_log": "log",
    "OpaqueUnaryFn_sqrt": "sqrt",
    "Pow": "pow",
}
_CHECKED_SHAPES = 256


def _get_kind(expr: Any) -> str:
    """PyTorch has classes of its own for `Mod`, `Min` and others."""
    return type(expr).__name__


def _to_python(expr: Any) -> Any:
    if isinstance(expr, sympy.logic.boolalg.BooleanAtom):
        return bool(expr)
    if not getattr(expr, "is_number", False):
        return expr
    return int(expr) if expr.is_integer else float(expr)


def _rules_out_0_or_1(guard: Any) -> bool:
    """Export assumes that no size is 0 or 1, but its programs hold for those too."""
    if not guard.is_Relational or "Mod" in str(guard):
        return False
    relation = guard.canonical
    return (relation.rel_op, relation.rhs) in (
        ("!=", 0),
        ("!=", 1),
        (">", 1),
        (">=", 2),
    )


class Sizes:
    """The symbols of one exported program. Extents are `int`s or SymPy's."""

    def __init__(self, exported: Any) -> None:
        values = [
            x.meta.get("val") for x in exported.graph.find_nodes(op="placeholder")
        ]
        self._traced = [
            extent
            for value in values
            if isinstance(value, torch.Tensor)
            for extent in value.shape
            if isinstance(extent, torch.SymInt)
        ]
        self._first = [extent.node.expr for extent in self._traced]
        self.environment: Any = self._traced[0].node.shape_env if self._traced else None
        self._bounds = exported.range_constraints
        self._symbols: dict[Any, tuple[Value, int]] = {}
        self._guards = [
            node.args[0].meta["val"].node.expr
            for node in exported.graph.nodes
            if node.target is torch.ops.aten._assert_scalar.default
            and isinstance(getattr(node.args[0], "meta", {}).get("val"), torch.SymBool)
        ]

    def have_changed(self) -> bool:
        return self._first != [extent.node.expr for extent in self._traced]

    def _list_guards(self) -> list[Any]:
        recorded = self.environment.guards if self.environment else []
        return [*self._guards, *(guard.expr for guard in recorded)]

    def require(self, condition: Any) -> None:
        """Has each call check `condition`."""
        self._guards.append(condition)

    def holds(self, condition: Any) -> bool:
        """Decides as for the example's sizes, and has each call check that."""
        if isinstance(condition, bool):
            return condition
        return bool(self.environment.evaluate_expr(condition))

    def read(self, number: Any) -> Any:
        """Returns the extent, or other number, that PyTorch's stands for."""
        if not isinstance(number, SYMBOLIC):
            return number
        expr = number.node.expr
        if free_unbacked_symbols(expr):
            raise UnsupportedError(DEPENDS_ON_DATA)
        return _to_python(expr) if expr.is_Atom else self.simplify(expr)

    def simplify(self, expr: Any) -> Any:
        """Uses what the guards and bounds say of the parts of `expr`."""
        if isinstance(expr, (int, float)):
            return expr
        known = {
            guard.lhs: guard.rhs
            for guard in self._list_guards()
            if isinstance(guard, sympy.Eq) and guard.rhs.is_Integer
        }
        return _to_python(sympy.bottom_up(expr.xreplace(known), self._simplify_part))

    def _simplify_part(self, expr: Any) -> Any:
        kind = _get_kind(expr)
        if kind == "Identity":
            return expr.args[0]
        if kind in ("TruncToInt", "FloorToInt"):
            # A size times a float, as in a resize, is exact if that has few bits.
            factor, size = expr.args[0].as_coeff_Mul()
            ratio = Fraction(float(factor))
            if _get_kind(size) == "ToFloat" and 0 < ratio.numerator < 2**20:
                return FloorDiv(size.args[0] * ratio.numerator, ratio.denominator)
        if kind in ("Min", "Max") and self.environment:
            sign = 1 if kind == "Max" else -1
            for one in expr.args:
                margins = (sympy.expand(sign * (one - other)) for other in expr.args)
                if all(self.environment.bound_sympy(x).lower >= 0 for x in margins):
                    return one
        return expr

    def name_symbols(self, argument: Value) -> None:
        """Takes each symbol from the first extent that follows from it alone."""
        for dim, extent in enumerate(argument.shape):
            if not isinstance(extent, int) and len(extent.free_symbols) == 1:
                self._symbols.setdefault(min(extent.free_symbols), (argument, dim))

    def _get_range(self, extent: Any) -> tuple[int, float]:
        bounds = self._bounds.get(extent) or self.environment.bound_sympy(extent)
        return 0 if bounds.lower <= 2 else int(bounds.lower), float(bounds.upper)

    def _compute_symbol(self, graph: Graph, symbol: Any) -> Result:
        if symbol not in self._symbols:
            raise UnsupportedError(f"the size {symbol} is that of no input")
        argument, dim = self._symbols[symbol]
        extent = argument.shape[dim]
        # A dimension that is derived from another is a linear function of it.
        offset, factor = extent.subs(symbol, 0), extent.coeff(symbol)
        low, high = self._get_range(extent)
        divisors = [
            int(guard.lhs.args[1])
            for guard in self._list_guards()
            if isinstance(guard, sympy.Eq)
            and guard.rhs == 0
            and "Mod" in _get_kind(guard.lhs)
            and guard.lhs.args[0] == extent
            and guard.lhs.args[1].is_Integer
        ]
        size = graph.name_size(
            argument,
            dim,
            min=low,
            max=int(high) if math.isfinite(high) else None,
            multiple=math.lcm(math.gcd(int(factor), int(offset)), *divisors),
        )
        if offset != 0:
            size = _combine(graph, "subi", size, graph.get_size(int(offset)))
        if factor != 1:
            size = _combine(graph, "divsi", size, graph.get_size(int(factor)))
        return size

    def compute(self, graph: Graph, extent: Extent) -> Result:
        """Launch plans have sums, products and divisions by constants."""
        kind = _get_kind(extent)
        if extent.is_Integer:
            return graph.get_size(int(extent))
        if extent.is_Symbol:
            return self._compute_symbol(graph, extent)
        if kind in ("Pow", "PowByNatural") and extent.args[1] in range(1, 65):
            kind, parts = "Mul", [extent.args[0]] * int(extent.args[1])
        else:
            parts = extent.args
        divides = kind in ("FloorDiv", "CleanDiv", "Mod", "PythonMod")
        if not (parts[1].is_Integer if divides else kind in ("Add", "Mul")):
            raise UnsupportedError(
                f"the size {extent} takes more than sums, products and divisions by "
                "constants; fix that size, and others may stay dynamic"
            )
        sizes = [self.compute(graph, part) for part in parts]
        if not divides:
            name = "addi" if kind == "Add" else "muli"
            return functools.reduce(functools.partial(_combine, graph, name), sizes)
        quotient = _combine(graph, "floordivsi", *sizes)
        if "Div" in kind:
            return quotient
        whole = _combine(graph, "muli", quotient, sizes[1])
        return _combine(graph, "subi", sizes[0], whole)

    def to_tensor(self, graph: Graph, expr: Any) -> Value:
        """Returns a number that follows from sizes, in 64 bits."""
        if expr.is_integer:
            return graph.integer(_to_python(expr))
        if expr.is_number:
            return graph.constant(float(expr), "float64")
        parts = [self.to_tensor(graph, part).cast("float64") for part in expr.args]
        if _get_kind(expr) == "ToFloat":
            return parts[0]
        if (function := _FLOAT_FUNCTIONS.get(_get_kind(expr))) is None:
            raise UnsupportedError(f"no kernel computes {expr} from the sizes")
        if len(parts) == 1:
            return parts[0].map(function)
        return functools.reduce(lambda x, y: x.map(function, y), parts)

    def get_examples(self, arguments: Sequence[Value]) -> list[int]:
        """The dynamic extents that the program was traced with, if all are known."""
        known = {self.read(extent): extent.node.hint for extent in self._traced}
        hints = [known[n] for x in arguments for n in x.shape if not isinstance(n, int)]
        return [] if None in hints else [int(hint) for hint in hints]

    def get_check(
        self, inputs: Sequence[Value]
    ) -> Callable[[Sequence[Any]], None] | None:
        """Returns what refuses the inputs whose sizes the program does not hold for."""
        places = [
            (index, axis, extent, *self._get_range(extent))
            for index, value in enumerate(inputs)
            for axis, extent in enumerate(value.shape)
            if not isinstance(extent, int)
        ]
        if not places:
            return None
        symbols = set().union(*(place[2].free_symbols for place in places))
        guards = [
            guard
            for guard in map(
                self.environment.replace, dict.fromkeys(self._list_guards())
            )
            if guard.free_symbols
            and guard.free_symbols <= symbols
            and not _rules_out_0_or_1(guard)
        ]
        check = functools.lru_cache(_CHECKED_SHAPES)(
            functools.partial(_check_sizes, places, guards)
        )
        return lambda arrays: check(*(tuple(array.shape) for array in arrays))


def _combine(graph: Graph, name: str, lhs: Result, rhs: Result) -> Result:
    return graph.add_text(f"arith.{name} {{}}, {{}} : index", lhs, rhs)


def _check_sizes(
    places: Sequence[tuple[int, int, Any, int, float]],
    guards: Sequence[Any],
    *shapes: Sequence[int],
) -> None:
    values: dict[Any, Any] = {}
    names: dict[Any, str] = {}
    for index, axis, extent, low, high in places:
        if axis >= len(shapes[index]):
            return  # The runtime says what is wrong with the rank.
        size, name = shapes[index][axis], f"axis {axis} of input {index}"
        if not low <= size <= high:
            raise ValueError(
                f"{name} has size {size}, but the model was exported for sizes "
                f"from {low} to {high:.0f}"
            )
        for symbol in extent.free_symbols - values.keys():
            values[symbol] = (size - extent.subs(symbol, 0)) // extent.coeff(symbol)
            names[symbol] = f"{extent} is {name}"
        _require(sympy.Eq(extent, size), values, names, f"{name} to be {extent}")
    # What holds for sizes of 2 is taken to hold below, as export does.
    raised = {symbol: max(value, sympy.Integer(2)) for symbol, value in values.items()}
    for guard in guards:
        if "Mod" in str(guard) or not _is_true(guard, raised):
            _require(guard, values, names, guard)


def _is_true(condition: Any, values: dict[Any, Any]) -> bool:
    try:
        return bool(condition.xreplace(values))
    except ZeroDivisionError:
        return False


def _require(
    condition: Any, values: dict[Any, Any], names: dict[Any, str], what: object
) -> None:
    if not _is_true(condition, values):
        legend = ", ".join(sorted(names[symbol] for symbol in condition.free_symbols))
        raise ValueError(f"the model was exported for {what}, where {legend}")
