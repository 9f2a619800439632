#!/usr/bin/env python3
"""Splits the time of autosched.import_model between PyTorch's tracing and the rest.

The model is a stock Llama in bf16. A one-layer model is imported first, so that the
times leave out the loading of Python modules. Needs the package autosched, PyTorch
and transformers.
"""

import argparse
import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import torch

import autosched
from autosched_tools import ToolError, run_main
from autosched_tools.models.zoo import make_llama_config
from autosched_tools.tables import format_table

TRACING = {
    "torch.export.export": (torch.export, "export"),
    "run_decompositions": (torch.export.ExportedProgram, "run_decompositions"),
}
REST = "The rest of autosched.import_model"


def time_import(layers: int, args: argparse.Namespace) -> dict[str, float]:
    """Returns the seconds of each part."""
    automatic = importlib.import_module("transformers").AutoModelForCausalLM
    with torch.device(args.device):
        config = make_llama_config(layers, args.width)
        model = automatic.from_config(config, dtype=torch.bfloat16).eval()
        tokens = torch.zeros(1, 128, dtype=torch.int64)
    seconds = dict.fromkeys(TRACING, 0.0)

    def wrap(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds[name] += time.perf_counter() - start
            return result

        return timed

    for name, (owner, member) in TRACING.items():
        mock.patch.object(owner, member, wrap(name, getattr(owner, member))).start()
    start = time.perf_counter()
    try:
        autosched.import_model(model, (tokens,))
    except autosched.CompileError as error:
        raise ToolError(f"the model is refused: {error}") from None
    finally:
        mock.patch.stopall()
    return seconds | {REST: time.perf_counter() - start - sum(seconds.values())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--layers", type=int, default=32, help="(32)")
    add("--width", type=int, default=4096, help="a multiple of 64 (4096)")
    add("--device", choices=["meta", "cpu", "cuda"], default="meta", help="(meta)")
    args = parser.parse_args()
    if args.layers < 1 or args.width < 64 or args.width % 64:
        parser.error("--layers must be positive, and --width a positive multiple of 64")

    time_import(1, args)
    seconds = time_import(args.layers, args)
    total = sum(seconds.values())
    rows = [
        [name, f"{each:.2f}", f"{each / total:.0%}"]
        for name, each in (seconds | {"In all": total}).items()
    ]
    print(
        f"A Llama of {args.layers} layers of width {args.width} on {args.device}, "
        f"PyTorch {torch.__version__}\n"
    )
    print(format_table([["Part", "Seconds", "Share"], *rows], "<>>"))
    return 0


if __name__ == "__main__":
    run_main(main)
