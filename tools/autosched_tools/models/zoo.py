"""The benchmark's models, with random weights.

Each also comes in small sizes, which the emulator runs in seconds.
"""

# mypy: allow-subclassing-any

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional

Module = Any
Tensor = Any
# Takes a size and the small one that stands in for it, and returns either.
Pick = Callable[[int, int], int]

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Instance:
    model: Module
    inputs: tuple[Tensor, ...]
    # PyTorch's convolutions are often faster with the channels last.
    takes_images: bool = False


@dataclass(frozen=True)
class Work:
    summary: str
    dtype: str
    make: Callable[[Pick], Instance]
    # If so, it reads its inputs once, and is compared with a copy of as many bytes.
    is_streaming: bool = False

    def build(self, device: str, *, small: bool) -> Instance:
        torch.manual_seed(0)
        with torch.device(device), torch.no_grad():
            made = self.make(lambda size, stand_in: stand_in if small else size)
            # Zero biases, heads and layer scales would hide errors from the check.
            for weight in made.model.parameters():
                if weight.min() == weight.max():
                    weight += 0.05 * torch.randn_like(weight)
        dtype = DTYPES[self.dtype]
        inputs = tuple(each.to(dtype) for each in made.inputs)
        model = made.model.eval().to(dtype)
        return Instance(model, inputs, made.takes_images)


class Call(nn.Module):
    """A function of the inputs, which first takes the module with its weights."""

    def __init__(self, function: Callable[..., Any], inner: Module = None) -> None:
        super().__init__()
        self.function, self.inner = function, inner

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.inner, *inputs)


def make_classifier(name: str, batch: int, pick: Pick) -> Instance:
    side = pick(224, 32)
    options = {"image_size": side} if name.startswith("vit") else {}
    model = importlib.import_module("torchvision.models").get_model(name, **options)
    images = torch.randn(pick(batch, min(batch, 2)), 3, side, side)
    return Instance(model, (images,), takes_images=True)


def make_bert(pick: Pick) -> Instance:
    transformers = importlib.import_module("transformers")
    width = pick(768, 64)
    config = transformers.BertConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=pick(12, 2),
        num_hidden_layers=pick(12, 1),
    )
    layers = transformers.BertModel(config).encoder
    model = Call(lambda m, x: m(x).last_hidden_state, layers)
    tokens = torch.randn(pick(8, 2), pick(512, 16), width)
    return Instance(model, (tokens,))


def make_llama_config(layers: int, width: int) -> Any:
    """At a width of 4096, the layers are those of Llama 3 8B."""
    return importlib.import_module("transformers").LlamaConfig(
        hidden_size=width,
        intermediate_size=width * 7 // 2,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=8,
        use_cache=False,
    )


def make_llama(pick: Pick) -> Instance:
    width = pick(4096, 256)
    config = make_llama_config(pick(2, 1), width)
    layers = importlib.import_module("transformers").LlamaModel(config)
    model = Call(lambda m, x: m(inputs_embeds=x).last_hidden_state, layers)
    return Instance(model, (torch.randn(1, pick(2048, 16), width),))


def make_whisper(pick: Pick) -> Instance:
    transformers = importlib.import_module("transformers")
    width, heads, positions = pick(768, 64), pick(12, 2), pick(1500, 24)
    config = transformers.WhisperConfig(
        d_model=width,
        max_source_positions=positions,
        encoder_layers=pick(12, 1),
        encoder_attention_heads=heads,
        encoder_ffn_dim=4 * width,
        decoder_layers=1,
        decoder_attention_heads=heads,
    )
    encoder = transformers.WhisperModel(config).encoder
    model = Call(lambda m, x: m(x).last_hidden_state, encoder)
    return Instance(model, (torch.randn(1, 80, 2 * positions),))


class DecoderLayer(nn.Module):
    """One token's step, with four heads of queries to each head of keys."""

    HEAD_SIZE = 64

    def __init__(self, width: int) -> None:
        super().__init__()
        linear = partial(nn.Linear, bias=False)
        self.sizes = [width, width // 4, width // 4]
        self.qkv, self.out = linear(width, sum(self.sizes)), linear(width, width)
        self.gate, self.up = linear(width, 4 * width), linear(width, 4 * width)
        self.down = linear(4 * width, width)
        self.first, self.second = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        query, key, value = (
            part.view(len(x), -1, 1, self.HEAD_SIZE)
            for part in self.qkv(self.first(x)).split(self.sizes, -1)
        )
        context = functional.scaled_dot_product_attention(
            query, keys, values, enable_gqa=True
        )
        x = x + self.out(context.reshape(x.shape))
        normed = self.second(x)
        x = x + self.down(functional.silu(self.gate(normed)) * self.up(normed))
        return x, key, value


def decode(layers: Module, x: Tensor, *cache: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the token's state, and its entries for the cache."""
    entries = []
    for index, layer in enumerate(layers):
        x, key, value = layer(x, cache[2 * index], cache[2 * index + 1])
        entries += [key, value]
    return x, torch.stack(entries)


def make_decoder(batch: int, past: int, pick: Pick) -> Instance:
    width, batch = pick(2048, 256), pick(batch, min(batch, 2))
    layers = nn.ModuleList(DecoderLayer(width) for _ in range(pick(8, 1)))
    size = DecoderLayer.HEAD_SIZE
    shape = (batch, width // 4 // size, pick(past, 16), size)
    cache = [torch.randn(shape) for _ in range(2 * len(layers))]
    return Instance(Call(decode, layers), (torch.randn(batch, width), *cache))


def make_normed_convolution(before: int, after: int) -> list[Module]:
    return [nn.GroupNorm(32, before), nn.SiLU(), nn.Conv2d(before, after, 3, padding=1)]


class ResidualBlock(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *make_normed_convolution(before, after),
            *make_normed_convolution(after, after),
        )
        self.skip = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x) + self.body(x)


def make_vae(pick: Pick) -> Instance:
    """The convolutions and norms of a latent diffusion model's decoder."""
    widths = [pick(width, 32) for width in (512, 512, 512, 256, 128)]
    layers = [nn.Conv2d(4, widths[0], 3, padding=1)]
    for level in range(4):
        before, after = widths[level : level + 2]
        layers += [ResidualBlock(before, after), ResidualBlock(after, after)]
        if level < 3:
            layers.append(nn.Upsample(scale_factor=2))
            layers.append(nn.Conv2d(after, after, 3, padding=1))
    model = nn.Sequential(*layers, *make_normed_convolution(widths[-1], 3))
    side = pick(64, 2)
    return Instance(model, (torch.randn(1, 4, side, side),), takes_images=True)


def make_attention(
    shape: tuple[int, ...], pick: Pick, *, causal: bool = False
) -> Instance:
    attend = functional.scaled_dot_product_attention
    model = Call(lambda _, q, k, v: attend(q, k, v, is_causal=causal))
    sizes = list(map(pick, shape, (1, 2, 32, 32)))
    return Instance(model, tuple(torch.randn(sizes) for _ in range(3)))


def make_decoding_attention(pick: Pick) -> Instance:
    attend = functional.scaled_dot_product_attention
    model = Call(lambda _, q, k, v: attend(q, k, v, enable_gqa=True))
    batch, groups, size = pick(16, 1), pick(8, 2), pick(128, 32)
    cache = (torch.randn(batch, groups, pick(4096, 64), size) for _ in range(2))
    return Instance(model, (torch.randn(batch, 4 * groups, 1, size), *cache))


def make_linear(size: int, pick: Pick) -> Instance:
    size = pick(size, 64)
    return Instance(nn.Linear(size, size, bias=False), (torch.randn(size, size),))


class Int4Linear(nn.Module):
    """Two weights to a byte, with a scale for each group of them."""

    GROUP = 128

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        codes = torch.randint(-128, 128, (after, before // 2), dtype=torch.int8)
        self.codes = nn.Buffer(codes)
        self.scales = nn.Buffer(torch.rand(after, before // self.GROUP, 1) / 100)

    def forward(self, x: Tensor) -> Tensor:
        rows = len(self.codes)
        nibbles = torch.stack([self.codes & 15, (self.codes >> 4) & 15], -1)
        weights = (nibbles.view(rows, -1, self.GROUP).to(x.dtype) - 8) * self.scales
        return functional.linear(x, weights.view(rows, -1))


def make_int4(pick: Pick) -> Instance:
    width = pick(4096, 256)
    return Instance(Int4Linear(width, pick(14336, 64)), (torch.randn(1, width),))


_resnet = partial(make_classifier, "resnet50")

WHOLE_MODELS = {
    "resnet50-f32": Work("ResNet-50, batch 1", "f32", partial(_resnet, 1)),
    "resnet50": Work("ResNet-50, batch 1", "f16", partial(_resnet, 1)),
    "resnet50-64": Work("ResNet-50, batch 64", "f16", partial(_resnet, 64)),
    "convnext": Work(
        "ConvNeXt-T, batch 32", "f16", partial(make_classifier, "convnext_tiny", 32)
    ),
    "vae": Work("VAE decoder, to 512x512", "f16", make_vae),
    "vit": Work("ViT-B/16, batch 32", "f16", partial(make_classifier, "vit_b_16", 32)),
    "bert": Work("BERT-base's layers, 8x512 tokens", "f16", make_bert),
    "whisper": Work("Whisper-small's encoder", "f16", make_whisper),
    "llama": Work("Llama prefill, 2 layers, 2048 tokens", "bf16", make_llama),
    "decode": Work(
        "Decoding, 8 layers, 1x1024 cached", "bf16", partial(make_decoder, 1, 1024)
    ),
}
OTHER_WORK = {
    "decode-16": Work(
        "Decoding, 8 layers, 16x4096 cached", "bf16", partial(make_decoder, 16, 4096)
    ),
    "linear-4096": Work("Linear, 4096x4096x4096", "f16", partial(make_linear, 4096)),
    "linear-8192": Work("Linear, 8192x8192x8192", "bf16", partial(make_linear, 8192)),
    "attention": Work(
        "Attention, 16x16x1024x64", "f16", partial(make_attention, (16, 16, 1024, 64))
    ),
    "causal": Work(
        "Causal attention, 4x32x4096x128",
        "bf16",
        partial(make_attention, (4, 32, 4096, 128), causal=True),
    ),
    "decode-attention": Work(
        "Attention, 16x32x1x128, 8x4096 cached",
        "bf16",
        make_decoding_attention,
        is_streaming=True,
    ),
    "int4": Work("4-bit weights, 1x14336x4096", "bf16", make_int4),
}
ZOO = WHOLE_MODELS | OTHER_WORK
