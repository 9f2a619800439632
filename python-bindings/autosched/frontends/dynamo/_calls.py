"""Runs a region's model on PyTorch's tensors, where they lie."""

from __future__ import annotations

import functools
import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from ... import _core, _jobs
from ..._errors import ArgumentError, Error, RunError
from ..._model import Driver, Model
from ._importing import Binding
from ._nodes import evaluate, get_traced
from ._regions import Region

_get_address, _get_strides = torch.Tensor.data_ptr, torch.Tensor.stride


@dataclass(frozen=True)
class Built:
    model: bytes
    """A saved model with no parameter set."""
    binding: Binding


def _unless_plain(order: list[int]) -> list[int] | None:
    return None if order == sorted(order) else order


def _arrange(tensor: Any, order: list[int] | None) -> Any:
    return tensor if order is None else tensor.permute(order)


def _read(extent: Any) -> Any:
    return extent.node.expr if isinstance(extent, torch.SymInt) else extent


def _find_strides(traced: Any, shape: list[int], order: list[int]) -> list[int]:
    """Dense ones. An extent of 1 may have any, and keeps PyTorch's."""
    strides, step = [*traced.stride()], 1
    for dim in reversed(order):
        if shape[dim] != 1 or not isinstance(strides[dim], int):
            strides[dim] = step
        step *= max(shape[dim], 1)
    return strides


@dataclass
class _Needs:
    """What follows from the values of the symbols."""

    values: list[int]
    extents: list[int]
    outputs: list[tuple[list[int], list[int], Any]]
    """The shape, the strides and the type of each."""
    workspace_bytes: int
    strides: list[tuple[int, ...]] | None = None
    """Those of the last input tensors that needed no copy."""


class _Instance:
    """A loaded model, and the versions of the weights that it has copied."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.versions: list[int] = []


class RegionCall:
    """Takes a region's inputs, and gives its outputs. Threads may share it."""

    def __init__(self, region: Region, built: Built, on: Driver) -> None:
        self.built, self._on = built, on
        self._graph, self._device = region.graph, region.device
        self._is_on_gpu = region.device.type != "cpu"
        self._binding = binding = built.binding
        self._orders = [_unless_plain(order) for order in binding.input_orders]
        traced = [get_traced(x) for x in region.graph.find_nodes(op="placeholder")]
        self._scalars = {n for n in binding.tensors if traced[n].device != self._device}
        self._written = [binding.tensors.index(n) for n in binding.written]
        self._carriers = [0] * len(binding.numbers)
        self._symbols = {
            x.node.expr: n for n, x in enumerate(traced) if isinstance(x, torch.SymInt)
        }
        self._symbol_positions = list(self._symbols.values())
        outputs = [get_traced(node) for node in region.outputs]
        self._outputs = list(zip(outputs, binding.output_orders, strict=True))
        # By the addresses of the frozen weights, since modules of a class share graphs.
        self._instances: dict[tuple[int, ...], _Instance] = {}
        self._lock = threading.Lock()
        self._has_failed = False
        self._last_needs: _Needs | None = None

        model = self._parse()
        self.report = model.report
        inputs = [
            (traced[n], binding.input_orders[n])
            for n in binding.tensors + binding.written
        ]
        # Of the model's inputs, and then its results, as they lie in memory.
        shapes = [[_read(traced[n]), 0] for n in binding.numbers] + [
            [_read(x.shape[dim]) for dim in order]
            for x, order in inputs + self._outputs
        ]
        self._open_extents = [
            extent
            for each, shape in zip(model.inputs + model.results, shapes, strict=True)
            for declared, extent in zip(each.shape, shape, strict=True)
            if declared is None
        ]
        # A driver may compile as it loads, which is best done beside the other
        # regions. The first call meets any failure again.
        self._spare: Model | None = None
        if self._is_on_gpu:
            with suppress(Error):
                self._spare = self._attach(model)

    @functools.cached_property
    def _run_in_pytorch(self) -> Callable[..., Any]:
        return torch.fx.GraphModule({}, self._graph).forward  # type: ignore[no-any-return]

    @property
    def workspace_bytes(self) -> int:
        """Of the last call."""
        return self._last_needs.workspace_bytes if self._last_needs else 0

    def _parse(self) -> Model:
        native = _core.Model.load_bytes(self.built.model)
        return Model(native, on=self._on, meets_numpy=False)

    def _attach(self, model: Model) -> Model:
        if self._is_on_gpu:
            model.attach(self._on, self._device.index)
        else:
            model._attach_for([])
        return model

    def _load(self) -> Model:
        spare, self._spare = self._spare, None
        return spare or self._attach(self._parse())

    def _find_model(self, inputs: Sequence[Any]) -> Model:
        positions = self._binding.parameters
        if not positions and (only := self._instances.get(())):
            return only.model
        weights = [inputs[n] for n in positions]
        key = tuple(map(_get_address, weights))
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

    def forget_calls(self) -> None:
        """Drops the weights and the failures of calls on made-up inputs."""
        while self._instances:
            self._spare = self._instances.popitem()[1].model
            with suppress(RunError):
                self._spare.synchronize()

    def _find_needs(self, native: _core.Model, values: list[int]) -> _Needs:
        known = dict(zip(self._symbols, values, strict=True))

        def compute(extent: Any) -> int:
            if extent not in known:
                known[extent] = int(evaluate(extent, known))
            return known[extent]

        extents = [*map(compute, self._open_extents)]
        outputs = []
        for traced, order in self._outputs:
            shape = [compute(_read(extent)) for extent in traced.shape]
            outputs.append((shape, _find_strides(traced, shape, order), traced.dtype))
        return _Needs(values, extents, outputs, native.infer_workspace(extents))

    def _make_dense(self, tensor: Any, position: int) -> Any:
        """Returns `tensor` itself if it lies as the model takes it."""
        if position in self._scalars:
            return torch.full_like(tensor, tensor.item(), device=self._device)
        arranged = _arrange(tensor, self._orders[position])
        return tensor if arranged.is_contiguous() else arranged.contiguous()

    def _call(self, native: _core.Model, inputs: Sequence[Any]) -> list[Any]:
        device, positions = self._device, self._binding.tensors
        values = [inputs[n] for n in self._symbol_positions]
        needs = self._last_needs
        if needs is None or needs.values != values:
            self._last_needs = needs = self._find_needs(native, values)
        given = tensors = [inputs[n] for n in positions]
        if (strides := [*map(_get_strides, given)]) != needs.strides:
            tensors = [*map(self._make_dense, given, positions)]
            if all(map(operator.is_, tensors, given)):
                needs.strides = strides
        results = [
            torch.empty_strided(shape, steps, dtype=dtype, device=device)
            for shape, steps, dtype in needs.outputs
        ]
        stream, lent = 0, None
        if self._is_on_gpu:
            stream, lent = torch._C._cuda_getCurrentRawStream(device.index), (0, 0)
            if size := needs.workspace_bytes:
                workspace = torch.empty(size, dtype=torch.uint8, device=device)
                lent = workspace.data_ptr(), size
        operands = [*tensors, *[tensors[index] for index in self._written], *results]
        native.call_at(
            needs.extents,
            [*self._carriers, *map(_get_address, operands)],
            self._carriers + [x.nbytes for x in operands],
            lent,
            stream,
        )
        for index in self._written:
            if tensors[index] is not given[index]:
                order = self._orders[positions[index]]
                _arrange(given[index], order).copy_(tensors[index])
        return results

    def run(self, *inputs: Any) -> list[Any]:
        """Raises an `ArgumentError` before any work, and leaves nothing to PyTorch."""
        return self._call(self._find_model(inputs)._native, inputs)

    def run_observed(
        self, inputs: Sequence[Any], observe: Callable[[str], object]
    ) -> None:
        """`observe` gets the name of each kernel, just before that is queued."""
        native = self._find_model(inputs)._native
        native.observe_steps(lambda: self._call(native, inputs), observe)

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
