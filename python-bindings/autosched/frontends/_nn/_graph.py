"""Collects the ops of a function, and prints it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core, _jobs
from ..._program import Program
from ._text import format_attribute, format_elements, format_map, format_type, quote
from ._types import Extent, Shape, broadcast_shapes, is_complex, is_static
from ._value import Op, Operand, Result, Value

ENTRY = "forward"
_COMPARISONS = ("eq", "ne", "lt", "le")


class Graph:
    """The ops of one function. Equal ones are made once, and unused ones dropped."""

    def __init__(self, compute_size: Callable[[Graph, Extent], Result]) -> None:
        """`compute_size` gives the `index` that a symbolic extent stands for."""
        self._compute_size = compute_size
        self._ops: dict[tuple[object, ...], Op] = {}
        self._arguments: list[tuple[Value, bool]] = []
        self._updates: dict[Op, Value] = {}
        self._assertions: list[Op] = []
        self._location = "unknown"
        self.seed: Value | None = None
        """The last input, once random numbers are drawn."""
        self._draws = 0

    def locate(self, file: str, line: int, label: str | None = None) -> None:
        """Sets the location of the ops that follow. A report gives their label."""
        place = f"{quote(file)}:{line}:0"
        self._location = f"{quote(label)}({place})" if label else place

    def compute(self, function: str, lhs: Result, rhs: Result) -> Result:
        """Applies an op of the arith dialect to two sizes."""
        return self.add_text(f"arith.{function} {{}}, {{}} : index", lhs, rhs)

    def add_text(self, text: str, *operands: Result, count: int = 1) -> Result:
        op = Op(text, operands, self._location, count)
        return Result(self._ops.setdefault((text, *operands), op))

    def add_argument(self, shape: Shape, dtype: str, is_parameter: bool) -> Value:
        op = Op(format_type(shape, dtype), (), self._location)
        self._arguments.append((Value(self, Result(op), shape, dtype), is_parameter))
        return self._arguments[-1][0]

    def update(self, argument: Value, value: Value) -> None:
        """Has a call replace `argument` in place. A parameter becomes state."""
        fitted = value.cast(argument.dtype).broadcast(argument.shape)
        self._updates[argument.result.op] = fitted

    def require(self, margin: Result, message: str) -> None:
        """Has each call refuse the extents that make the size `margin` negative."""
        holds = self.compute("cmpi sge,", margin, self.get_size(0))
        text = "cf.assert {}, " + quote(message).replace("{", "{{").replace("}", "}}")
        self._assertions.append(self.add_text(text, holds, count=0).op)

    def name_size(self, argument: Value, dim: int, **facts: int | None) -> Result:
        known = [format_attribute(*fact) for fact in facts.items() if fact[1]]
        of_type = format_type(argument.shape, argument.dtype)
        text = f"nn.size {{}} dim {dim} {{{{{', '.join(known)}}}}} : {of_type}"
        return self.add_text(text, argument.result)

    def get_size(self, extent: Extent) -> Result:
        if isinstance(extent, int):
            return self.add_text(f"arith.constant {extent} : index")
        if isinstance(extent, Result):
            return extent
        return self._compute_size(self, extent)

    def add_several(
        self,
        name: str,
        inputs: Sequence[Value],
        shape: Shape,
        dtypes: Sequence[str],
        symbols: Sequence[Extent],
        attributes: Mapping[str, object],
    ) -> list[Value]:
        if 0 in shape and name != "view":
            return [self.full(shape, 0, dtype) for dtype in dtypes]
        sizes = [extent for extent in shape if not isinstance(extent, int)]

        def holes(items: Sequence[object]) -> str:
            return ", ".join(["{}"] * len(items))

        text = f"nn.{name}({holes(inputs)})"
        text += f" with [{holes(symbols)}]" * bool(symbols)
        text += f" sizes [{holes(sizes)}]" * bool(sizes)
        given = (
            format_attribute(k, v) for k, v in attributes.items() if v is not False
        )
        operands = ", ".join(format_type(x.shape, x.dtype) for x in inputs)
        results = ", ".join(format_type(shape, dtype) for dtype in dtypes)
        text += f" {{{{{', '.join(given)}}}}} : ({operands}) -> ({results})"
        op = self.add_text(
            text,
            *[x.result for x in inputs],
            *map(self.get_size, (*symbols, *sizes)),
            count=len(dtypes),
        ).op
        return [Value(self, Result(op, n), shape, t) for n, t in enumerate(dtypes)]

    def add(
        self,
        name: str,
        inputs: Sequence[Value],
        shape: Shape,
        dtype: str,
        symbols: Sequence[Extent] = (),
        **attributes: object,
    ) -> Value:
        return self.add_several(name, inputs, shape, [dtype], symbols, attributes)[0]

    def constant(self, elements: Any, dtype: str) -> Value:
        """Converts a number or an array as a cast would."""
        array = np.asarray(elements)
        result = self.add_text(f"nn.constant {format_elements(array, dtype)}")
        return Value(self, result, array.shape, dtype)

    def full(self, shape: Shape, number: complex, dtype: str) -> Value:
        return self.constant(number, dtype).broadcast(shape)

    def empty(self, shape: Shape, dtype: str) -> Value:
        """Returns a tensor whose elements are all to be replaced."""
        sizes = [self.get_size(n) for n in shape if not isinstance(n, int)]
        holes = ", ".join(["{}"] * len(sizes))
        text = f"tensor.empty({holes}) : {format_type(shape, dtype)}"
        return Value(self, self.add_text(text, *sizes), shape, dtype)

    def loop(
        self,
        count: Extent,
        initial: Sequence[Value],
        step: Callable[[Result, list[Value]], Sequence[Value]],
    ) -> list[Value]:
        """Applies `step` so many times, to a counter and to what it last gave.

        The counter may be the start of a slice, or an `integer`. Ops that need
        neither it nor the values come before the loop.
        """
        if count == 0:
            return list(initial)
        bounds = [self.get_size(each) for each in (0, count, 1)]
        initial = [self._state_extents(x) for x in initial]
        counter, *carried = arguments = [
            Op("", (), self._location) for _ in range(1 + len(initial))
        ]
        first = len(self._ops)
        values = [
            replace(x, result=Result(op))
            for x, op in zip(initial, carried, strict=True)
        ]
        yielded = [x.result for x in step(Result(counter), values)]

        inside = dict.fromkeys(arguments)
        for key, op in list(self._ops.items())[first:]:
            if any(operand.op in inside for operand in op.operands):
                inside[self._ops.pop(key)] = None
        types = ", ".join(format_type(x.shape, x.dtype) for x in initial)
        text = f"scf.yield {', '.join(['{}'] * len(yielded))} : {types}"
        body = [*list(inside)[len(arguments) :], Op(text, yielded, self._location, 0)]
        operands = [Result(counter), *bounds]
        for op, x in zip(carried, initial, strict=True):
            operands += [Result(op), x.result]
        # These have no place in the text, and keep alive what the body reads.
        operands += [x for op in body for x in op.operands if x.op not in inside]
        pairs = ", ".join(["{} = {}"] * len(initial))
        text = f"scf.for {{}} = {{}} to {{}} step {{}} iter_args({pairs}) -> ({types})"
        op = self.add_text(text, *operands, count=len(initial)).op
        op.arguments, op.body = arguments, body
        return [replace(x, result=Result(op, n)) for n, x in enumerate(initial)]

    def _state_extents(self, x: Value) -> Value:
        """An input's own extents are not known to be those that its shape names."""
        if is_static(x.shape):
            return x
        origin = [0] * x.rank
        return self.add("slice", [x], x.shape, x.dtype, origin, strides=[1] * x.rank)

    def iota(self, extent: Extent, dim: int = 0, rank: int = 1) -> Value:
        """Counts along dimension `dim` of `rank`."""
        shape = tuple(extent if each == dim else 1 for each in range(rank))
        return self.add("index", [], shape, "int64", map=format_map(rank, [f"d{dim}"]))

    def draw(self, shape: Shape) -> Value:
        """Returns random bits, which are independent of all others."""
        self.seed = self.seed or self.add_argument((), "int64", is_parameter=False)
        stream, self._draws = self._draws, self._draws + 1
        return self.add("random", [self.seed], shape, "uint64", stream=stream)

    def integer(self, size: Extent) -> Value:
        if isinstance(size, int):
            return self.constant(size, "int64")
        return self.add("index", [], (), "int64", [size], map=format_map(0, ["s0"], 1))

    def map(self, function: str, *operands: Operand) -> Value:
        dtype = next(x.dtype for x in reversed(operands) if isinstance(x, Value))
        inputs = [
            x if isinstance(x, Value) else self.constant(x, dtype) for x in operands
        ]
        if function in _COMPARISONS:
            dtype = "bool"
        elif function == "complex":
            dtype = "complex128" if dtype == "float64" else "complex64"
        elif function in ("abs", "real", "imag") and is_complex(dtype):
            dtype = "float64" if dtype == "complex128" else "float32"
        shape = broadcast_shapes(*[x.shape for x in inputs])
        return self.add(f"map {function}", inputs, shape, dtype)

    def concat(self, parts: Sequence[Value], dim: int) -> Value:
        parts = [part for part in parts if part.shape[dim] != 0] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        shape = list(parts[0].shape)
        shape[dim] = sum(part.shape[dim] for part in parts)
        return self.add("concat", parts, tuple(shape), parts[0].dtype, dim=dim)

    def finish(
        self, results: Sequence[Value], requirements: Mapping[str, str]
    ) -> tuple[str, list[Value]]:
        """Returns the text, and the arguments, which lack the unused parameters.

        `requirements` has a message for each expression in the dynamic extents that
        must not be negative. The new values of inputs come before `results`, and
        those of state, which no caller sees, after them.
        """
        parameters = {x.result.op for x, mark in self._arguments if mark}
        updated = [
            *[op for op in self._updates if op not in parameters],
            *[None] * len(results),
            *[op for op in self._updates if op in parameters],
        ]
        rest = iter(results)
        results = [self._updates[op] if op else next(rest) for op in updated]
        location = self._location
        used = {
            *self._updates,
            *self._assertions,
            *(value.result.op for value in results),
        }
        for op in reversed(self._ops.values()):
            if op in used:
                used.update(operand.op for operand in op.operands)
        arguments = [
            (value, is_parameter)
            for value, is_parameter in self._arguments
            if not is_parameter or value.result.op in used
        ]
        ops = [op for op in self._ops.values() if op in used]
        inner = [each for op in ops for each in (*op.arguments, *op.body)]
        named = [x.result.op for x, _ in arguments] + ops + inner
        numbers = {op: n for n, op in enumerate(named)}

        def name(result: Result) -> str:
            return f"%{numbers[result.op]}" + f"#{result.number}" * (
                result.op.count > 1
            )

        def declare(argument: Result, is_parameter: bool) -> str:
            op = argument.op
            kind = "state" if op in self._updates else "parameter"
            mark = f" {{autosched.{kind}}}" * is_parameter
            return f"{name(argument)}: {op.text}{mark} loc({op.location})"

        def write(op: Op) -> str:
            text = op.text.format(*map(name, op.operands))
            if op.body:
                text = "\n".join([text + " {", *map(write, op.body), "  }"])
            defined = f"%{numbers[op]}:{op.count} = " * bool(op.count)
            return f"  {defined}{text} loc({op.location})"

        signature = ", ".join(declare(x.result, mark) for x, mark in arguments)
        types = ", ".join(format_type(x.shape, x.dtype) for x in results)
        declared = ", ".join(
            format_type(x.shape, x.dtype)
            + (f" {{autosched.updates = {numbers[op]}}}" if op else "")
            for x, op in zip(results, updated, strict=True)
        )
        returned = ", ".join(name(x.result) for x in results)
        symbols = sum(not isinstance(n, int) for x, _ in arguments for n in x.shape)
        margins = format_map(0, requirements, symbols)
        attributes = (
            f"attributes {{autosched.requires = {margins}, "
            f"autosched.messages = [{', '.join(map(quote, requirements.values()))}]}} "
        ) * bool(requirements)
        lines = [
            f"func.func @{ENTRY}({signature}) -> ({declared}) {attributes}{{",
            *map(write, ops),
            f"  return {returned}{' : ' * bool(results)}{types} loc({location})",
            f"}} loc({location})",
        ]
        return "\n".join(lines), [value for value, _ in arguments]


def lower(text: str, name: str) -> bytes:
    with _jobs.create(_core.JobKind.LOWER_NN, {}, Program(text.encode(), name)) as job:
        if _jobs.run(job):
            raise KeyboardInterrupt
        return job.output(_core.Output.MODULE) or b""
