"""The shapes of a model's inputs: as it states them, and as the caller does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from ..._errors import ArgumentError, CompileError
from .._nn import MAX_EXTENT, Extent, Shape
from ._loading import Source
from ._sizes import Sizes
from ._types import spell

# What an open size is tuned for without an example: a batch, and any other.
_USUAL_BATCH, _USUAL_SIZE = 1, 128


def get_tensor_type(value: Any) -> Any:
    """An optional input is taken to be given."""
    stated = value.type
    if stated.HasField("optional_type"):
        stated = stated.optional_type.elem_type
    return stated.tensor_type


def get_stated_shape(value: Any) -> list[int | str | None] | None:
    """Exporters write an open extent as a name, as nothing, or as -1."""
    if not (stated := get_tensor_type(value)).HasField("shape"):
        return None
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else dim.dim_param or None
        for dim in stated.shape.dim
    ]


def describe(value: Any) -> tuple[str, list[int | str | None]]:
    return spell(get_tensor_type(value).elem_type), get_stated_shape(value) or []


def read_feed(
    source: Source, feed: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]
) -> dict[str, Any]:
    """Returns the inputs in order, if they are what the file and `shapes` state."""
    names = [value.name for value in source.inputs]
    if wrong := feed.keys() ^ set(names):
        problem = "is missing" if min(wrong) in names else "is no input"
        raise ArgumentError(f"'{min(wrong)}' {problem}; expected {', '.join(names)}")
    inputs = {}
    for value in source.inputs:
        x, code = feed[value.name], get_tensor_type(value).elem_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(code).name if code else None
        x = inputs[value.name] = x if hasattr(x, "dtype") else np.array(x, dtype)
        stated = shapes.get(value.name, get_stated_shape(value))
        found = getattr(x.dtype, "name", None) or str(x.dtype).removeprefix("torch.")
        if dtype not in (None, found) or not fits(x.shape, stated):
            expected = f"{value.name}: {dtype}{stated}"
            raise ArgumentError(f"expected {expected}, but got {found}{list(x.shape)}")
    return inputs


def fits(shape: Sequence[int], stated: Sequence[object] | None) -> bool:
    if stated is None:
        return min(shape, default=0) >= 0
    return len(shape) == len(stated) and all(
        size == own if isinstance(own, int) else 0 <= size <= MAX_EXTENT
        for size, own in zip(shape, stated, strict=True)
    )


def find_shapes(
    inputs: Sequence[Any],
    given: Mapping[str, Sequence[int]],
    sizes: Sizes,
    stay_open: bool,
) -> dict[str, Shape]:
    """`given` fixes the open extents, or with `stay_open` is only their example.

    Extents of one name are one, unless `given` says otherwise, as runtimes allow.
    """
    stated = {value.name: get_stated_shape(value) for value in inputs}
    named: dict[object, int] = {}
    for name, shape in given.items():
        if name not in stated:
            raise CompileError(f"there is no input '{name}', only {', '.join(stated)}")
        if not fits(shape, own := stated[name]):
            shown = ["?" if each is None else each for each in own or ()]
            raise CompileError(
                f"the input '{name}' has the shape {shown}, which {list(shape)} "
                "does not fit"
            )
        pairs = zip(own or (), shape, strict=False)
        named |= {each: int(size) for each, size in pairs if isinstance(each, str)}

    symbols: dict[tuple[object, int | None], Extent] = {}

    def find(name: str, axis: int, own: Any, rank: int) -> Extent:
        example = int(given[name][axis]) if name in given else named.get(own)
        if isinstance(own, int) or (example is not None and not stay_open):
            return own if example is None else example
        key = own or (name, axis), example
        if key not in symbols:
            guess = _USUAL_BATCH if axis == 0 and rank > 1 else _USUAL_SIZE
            usual = guess if example is None else example
            symbols[key] = sizes.create(own or f"{name}[{axis}]", usual)
        return symbols[key]

    shapes = {}
    for name, own in stated.items():
        if own is None and name not in given:
            raise CompileError(
                f"the input '{name}' is no tensor of a known rank; "
                "give shapes= or --shape"
            )
        dims = [None] * len(given[name]) if own is None else own
        shapes[name] = tuple(find(name, *each, len(dims)) for each in enumerate(dims))
    return shapes
