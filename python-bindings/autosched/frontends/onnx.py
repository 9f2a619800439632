"""ONNX models, through torch-mlir's ONNX importer. This needs no PyTorch."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from torch_mlir.extras import onnx_importer

from .._errors import CompileError
from .._program import Program
from . import _torch_mlir

_PIPELINE = "torch-onnx-to-torch-backend-pipeline"
# torch-mlir knows many ops only in their form from this version on.
_MIN_OPSET = 17
# A longer list of integers is data, not a shape or a list of axes.
_MAX_SHAPE_LENGTH = 32
# Ops whose small float operands decide a shape, and so must stay constants.
_NEEDS_CONSTANTS = {"OneHot", "Range", "Resize", "Upsample"}


def _load(source: Any) -> Any:
    """Returns a model that is ours to change."""
    if isinstance(source, Path):
        return onnx.load(os.fspath(source))
    model = onnx.ModelProto()
    model.CopyFrom(source)
    return model


def _fix_shapes(graph: Any, shapes: Mapping[str, Sequence[int]]) -> None:
    inputs = {value.name: value for value in graph.input}
    symbols: dict[str, int] = {}
    for name, shape in shapes.items():
        if name not in inputs:
            raise CompileError(f"there is no input '{name}', only {', '.join(inputs)}")
        dims = inputs[name].type.tensor_type.shape.dim
        stated = [dim.dim_param or dim.dim_value or "?" for dim in dims]
        if len(shape) != len(dims) or any(
            size < 0
            or 0 < dim.dim_value != size
            or (dim.dim_param and symbols.setdefault(dim.dim_param, size) != size)
            for dim, size in zip(dims, shape, strict=True)
        ):
            raise CompileError(
                f"the input '{name}' has the shape {stated}, which {list(shape)} "
                "does not fit"
            )
        for dim, size in zip(dims, shape, strict=True):
            dim.dim_value = size
    for value in (*graph.input, *graph.output, *graph.value_info):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in symbols:
                dim.dim_value = symbols[dim.dim_param]


def _is_weight(tensor: Any, shape_operands: set[str]) -> bool:
    count = math.prod(tensor.dims)
    is_index = tensor.data_type in (onnx.TensorProto.INT64, onnx.TensorProto.INT32)
    may_shape = is_index or tensor.name in shape_operands
    return count > (_MAX_SHAPE_LENGTH if may_shape else 1)


def _lift_weights(graph: Any) -> dict[str, Any]:
    """Turns the weights into the last inputs, and returns their values."""
    shape_operands = {
        name
        for node in graph.node
        if node.op_type in _NEEDS_CONSTANTS
        for name in node.input
    }
    weights = {}
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        if _is_weight(tensor, shape_operands):
            weights[tensor.name] = onnx.numpy_helper.to_array(tensor)
            del graph.initializer[index]
    # Some exporters write their weights as Constant nodes.
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensor = node.attribute[0].t
            tensor.name = node.output[0]
            if _is_weight(tensor, shape_operands):
                weights[tensor.name] = onnx.numpy_helper.to_array(tensor)
                del graph.node[index]

    weights = dict(reversed(weights.items()))
    for name, array in weights.items():
        element_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(
            onnx.helper.make_tensor_value_info(name, element_type, array.shape)
        )
    return weights


def _drop_initialized_inputs(graph: Any) -> None:
    """Old exporters list every initializer as an input too."""
    initialized = {tensor.name for tensor in graph.initializer}
    for index, value in reversed(list(enumerate(graph.input))):
        if value.name in initialized:
            del graph.input[index]


def _import_graph(model: Any) -> Any:
    # Version 3 of the format cannot have an initializer that is no input.
    model.ir_version = max(model.ir_version, 4)
    if any(
        opset.domain in ("", "ai.onnx") and opset.version < _MIN_OPSET
        for opset in model.opset_import
    ):
        model = onnx.version_converter.convert_version(model, _MIN_OPSET)
    model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    model.graph.name = _torch_mlir.ENTRY
    info = onnx_importer.ModelInfo(model)
    module = info.create_module(_torch_mlir.create_context())
    importer = onnx_importer.NodeImporter.define_function(
        info.main_graph, module.operation
    )
    importer.import_all()
    return module


def import_onnx(
    source: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    shapes: Mapping[str, Sequence[int]],
) -> Program:
    """Example inputs and `shapes` fix sizes that the model leaves open."""
    name = str(source) if isinstance(source, Path) else "<ONNX model>"
    try:
        model = _load(source)
        if not model.graph.output:
            raise CompileError(f"'{name}' holds no ONNX graph with an output")
        _drop_initialized_inputs(model.graph)
        inputs = [value.name for value in model.graph.input]
        if len(args) > len(inputs):
            raise CompileError(f"the model's inputs are {', '.join(inputs)}")
        examples = {**dict(zip(inputs, args, strict=False)), **kwargs}
        example_shapes = {key: tuple(value.shape) for key, value in examples.items()}
        _fix_shapes(model.graph, {**example_shapes, **shapes})
        weights = _lift_weights(model.graph)
        module = _import_graph(model)
    except (CompileError, OSError):
        raise
    except Exception as error:
        # protobuf, onnx and torch-mlir each raise several kinds.
        raise CompileError(f"cannot import '{name}': {error}") from error

    is_parameter = [False] * len(inputs) + [True] * len(weights)
    mlir = _torch_mlir.lower(module, _PIPELINE, is_parameter)
    dtypes = [
        onnx.helper.tensor_dtype_to_np_dtype(code).name
        if (code := value.type.tensor_type.elem_type)
        else ""
        for value in model.graph.output
    ]
    unsized = [
        value.name
        for value in model.graph.input
        if not all(
            dim.HasField("dim_value") for dim in value.type.tensor_type.shape.dim
        )
    ]
    return Program(
        mlir,
        name,
        weights,
        unsized_inputs=unsized,
        input_names=inputs,
        result_dtypes=dtypes,
    )
