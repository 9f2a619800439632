"""Turns the tensors that a file holds into parameters and constants."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Set
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from .._nn import Graph, UnsupportedError, Value, is_float
from ._tensor import MOST_KNOWN, Tensor, describe, to_elements
from ._types import CARRIERS, get_dtype, get_limits

# A longer list of integers is a weight, unless a shape turns out to depend on it.
_LONGEST_SHAPE = 32


def split_bytes(packed: Value, bits: int) -> Value:
    """Replaces each byte of the last dimension by its codes, the lowest first."""
    if bits == 8:
        return packed
    shifts = (packed.graph.iota(8 // bits) * bits).cast(packed.dtype)
    codes = packed.unsqueeze(packed.rank).map("shr", shifts) & (1 << bits) - 1
    return codes.reshape((*packed.shape[:-1], packed.shape[-1] * 8 // bits))


def decode(codes: Value, kind: str) -> Value:
    """Gives the values of a narrow type, whose bits are the last of each byte."""
    bits: int = get_limits(kind).bits
    if is_float(kind):
        table = np.arange(1 << bits, dtype=np.uint8).view(kind).astype(np.float32)
        return codes.graph.constant(table, "float32").gather([codes], clamp=True)
    if kind.startswith("u"):
        return codes
    return codes.cast("int8").map("xor", 1 << bits - 1) - (1 << bits - 1)


def read_sparse(sparse: Any, read: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
    values, indices = read(sparse.values), read(sparse.indices)
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    if indices.ndim == 2:
        indices = np.ravel_multi_index(tuple(indices.T), dense.shape)
    np.put(dense, indices, values)
    return dense


class Reader:
    """Reads each tensor of a model once, however many passes there are."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._arrays: dict[Hashable, NDArray[Any]] = {}

    def read(self, tensor: Any) -> NDArray[Any]:
        if isinstance(tensor, np.ndarray):
            return tensor
        if isinstance(tensor, onnx.SparseTensorProto):
            return read_sparse(tensor, self.read)
        get_dtype(tensor.data_type)
        if min(tensor.dims, default=0) < 0:
            raise UnsupportedError("an extent is negative")
        if onnx.external_data_helper.uses_external_data(tensor):
            # Reading fills the message in, which would keep a second copy.
            tensor = onnx.TensorProto.FromString(tensor.SerializeToString())
        return np.asarray(onnx.numpy_helper.to_array(tensor, self._folder))

    def read_once(self, key: Hashable, tensor: Any) -> NDArray[Any]:
        if key not in self._arrays:
            self._arrays[key] = self.read(tensor)
        return self._arrays[key]


class Weights:
    """The parameters of one pass."""

    def __init__(self, graph: Graph, reader: Reader, demanded: Set[Hashable]) -> None:
        self._graph = graph
        self.reader = reader
        self._demanded = demanded
        self._made: dict[Hashable, Tensor] = {}
        self.parameters: dict[Value, tuple[str, NDArray[Any]]] = {}

    def make_constant(self, array: NDArray[Any]) -> Tensor:
        kind = array.dtype.name
        carried = array.astype(CARRIERS.get(kind, kind))
        if carried.size:
            value = self._graph.constant(carried, carried.dtype.name)
        else:
            value = self._graph.full(carried.shape, 0, carried.dtype.name)
        is_known = array.size <= MOST_KNOWN and "complex" not in kind
        return describe(
            value,
            elements=to_elements(carried) if is_known else None,
            narrow=kind if kind in CARRIERS else None,
        )

    def add(self, name: str, place: Hashable, tensor: Any) -> Tensor:
        """`place` tells tensors of one name apart, as those of two branches."""
        key = name, place
        if key not in self._made:
            array = self.reader.read_once(key, tensor)
            is_index = array.dtype.name in ("int32", "int64")
            if array.size <= (_LONGEST_SHAPE if is_index else 1) or (
                key in self._demanded
            ):
                self._made[key] = self.make_constant(array)
            else:
                value = self._add_parameter(name, array)
                sources = () if array.size <= MOST_KNOWN else None
                self._made[key] = describe(
                    value, key=key if sources == () else name, sources=sources
                )
        return self._made[key]

    def _add_parameter(self, name: str, array: NDArray[Any]) -> Value:
        if (kind := array.dtype.name) in CARRIERS:
            bits = get_limits(kind).bits
            codes = np.ascontiguousarray(array).view(np.uint8) & (1 << bits) - 1
            if 8 % bits or array.shape[-1] % (8 // bits):
                bits = 8
            grouped = codes.reshape(*array.shape[:-1], -1, 8 // bits)
            shifted = grouped << np.arange(0, 8, bits, dtype=np.uint8)
            packed = self._add_parameter(name, np.bitwise_or.reduce(shifted, -1))
            return describe(decode(split_bytes(packed, bits), kind), narrow=kind)
        argument = self._graph.add_argument(array.shape, kind, is_parameter=True)
        self.parameters[argument] = name, array
        return argument
