"""Runs an ONNX model by the conventions of onnxruntime."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _cache, _core, _files
from ._compiler import build_model
from ._errors import ArgumentError, WrongChipError
from ._model import Model
from .frontends import require

if TYPE_CHECKING:
    from .frontends.onnx import Imported

# Each holds a copy of the weights on the GPU.
_MOST_MODELS = 4


@dataclass(frozen=True)
class NodeArg:
    """An input or output, as the file states it."""

    name: str
    type: str
    """Such as `tensor(float)`."""
    shape: list[int | str | None]
    """An open extent is its name, or None."""


def _find_gpu(providers: Sequence[Any], options: Sequence[Any]) -> int | None:
    settings = [*(x[1] for x in providers if isinstance(x, tuple)), *options]
    return next((int(x["device_id"]) for x in settings if "device_id" in x), None)


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`. Threads may share it.

    The first `run` compiles the model, with its open sizes left open. Another compiles
    only if its inputs go against what the first has had to assume.
    """

    def __init__(
        self,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        shapes: Mapping[str, Sequence[int]] | None = None,
        **options: Any,
    ) -> None:
        """Of onnxruntime's settings, only a provider's `device_id` applies.

        `shapes` and `options` are those of `tune`. Without `trials` or `seconds`,
        there is no search.
        """
        require("onnx")
        from .frontends import onnx

        if isinstance(path_or_bytes, (str, os.PathLike)):
            _files.check_size(path_or_bytes := Path(path_or_bytes))
        self._source = onnx.load(path_or_bytes)
        self._shapes = shapes or {}
        self._gpu = _find_gpu(providers or (), provider_options or ())
        searches = options.get("trials") or options.get("seconds")
        self._options = {"progress": bool(searches), **options}
        if not searches:
            self._options["trials"] = 0
        self._inputs, self._outputs = (
            [NodeArg(value.name, *onnx.describe(value)) for value in values]
            for values in (self._source.inputs, self._source.model.graph.output)
        )
        self._models: list[tuple[Imported, Model]] = []
        self._lock = threading.Lock()

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Any]:
        """Returns the named outputs, or all, of the inputs' kind and device."""
        from .frontends import onnx

        names = [each.name for each in self._outputs]
        if unknown := set(output_names or ()) - set(names):
            raise ArgumentError(
                f"there is no output '{min(unknown)}', only {', '.join(names)}"
            )
        inputs = onnx.read_feed(self._source, input_feed, self._shapes)
        with self._lock:
            found = next((x for x in self._models if x[0].takes(inputs)), None)
            if found is None:
                imported = onnx.import_source(
                    self._source, inputs, self._shapes, specializes=True
                )
                found = imported, self._build(imported)
            others = [each for each in self._models if each is not found]
            self._models = [found, *others[: _MOST_MODELS - 1]]
        results = found[1](*inputs.values())
        results = results if isinstance(results, tuple) else (results,)
        return [results[names.index(name)] for name in output_names or names]

    def _build(self, imported: Imported) -> Model:
        options = _cache.describe_options(self._options)
        key = "onnx", imported.fingerprint, options
        if options and (kept := _cache.read(key)):
            # Another machine may share the folder.
            with suppress(WrongChipError):
                return self._load(kept["model"], imported)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".* task\(s\) are not tuned")
            saved = build_model(imported.lower(), self._options)
        if options:
            _cache.write(key, {"model": saved})
        return self._load(saved, imported)

    def _load(self, saved: bytes, imported: Imported) -> Model:
        on = self._options.get("on", "auto")
        model = Model(_core.Model.load_bytes(saved), imported.program.calling, on)
        if self._gpu is not None or self._options.get("device") is None:
            model.attach(on, self._gpu)
        model.set_parameters(list(imported.program.parameters.values()))
        return model
