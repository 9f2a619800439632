"""Symbolic sizes: how they are computed, and the numbers that follow from them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy.functions import FloorDiv

from .._nn import Extent, Graph, HostFloat, Result, UnsupportedError, Value
from ._expressions import ROUNDINGS, find_fraction, find_margin, get_kind, is_condition
from ._refusals import DEPENDS_ON_DATA

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

# A remainder follows from its quotient.
_INTEGER_FUNCTIONS = {
    "Add": "addi",
    "CeilDiv": "ceildivsi",
    "CleanDiv": "floordivsi",
    "FloorDiv": "floordivsi",
    "Max": "maxsi",
    "Min": "minsi",
    "Mod": "floordivsi",
    "Mul": "muli",
    "PythonMod": "floordivsi",
}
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
# These are rounded alike everywhere, so they may give sizes.
_EXACT_FUNCTIONS = ("add", "div", "max", "min", "mul", "sqrt")
# What a size is tuned for, if a stored program has lost its example.
_USUAL_SIZE = 64


def _to_python(expr: Any) -> Any:
    if isinstance(expr, sympy.logic.boolalg.BooleanAtom):
        return bool(expr)
    if not getattr(expr, "is_number", False):
        return expr
    return int(expr) if expr.is_integer else float(expr)


def _refuse_size(expr: Any) -> UnsupportedError:
    return UnsupportedError(
        f"no call can compute the size {expr}; fix it, and others may stay dynamic"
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
            for extent in getattr(value, "shape", [value])
            if isinstance(extent, torch.SymInt)
        ]
        self._first = [extent.node.expr for extent in self._traced]
        self.environment: Any = self._traced[0].node.shape_env if self._traced else None
        self._bounds = exported.range_constraints
        self._symbols: dict[Any, tuple[Value, int]] = {}
        self.numbers: set[Any] = set()
        """The symbols that are integer inputs, and no tensor's extent."""
        self.positives: dict[Any, None] = {}
        """The sizes that must not be 0, though export has allowed it unasked."""
        self._carriers: list[Value] = []
        self._items: dict[Any, Value] = {}
        self._guards = [
            node.args[0].meta["val"].node.expr
            for node in exported.graph.nodes
            if node.target is torch.ops.aten._assert_scalar.default
            and isinstance(getattr(node.args[0], "meta", {}).get("val"), torch.SymBool)
        ]

    def have_changed(self) -> bool:
        return self._first != [extent.node.expr for extent in self._traced]

    def list_origins(self) -> list[tuple[Any, Any]]:
        """Each guard, with the frame that has asked for it if that is known."""
        recorded = self.environment.guards if self.environment else []
        return [
            *((guard, None) for guard in self._guards),
            *((guard.expr, guard.sloc.framework_loc) for guard in recorded),
        ]

    def list_guards(self) -> list[Any]:
        return [guard for guard, _ in self.list_origins()]

    def require(self, condition: Any) -> None:
        """Has each call check `condition`."""
        self._guards.append(condition)

    def holds(self, condition: Any) -> bool:
        """Decides as for the example's sizes, and has each call check that."""
        if isinstance(condition, bool):
            return condition
        return bool(self.environment.evaluate_expr(condition))

    def counts_from_end(self, index: Extent | None) -> bool:
        """Decides as for the example. PyTorch counts -0 from the start."""
        if index is None or self.holds(index >= 0):
            return False
        if not isinstance(index, int):
            self.positives[-index] = None
        return True

    def reconcile(self, one: Extent, other: Extent) -> tuple[Extent, Extent]:
        """Gives a number for both if one is that, and the example's other too."""
        if isinstance(one, int) == isinstance(other, int):
            return one, other
        number, extent = (one, other) if isinstance(one, int) else (other, one)
        if not self.holds(sympy.Eq(extent, number)):
            return one, other
        # PyTorch may have noted that in another form, which `simplify` would miss.
        self.require(sympy.Eq(extent, number, evaluate=False))
        return number, number

    def read(self, number: Any) -> Any:
        """Returns the extent, or other number, that PyTorch's stands for."""
        if not isinstance(number, SYMBOLIC):
            return number
        expr = number.node.expr
        if set(free_unbacked_symbols(expr)) - self._items.keys():
            raise UnsupportedError(DEPENDS_ON_DATA)
        return _to_python(expr) if expr.is_Atom else self.simplify(expr)

    def _find_fixed(self) -> dict[Any, Any]:
        """The expressions that guards equate with integers, directly or in a chain."""
        pairs = [x.args for x in self.list_guards() if isinstance(x, sympy.Eq)]
        for one, other in pairs[:]:
            offset, rest = one.as_coeff_Add()
            if offset.is_Integer and offset and rest != 0:
                pairs.append((rest, other - offset))
        known: dict[Any, Any] = {}
        count = -1
        while count < len(known):
            count = len(known)
            for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
                if (value := known.get(other, other)).is_Integer and not one.is_Integer:
                    known.setdefault(one, value)
        return known

    def simplify(self, expr: Any) -> Any:
        """Uses what the guards and bounds say of the parts of `expr`."""
        if isinstance(expr, (int, float)):
            return expr
        known = self._find_fixed()
        return _to_python(sympy.bottom_up(expr.xreplace(known), self._simplify_part))

    def remove_floats(self, expr: Any) -> Any:
        """Has integers stand for the floats of `expr` that lose nothing to rounding."""
        return expr.replace(lambda x: get_kind(x) in ROUNDINGS, self._round_exactly)

    def _round_exactly(self, expr: Any) -> Any:
        kind, fraction = get_kind(expr), find_fraction(expr.args[0])
        if kind == "RoundToInt" or fraction is None:
            return expr
        above, below = fraction
        if self.environment.bound_sympy(sympy.sympify(below)).lower < 1:
            return expr
        if kind == "CeilToInt":
            return FloorDiv(above + below - 1, below)
        if kind == "TruncToInt" and self.environment.bound_sympy(above).lower < 0:
            return expr
        return FloorDiv(above, below)

    def _simplify_part(self, expr: Any) -> Any:
        kind = get_kind(expr)
        if kind == "Identity":
            return expr.args[0]
        if kind in ROUNDINGS and self.environment:
            return self._round_exactly(expr)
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

    def add_number(self, graph: Graph, number: Any) -> Value:
        """Adds an integer input. It comes as an extent of a tensor with no elements,
        so that it can be a size, and reaches kernels without a copy."""
        carrier = graph.add_argument((number, 0), "uint8", is_parameter=False)
        self._carriers.append(carrier)
        self.name_symbols(carrier)
        self.numbers |= number.free_symbols
        return carrier

    def name_item(self, item: Any, tensor: Value) -> None:
        """Lets the float `tensor.item()` be used wherever a tensor would do."""
        self._items[item.node.expr] = tensor.reshape(())

    def describe(self, value: Value, name: str, axis: int) -> str:
        is_number = any(value is carrier for carrier in self._carriers)
        return name if is_number else f"axis {axis} of {name}"

    def get_range(self, extent: Any) -> tuple[int, float]:
        bounds = self._bounds.get(extent) or self.environment.bound_sympy(extent)
        is_lenient = bounds.lower <= (0 if extent.free_symbols & self.numbers else 2)
        return 0 if is_lenient else int(bounds.lower), float(bounds.upper)

    def _compute_symbol(self, graph: Graph, symbol: Any) -> Result:
        if symbol in self._items:
            raise UnsupportedError(DEPENDS_ON_DATA)
        if symbol not in self._symbols:
            raise UnsupportedError(f"the size {symbol} is that of no input")
        argument, dim = self._symbols[symbol]
        extent = argument.shape[dim]
        # A dimension that is derived from another is a linear function of it.
        offset, factor = extent.subs(symbol, 0), extent.coeff(symbol)
        low, high = self.get_range(extent)
        divisors = [
            int(guard.lhs.args[1])
            for guard in self.list_guards()
            if isinstance(guard, sympy.Eq)
            and guard.rhs == 0
            and "Mod" in get_kind(guard.lhs)
            and guard.lhs.args[0] == extent
            and guard.lhs.args[1].is_Integer
        ]
        size = graph.name_size(
            argument,
            dim,
            min=low,
            max=int(high) if math.isfinite(high) else None,
            multiple=math.lcm(math.gcd(int(factor), int(offset)), *divisors),
            usual=self.get_usual(extent),
        )
        if offset != 0:
            size = graph.compute("subi", size, graph.get_size(int(offset)))
        if factor != 1:
            size = graph.compute("divsi", size, graph.get_size(int(factor)))
        return size

    def compute(self, graph: Graph, extent: Extent) -> Result:
        kind = get_kind(extent)
        if extent.is_Integer:
            return graph.get_size(int(extent))
        if extent.is_Symbol:
            return self._compute_symbol(graph, extent)
        if kind == "Piecewise":
            *cases, (last, _) = extent.args
            size = self.compute(graph, last)
            for value, condition in reversed(cases):
                operands = self.test(graph, condition), self.compute(graph, value), size
                size = graph.add_text("arith.select {}, {}, {} : index", *operands)
            return size
        if kind in ROUNDINGS:
            number = self.compute_float(graph, extent.args[0])
            rounding = ROUNDINGS[kind]
            return (number.map(rounding) if rounding else number).truncate()
        if kind in ("Pow", "PowByNatural") and extent.args[1] in range(1, 65):
            kind, parts = "Mul", [extent.args[0]] * int(extent.args[1])
        else:
            parts = extent.args
        if kind not in _INTEGER_FUNCTIONS:
            raise _refuse_size(extent)
        sizes = [self.compute(graph, part) for part in parts]
        combine = functools.partial(graph.compute, _INTEGER_FUNCTIONS[kind])
        result = functools.reduce(combine, sizes)
        if "Mod" not in kind:
            return result
        whole = graph.compute("muli", result, sizes[1])
        return graph.compute("subi", sizes[0], whole)

    def test(self, graph: Graph, condition: Any) -> Result:
        """Returns the `i1` for a condition on sizes."""
        margin = self.compute(graph, find_margin(condition))
        return graph.compute("cmpi sge,", margin, graph.get_size(0))

    def compute_float(self, graph: Graph, expr: Any) -> HostFloat:
        kind = get_kind(expr)
        if expr.is_number:
            return HostFloat.from_number(graph, float(expr))
        if expr.is_integer or expr.is_Symbol:
            return HostFloat.from_size(graph, self.compute(graph, expr))
        first, *others = (self.compute_float(graph, part) for part in expr.args)
        if kind == "ToFloat":
            return first
        function = _FLOAT_FUNCTIONS.get(kind)
        if function == "sqrt" or (function == "pow" and expr.args[1] == 0.5):
            return first.map("sqrt")
        if function not in _EXACT_FUNCTIONS:
            raise _refuse_size(expr)
        return functools.reduce(lambda x, y: x.map(function, y), others, first)

    def to_tensor(self, graph: Graph, expr: Any) -> Value:
        """Returns a number that follows from sizes, in 64 bits."""
        if expr in self._items:
            return self._items[expr].cast("float64")
        if is_condition(expr):
            return graph.integer(_to_python(find_margin(expr))) >= 0
        if get_kind(expr) == "Piecewise" and not expr.is_integer:
            *cases, (last, _) = expr.args
            result = self.to_tensor(graph, last).cast("float64")
            for value, condition in reversed(cases):
                chosen = self.to_tensor(graph, value).cast("float64")
                result = self.to_tensor(graph, condition).select(chosen, result)
            return result
        if expr.is_integer:
            return graph.integer(_to_python(expr))
        if expr.is_number:
            return graph.constant(float(expr), "float64")
        parts = [self.to_tensor(graph, part).cast("float64") for part in expr.args]
        if get_kind(expr) == "ToFloat":
            return parts[0]
        if (function := _FLOAT_FUNCTIONS.get(get_kind(expr))) is None:
            raise UnsupportedError(f"no kernel computes {expr} from the sizes")
        if len(parts) == 1:
            return parts[0].map(function)
        return functools.reduce(lambda x, y: x.map(function, y), parts)

    def get_usual(self, extent: Extent) -> int:
        """What `extent` was when the program was traced, but 1 for 0."""
        return extent if isinstance(extent, int) else max(self.get_example(extent), 1)

    def get_example(self, extent: Extent) -> int:
        if isinstance(extent, int):
            return extent
        hints = {self.read(each): each.node.hint for each in self._traced}
        usual = {}
        for symbol, (argument, dim) in self._symbols.items():
            own = argument.shape[dim]
            if hints.get(own) is None:
                low, high = self.get_range(symbol)
                usual[symbol] = int(min(max(low, _USUAL_SIZE), high))
            else:
                usual[symbol] = (hints[own] - own.subs(symbol, 0)) // own.coeff(symbol)
        return int(hints.get(extent) or extent.subs(usual))

    def get_examples(self, arguments: Sequence[Value]) -> list[int]:
        """The dynamic extents to tune for."""
        extents = [n for x in arguments for n in x.shape if not isinstance(n, int)]
        return list(map(self.get_usual, extents))

    def get_evaluator(
        self, number: Any, inputs: Sequence[Value]
    ) -> Callable[[Sequence[Any]], Any]:
        """Returns what works `number` out from the shapes of a call's inputs."""
        expr = self.read(number)
        if isinstance(expr, (bool, int, float)):
            return lambda _: expr
        places = {}
        for symbol in expr.free_symbols:
            if symbol not in self._symbols:
                raise UnsupportedError(DEPENDS_ON_DATA)
            argument, dim = self._symbols[symbol]
            extent = argument.shape[dim]
            place = next(n for n, x in enumerate(inputs) if x is argument), dim
            places[symbol] = place, extent.subs(symbol, 0), extent.coeff(symbol)

        def evaluate(arrays: Sequence[Any]) -> Any:
            values = {
                symbol: (arrays[index].shape[dim] - offset) // factor
                for symbol, ((index, dim), offset, factor) in places.items()
            }
            return _to_python(expr.xreplace(values))

        return evaluate
