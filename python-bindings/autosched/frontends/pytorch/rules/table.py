"""The tables of rules and of our own decompositions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from ..._nn import Graph, Shape, UnsupportedError, Value, widen
from .._expressions import is_condition
from .._sizes import Sizes

Function = TypeVar("Function", bound=Callable[..., Any])

# These come before PyTorch's.
DECOMPOSITIONS: dict[str, Callable[..., Any]] = {}
# Each rule, and how many arguments it takes if there is a limit.
_RULES: dict[str, tuple[Callable[..., Any], int | None]] = {}
# Where a tensor lies changes none of its values.
_PLACEMENT = {"device", "layout", "memory_format", "non_blocking", "pin_memory"}


def get_dtype(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def get_common_dtype(*operands: Any) -> str:
    def stand_in(x: Any) -> Any:
        if isinstance(x, Value):
            return torch.empty(
                (1,) * x.rank, dtype=getattr(torch, x.dtype), device="meta"
            )
        if isinstance(x, (int, float, complex)):
            return x
        return True if is_condition(x) else 1 if x.is_integer else 1.0

    return get_dtype(torch.result_type(*map(stand_in, operands)))


@dataclass(frozen=True)
class Call:
    """One node, with the types that PyTorch has found for its results."""

    graph: Graph
    sizes: Sizes
    node: Any
    values: Mapping[Any, Any]
    """What the nodes before it stand for."""
    types: Sequence[Any]
    is_update: bool
    """Whether it changes an input or a buffer, so should store only what is new."""

    @property
    def shape(self) -> Shape:
        return self.types[0][0]  # type: ignore[no-any-return]

    @property
    def dtype(self) -> str:
        return self.types[0][1]  # type: ignore[no-any-return]

    def uses(self, result: int) -> bool:
        """Whether anything reads that one of several results."""
        return any(
            user.args[1:] == (result,) and user.users for user in self.node.users
        )

    def convert(self, operand: Any, dtype: str) -> Value:
        """Takes a tensor, a number, or a number that follows from sizes."""
        if isinstance(operand, (bool, int, float, complex)):
            return self.graph.constant(operand, dtype)
        if not isinstance(operand, Value):
            operand = self.sizes.to_tensor(self.graph, operand)
        return operand.cast(dtype)  # type: ignore[no-any-return]

    def promote(self, operand: Any) -> Value:
        """Returns an operand of arithmetic, which for narrow floats is in f32.

        A tensor takes the result's type on the way, and a number does not.
        """
        if isinstance(operand, Value):
            operand = operand.cast(self.dtype)
        return self.convert(operand, widen(self.dtype))


def _qualify(names: str) -> list[str]:
    return [
        name.replace("::", ".") if "::" in name else f"aten.{name}"
        for name in names.split()
    ]


def rule(names: str) -> Callable[[Function], Function]:
    """Registers a rule for ops such as `add`, or for overloads such as `max.dim`.

    It takes the `Call` and the arguments in the schema's order, less those that only
    place a tensor. Any that it has no parameter for must have their defaults. It may
    leave the last cast and `keepdim` to the caller, or return `NotImplemented` to
    have the op decomposed.
    """

    def register(function: Function) -> Function:
        spec = inspect.getfullargspec(function)
        for name in _qualify(names):
            _RULES[name] = function, None if spec.varargs else len(spec.args) - 1
        return function

    return register


def decomposition(names: str) -> Callable[[Function], Function]:
    """Registers a function of PyTorch's tensors that stands for these ops."""

    def register(function: Function) -> Function:
        DECOMPOSITIONS.update(dict.fromkeys(_qualify(names), function))
        return function

    return register


def bind(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Returns every argument of the schema, in order."""
    return {
        each.name: args[n]
        if n < len(args)
        else kwargs.get(each.name, each.default_value)
        for n, each in enumerate(op._schema.arguments)
    }


def apply_rule(call: Call, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    op = call.node.target
    found = _RULES.get(str(op)) or _RULES.get(str(op.overloadpacket))
    if found is None:
        return NotImplemented
    function, count = found
    values = bind(op, args, kwargs)
    formals = [each for each in op._schema.arguments if each.name not in _PLACEMENT]
    for formal in formals[count:] if count is not None else ():
        if values[formal.name] != formal.default_value:
            raise UnsupportedError(f"its argument '{formal.name}' must be left out")
    return function(call, *[values[formal.name] for formal in formals[:count]])


def wrap(dim: int, rank: int) -> int:
    """Counts a negative dimension from the end."""
    return dim % max(rank, 1)


def as_vector(x: Value) -> Value:
    """PyTorch lets a scalar stand for a vector of one element."""
    return x if x.rank else x.unsqueeze(0)


def repeat(numbers: Any, count: int) -> tuple[Any, ...]:
    """PyTorch takes one number for all the axes of a window."""
    listed = tuple(numbers) if isinstance(numbers, (list, tuple)) else (numbers,)
    return listed * count if len(listed) == 1 else listed
