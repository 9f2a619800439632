"""PyTorch modules and exported programs, through torch-mlir's FX importer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch_mlir.extras.fx_decomp_util import get_decomposition_table
from torch_mlir.extras.fx_importer import FxImporter

from .._errors import CompileError
from .._program import Program
from . import _torch_mlir
from ._torch_calling import TorchCalling, is_tensor

_PIPELINE = (
    "func.func(torch-match-quantized-custom-ops),"
    "torchdynamo-export-to-torch-backend-pipeline"
)
_STATE = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)


def _cumsum(x: Any, dim: int, *, dtype: Any = None) -> Any:
    """As a masked sum, since linalg has no scan. The work is quadratic."""
    if dtype is None:
        dtype = x.dtype if x.is_floating_point() or x.is_complex() else torch.int64
    if x.dim() == 0:
        return x.to(dtype, copy=True)
    rows = x.to(dtype).movedim(dim, -1).unsqueeze(-2)
    positions = torch.arange(rows.shape[-1], device=x.device)
    is_included = positions <= positions.unsqueeze(-1)
    return (
        torch.where(is_included, rows, 0)
        .to(dtype)
        .sum(-1, dtype=dtype)
        .movedim(-1, dim)
    )


def _group_norm(
    x: Any,
    groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    *_: Any,
) -> Any:
    """PyTorch's own decomposition has strides, which must not be dynamic."""
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    rows = wide.flatten(1).unflatten(1, (groups, -1))
    centred = rows - rows.mean(-1, keepdim=True)
    y = (centred * (centred.square().mean(-1, keepdim=True) + eps).rsqrt()).view_as(x)
    per_channel = (-1, *[1] * (x.dim() - 2))
    if weight is not None:
        y = y * weight.view(per_channel)
    if bias is not None:
        y = y + bias.view(per_channel)
    return y.to(x.dtype)


def _decompose(exported: Any) -> Any:
    """Returns a new program, in the ops that torch-mlir knows."""
    aten = torch.ops.aten
    # Decomposed attention has other strides, on which a view may be illegal.
    views = exported.graph.find_nodes(op="call_function", target=aten.view.default)
    table = {**get_decomposition_table(), aten.cumsum.default: _cumsum}
    if exported.range_constraints:
        table[aten.group_norm.default] = _group_norm
    try:
        for node in views:
            node.target = aten.reshape.default
        return exported.run_decompositions(table)
    finally:
        for node in views:
            node.target = aten.view.default


def _check_signature(signature: Any) -> None:
    for spec in signature.input_specs:
        if spec.kind not in (InputKind.USER_INPUT, *_STATE):
            raise CompileError(f"the input '{spec.arg.name}' is not a tensor")
    for spec in signature.output_specs:
        if spec.kind not in (OutputKind.USER_OUTPUT, OutputKind.USER_INPUT_MUTATION):
            raise CompileError(
                f"the model changes '{spec.target}' as it runs, and only inference "
                "is supported; call model.eval() first"
            )


def _strip(graph: Any, signature: Any) -> None:
    """Leaves only tensors as inputs and outputs, and only the weights in use."""
    output = graph.output_node()
    output.args = (tuple(node for node in output.args[0] if is_tensor(node)),)
    for node in list(graph.nodes):
        # Run-time checks of export: TorchCalling and the compiler make their own.
        if node.op == "call_function" and str(node.target).startswith(
            (
                "aten._assert_tensor_metadata",
                "aten._assert_scalar",
                "aten.sym_constrain",
            )
        ):
            graph.erase_node(node)
    graph.eliminate_dead_code()
    for node, spec in zip(
        graph.find_nodes(op="placeholder"), signature.input_specs, strict=True
    ):
        if not node.users and (spec.kind in _STATE or not is_tensor(node)):
            graph.erase_node(node)
        elif not is_tensor(node):
            raise CompileError(f"the input '{node.name}' must be a tensor or constant")


def _fix_known_sizes(graph: Any) -> None:
    """torch-mlir takes a symbol for dynamic, even once export has found its value."""

    def is_known(size: Any) -> bool:
        return isinstance(size, torch.SymInt) and size.node.expr.is_number

    def fix(value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not any(map(is_known, value.shape)):
            return value
        return value.new_empty([int(n) if is_known(n) else n for n in value.shape])

    for node in graph.nodes:
        if "val" in node.meta:
            node.meta["val"] = torch.fx.node.map_aggregate(node.meta["val"], fix)
            node.meta.pop("tensor_meta", None)


def _flatten_before_views(graph: Any) -> None:
    """Where a view merges dynamic sizes, torch-mlir takes all but one of them for 1.

    It is right about a view of one dimension, which moves no data either.
    """

    def count_dynamic(node: Any) -> int:
        return sum(isinstance(size, torch.SymInt) for size in node.meta["val"].shape)

    aten = torch.ops.aten
    for node in list(graph.nodes):
        if node.target not in (aten.view.default, aten._unsafe_view.default):
            continue
        source, shape = node.args
        if count_dynamic(source) < 2 or len(shape) < 2:
            continue
        with graph.inserting_before(node):
            flat = graph.call_function(aten.flatten.using_ints, (source, 0, -1))
        value = source.meta["val"]
        flat.meta = {**node.meta, "val": value.new_empty(value.numel())}
        node.args = (flat, shape)


def _get_sizes(nodes: Sequence[Any]) -> list[int]:
    """The dynamic extents that the program was traced with, if all are known."""
    hints = [
        extent.node.hint
        for node in nodes
        for extent in node.meta["val"].shape
        if isinstance(extent, torch.SymInt)
    ]
    return [] if None in hints else [int(hint) for hint in hints]


def import_exported(exported: Any, name: str = "<exported program>") -> Program:
    try:
        exported = _decompose(exported)
    except Exception as error:
        raise CompileError(f"PyTorch cannot decompose {name}: {error}") from error
    signature, graph = exported.graph_signature, exported.graph
    _check_signature(signature)
    calling = TorchCalling(exported)
    _strip(graph, signature)
    _fix_known_sizes(graph)
    _flatten_before_views(graph)

    state = {**exported.constants, **exported.state_dict}
    weights = {
        spec.arg.name: spec.target
        for spec in signature.input_specs
        if spec.kind in _STATE
    }
    inputs = graph.find_nodes(op="placeholder")
    importer = FxImporter(context=_torch_mlir.create_context())
    try:
        importer.import_stateless_graph(graph, func_name=_torch_mlir.ENTRY)
    except Exception as error:
        raise CompileError(f"torch-mlir cannot import {name}: {error}") from error
    is_parameter = [node.name in weights for node in inputs]
    return Program(
        _torch_mlir.lower(importer.module, _PIPELINE, is_parameter),
        name,
        {
            key: state[key].detach()
            for node in inputs
            if (key := weights.get(node.name))
        },
        sizes=_get_sizes(inputs),
        input_names=[node.name for node in inputs if node.name not in weights],
        result_dtypes=[
            str(node.meta["val"].dtype).removeprefix("torch.")
            for node in graph.output_node().args[0]
        ],
        calling=calling,
    )


def import_module(
    module: Any,
    args: Sequence[Any] | None,
    kwargs: Mapping[str, Any] | None,
    dynamic_shapes: Any,
) -> Program:
    name = type(module).__name__
    if args is None and kwargs is None:
        raise CompileError(f"{name} needs example inputs, as in tune(model, (x,))")
    try:
        with torch.no_grad():
            exported = torch.export.export(
                module,
                tuple(args or ()),
                dict(kwargs or {}),
                dynamic_shapes=dynamic_shapes,
            )
    except Exception as error:
        raise CompileError(f"torch.export cannot trace {name}: {error}") from error
    return import_exported(exported, name)


def import_file(path: Path) -> Program:
    os.stat(path)
    try:
        exported = torch.export.load(path)
    except Exception as error:
        raise CompileError(f"'{path}' is no exported program: {error}") from error
    return import_exported(exported, str(path))
