"""ONNX models. This needs no PyTorch.

`_walk` follows the graph and names ops of the nn dialect: by a rule of `rules`, or
else through ONNX's own definition of the op as a function. Small tensors that follow
from shapes are worked out on the way, with the open sizes as symbols.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._errors import CompileError
from ..._program import Program
from ._importing import Imported, import_source
from ._inputs import describe, read_feed
from ._loading import load

__all__ = ["Imported", "describe", "import_onnx", "import_source", "load", "read_feed"]


def import_onnx(
    source: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    shapes: Mapping[str, Sequence[int]],
) -> Program:
    """Example inputs and `shapes` fix sizes that the model leaves open."""
    loaded = load(source)
    names = [value.name for value in loaded.inputs]
    if len(args) > len(names):
        raise CompileError(f"the model's inputs are {', '.join(names)}")
    examples = {**dict(zip(names, args, strict=False)), **kwargs}
    return import_source(loaded, examples, shapes, specializes=False).lower()
