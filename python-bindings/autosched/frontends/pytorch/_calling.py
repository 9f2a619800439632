"""Calls a compiled function with the arguments and results of its module."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

from ..._errors import ArgumentError, CompileError
from .._nn import MAX_EXTENT
from ._sizes import SYMBOLIC


def is_tensor(node: Any) -> bool:
    return isinstance(node, torch.fx.Node) and isinstance(
        node.meta.get("val"), torch.Tensor
    )


def is_number(node: Any) -> bool:
    """Whether `node` is an integer that export has left open."""
    value = node.meta.get("val") if isinstance(node, torch.fx.Node) else None
    return isinstance(value, torch.SymInt) and not value.node.expr.is_number


def list_outputs(exported: Any, kind: Any) -> list[Any]:
    specs, outputs = exported.graph_signature.output_specs, exported.graph.output_node()
    pairs = zip(specs, outputs.args[0], strict=True)
    return [output for spec, output in pairs if spec.kind == kind]


def list_changed_inputs(exported: Any) -> dict[Any, str]:
    """Their names, by the nodes of their new values. An output that is one of those
    is the input itself, and no result of the program."""
    kind = OutputKind.USER_INPUT_MUTATION
    names = [x.target for x in exported.graph_signature.output_specs if x.kind == kind]
    return dict(zip(list_outputs(exported, kind), names, strict=True))


class TorchCalling:
    """Maps nested arguments and results to flat lists of tensors."""

    def __init__(
        self, exported: Any, get_evaluator: Callable[[Any], Callable[..., Any]]
    ) -> None:
        self._in_spec = exported.call_spec.in_spec
        self._out_spec = exported.call_spec.out_spec
        signature = exported.graph_signature
        nodes = {node.name: node for node in exported.graph.nodes}
        inputs = [
            spec.arg
            for spec in signature.input_specs
            if spec.kind == InputKind.USER_INPUT
        ]
        passed = [
            arg.name
            for arg in inputs
            if is_tensor(nodes.get(arg.name)) or is_number(nodes.get(arg.name))
        ]
        self._numbers = [n for n, name in enumerate(passed) if is_number(nodes[name])]
        # By position among the leaves: what export has built into the program.
        self._fixed_inputs = {
            index: arg.value if hasattr(arg, "value") else int(_trace(nodes[arg.name]))
            for index, arg in enumerate(inputs)
            if arg.name not in passed
        }

        # The first results are the new values of inputs.
        changed = list_changed_inputs(exported)
        self._other_outputs: dict[int, Callable[..., Any]] = {}
        for index, value in enumerate(list_outputs(exported, OutputKind.USER_OUTPUT)):
            if not is_tensor(value):
                self._other_outputs[index] = _get_output(value, get_evaluator)
            elif value in changed:
                position = passed.index(changed[value])
                self._other_outputs[index] = operator.itemgetter(position)
        self._num_updates = len(list_outputs(exported, OutputKind.USER_INPUT_MUTATION))

        # The usual call takes and gives plain tensors, and must be quick.
        plain = pytree.tree_structure(((0,) * len(passed), {}))
        self._plain_count = len(passed) if self._in_spec == plain else None
        self._gives_one = self._out_spec.is_leaf() and not self._other_outputs
        skeleton = pytree.tree_unflatten([0] * len(inputs), self._in_spec)
        self._keywords = list(skeleton[1])

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sequence[Any]:
        if kwargs or len(args) != self._plain_count:
            args = self._flatten_nested(args, kwargs)
        return self._wrap_numbers(args) if self._numbers else args

    def _wrap_numbers(self, inputs: Sequence[Any]) -> list[Any]:
        """Each travels as the extent of an empty tensor, beside the other tensors."""
        wrapped = list(inputs)
        devices = [x.device for x in inputs if isinstance(x, torch.Tensor)]
        device = next((each for each in devices if each.type != "cpu"), "cpu")
        for index in self._numbers:
            number = inputs[index]
            if type(number) is not int or not 0 <= number <= MAX_EXTENT:
                raise ArgumentError(
                    f"input {index} must be an integer from 0 to 2^30, not {number!r}"
                )
            wrapped[index] = torch.empty((number, 0), dtype=torch.uint8, device=device)
        return wrapped

    def _flatten_nested(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> list[Any]:
        if kwargs.keys() == set(self._keywords):
            kwargs = {name: kwargs[name] for name in self._keywords}
        leaves, spec = pytree.tree_flatten((tuple(args), dict(kwargs)))
        if spec != self._in_spec:
            raise TypeError(
                "the arguments are not laid out as the example's were: expected "
                f"{pytree.treespec_pprint(self._in_spec)}, but got "
                f"{pytree.treespec_pprint(spec)}"
            )
        for index, value in self._fixed_inputs.items():
            if type(leaves[index]) is not type(value) or leaves[index] != value:
                raise ArgumentError(
                    f"input {index} is {leaves[index]!r}, but the model was "
                    f"compiled for {value!r}"
                )
        return [x for index, x in enumerate(leaves) if index not in self._fixed_inputs]

    def unflatten(self, results: Sequence[Any], inputs: Sequence[Any]) -> Any:
        if not inputs:
            results = list(map(_to_tensor, results))
        if self._gives_one:
            return results[-1]
        leaves = list(results[self._num_updates :])
        for index, evaluate in self._other_outputs.items():
            leaves.insert(index, evaluate(inputs))
        return pytree.tree_unflatten(leaves, self._out_spec)


def _to_tensor(array: Any) -> Any:
    """With no input to say whose arrays it takes, a model gives NumPy's."""
    tensor = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name))
    tensor.view(-1).view(torch.uint8).numpy()[:] = array.reshape(-1).view("uint8")
    return tensor


def _trace(output: Any) -> Any:
    return output.meta.get("val") if isinstance(output, torch.fx.Node) else output


def _get_output(
    output: Any, get_evaluator: Callable[[Any], Callable[..., Any]]
) -> Callable[..., Any]:
    """Returns what gives, for a call's inputs, an output that is no tensor."""
    value = _trace(output)
    if isinstance(value, SYMBOLIC):
        return get_evaluator(value)
    if value is not None and not isinstance(value, (bool, int, float, str)):
        raise CompileError(f"the output '{output}' is neither a tensor nor a number")
    return lambda _: value
