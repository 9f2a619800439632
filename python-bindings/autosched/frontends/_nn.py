"""Writes a function in the nn dialect, and has the compiler lower it to linalg.

docs/reference/nn.md says what each op means. Nothing here knows a framework.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .. import _core, _jobs
from .._arrays import DTYPE_OF_ELEMENT
from .._program import Program

ENTRY = "forward"
MAX_EXTENT = 2**30

Extent: TypeAlias = Any
"""An `int`, or a symbolic size that has arithmetic and structural equality."""
Shape: TypeAlias = "tuple[Extent, ...]"
Operand: TypeAlias = "Value | bool | int | float | complex"

_ELEMENTS = {dtype: name for name, dtype in reversed(DTYPE_OF_ELEMENT.items())} | {
    f"uint{bits}": f"ui{bits}" for bits in (8, 16, 32, 64)
}
_COMPARISONS = ("eq", "ne", "lt", "le")


class UnsupportedError(Exception):
    """Says why an op cannot be imported, as a clause."""


def is_float(dtype: str) -> bool:
    return "float" in dtype


def is_complex(dtype: str) -> bool:
    return dtype.startswith("complex")


def is_static(extents: Iterable[Extent]) -> bool:
    return all(isinstance(extent, int) for extent in extents)


def widen(dtype: str) -> str:
    """The type that arithmetic on `dtype` is done in."""
    return "float32" if is_float(dtype) and dtype != "float64" else dtype


def _quote(text: str) -> str:
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in text.encode(errors="surrogateescape")
    )
    return f'"{"".join(escaped)}"'


def _format_type(shape: Shape, dtype: str) -> str:
    if dtype not in _ELEMENTS:
        raise UnsupportedError(f"no kernel works on {dtype}")
    extents = "".join(f"{n if isinstance(n, int) else '?'}x" for n in shape)
    return f"tensor<{extents}{_ELEMENTS[dtype]}>"


def _format_elements(array: Any, dtype: str) -> str:
    if dtype == "bool":
        text = str(array.astype(bool).tolist()).lower()
    else:
        with np.errstate(all="ignore"):
            text = f'"0x{array.astype(dtype).tobytes().hex()}"'
    return f"dense<{text}> : {_format_type(array.shape, dtype)}"


def _format_attribute(name: str, value: object) -> str:
    if value is True:
        return name
    if isinstance(value, float):
        value = f"0x{np.float64(value).view(np.uint64):016X} : f64"
    elif isinstance(value, (list, tuple)) and is_static(value):
        value = f"array<i64{':' * bool(value)} {', '.join(map(str, value))}>"
    elif not isinstance(value, (int, str)):
        raise UnsupportedError(f"its {name} must be fixed, but is {value}")
    return f"{name} = {value}"


def format_map(dims: int, results: Iterable[object], symbols: int = 0) -> str:
    """`results` are expressions in d0, d1, ... and s0, s1, ..."""
    loops = ", ".join(f"d{dim}" for dim in range(dims))
    names = ", ".join(f"s{symbol}" for symbol in range(symbols))
    return f"affine_map<({loops})[{names}] -> ({', '.join(map(str, results))})>"


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = zip(*[(1,) * (rank - len(each)) + each for each in shapes], strict=True)
    return tuple(next((n for n in column if n != 1), 1) for column in columns)


@dataclass(eq=False)
class _Op:
    """Its text has a `{}` for each of its operands."""

    text: str
    operands: Sequence[Result]
    location: str
    count: int = 1


@dataclass(frozen=True)
class Result:
    op: _Op
    number: int = 0


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. Operators broadcast, and give a number the other's type."""

    graph: Graph = field(repr=False)
    result: Result = field(repr=False)
    shape: Shape
    dtype: str

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Extent:
        return math.prod(self.shape)

    def map(self, function: str, *others: Operand) -> Value:
        return self.graph.map(function, self, *others)

    def __add__(self, other: Operand) -> Value:
        return self.map("or" if self.dtype == "bool" else "add", other)

    def __mul__(self, other: Operand) -> Value:
        return self.map("and" if self.dtype == "bool" else "mul", other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Operand) -> Value:
        return self.map("sub", other)

    def __rsub__(self, other: Operand) -> Value:
        return self.graph.map("sub", other, self)

    def __truediv__(self, other: Operand) -> Value:
        return self.map("div", other)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.graph.map("div", other, self)

    def __and__(self, other: Operand) -> Value:
        return self.map("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.map("or", other)

    def __neg__(self) -> Value:
        return self.map("neg")

    def __invert__(self) -> Value:
        return self.map("xor", -1)

    def __lt__(self, other: Operand) -> Value:
        return self.map("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self.map("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self.graph.map("lt", other, self)

    def __ge__(self, other: Operand) -> Value:
        return self.graph.map("le", other, self)

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        return self.map("select", if_true, if_false)

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        return self.graph.add("map cast", [self], self.shape, dtype)

    def view(
        self, shape: Shape, indices: Iterable[object], symbols: Sequence[Extent] = ()
    ) -> Value:
        text = format_map(len(shape), indices, len(symbols))
        return self.graph.add("view", [self], shape, self.dtype, symbols, map=text)

    def permute(self, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return self
        shape = tuple(self.shape[dim] for dim in order)
        return self.view(shape, [f"d{order.index(dim)}" for dim in range(self.rank)])

    def broadcast(self, shape: Shape) -> Value:
        if shape == self.shape:
            return self
        dims = enumerate(self.shape, len(shape) - self.rank)
        return self.view(shape, [0 if n == 1 else f"d{dim}" for dim, n in dims])

    def reshape(self, shape: Shape) -> Value:
        if shape == self.shape:
            return self
        dims = [dim for dim, extent in enumerate(shape) if extent != 1]
        if [shape[dim] for dim in dims] != [n for n in self.shape if n != 1]:
            return self.graph.add("reshape", [self], shape, self.dtype)
        # A view of extents of 1 is read through, where a reshape is stored.
        return self.view(
            shape, [0 if n == 1 else f"d{dims.pop(0)}" for n in self.shape]
        )

    def unsqueeze(self, dim: int) -> Value:
        return self.reshape((*self.shape[:dim], 1, *self.shape[dim:]))

    def place(self, dim: int, rank: int) -> Value:
        """Makes this tensor's dimensions those from `dim` on, of `rank`."""
        return self.reshape((1,) * dim + self.shape + (1,) * (rank - dim - self.rank))

    def slice(self, dim: int, start: Extent, extent: Extent, step: int = 1) -> Value:
        if extent == self.shape[dim]:
            return self
        shape, offsets, strides = list(self.shape), [0] * self.rank, [1] * self.rank
        shape[dim], offsets[dim], strides[dim] = extent, start, step
        return self.graph.add(
            "slice", [self], tuple(shape), self.dtype, offsets, strides=strides
        )

    def insert(self, part: Value, dim: int, start: Extent, step: int = 1) -> Value:
        offsets: list[Extent] = [0] * self.rank
        strides = [1] * self.rank
        offsets[dim], strides[dim] = start, step
        return self.graph.add(
            "insert", [self, part], self.shape, self.dtype, offsets, strides=strides
        )

    def pad(self, low: Shape, high: Shape, value: complex = 0) -> Value:
        """Pads the last dimensions."""
        low, high = ((0,) * (self.rank - len(each)) + each for each in (low, high))
        shape = tuple(map(sum, zip(low, self.shape, high, strict=True)))
        if shape == self.shape:
            return self
        if 0 in self.shape:
            return self.graph.full(shape, value, self.dtype)
        text = _format_elements(np.array(value), self.dtype)
        return self.graph.add("pad", [self], shape, self.dtype, low + high, value=text)

    def gather(self, indices: Sequence[Value], **bounds: Any) -> Value:
        shape = broadcast_shapes((), *[index.shape for index in indices])
        if 0 in self.shape and 0 not in shape:
            raise UnsupportedError("it indexes a tensor that has no elements")
        return self.graph.add("gather", [self, *indices], shape, self.dtype, **bounds)

    def reduce(self, function: str, dims: Sequence[int], keep: bool = False) -> Value:
        if not dims:
            return self
        shape = tuple(n for dim, n in enumerate(self.shape) if dim not in dims)
        result = self.graph.add(
            f"reduce {function}", [self], shape, self.dtype, dims=sorted(dims)
        )
        kept = tuple(1 if dim in dims else n for dim, n in enumerate(self.shape))
        return result.reshape(kept) if keep else result

    def find(self, function: str, dim: int) -> list[Value]:
        shape = self.shape[:dim] + self.shape[dim + 1 :]
        return self.graph.add_several(
            f"find {function}", [self], shape, [self.dtype, "int64"], (), {"dim": dim}
        )


class Graph:
    """The ops of one function. Equal ones are made once, and unused ones dropped."""

    def __init__(self, compute_size: Callable[[Graph, Extent], Result]) -> None:
        """`compute_size` gives the `index` that a symbolic extent stands for."""
        self._compute_size = compute_size
        self._ops: dict[tuple[object, ...], _Op] = {}
        self._arguments: list[tuple[Value, bool]] = []
        self._updates: dict[_Op, Value] = {}
        self._location = "unknown"
        self.seed: Value | None = None
        """The last input, once random numbers are drawn."""
        self._draws = 0

    def locate(self, file: str, line: int) -> None:
        """Sets the location of the ops that follow."""
        self._location = f"{_quote(file)}:{line}:0"

    def add_text(self, text: str, *operands: Result, count: int = 1) -> Result:
        op = _Op(text, operands, self._location, count)
        return Result(self._ops.setdefault((text, *operands), op))

    def add_argument(self, shape: Shape, dtype: str, is_parameter: bool) -> Value:
        op = _Op(_format_type(shape, dtype), (), self._location)
        self._arguments.append((Value(self, Result(op), shape, dtype), is_parameter))
        return self._arguments[-1][0]

    def update(self, argument: Value, value: Value) -> None:
        """Has a call replace `argument` in place. A parameter becomes state."""
        fitted = value.cast(argument.dtype).broadcast(argument.shape)
        self._updates[argument.result.op] = fitted

    def name_size(self, argument: Value, dim: int, **facts: int | None) -> Result:
        known = [_format_attribute(*fact) for fact in facts.items() if fact[1]]
        of_type = _format_type(argument.shape, argument.dtype)
        text = f"nn.size {{}} dim {dim} {{{{{', '.join(known)}}}}} : {of_type}"
        return self.add_text(text, argument.result)

    def get_size(self, extent: Extent) -> Result:
        if isinstance(extent, int):
            return self.add_text(f"arith.constant {extent} : index")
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
            _format_attribute(k, v) for k, v in attributes.items() if v is not False
        )
        operands = ", ".join(_format_type(x.shape, x.dtype) for x in inputs)
        results = ", ".join(_format_type(shape, dtype) for dtype in dtypes)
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
        result = self.add_text(f"nn.constant {_format_elements(array, dtype)}")
        return Value(self, result, array.shape, dtype)

    def full(self, shape: Shape, number: complex, dtype: str) -> Value:
        return self.constant(number, dtype).broadcast(shape)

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
        used = {*self._updates, *(value.result.op for value in results)}
        for op in reversed(self._ops.values()):
            if op in used:
                used.update(operand.op for operand in op.operands)
        arguments = [
            (value, is_parameter)
            for value, is_parameter in self._arguments
            if not is_parameter or value.result.op in used
        ]
        ops = [op for op in self._ops.values() if op in used]
        numbers = {
            op: n for n, op in enumerate([x.result.op for x, _ in arguments] + ops)
        }

        def name(result: Result) -> str:
            return f"%{numbers[result.op]}" + f"#{result.number}" * (
                result.op.count > 1
            )

        def declare(argument: Result, is_parameter: bool) -> str:
            op = argument.op
            kind = "state" if op in self._updates else "parameter"
            mark = f" {{autosched.{kind}}}" * is_parameter
            return f"{name(argument)}: {op.text}{mark} loc({op.location})"

        def write(op: _Op) -> str:
            text = op.text.format(*map(name, op.operands))
            return f"  %{numbers[op]}:{op.count} = {text} loc({op.location})"

        signature = ", ".join(declare(x.result, mark) for x, mark in arguments)
        types = ", ".join(_format_type(x.shape, x.dtype) for x in results)
        declared = ", ".join(
            _format_type(x.shape, x.dtype)
            + (f" {{autosched.updates = {numbers[op]}}}" if op else "")
            for x, op in zip(results, updated, strict=True)
        )
        returned = ", ".join(name(x.result) for x in results)
        symbols = sum(not isinstance(n, int) for x, _ in arguments for n in x.shape)
        margins = format_map(0, requirements, symbols)
        attributes = (
            f"attributes {{autosched.requires = {margins}, "
            f"autosched.messages = [{', '.join(map(_quote, requirements.values()))}]}} "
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
