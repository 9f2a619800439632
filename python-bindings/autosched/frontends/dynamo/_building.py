"""Compiles regions, each distinct one once."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._compiler import build_model
from ..._program import Program
from .. import _nn
from ._importing import NAME, Binding, Imported, import_region
from ._regions import Region


@dataclass(frozen=True)
class Settings:
    freezes: bool
    tries_vendor: bool
    options: Mapping[str, Any]
    """Those of `tune`."""

    @property
    def searches(self) -> bool:
        return self.options.get("trials") != 0


@dataclass(frozen=True)
class Built:
    model: bytes
    """A saved model with no parameter set."""
    binding: Binding


class Builder:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.frozen: set[Any] = set()
        """The nodes of the weights that do not change."""
        self.built: dict[str, Built] = {}
        self.failures: dict[str, Exception] = {}

    def _list_frozen(self, region: Region) -> list[int]:
        return [n for n, source in enumerate(region.inputs) if source in self.frozen]

    def get_name(self, region: Region) -> str:
        """Regions of one name share a model."""
        text = f"{region.key}{self._list_frozen(region)}"
        return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()

    def build(self, regions: Sequence[Region]) -> None:
        """Afterwards each region's name is in `built` or in `failures`."""
        new = {
            name: region
            for region in regions
            if (name := self.get_name(region)) not in self.built
            and name not in self.failures
        }
        options = dict(self.settings.options)
        searches = self.settings.searches
        # The regions share the budget.
        if searches and options.get("seconds") and new:
            options["seconds"] /= len(new)
        if searches and options.get("trials") and new:
            options["trials"] = -(-options["trials"] // len(new))

        cores = len(os.sched_getaffinity(0))
        with warnings.catch_warnings(), ThreadPoolExecutor(cores) as pool:
            if not searches:
                warnings.filterwarnings("ignore", r".* task\(s\) are not tuned")
            pending: dict[str, Callable[[], Built]] = {}
            for name, region in new.items():
                try:
                    imported = import_region(region, self._list_frozen(region))
                except Exception as error:
                    self.failures[name] = error
                    continue
                work = partial(_compile, imported, options)
                # A search needs the GPU to itself, and this thread for Ctrl-C.
                pending[name] = work if searches else pool.submit(work).result
            for name, get_result in pending.items():
                try:
                    self.built[name] = get_result()
                except Exception as error:
                    self.failures[name] = error


def _compile(imported: Imported, options: Mapping[str, Any]) -> Built:
    program = Program(_nn.lower(imported.text, NAME), NAME, sizes=imported.sizes)
    return Built(build_model(program, options), imported.binding)
