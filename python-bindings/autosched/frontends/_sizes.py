"""Reduces torch-mlir's code for dynamic sizes to what a launch plan can hold.

torch-mlir allows for sizes of -1, asserts that sizes agree, and reshapes by a
tensor of sizes. A plan has only sums and products, and checks extents itself.
"""

from __future__ import annotations

from typing import Any

from torch_mlir import ir, passmanager

_KEEPS_SIGN = {
    "arith.addi",
    "arith.muli",
    "arith.divsi",
    "arith.floordivsi",
    "arith.index_cast",
}
# The predicates `eq`, `slt` and `sge` of `arith.cmpi`.
_EQUAL, _LESS, _AT_LEAST = 0, 2, 5


def _get_producer(value: Any) -> Any:
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def _get_constant(value: Any) -> int | None:
    op = _get_producer(value)
    if op is None or op.name != "arith.constant":
        return None
    attribute = op.attributes["value"]
    return int(attribute.value) if isinstance(attribute, ir.IntegerAttr) else None


def _list_ops(function: Any) -> list[Any]:
    return [op.operation for op in function.regions[0].blocks[0]]


def _find_sizes(function: Any) -> set[Any]:
    """The values that follow from shapes alone, and cannot be negative."""
    sizes: set[Any] = set()
    for op in _list_ops(function):
        if op.name == "arith.constant":
            is_size = (value := _get_constant(op.result)) is not None and value >= 0
        else:
            is_size = op.name == "tensor.dim" or (
                op.name in _KEEPS_SIGN and sizes.issuperset(op.operands)
            )
        if is_size:
            sizes.add(op.result)
    return sizes


def _fold_comparisons(function: Any) -> bool:
    """Returns whether anything has changed."""
    sizes, has_changed = _find_sizes(function), False
    for op in _list_ops(function):
        if op.name != "arith.cmpi" or not sizes.issuperset(op.operands):
            continue
        predicate = op.attributes["predicate"].value
        users = {use.owner.operation.name for use in op.result.uses}
        if predicate in (_LESS, _AT_LEAST) and _get_constant(op.operands[1]) == 0:
            outcome = predicate == _AT_LEAST
        elif predicate == _EQUAL and users == {"cf.assert"}:
            outcome = True
        else:
            continue
        with ir.InsertionPoint(op), op.location:
            value = {"value": ir.BoolAttr.get(outcome)}
            constant = ir.Operation.create(
                "arith.constant", [op.result.type], attributes=value
            )
        op.result.replace_all_uses_with(constant.result)
        op.erase()
        has_changed = True
    return has_changed


def _split_reshape(op: Any) -> None:
    """Replaces a `tensor.reshape` by a collapse to one dimension and an expansion."""
    (source, shape), target = op.operands, op.result.type
    elements = _get_producer(shape)
    if (
        elements is None
        or elements.name != "tensor.from_elements"
        or source.type.has_static_shape
    ):
        return

    def join(rank: int) -> Any:
        return ir.Attribute.parse(str([list(range(rank))]))

    with ir.InsertionPoint(op), op.location:
        dynamic = [
            ir.Operation.create("arith.index_cast", [ir.IndexType.get()], [size]).result
            for axis, size in enumerate(elements.operands)
            if target.is_dynamic_dim(axis)
        ]
        if not dynamic:
            return
        if source.type.rank > 1:
            flat = ir.RankedTensorType.get(
                [ir.ShapedType.get_dynamic_size()], target.element_type
            )
            groups = {"reassociation": join(source.type.rank)}
            source = ir.Operation.create(
                "tensor.collapse_shape", [flat], [source], groups
            ).result
        if target.rank > 1:
            attributes = {
                "reassociation": join(target.rank),
                "static_output_shape": ir.DenseI64ArrayAttr.get(target.shape),
            }
            source = ir.Operation.create(
                "tensor.expand_shape", [target], [source, *dynamic], attributes
            ).result
    op.result.replace_all_uses_with(source)
    op.erase()


def simplify_sizes(function: Any) -> None:
    """Needs the function's context to be the current one."""
    clean = passmanager.PassManager.parse("func.func(canonicalize,cse,canonicalize)")
    while _fold_comparisons(function):
        clean.run(function)
    for op in _list_ops(function):
        if op.name == "tensor.reshape":
            _split_reshape(op)
