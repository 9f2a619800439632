"""Finds the integer tensors that no input affects, and that follow a simple rule.

Models derive such tensors from their positions: transformers looks in them for the
starts of packed sequences. Its causal mask is known as one only if it finds none.
Others hold the shifts, the order and the groups of packed weights, which the compiler
can unpack in registers only if it knows them.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from .._nn import Graph, Value, format_map
from ._sizes import SYMBOLIC
from .rules import get_dtype

_MAX_ELEMENTS = 1 << 20
# Fewer elements, or more digits, would make a rule of any numbers.
_LEAST_ELEMENTS, _MOST_DIGITS = 4, 4
_CODES = 16

# A part of an element's number, `number // weight % radix`, and what it counts for.
_Digit = tuple[int, int, int]


def _is_small_integer(traced: Any) -> bool:
    return (
        isinstance(traced, torch.Tensor)
        and not (traced.is_floating_point() or traced.is_complex())
        and all(isinstance(extent, int) for extent in traced.shape)
        and 0 < traced.numel() <= _MAX_ELEMENTS
    )


def _find_digits(tensor: Any) -> list[_Digit] | None:
    """Returns the digits by which the elements exceed the first, if there are few."""
    rest, weight = tensor.flatten().long(), 1
    digits: list[_Digit] = []
    while len(rest) > 1 and len(digits) < _MOST_DIGITS:
        slope = int(rest[1] - rest[0])
        is_on_line = rest == rest[0] + slope * torch.arange(len(rest), device="cpu")
        radix = math.gcd(int(is_on_line.cumprod(0).sum()), len(rest))
        rows = rest.view(-1, radix)
        if radix == 1 or not bool((rows.diff() == slope).all()):
            return None
        digits.append((weight, radix, slope))
        rest, weight = rows[:, 0], weight * radix
    is_small = len(rest) == 1 and int(tensor.long().abs().max()) < _MAX_ELEMENTS
    return digits if is_small else None


def _add_rule(graph: Graph, tensor: Any, digits: list[_Digit]) -> Value:
    terms = [str(int(tensor.flatten()[0]))]
    terms += [f"(d0 floordiv {w} mod {r}) * {slope}" for w, r, slope in digits if slope]
    rule = format_map(1, [" + ".join(terms)])
    flat = graph.add("index", [], (tensor.numel(),), "int64", map=rule)
    return flat.cast(get_dtype(tensor.dtype)).reshape(tuple(tensor.shape))


class Constants:
    """Runs such ops on the CPU. It must see a graph's nodes in their order."""

    def __init__(self) -> None:
        self._tensors: dict[Any, Any] = {}

    def build_in(
        self, graph: Graph, node: Any, tensor: Any, is_constant: bool
    ) -> Value | None:
        """Returns a value for the model's own `tensor`, unless it is a parameter.

        Of the buffers, which a checkpoint may replace, only one that numbers equal
        groups is built in.
        """
        if is_fake(tensor) or tensor.is_meta or tensor.layout != torch.strided:
            return None
        with _disable_current_modes():
            if is_constant and tensor.is_floating_point() and tensor.shape == (_CODES,):
                return graph.constant(tensor.tolist(), get_dtype(tensor.dtype))
            if not _is_small_integer(tensor) or tensor.numel() < _LEAST_ELEMENTS:
                return None
            tensor = tensor.detach().cpu()
            if is_constant:
                self._tensors[node] = tensor
            digits = _find_digits(tensor)
            if digits and (is_constant or [d[2] for d in digits] == [0, 1]):
                return _add_rule(graph, tensor, digits)
        return None

    def find_rule(self, graph: Graph, node: Any) -> Value | None:
        """After `find_number`: returns a gather from known tensors without one."""
        tensor = self._tensors.get(node)
        if tensor is None or node.target is not torch.ops.aten.index.Tensor:
            return None
        with _disable_current_modes():
            digits = _find_digits(tensor)
            return _add_rule(graph, tensor, digits) if digits else None

    def find_number(self, node: Any) -> int | None:
        """Returns the one number that the ATen op `node` gives, if that is known."""
        arguments = node.args, node.kwargs
        if (
            not _is_small_integer(node.meta.get("val"))
            or torch.Tag.nondeterministic_seeded in node.target.tags
            or "empty" in node.target.name()
            or not all(map(self._is_known, pytree.tree_leaves(arguments)))
        ):
            return None
        args, kwargs = pytree.tree_map(self._read, arguments)
        with _disable_current_modes(), torch.device("cpu"):
            try:
                tensor = node.target(*args, **kwargs)
            except (IndexError, RuntimeError):
                # A bad index or divisor is for the compiled model to report.
                return None
            self._tensors[node] = tensor
            first = tensor.flatten()[0]
            return int(first) if bool((tensor == first).all()) else None

    def _is_known(self, argument: Any) -> bool:
        if isinstance(argument, torch.fx.Node):
            return argument in self._tensors
        return not isinstance(argument, (torch.Tensor, *SYMBOLIC))

    def _read(self, argument: Any) -> Any:
        if isinstance(argument, torch.fx.Node):
            return self._tensors[argument]
        return torch.device("cpu") if isinstance(argument, torch.device) else argument
