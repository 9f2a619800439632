"""The backend `torch.compile(model, backend="autosched", options={...})`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from .. import _jobs
from .._compiler import tune
from .._errors import CompileError
from .._model import Model
from . import import_model


class _Specialized(torch.nn.Module):  # type: ignore[misc]
    """A graph as a module: it owns the weights, and has the numbers built in."""

    def __init__(self, graph: Any, args: Sequence[Any], weights: Sequence[int]) -> None:
        super().__init__()
        self.graph = graph
        self.weights = weights
        self.inputs = [
            index
            for index, value in enumerate(args)
            if isinstance(value, torch.Tensor) and index not in weights
        ]
        self.numbers = [None if isinstance(x, torch.Tensor) else x for x in args]
        for index in weights:
            self.register_buffer(f"weight{index}", args[index].detach())

    def forward(self, *inputs: Any) -> Any:
        args = list(self.numbers)
        for index, value in zip(self.inputs, inputs, strict=True):
            args[index] = value
        for index in self.weights:
            args[index] = getattr(self, f"weight{index}")
        return self.graph(*args)


@dataclass
class _Variant:
    """The graph compiled for one set of sizes."""

    model: Model
    inputs: Sequence[int]
    parameters: Sequence[int]
    """The argument that each of the model's parameters came from, or -1."""
    values: list[Any]
    stamps: list[tuple[int, int]]


def _is_weight(value: Any) -> bool:
    """Dynamo passes a module's parameters and buffers as marked arguments."""
    return (
        isinstance(value, torch.Tensor)
        and not value.is_inference()
        and (
            isinstance(value, torch.nn.Parameter)
            or bool(getattr(value, "_dynamo_static_input_type", None))
        )
    )


class _CompiledGraph:
    """Compiles when it is called, for the sizes that it is called with."""

    def __init__(self, graph: Any, options: Mapping[str, Any]) -> None:
        self._graph = graph
        self._options = options
        self._weights: list[int] | None = None
        self._others: list[int] = []
        self._variants: dict[tuple[Any, ...], _Variant | None] = {}

    def __call__(self, *args: Any) -> Any:
        if torch.is_grad_enabled() and any(
            isinstance(value, torch.Tensor) and value.requires_grad for value in args
        ):
            _jobs.warn(
                "autosched computes no gradients, so PyTorch runs this call; "
                "for inference, call it under torch.no_grad()"
            )
            return self._graph(*args)
        if self._weights is None:
            self._weights = [i for i, value in enumerate(args) if _is_weight(value)]
            self._others = sorted(set(range(len(args))) - set(self._weights))

        key = tuple(
            args[i].shape if isinstance(args[i], torch.Tensor) else args[i]
            for i in self._others
        )
        if key not in self._variants:
            self._variants[key] = self._compile(args, self._weights)
        variant = self._variants[key]
        if variant is None:
            return self._graph(*args)

        # Graphs are shared between modules of one class, and weights may change.
        stamps = [(args[i].data_ptr(), args[i]._version) for i in self._weights]
        if stamps != variant.stamps:
            for position, index in enumerate(variant.parameters):
                if index >= 0:
                    variant.values[position] = args[index].detach()
            variant.model.set_parameters(variant.values)
            variant.stamps = stamps
        return variant.model(*[args[index] for index in variant.inputs])

    def _compile(self, args: Sequence[Any], weights: Sequence[int]) -> _Variant | None:
        module = _Specialized(self._graph, args, weights)
        try:
            program = import_model(module, [args[index] for index in module.inputs])
        except CompileError as error:
            _jobs.warn(f"PyTorch runs a graph that autosched cannot import: {error}")
            return None
        source = {f"weight{index}": index for index in weights}
        return _Variant(
            tune(replace(program, parameters={}), **self._options).model,
            module.inputs,
            [source.get(name, -1) for name in program.parameters],
            list(program.parameters.values()),
            [(0, -1)],
        )


def backend(
    graph: Any,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` are those of `autosched.tune`.

    Without a budget among them, only `mode="max-autotune"` searches.
    """
    options = dict(options or {})
    searches = (mode or "").startswith("max-autotune")
    if not searches and options.keys().isdisjoint({"trials", "seconds"}):
        options = {"trials": 0, "progress": False, **options}
    return _CompiledGraph(graph, options)
