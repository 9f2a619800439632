"""ONNX's element types, by NumPy's names."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import onnx

from .._nn import UnsupportedError, is_float

# No kernel works on these, so a wider type holds their values.
CARRIERS = {
    "int2": "int8",
    "int4": "int8",
    "uint2": "uint8",
    "uint4": "uint8",
    "float4_e2m1fn": "float32",
    "float6_e2m3fn": "float32",
    "float6_e3m2fn": "float32",
    "float8_e8m0fnu": "float32",
}


def get_dtype(code: int) -> str:
    if code == onnx.TensorProto.STRING:
        raise UnsupportedError("no kernel works on strings")
    if code not in onnx.helper.get_all_tensor_dtypes():
        raise UnsupportedError(f"{code} is no element type")
    return str(onnx.helper.tensor_dtype_to_np_dtype(code).name)


def get_code(dtype: str) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def spell(code: int) -> str:
    """As schemas and onnxruntime do."""
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


def get_limits(dtype: str) -> Any:
    """Has `min`, `max` and `bits`."""
    describe: Any = ml_dtypes.finfo if is_float(dtype) else ml_dtypes.iinfo
    return describe(dtype)
