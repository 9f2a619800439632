"""The backend `torch.compile(model, backend="autosched", options={...})`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import Dim

from .. import _jobs
from .._compiler import tune
from .._errors import ArgumentError, CompileError
from .._program import Program
from . import import_model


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


class _Signature:
    """What Dynamo has left open in a graph's arguments, by their positions."""

    def __init__(self, graph: Any, args: Sequence[Any]) -> None:
        nodes = graph.graph.find_nodes(op="placeholder")
        traced = [node.meta.get("example_value") for node in nodes]
        self.weights = [n for n, value in enumerate(args) if _is_weight(value)]
        self.others = [n for n in range(len(args)) if n not in self.weights]
        # A float that varies comes as a tensor, whose item the graph takes.
        self.floats = [
            n
            for n in self.others
            if getattr(nodes[n].meta.get("grapharg"), "pass_arg_as_tensor", False)
            and all(user.target == "item" for user in nodes[n].users)
        ]
        self.axes: dict[int, list[int]] = {}
        places: dict[Any, tuple[int, int]] = {}
        for n in self.others:
            for axis, extent in enumerate(getattr(traced[n], "shape", ())):
                if isinstance(extent, torch.SymInt):
                    self.axes.setdefault(n, []).append(axis)
                    places.setdefault(extent.node.expr, (n, axis))
        # For each integer that varies, the tensor and axis whose extent it is, if any.
        self.integers = {
            n: places.get(traced[n].node.expr)
            for n in self.others
            if isinstance(traced[n], torch.SymInt) and nodes[n].users
        }


@dataclass(frozen=True)
class _Openness:
    """What stays an argument of the kernels. The rest is built into them."""

    sizes: bool
    floats: frozenset[int] = frozenset()


@dataclass(frozen=True)
class _Item:
    """Stands in for the tensor of a float that is built in."""

    value: float

    def item(self) -> float:
        return self.value


@dataclass(frozen=True)
class _Inputs:
    """The arguments that a model is called with. It takes no negative integer."""

    positions: Sequence[int]
    negated: set[int]

    def select(self, args: Sequence[Any]) -> list[Any]:
        return [-args[n] if n in self.negated else args[n] for n in self.positions]


class _Module(torch.nn.Module):  # type: ignore[misc]
    """A graph as a module, which owns the weights."""

    def __init__(
        self,
        graph: Any,
        signature: _Signature,
        args: Sequence[Any],
        openness: _Openness,
    ) -> None:
        super().__init__()
        self.graph = graph
        self.weights = signature.weights
        for n in self.weights:
            self.register_buffer(f"weight{n}", args[n].detach())

        integers = signature.integers if openness.sizes else {}
        self.extents = {n: place for n, place in integers.items() if place}
        fixed_floats = [n for n in signature.floats if n not in openness.floats]
        passed = [
            n
            for n in signature.others
            if (isinstance(args[n], torch.Tensor) and n not in fixed_floats)
            or (n in integers and n not in self.extents)
        ]
        self.inputs = _Inputs(passed, {n for n in integers if args[n] < 0})
        # Dynamo's own guards cover the arguments that it has not left open.
        self.fixed = [*fixed_floats, *(signature.integers.keys() - integers.keys())]
        self.constants: list[Any] = [
            None if isinstance(x, torch.Tensor) else x for x in args
        ]
        for n in fixed_floats:
            self.constants[n] = _Item(args[n].item())
        axes = signature.axes if openness.sizes else {}
        self.dynamic_shapes = tuple(
            Dim.AUTO if n in integers else dict.fromkeys(axes.get(n, ()), Dim.AUTO)
            for n in passed
        )

    def forward(self, *inputs: Any) -> Any:
        args = list(self.constants)
        for n, value in zip(self.inputs.positions, inputs, strict=True):
            args[n] = -value if n in self.inputs.negated else value
        for n, (tensor, axis) in self.extents.items():
            args[n] = args[tensor].shape[axis]
        for n in self.weights:
            args[n] = getattr(self, f"weight{n}")
        return self.graph(*args)

    def import_for(self, args: Sequence[Any]) -> Program:
        shapes = (self.dynamic_shapes,) if any(self.dynamic_shapes) else None
        program = import_model(self, self.inputs.select(args), dynamic_shapes=shapes)
        if program.state:
            raise CompileError("the graph changes one of the model's weights")
        return program


class _Variant:
    """A graph compiled for some range of sizes."""

    def __init__(
        self,
        module: _Module,
        program: Program,
        args: Sequence[Any],
        options: Mapping[str, Any],
    ) -> None:
        self._model = tune(program, **options).model
        self._inputs = module.inputs
        self._fixed = {n: repr(float(args[n])) for n in module.fixed}
        # The argument that each parameter comes from. Others are constants.
        self._weights = {
            name: n
            for n in module.weights
            if (name := f"weight{n}") in program.parameters
        }
        self._stamps = self._read_stamps(args)

    def _read_stamps(self, args: Sequence[Any]) -> dict[str, tuple[int, int]]:
        return {
            name: (args[n].data_ptr(), args[n]._version)
            for name, n in self._weights.items()
        }

    def find_changed(self, args: Sequence[Any]) -> set[int]:
        """Returns the numbers that are built in, and have other values."""
        return {n for n, value in self._fixed.items() if repr(float(args[n])) != value}

    def __call__(self, args: Sequence[Any]) -> Any:
        """Raises an `ArgumentError`, before any work, for what it does not take."""
        if self.find_changed(args):
            raise ArgumentError("a number that is built in has changed")
        # Graphs are shared between modules of one class, and weights may change.
        if (stamps := self._read_stamps(args)) != self._stamps:
            changed = [name for name, _ in stamps.items() - self._stamps.items()]
            self._stamps = {}
            self._model.set_parameters({x: args[self._weights[x]] for x in changed})
            self._stamps = stamps
        return self._model(*self._inputs.select(args))


class _CompiledGraph:
    """Compiles when it is called, for all the sizes that Dynamo has left open."""

    def __init__(
        self, graph: Any, signature: _Signature, options: Mapping[str, Any]
    ) -> None:
        self._graph = graph
        self._signature = signature
        self._options = options
        # With `dynamic=True`, Dynamo opens even the epsilon of each norm.
        have_varied = torch._dynamo.config.assume_static_by_default
        self._varying = set(signature.floats if have_varied else ())
        self._failed: set[_Openness] = set()
        self._variants: list[_Variant] = []

    def __call__(self, *args: Any) -> Any:
        if torch.is_grad_enabled() and any(
            isinstance(value, torch.Tensor) and value.requires_grad for value in args
        ):
            _jobs.warn(
                "autosched computes no gradients, so PyTorch runs this call; "
                "for inference, call it under torch.no_grad()"
            )
            return self._graph(*args)
        for variant in self._variants:
            with suppress(ArgumentError):
                return variant(args)
        if new := self._compile(args):
            self._variants.append(new)
            return new(args)
        return self._graph(*args)

    def _compile(self, args: Sequence[Any]) -> _Variant | None:
        # Each variant has its own copy of the weights.
        if len(self._variants) >= torch._dynamo.config.recompile_limit:
            _jobs.warn(
                f"a graph was compiled {len(self._variants)} times, so PyTorch runs it "
                "for any further sizes and numbers"
            )
            return None
        signature = self._signature
        for variant in self._variants:
            self._varying |= variant.find_changed(args) & set(signature.floats)
        sizes, closed = bool(signature.axes or signature.integers), _Openness(False)
        for openness in (
            _Openness(sizes, frozenset(self._varying)),
            _Openness(sizes),
            closed,
        ):
            if openness in self._failed:
                continue
            module = _Module(self._graph, signature, args, openness)
            program = None
            try:
                program = module.import_for(args)
                return _Variant(module, program, args, self._options)
            except CompileError as error:
                if openness != closed:
                    _jobs.warn(f"a graph compiles for each new size or number: {error}")
                elif program:
                    raise
                else:
                    _jobs.warn(
                        f"PyTorch runs a graph that autosched cannot import: {error}"
                    )
                self._failed.add(openness)
        return None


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
    return _CompiledGraph(graph, _Signature(graph, example_inputs), options)
