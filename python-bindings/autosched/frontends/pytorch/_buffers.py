"""Lets export see a buffer that a model reaches through another object.

A cache of transformers is no module, so its owner also registers its tensors.
Export replaces only the registered ones: it takes the others for constants, and
really writes to them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch


def _find_references(module: Any) -> list[tuple[Any, Any, str]]:
    """Each is a list or a dictionary, a key of it, and the name of a buffer."""
    names = {id(buffer): name for name, buffer in module.named_buffers()}
    seen = {id(each._buffers) for each in module.modules()}
    found, pending = [], [module] if names else []
    while pending:
        holder = pending.pop()
        if id(holder) in seen or isinstance(holder, (torch.Tensor, ModuleType)):
            continue
        seen.add(id(holder))
        if isinstance(holder, tuple):
            pending += holder
        elif isinstance(holder, (dict, list)):
            items = holder.items() if isinstance(holder, dict) else enumerate(holder)
            for key, value in items:
                if id(value) in names:
                    found.append((holder, key, names[id(value)]))
                pending.append(value)
        elif isinstance(getattr(holder, "__dict__", None), dict):
            pending.append(holder.__dict__)
    return found


@contextlib.contextmanager
def sharing_buffers(module: Any) -> Iterator[None]:
    """While `module` runs, other references to its buffers follow them."""
    references = _find_references(module)
    originals = [holder[key] for holder, key, _ in references]

    def follow(*_: Any) -> None:
        for holder, key, name in references:
            holder[key] = module.get_buffer(name)

    def restore(*_: Any) -> None:
        for (holder, key, _name), original in zip(references, originals, strict=True):
            holder[key] = original

    with contextlib.ExitStack() as hooks:
        if references:
            hooks.enter_context(module.register_forward_pre_hook(follow))
            hooks.enter_context(module.register_forward_hook(restore, always_call=True))
        yield
