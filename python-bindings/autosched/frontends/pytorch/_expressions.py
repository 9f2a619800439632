"""What SymPy's expressions for sizes are, whatever their symbols stand for."""

from __future__ import annotations

from typing import Any

import sympy
from torch.utils._sympy.functions import CeilToInt, FloorToInt, Max, Min

from .._nn import UnsupportedError

ROUNDINGS = {
    "CeilToInt": "ceil",
    "FloorToInt": "floor",
    "RoundToInt": "round",
    "TruncToInt": None,
}


def get_kind(expr: Any) -> str:
    """PyTorch has classes of its own for `Mod`, `Min` and others."""
    return type(expr).__name__


def has_floats(extent: Any) -> bool:
    return any(get_kind(x) in ROUNDINGS for x in sympy.preorder_traversal(extent))


def is_condition(expr: Any) -> bool:
    return not isinstance(expr, sympy.Expr)


def find_fraction(number: Any) -> tuple[Any, Any] | None:
    """Returns integers whose quotient has the same floor and ceiling as the float."""
    if get_kind(number) == "IntTrueDiv":
        return number.args  # type: ignore[no-any-return]
    # A size times a float is exact if that has few bits.
    factor, size = number.as_coeff_Mul()
    above, below = float(factor).as_integer_ratio()
    if get_kind(size) == "ToFloat" and 0 < above < 2**20 and below < 2**30:
        return size.args[0] * above, below
    return None


def _compare(lhs: Any, rhs: Any) -> Any:
    """Returns 1, 0 or -1 for floats. SymPy must not regroup their terms."""
    number = sympy.Add(lhs, sympy.Mul(-1, rhs, evaluate=False), evaluate=False)
    above = Min(Max(number, 0.0, evaluate=False), 1.0, evaluate=False)
    below = Max(Min(number, 0.0, evaluate=False), -1.0, evaluate=False)
    return CeilToInt(above, evaluate=False) + FloorToInt(below, evaluate=False)


def find_margin(guard: Any) -> Any:
    """Returns an integer that is negative exactly if `guard` fails."""
    if guard in (sympy.true, sympy.false):
        return sympy.Integer(0 if guard else -1)
    if isinstance(guard, (sympy.And, sympy.Or)):
        extreme = sympy.Min if isinstance(guard, sympy.And) else sympy.Max
        return extreme(*map(find_margin, guard.args), evaluate=False)
    if isinstance(guard, sympy.Not):
        return -1 - find_margin(guard.args[0])
    if not guard.is_Relational:
        raise UnsupportedError(f"no call can check {guard}; fix its sizes")
    lhs, rhs = guard.args
    excess = lhs - rhs if lhs.is_integer and rhs.is_integer else _compare(lhs, rhs)
    distance = sympy.Max(excess, -excess, evaluate=False)
    return {
        ">=": excess,
        ">": excess - 1,
        "<=": -excess,
        "<": -excess - 1,
        "==": -distance,
        "!=": distance - 1,
    }[guard.rel_op]
