"""Walks a model until nothing more is learnt, and makes a program of the last pass."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _arrays
from ..._errors import CompileError
from ..._program import Program
from .. import _nn
from .._nn import Shape, UnsupportedError, Value, is_static
from .._nn.indexing import check
from ._calling import OnnxCalling
from ._inputs import find_shapes, get_tensor_type
from ._loading import Source
from ._node import DemandError
from ._requirements import Requirements
from ._sizes import Sizes
from ._tensor import MOST_KNOWN, Tensor, describe
from ._types import CARRIERS, get_dtype
from ._walk import Walk, get_opsets

_MOST_REMEMBERED = 1024


@dataclass(frozen=True)
class Imported:
    program: Program
    """Its module is still in the nn dialect."""
    requirements: Requirements
    fixed: Mapping[str, NDArray[Any]]
    """The inputs whose values are built in."""
    _taken: set[object] = field(default_factory=set, repr=False)
    """Recent shapes that meet the requirements, which take long to check."""

    @property
    def fingerprint(self) -> str:
        """Leaves the usual sizes out, which change no result."""
        text = re.sub(rb"usual = \d+", b"", self.program.mlir)
        return hashlib.sha256(text).hexdigest()

    def lower(self) -> Program:
        text = self.program.mlir.decode()
        return replace(self.program, mlir=_nn.lower(text, self.program.name))

    def takes(self, inputs: Mapping[str, Any]) -> bool:
        """Whether all that was assumed of the inputs holds for these."""
        shapes = {name: tuple(x.shape) for name, x in inputs.items()}
        if (key := tuple(shapes.values())) not in self._taken:
            if not self.requirements.are_met(shapes):
                return False
            if len(self._taken) == _MOST_REMEMBERED:
                self._taken.clear()
            self._taken.add(key)
        return all(
            np.array_equal(_to_numpy(inputs[name]), values, equal_nan=True)
            for name, values in self.fixed.items()
        )


def _to_numpy(example: Any) -> NDArray[Any]:
    if _arrays.is_torch(example):
        example = example.detach().cpu()
    return np.array(example.numpy() if hasattr(example, "numpy") else example)


class _Pass:
    def __init__(
        self,
        source: Source,
        examples: Mapping[str, Any],
        shapes: Mapping[str, Shape],
        walk: Walk,
    ) -> None:
        self._source, self._examples, self._walk = source, examples, walk
        self._shapes = {
            name: tuple(map(walk.sizes.update, shape)) for name, shape in shapes.items()
        }
        self._arguments: dict[str, Value] = {}
        self._fixed: dict[str, NDArray[Any]] = {}

    def _add_input(self, value: Any) -> Tensor:
        name, walk = value.name, self._walk
        if not get_tensor_type(value).elem_type:
            raise UnsupportedError("it is no tensor")
        kind = get_dtype(get_tensor_type(value).elem_type)
        argument = walk.graph.add_argument(
            self._shapes[name], CARRIERS.get(kind, kind), is_parameter=False
        )
        walk.sizes.name_symbols(argument)
        self._arguments[name] = argument
        example = self._examples.get(name)
        if name in walk.demanded:
            self._fixed[name] = _to_numpy(example).astype(kind)
            for extent in argument.shape:
                walk.sizes.fix(extent)
            return walk.weights.make_constant(self._fixed[name])
        can_fix = (
            example is not None
            and not _arrays.lacks_data(example)
            and np.prod(np.shape(example)) <= MOST_KNOWN
        )
        return describe(
            argument,
            narrow=kind if kind in CARRIERS else None,
            key=name,
            sources=() if can_fix else None,
        )

    def _check_fixed(self, results: list[Value]) -> None:
        """Has a call fail unless its inputs have the values that are built in."""
        full = [n for n, y in enumerate(results) if 0 not in y.shape]
        for name, values in self._fixed.items():
            if values.size and full:
                argument = self._arguments[name]
                built_in = argument.graph.constant(values, argument.dtype)
                same = argument.map("eq", built_in).reduce("min", range(values.ndim))
                message = f"the model was compiled for {name} = {values.tolist()}"
                results[full[0]] = check(results[full[0]], same, message)

    def run(self) -> Imported | None:
        """Returns None if another pass would know more."""
        walk, model = self._walk, self._source.model
        inputs = {}
        for value in self._source.inputs:
            with walk.locating(f"the input '{value.name}'"):
                inputs[value.name] = self._add_input(value)
        with walk.locating("the graph"):
            outputs = walk.run_graph(model.graph, inputs, get_opsets(model))
            for value, y in zip(model.graph.output, outputs, strict=True):
                if not isinstance(y, Tensor):
                    raise UnsupportedError(f"its output '{value.name}' is no tensor")
        if walk.sizes.have_changed:
            return None
        with walk.locating("the graph"):
            return self._finish(outputs)

    def _finish(self, outputs: Sequence[Tensor]) -> Imported:
        walk, results = self._walk, list[Value](outputs)
        if not walk.specializes:
            self._check_fixed(results)
        requirements = Requirements(walk.sizes, self._shapes)
        text, arguments = walk.graph.finish(results, requirements.state(walk.graph))
        parameters: dict[str, NDArray[Any]] = {}
        for name, array in filter(None, map(walk.weights.parameters.get, arguments)):
            parameters[f"{name}.{len(parameters)}" if name in parameters else name] = (
                array
            )
        names, narrow = list(self._shapes), [y.narrow for y in outputs]
        kinds = [get_dtype(get_tensor_type(x).elem_type) for x in self._source.inputs]
        takes_seed = walk.graph.seed is not None
        is_plain = not (takes_seed or any(narrow) or CARRIERS.keys() & kinds)
        extents = [n for shape in self._shapes.values() for n in shape]
        program = Program(
            text.encode(),
            walk.name,
            parameters,
            sizes=[walk.sizes.get_usual(n, 1) for n in extents if not is_static([n])],
            unsized_inputs=[]
            if walk.specializes
            else [name for name in names if not is_static(self._shapes[name])],
            input_names=[*names, *["seed"] * takes_seed],
            result_dtypes=[y.dtype for y in outputs],
            calling=None if is_plain else OnnxCalling(names, narrow, takes_seed),
        )
        return Imported(program, requirements, self._fixed)


def import_source(
    source: Source,
    examples: Mapping[str, Any],
    shapes: Mapping[str, Sequence[int]],
    specializes: bool,
) -> Imported:
    """With `specializes`, open sizes stay so, and the examples settle what is in doubt.
    The caller must then ask `takes` before each call."""
    sizes = Sizes(has_examples=specializes)
    given = {**{name: np.shape(x) for name, x in examples.items()}, **shapes}
    found = find_shapes(source.inputs, given, sizes, stay_open=specializes)
    for name, shape in shapes.items():
        found[name] = tuple(map(int, shape))
    demanded: set[Hashable] = set()
    while True:
        sizes.start_pass()
        walk = Walk(source.name, sizes, source.reader, demanded, specializes)
        try:
            if imported := _Pass(source, examples, found, walk).run():
                return imported
        except DemandError:
            pass
        except CompileError:
            if not sizes.have_changed:
                raise
