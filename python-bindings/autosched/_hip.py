"""Finds the HIP that PyTorch brings, so that the runtime uses the same."""

from __future__ import annotations

import importlib.util
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_VARIABLE = "AUTOSCHED_HIP_LIBRARY"
_PACKAGES = ("torch", "_rocm_sdk_core")
_environment_lock = threading.Lock()


def find_library() -> bytes | None:
    """The one that is named, else loaded, else that `import torch` would load."""
    if named := os.environ.get(_VARIABLE):
        return os.fsencode(named)
    mappings = Path("/proc/self/maps").read_bytes()
    if loaded := re.search(rb" (/.*/libamdhip64[^/ \n]*)$", mappings, re.MULTILINE):
        return loaded[1]
    for package in _PACKAGES:
        spec = importlib.util.find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            if paths := sorted(Path(folder, "lib").glob("libamdhip64.so*")):
                return os.fsencode(paths[0])
    return None


@contextmanager
def share_with_children() -> Iterator[None]:
    """Makes the programs that start within the block use that library."""
    with _environment_lock:
        if os.environ.get(_VARIABLE) or not (library := find_library()):
            yield
            return
        os.environ[_VARIABLE] = os.fsdecode(library)
        try:
            yield
        finally:
            del os.environ[_VARIABLE]
