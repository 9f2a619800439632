"""Says which op cannot be imported, at which line, and what to do."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch

from ... import _errors
from ..._errors import CompileError, Diagnostic
from .._nn import UnsupportedError

Place: TypeAlias = "tuple[str, int]"

DEPENDS_ON_DATA = "a size or a number in it depends on the values of a tensor"
_FRAME = re.compile(r'File "(.+)", line (\d+)')
_LIBRARIES = tuple(
    os.path.dirname(x) + os.sep for x in (torch.__file__, _errors.__file__)
)
_ADVICE = (
    "Compute it outside the model, or use torch.compile(backend='autosched'), "
    "which leaves such an op to PyTorch"
)


def get_name(target: Any) -> str:
    """As in `aten.sort`, with no overload."""
    return str(getattr(target, "overloadpacket", None) or target.__name__)


def explain(target: Any) -> UnsupportedError:
    """For an op that has neither a rule nor a decomposition."""
    return UnsupportedError(f"there is no kernel for '{get_name(target)}'")


def find_place(node: Any) -> Place | None:
    """The innermost line that is neither PyTorch's nor ours."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    own = [
        (file, int(line)) for file, line in frames if not file.startswith(_LIBRARIES)
    ]
    return own[-1] if own else None


@contextmanager
def locating(what: str, place: Place) -> Iterator[None]:
    """Turns the refusal of `what` into an error at `place`."""
    try:
        yield
    except UnsupportedError as error:
        location = f"{place[0]}:{place[1]}:0"
        message = f"{what} is not supported: {error}. {_ADVICE}"
        found = Diagnostic("error", message, location, f"{location}: error: {message}")
        raise CompileError(str(found), [found]) from error.__cause__
