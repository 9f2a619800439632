"""What a rule sees of the node that it imports."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .._nn import Extent, Graph, Shape, UnsupportedError, Value
from ._algebra import Size, is_nonnegative
from ._reals import FUNCTIONS, Real
from ._sizes import Sizes
from ._tensor import Tensor, describe, round_element

if TYPE_CHECKING:
    from ._walk import Walk


class UndecidedError(Exception):
    """Elements cannot be worked out without an assumption on the sizes."""


class DemandError(Exception):
    """Ends a pass, so that the next can work out more elements."""


@dataclass(frozen=True, eq=False)
class Node:
    walk: Walk
    proto: Any
    inputs: Sequence[Any]
    opsets: Mapping[str, int]
    scope: Mapping[str, Any] = field(repr=False)
    used: Sequence[bool]
    key: Hashable
    label: str
    is_in_function: bool
    """Whether ONNX's definition of another op has it, and not the model."""

    @property
    def graph(self) -> Graph:
        return self.walk.graph

    @property
    def sizes(self) -> Sizes:
        return self.walk.sizes

    @property
    def opset(self) -> int:
        return self.opsets[self.proto.domain]

    def uses(self, output: int) -> bool:
        return output < len(self.used) and self.used[output]

    def call(self, op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Applies an op of ONNX, at its latest version."""
        proto = onnx.helper.make_node(
            op,
            ["" if x is None else f"x{n}" for n, x in enumerate(inputs)],
            [f"y{n}" for n in range(outputs)],
            **attributes,
        )
        given = [describe(x) if isinstance(x, Value) else x for x in inputs]
        opsets = {"": onnx.defs.onnx_opset_version()}
        results = self.walk.apply(proto, given, opsets, {}, [True] * outputs, self)
        return results if outputs > 1 else results[0]

    def constant(self, elements: Any, dtype: str) -> Tensor:
        return self.walk.weights.make_constant(np.asarray(elements, dtype))

    def known(self, tensor: Tensor) -> NDArray[Any]:
        """Returns its elements, which may be sizes."""
        if tensor.elements is None:
            self.demand(tensor)
            raise UnsupportedError(self._explain(tensor))
        return tensor.elements

    def demand(self, tensor: Tensor) -> None:
        """Starts another pass, if that can know more of the elements of `tensor`."""
        keys = self._trace(tensor)
        if not isinstance(keys, Tensor) and not keys <= self.walk.demanded:
            self.walk.demanded |= keys
            raise DemandError

    def follows_from_sizes(self, tensor: Tensor) -> bool:
        """Or from inputs whose every value gets a compilation of its own."""
        keys = self._trace(tensor)
        return not isinstance(keys, Tensor) and (
            self.walk.specializes or not any(isinstance(key, str) for key in keys)
        )

    def _trace(self, tensor: Tensor) -> set[Hashable] | Tensor:
        """Returns the keys that `tensor` depends on, or else a source that is data."""
        keys, pending, seen = set(), [tensor], {tensor}
        while pending:
            each = pending.pop()
            if each.elements is None:
                if each.sources is None:
                    return each
                keys.add(each.key)
                pending += set(each.sources) - seen
                seen.update(each.sources)
        return keys

    def _explain(self, tensor: Tensor) -> str:
        source = found if isinstance(found := self._trace(tensor), Tensor) else tensor
        start = "a shape or a setting of it depends on"
        if source.producer:
            return f"{start} the values that {source.producer.label} computes"
        advice = "; give an example of it" * source.is_small
        return f"{start} the values of '{source.key}'{advice}"

    def extents(self, tensor: Tensor) -> list[Extent]:
        return list(self.known(tensor).flat)

    def numbers(self, tensor: Tensor) -> list[Any]:
        return [self.fix(element) for element in self.known(tensor).flat]

    def number(self, tensor: Tensor) -> Any:
        [number] = self.numbers(tensor)
        return number

    def fix(self, element: Any) -> Any:
        if isinstance(element, Real):
            return element.evaluate(self.sizes.fix)
        return self.sizes.fix(element) if isinstance(element, Size) else element

    def holds(self, margin: Extent) -> bool:
        """While elements are worked out: whether `margin` is not negative."""
        if is_nonnegative(margin) or is_nonnegative(-1 - margin):
            return is_nonnegative(margin)
        self.require_demand()
        return self.sizes.holds(margin)

    def decide(self, element: Any) -> Any:
        """While elements are worked out: the number that `element` is."""
        if isinstance(element, (Size, Real)):
            self.require_demand()
        return self.fix(element)

    def require_demand(self) -> None:
        """Only elements that a shape needs are worth an assumption."""
        if self.key not in self.walk.demanded:
            raise UndecidedError

    def fold(
        self, value: Value, function: Callable[..., Any], *sources: Tensor
    ) -> Tensor:
        """Works out the elements of `value` from those of `sources`, if they are known.

        Where that fails, the device computes it, or reports the error.
        """
        plain = Tensor(value.graph, value.result, value.shape, value.dtype)
        if not plain.is_small:
            return plain
        unknown = describe(plain, sources=sources, key=self.key)
        if any(source.elements is None for source in sources):
            return unknown
        try:
            with np.errstate(all="ignore"):
                found = function(*[source.elements for source in sources])
                flat = np.broadcast_to(np.asarray(found, object), value.shape).flat
                rounded = [round_element(each, value.dtype) for each in flat]
        except (UndecidedError, ArithmeticError, IndexError, ValueError):
            return unknown
        elements = np.fromiter(rounded, object).reshape(value.shape)
        number = describe(plain, elements=elements).number
        if isinstance(number, Size):
            value = self.graph.integer(number).cast(value.dtype).broadcast(value.shape)
        elif number is not None:
            value = self.graph.full(value.shape, number, value.dtype)
        return describe(describe(value), elements=elements)

    def fold_map(
        self,
        value: Value,
        function: Callable[..., Any],
        *sources: Tensor,
        name: str = "",
    ) -> Tensor:
        """`function` takes one element of each source, with floats as NumPy's. `name`
        is that of the nn dialect, for floats that follow from sizes."""

        def apply(*elements: Any) -> Any:
            if name in FUNCTIONS and Real in map(type, elements):
                return Real(name, elements, value.dtype)
            numbers = (self.decide(x) if isinstance(x, Real) else x for x in elements)
            return function(
                *[np.float64(x) if type(x) is float else x for x in numbers]
            )

        return self.fold(value, np.frompyfunc(apply, len(sources), 1), *sources)

    def fit(self, x: Value, shape: Shape) -> Value:
        """Gives `x` the extents of `shape` that it has, and keeps its extents of 1."""
        if x.rank > len(shape):
            raise UnsupportedError(f"the shape {x.shape} does not fit {shape}")
        last = shape[len(shape) - x.rank :]
        if all(own in (1, wanted) for own, wanted in zip(x.shape, last, strict=True)):
            return x
        self.sizes.broadcast(x.shape, last)
        kept = (
            1 if self.sizes.update(own) == 1 else wanted
            for own, wanted in zip(x.shape, last, strict=True)
        )
        return self.rename(x, tuple(kept))

    def rename(self, x: Value, shape: Shape) -> Value:
        """Requires that `x` has `shape`."""
        if len(shape) != x.rank:
            raise UnsupportedError(f"the shape {x.shape} must be {shape}")
        for own, wanted in zip(x.shape, shape, strict=True):
            self.sizes.unify(own, wanted)
        if shape == x.shape:
            return x
        if 0 in shape:
            return self.graph.full(shape, 0, x.dtype)
        return x.view(shape, [f"d{dim}" for dim in range(x.rank)])

    def align(self, *values: Value) -> list[Value]:
        """Makes them fit to be broadcast together."""
        shape = self.sizes.broadcast(*[value.shape for value in values])
        return [self.fit(value, shape) for value in values]
