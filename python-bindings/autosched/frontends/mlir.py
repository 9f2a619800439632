"""MLIR as text, bytecode, a file or another binding's module."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from .._files import read_source
from .._program import Program

# Bytecode opens with its magic number and version, then names its producer.
_PRODUCER_OFFSET = 5
_OUR_PRODUCER = b"MLIR22."


def print_module(module: Any) -> bytes:
    """Carries a module over from bindings of any version of MLIR.

    Bytecode and the generic form spell out how an op stores its properties, which
    changes between versions. The custom form changes least.
    """
    operation = module.operation
    bytecode = io.BytesIO()
    operation.write_bytecode(bytecode)
    if bytecode.getvalue().startswith(_OUR_PRODUCER, _PRODUCER_OFFSET):
        return bytecode.getvalue()
    return bytes(operation.get_asm(binary=True, enable_debug_info=True))


def import_mlir(source: Any) -> Program:
    if isinstance(source, Path):
        return Program(read_source(source), str(source))
    if isinstance(source, str):
        return Program(source.encode())
    if isinstance(source, (bytes, bytearray, memoryview)):
        return Program(bytes(source))
    if hasattr(getattr(source, "operation", None), "get_asm"):
        return Program(print_module(source))
    raise TypeError(
        "expected MLIR, an ONNX model, a PyTorch module or an exported program, "
        f"but got a {type(source).__name__}"
    )
