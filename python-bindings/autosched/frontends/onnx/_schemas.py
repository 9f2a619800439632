"""Holds a node against ONNX's definition of its op."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import onnx

from .._nn import UnsupportedError
from ._tensor import Tensor, describe
from ._types import get_code, spell


@functools.cache
def find_schema(op: str, version: int, domain: str) -> Any:
    try:
        return onnx.defs.get_schema(op, version, domain)
    except onnx.defs.SchemaError:
        return None


def read_attribute(attribute: Any) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRINGS:
        return [each.decode() for each in value]
    return value.decode() if attribute.type == attribute.STRING else value


def list_defaults(schema: Any) -> dict[str, Any]:
    """As `AttributeProto`s."""
    attributes = schema.attributes.items() if schema else ()
    return {name: x.default_value for name, x in attributes if x.default_value.name}


def _pair(formals: Sequence[Any], given: Sequence[Any]) -> Iterable[tuple[Any, Any]]:
    """The last formal stands for any number."""
    return ((formals[min(n, len(formals) - 1)], x) for n, x in enumerate(given))


def check_node(schema: Any, proto: Any, inputs: Sequence[Any]) -> None:
    """onnx.checker would want whole models, and refuses what runtimes take."""
    if not schema.min_input <= len(inputs) <= schema.max_input:
        raise UnsupportedError(f"it cannot have {len(inputs)} inputs")
    if not schema.min_output <= len(proto.output) <= schema.max_output:
        raise UnsupportedError(f"it cannot have {len(proto.output)} outputs")
    given = {attribute.name: attribute.type for attribute in proto.attribute}
    formals = schema.attributes
    if unknown := given.keys() - formals.keys():
        raise UnsupportedError(f"it has no attribute '{min(unknown)}' in this opset")
    for name, formal in formals.items():
        if given.get(name, 0 if formal.required else formal.type) != int(formal.type):
            kind = formal.type.name.lower()
            raise UnsupportedError(f"its attribute '{name}' must be given, as {kind}")

    kinds: dict[str, str] = {}
    for formal, x in _pair(schema.inputs, inputs):
        if not isinstance(x, Tensor):
            continue
        if spell(get_code(x.kind)) not in formal.types and not any(
            each.startswith("optional") for each in formal.types
        ):
            raise UnsupportedError(f"its input '{formal.name}' cannot be {x.kind}")
        other = kinds.setdefault(formal.type_str, x.kind)
        if formal.is_homogeneous and other != x.kind:
            raise UnsupportedError(f"it cannot mix {other} with {x.kind}")


def round_outputs(
    schema: Any, inputs: Sequence[Any], outputs: Sequence[Any]
) -> list[Any]:
    """Gives each output the type of the input that the schema ties it to."""
    models = {
        formal.type_str: x
        for formal, x in _pair(schema.inputs, inputs)
        if isinstance(x, Tensor) and formal.is_homogeneous
    }
    rounded = []
    for formal, y in _pair(schema.outputs, outputs):
        model = models.get(formal.type_str)
        if isinstance(y, Tensor) and model and model.kind != y.kind:
            y = describe(y.cast(model.dtype), narrow=model.narrow)
        rounded.append(y)
    return rounded


def _describe_type(x: Any) -> Any:
    if isinstance(x, list):
        return onnx.helper.make_sequence_type_proto(_describe_type(x[0]))
    if x is None:
        return onnx.TypeProto()
    shape = [extent if isinstance(extent, int) else None for extent in x.shape]
    return onnx.helper.make_tensor_type_proto(get_code(x.kind), shape)


def _bind(nodes: Iterable[Any], attributes: Mapping[str, Any]) -> None:
    """Replaces references to the attributes of a function's caller."""
    for node in nodes:
        for attribute in list(node.attribute):
            name, reference = attribute.name, attribute.ref_attr_name
            if reference in attributes:
                attribute.CopyFrom(attributes[reference])
                attribute.name = name
            elif reference:
                node.attribute.remove(attribute)
            else:
                _bind(attribute.g.node, attributes)


def find_function(schema: Any, proto: Any, inputs: Sequence[Any], opset: int) -> Any:
    """Returns ONNX's own definition of the node by other ops, if there is one."""
    dependent = schema.context_dependent_function_opset_versions
    if not (versions := [*schema.function_opset_versions, *dependent]):
        return None
    version = max((each for each in versions if each <= opset), default=min(versions))
    if version in dependent:
        body = schema.get_context_dependent_function_with_opset_version(
            version,
            proto.SerializeToString(),
            [_describe_type(x).SerializeToString() for x in inputs],
        )
    else:
        body = schema.get_function_with_opset_version(version)
    function = onnx.FunctionProto.FromString(body)
    given = {attribute.name: attribute for attribute in proto.attribute}
    _bind(function.node, list_defaults(schema) | given)
    return function if function.node else None
