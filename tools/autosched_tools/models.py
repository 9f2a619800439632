"""Programs that exist both in linalg and in PyTorch, with the same weights."""

import functools
import importlib
import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import ROOT, ToolError
from .peer import Tensor
from .workloads import read_functions

WORKLOADS = ROOT / "tools/workloads"
HEADS, HEAD_SIZE = 12, 64


@dataclass(frozen=True)
class Model:
    """`call` takes the linalg function's arguments: inputs, then parameters."""

    source: str
    entry: str
    arguments: Sequence[Tensor]
    call: Callable[..., Tensor]
    # From the CPU, in float64.
    reference: Tensor
    inputs: int = 1


def make_block(torch: Any, name: str, shapes: Sequence[Sequence[int]]) -> Model:
    functional = torch.nn.functional
    calls: dict[str, Callable[..., Tensor]] = {
        "dense": functional.linear,
        "softmax": lambda x: functional.softmax(x, dim=1),
        "layer_norm": lambda x, *affine: functional.layer_norm(x, x.shape[1:], *affine),
    }
    arguments = [torch.randn(shape) for shape in shapes]
    reference = calls[name](*(argument.double() for argument in arguments))
    source = (WORKLOADS / "blocks.mlir").read_text()
    return Model(source, name, arguments, calls[name], reference)


def fold_batch_norms(torch: Any, network: Any) -> None:
    """In torchvision's ResNets, each batch norm follows its convolution."""
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (name, conv), (norm_name, norm) in itertools.pairwise(children):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, name, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, torch.nn.Identity())


def make_resnet50(torch: Any, batch: int) -> Model:
    try:
        network = importlib.import_module("torchvision.models").resnet50().double()
    except ImportError as error:
        raise ToolError(f"ResNet-50 needs torchvision: {error}") from None
    image = torch.randn(batch, 3, 224, 224)
    # One step of training mode gives the batch norms statistics that keep every
    # layer's values near 1, as a trained network's are.
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
            norm.weight.uniform_(0.1, 0.5)
            norm.bias.normal_(std=0.2)
    network.train()(torch.randn(2, 3, 224, 224).double())
    reference = network.eval()(image.double())

    fold_batch_norms(torch, network)
    weights = network.float().state_dict()
    source = (WORKLOADS / "resnet50.mlir").read_text()
    names = re.findall(r"%([\w.]+): tensor<\w+> \{autosched.parameter\}", source)

    def call(x: Tensor, *values: Tensor) -> Tensor:
        given = dict(zip(names, values, strict=True))
        return torch.func.functional_call(network, given, (x,))

    # No parameter's first extent is 1.
    source = source.replace("tensor<1x", f"tensor<{batch}x")
    arguments = [image, *(weights[name] for name in names)]
    return Model(source, "main", arguments, call, reference)


def call_attention(torch: Any, *heads: Tensor) -> Tensor:
    """PyTorch's fused kernels need a dimension for the batch."""
    attend = torch.nn.functional.scaled_dot_product_attention
    return attend(*(tensor.unsqueeze(0) for tensor in heads)).squeeze(0)


def call_bert_layer(torch: Any, x: Tensor, *values: Tensor) -> Tensor:
    functional = torch.nn.functional
    pairs = list(zip(values[::2], values[1::2], strict=True))
    output, norm1, up, down, norm2 = pairs[3:]
    query, key, value = (
        functional.linear(x, *pair).view(1, -1, HEADS, HEAD_SIZE).transpose(1, 2)
        for pair in pairs[:3]
    )
    context = functional.scaled_dot_product_attention(query, key, value)
    x = x + functional.linear(context.transpose(1, 2).reshape(x.shape), *output)
    x = functional.layer_norm(x, x.shape[2:], *norm1, eps=1e-12)
    x = x + functional.linear(functional.gelu(functional.linear(x, *up)), *down)
    return functional.layer_norm(x, x.shape[2:], *norm2, eps=1e-12)


def make_transformer(torch: Any, name: str) -> Model:
    path = WORKLOADS / "transformer.mlir"
    (function,) = read_functions(path, f"^{name}$")
    arguments = []
    for argument in function.arguments:
        values = torch.randn(argument.shape)
        if argument.is_parameter and values.dim() == 2:
            values /= math.sqrt(argument.shape[1])
        elif argument.is_parameter:
            values.uniform_(-1, 1)
        arguments.append(values.half())
    call = functools.partial(
        call_bert_layer if name == "bert_layer" else call_attention, torch
    )
    reference = call(*(argument.double() for argument in arguments))
    inputs = sum(not argument.is_parameter for argument in function.arguments)
    return Model(path.read_text(), name, arguments, call, reference, inputs)


BLOCK_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "dense": [(1, 2048), (1000, 2048), (1000,)],
    "softmax": [(4096, 1024)],
    "layer_norm": [(4096, 1024), (1024,), (1024,)],
}
TRANSFORMERS = ["bert_layer", "attention", "attention_1024"]
MODEL_NAMES = ["resnet50", *TRANSFORMERS, *BLOCK_SHAPES]


def make_model(torch: Any, name: str, batch: int) -> Model:
    torch.manual_seed(0)
    if name in BLOCK_SHAPES:
        return make_block(torch, name, BLOCK_SHAPES[name])
    if name in TRANSFORMERS:
        return make_transformer(torch, name)
    return make_resnet50(torch, batch)
