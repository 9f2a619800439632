"""Runs a region's model on PyTorch's tensors, where they lie."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ... import _core, _jobs
from ..._errors import ArgumentError, Error, RunError
from ..._model import Driver, Model
from ._building import Built
from ._nodes import evaluate, get_traced, invert
from ._regions import Region


def _unless_plain(order: list[int]) -> list[int] | None:
    return None if order == sorted(order) else order


def _arrange(tensor: Any, order: list[int] | None) -> Any:
    return tensor if order is None else tensor.permute(order)


def _read(extent: Any) -> Any:
    return extent.node.expr if isinstance(extent, torch.SymInt) else extent


class _Needs(NamedTuple):
    """What follows from the values of the symbols."""

    values: dict[Any, int]
    extents: list[int]
    output_shapes: list[list[int]]
    workspace_bytes: int


class _Instance:
    """A loaded model, and the versions of the weights that it has copied."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.versions: list[int] = []


class RegionCall:
    """Takes a region's inputs, and gives its outputs. Threads may share it."""

    def __init__(self, region: Region, built: Built, on: Driver) -> None:
        self._graph, self._device = region.graph, region.device
        self._built, self._on = built, on
        self._is_on_gpu = region.device.type != "cpu"
        binding = built.binding
        self._orders = [_unless_plain(order) for order in binding.input_orders]
        self._tensors = [(n, self._orders[n]) for n in binding.tensors]
        traced = [get_traced(x) for x in region.graph.find_nodes(op="placeholder")]
        self._scalars = [n for n in binding.tensors if traced[n].device != self._device]
        self._written = [binding.tensors.index(n) for n in binding.written]
        self._symbols = {
            x.node.expr: n for n, x in enumerate(traced) if isinstance(x, torch.SymInt)
        }
        outputs = [get_traced(node) for node in region.outputs]
        self._outputs = [
            (x.dtype, _unless_plain(invert(order)))
            for x, order in zip(outputs, binding.output_orders, strict=True)
        ]
        # Of the model's inputs, and then its results, as they lie in memory.
        self._shapes = [[_read(traced[n]), 0] for n in binding.numbers] + [
            [_read(x.shape[dim]) for dim in order]
            for x, order in [
                *(
                    (traced[n], binding.input_orders[n])
                    for n in binding.tensors + binding.written
                ),
                *zip(outputs, binding.output_orders, strict=True),
            ]
        ]
        # By the addresses of the frozen weights, since modules of a class share graphs.
        self._instances: dict[tuple[int, ...], _Instance] = {}
        self._lock = threading.Lock()
        self._has_failed = False
        self._open_extents: list[Any] = []
        self._last_needs: _Needs | None = None

    @functools.cached_property
    def _run_in_pytorch(self) -> Callable[..., Any]:
        return torch.fx.GraphModule({}, self._graph).forward  # type: ignore[no-any-return]

    def _load(self) -> Model:
        model = Model(_core.Model.load_bytes(self._built.model), on=self._on)
        if self._is_on_gpu:
            model.attach(self._on, self._device.index)
        else:
            model._attach_for([])
        self._open_extents = [
            extent
            for each, shape in zip(
                model.inputs + model.results, self._shapes, strict=True
            )
            for declared, extent in zip(each.shape, shape, strict=True)
            if declared is None
        ]
        return model

    def _find_model(self, inputs: Sequence[Any]) -> Model:
        positions = self._built.binding.parameters
        weights = [inputs[n] for n in positions]
        key = tuple([weight.data_ptr() for weight in weights])
        versions = [0 if x.is_inference() else x._version for x in weights]
        instance = self._instances.get(key)
        if instance and instance.versions == versions:
            return instance.model
        with self._lock:
            instance = self._instances.get(key) or _Instance(self._load())
            instance.model.set_parameters(
                [_arrange(inputs[n], self._orders[n]) for n in positions]
            )
            instance.versions = versions
            if key not in self._instances:
                self._instances[key] = instance
                # Another weight may get the same address.
                for weight in weights:
                    storage = weight.untyped_storage()
                    weakref.finalize(storage, _forget, weakref.ref(self), key)
        return instance.model

    def _find_needs(self, native: _core.Model, inputs: Sequence[Any]) -> _Needs:
        values = {symbol: inputs[n] for symbol, n in self._symbols.items()}
        if (last := self._last_needs) and last.values == values:
            return last

        @functools.cache
        def compute(extent: Any) -> int:
            return int(evaluate(extent, values))

        extents = [*map(compute, self._open_extents)]
        outputs = self._shapes[len(self._shapes) - len(self._outputs) :]
        shapes = [[*map(compute, shape)] for shape in outputs]
        needs = _Needs(values, extents, shapes, native.infer_workspace(extents))
        self._last_needs = needs
        return needs

    def _call(self, native: _core.Model, inputs: Sequence[Any]) -> list[Any]:
        device, numbers = self._device, self._built.binding.numbers
        if self._scalars:
            inputs = list(inputs)
            for n in self._scalars:
                inputs[n] = torch.full_like(inputs[n], inputs[n].item(), device=device)
        tensors = [
            (inputs[n] if order is None else inputs[n].permute(order)).contiguous()
            for n, order in self._tensors
        ]
        _, extents, shapes, workspace_bytes = self._find_needs(native, inputs)
        updated = [tensors[index] for index in self._written]
        results = [
            torch.empty(shape, dtype=dtype, device=device)
            for shape, (dtype, _) in zip(shapes, self._outputs, strict=True)
        ]
        stream = workspace_address = 0
        if self._is_on_gpu:
            stream = torch._C._cuda_getCurrentRawStream(device.index)
            workspace = torch.empty(workspace_bytes, dtype=torch.uint8, device=device)
            workspace_address = workspace.data_ptr()
        operands, empty = tensors + updated + results, [0] * len(numbers)
        native.call_at(
            extents,
            empty + [x.data_ptr() for x in operands],
            empty + [x.nbytes for x in operands],
            (workspace_address, workspace_bytes) if self._is_on_gpu else None,
            stream,
        )
        for index, new in zip(self._written, updated, strict=True):
            n, order = self._tensors[index]
            if new.data_ptr() != inputs[n].data_ptr():
                _arrange(inputs[n], order).copy_(new)
        return [
            _arrange(result, order)
            for result, (_, order) in zip(results, self._outputs, strict=True)
        ]

    def run(self, *inputs: Any) -> list[Any]:
        """Raises an `ArgumentError` before any work, and leaves nothing to PyTorch."""
        return self._call(self._find_model(inputs)._native, inputs)

    def run_safely(self, *inputs: Any) -> Any:
        if self._has_failed:
            return self._run_in_pytorch(*inputs)
        try:
            native = self._find_model(inputs)._native
        except Error as error:
            self._has_failed = True
            _jobs.warn(f"PyTorch runs a part of a graph that cannot be loaded: {error}")
            return self._run_in_pytorch(*inputs)
        try:
            return self._call(native, inputs)
        except RunError as error:
            # After any other failure, inputs may have been written in part.
            if not isinstance(error, ArgumentError) and (
                self._written or "assertion failed" in str(error)
            ):
                raise
            _jobs.warn(f"PyTorch runs a part of a graph for this call: {error}")
            return self._run_in_pytorch(*inputs)


def _forget(call: weakref.ref[RegionCall], key: tuple[int, ...]) -> None:
    if alive := call():
        alive._instances.pop(key, None)
