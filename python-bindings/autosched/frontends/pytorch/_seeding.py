"""Gives a model that draws random numbers a new seed in each call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..._program import Calling


class SeededCalling:
    """The seed comes from PyTorch's generator for the inputs' device, so that
    `torch.manual_seed` repeats it, and no call waits for a copy."""

    def __init__(self, calling: Calling) -> None:
        self._calling = calling

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        inputs = self._calling.flatten(args, kwargs)
        devices = [x.device for x in inputs if isinstance(x, torch.Tensor)]
        device = next((each for each in devices if each.type != "cpu"), "cpu")
        return [*inputs, torch.empty((), dtype=torch.int64, device=device).random_()]

    def unflatten(self, results: Sequence[Any], inputs: Sequence[Any]) -> Any:
        return self._calling.unflatten(results, inputs)
