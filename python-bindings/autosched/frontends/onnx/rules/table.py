"""The table of rules."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ..._nn import UnsupportedError, Value, widen
from .._node import Node
from .._schemas import list_defaults, read_attribute

Function = TypeVar("Function", bound=Callable[..., Any])
T = TypeVar("T")

_RULES: dict[str, tuple[Callable[..., Any], inspect.FullArgSpec]] = {}


def rule(names: str) -> Callable[[Function], Function]:
    """Registers a rule for ops such as `Add` or `com.microsoft.Gelu`.

    It takes the `Node`, then its inputs, with None for those left out, then its
    attributes by name. A node with any other input or attribute is refused. It returns
    an output or a tuple of them, and may leave the rounding to an input's type out.
    """

    def register(function: Function) -> Function:
        entry = function, inspect.getfullargspec(function)
        _RULES.update(dict.fromkeys(names.split(), entry))
        return function

    return register


def apply_rule(node: Node, schema: Any) -> Any:
    proto = node.proto
    found = _RULES.get(f"{proto.domain}.{proto.op_type}".removeprefix("."))
    if found is None:
        return NotImplemented
    function, spec = found
    inputs = list(node.inputs)
    if not spec.varargs:
        count = len(spec.args) - 1
        for number, x in enumerate(inputs[count:], count):
            if x is not None:
                raise UnsupportedError(f"its input {number} must be left out")
        inputs = [*inputs, *[None] * count][:count]

    defaults = {name: read_attribute(x) for name, x in list_defaults(schema).items()}
    given = {each.name: read_attribute(each) for each in proto.attribute}
    attributes = {}
    for name, value in (defaults | given).items():
        if spec.varkw or name in spec.kwonlyargs:
            attributes[name] = value
        elif value != defaults.get(name):
            raise UnsupportedError(f"its attribute '{name}' must be left out")
    results = function(node, *inputs, **attributes)
    return list(results) if isinstance(results, tuple) else [results]


def wide(x: Value) -> Value:
    """Arithmetic on narrow floats is in f32."""
    return x.cast(widen(x.dtype))


def wrap(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise UnsupportedError(f"it has the axis {axis}, but the rank is {rank}")
    return axis % rank


def wrap_all(axes: Iterable[int], rank: int) -> list[int]:
    wrapped = [wrap(axis, rank) for axis in axes]
    if len(set(wrapped)) < len(wrapped):
        raise UnsupportedError("it names an axis twice")
    return wrapped


def choose(name: str, value: T, allowed: Sequence[T]) -> T:
    if value not in allowed:
        raise UnsupportedError(f"its attribute '{name}' cannot be {value!r}")
    return value


def replace_at(items: Sequence[T], position: int, *new: T) -> tuple[T, ...]:
    return (*items[:position], *new, *items[position + 1 :])
