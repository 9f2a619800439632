"""Calls a model whose compiled signature is not quite the file's."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._errors import ArgumentError
from ._types import CARRIERS


@dataclass(frozen=True)
class OnnxCalling:
    names: Sequence[str]
    narrow_results: Sequence[str | None]
    """ONNX's type for each result that a wider one carries."""
    takes_seed: bool

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        rest = self.names[len(args) :]
        if len(args) > len(self.names) or kwargs.keys() != set(rest):
            raise ArgumentError(f"expected the inputs ({', '.join(self.names)})")
        inputs = [
            x.astype(CARRIERS.get(x.dtype.name, x.dtype), copy=False)
            if isinstance(x, (np.ndarray, np.generic))
            else x
            for x in (*args, *(kwargs[name] for name in rest))
        ]
        return [*inputs, secrets.randbits(63)] if self.takes_seed else inputs

    def unflatten(self, results: Sequence[Any], inputs: Sequence[Any]) -> Any:
        given = [
            y.astype(kind) if kind and isinstance(y, np.ndarray) else y
            for y, kind in zip(results, self.narrow_results, strict=True)
        ]
        return given[0] if len(given) == 1 else tuple(given)
