"""Finds the integer tensors that no input affects, and that hold only one number.

Models derive such tensors from their positions: transformers looks in them for the
starts of packed sequences. Its causal mask is known as one only if it finds none.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from ._sizes import SYMBOLIC

_MAX_ELEMENTS = 1 << 20


def _is_small_integer(traced: Any) -> bool:
    return (
        isinstance(traced, torch.Tensor)
        and not (traced.is_floating_point() or traced.is_complex())
        and all(isinstance(extent, int) for extent in traced.shape)
        and 0 < traced.numel() <= _MAX_ELEMENTS
    )


class Constants:
    """Runs such ops on the CPU. It must see a graph's nodes in their order."""

    def __init__(self) -> None:
        self._tensors: dict[Any, Any] = {}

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
