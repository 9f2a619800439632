"""What a front end hands to the compiler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


class Calling(Protocol):
    """Lets a compiled function be called as its source was."""

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        """Returns the arguments that are not parameters, in order."""

    def unflatten(self, results: Sequence[Any], inputs: Sequence[Any]) -> Any:
        """Returns what the source would. `inputs` are those of `flatten`."""


@dataclass(frozen=True)
class Program:
    """A module of linalg, with the values of its parameters."""

    mlir: bytes = field(repr=False)
    """Text or bytecode."""
    name: str = "<source>"
    """What diagnostics call it."""
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Empty, or a named array for each parameter and each piece of state, in order."""
    sizes: Sequence[int] = ()
    """The dynamic extents of the example inputs, to tune for."""
    unsized_inputs: Sequence[str] = ()
    """Those that have dynamic extents, and no example to take them from."""
    input_names: Sequence[str] = ()
    result_dtypes: Sequence[str] = ()
    """NumPy's names, which unlike MLIR's tell signed integers from unsigned."""
    state: Sequence[str] = ()
    """The names of the parameters that calls change."""
    aliases: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    """The source's other weights: the parameter that each is tied to, if any."""
    calling: Calling | None = field(default=None, repr=False)
