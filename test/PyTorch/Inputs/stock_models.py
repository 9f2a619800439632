"""Small models of transformers and diffusers, as those libraries define them."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from torch.utils import _pytree as pytree

TOLERANCES = {torch.float32: 2e-4, torch.float16: 1e-2, torch.bfloat16: 8e-2}


@dataclass(frozen=True)
class Family:
    make_model: Callable
    # Gives other keyword arguments at each call.
    make_inputs: Callable
    attentions: int


def stock(kind, head="AutoModel", **options):
    def make():
        config = transformers.AutoConfig.for_model(kind, **options)
        return getattr(transformers, head).from_config(config)

    return make


def language_model(kind, **options):
    return stock(kind, "AutoModelForCausalLM", **LAYER | VOCABULARY | options)


def make_detr():
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16], depths=[1], out_features=["stage1"]
    )
    config = transformers.DetrConfig(
        backbone_config=backbone, num_queries=10, **ENCODER_AND_DECODER
    )
    return transformers.DetrForObjectDetection(config)


def make_unet():
    import diffusers

    return diffusers.UNet2DConditionModel(
        block_out_channels=(16, 32),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        cross_attention_dim=24,
        attention_head_dim=2,
        norm_num_groups=4,
    )


def make_dit():
    import diffusers

    return diffusers.DiTTransformer2DModel(
        num_attention_heads=2,
        attention_head_dim=16,
        num_layers=1,
        sample_size=8,
        num_embeds_ada_norm=10,
    )


def tokens(length=19):
    return torch.randint(0, 100, (4, length))


def text():
    return {"input_ids": tokens()}


def padded_text(*, left=False):
    mask = (torch.arange(19) < torch.randint(3, 19, (4, 1))).long()
    return {"input_ids": tokens(), "attention_mask": mask.flip(1) if left else mask}


def images(side=32):
    return {"pixel_values": torch.randn(4, 3, side, side)}


LAYER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_attention_heads": 4,
    "num_hidden_layers": 1,
}
VOCABULARY = {
    "vocab_size": 100,
    "use_cache": False,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
GROUPED = {"num_key_value_heads": 2, "head_dim": 16}
WINDOWED = {
    "num_hidden_layers": 2,
    "layer_types": ["sliding_attention", "full_attention"],
    "sliding_window": 8,
    "query_pre_attn_scalar": 12,
}
ENCODER_AND_DECODER = {"d_model": 32} | {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 48}.items()
}

FAMILIES = {
    "llama": Family(language_model("llama", num_key_value_heads=2), text, 1),
    # Padding on the left leaves rows with every key masked.
    "qwen2": Family(
        language_model("qwen2", **GROUPED), lambda: padded_text(left=True), 1
    ),
    "qwen3": Family(language_model("qwen3", **GROUPED), text, 1),
    # Only the eager attention applies the cap. These caps are low enough to matter.
    "gemma2": Family(
        language_model(
            "gemma2",
            **GROUPED | WINDOWED,
            attn_implementation="eager",
            attn_logit_softcapping=1.5,
            final_logit_softcapping=3.0,
        ),
        text,
        2,
    ),
    "gemma3": Family(language_model("gemma3_text", **GROUPED | WINDOWED), text, 2),
    "gpt2": Family(language_model("gpt2", num_hidden_layers=2), text, 2),
    "bert": Family(stock("bert", **LAYER | VOCABULARY), padded_text, 1),
    "t5": Family(
        stock(
            "t5",
            "AutoModelForSeq2SeqLM",
            **VOCABULARY,
            d_model=32,
            d_kv=8,
            d_ff=48,
            num_layers=1,
            num_heads=4,
        ),
        lambda: padded_text() | {"decoder_input_ids": tokens(9)},
        3,
    ),
    "whisper": Family(
        stock(
            "whisper",
            "AutoModelForSpeechSeq2Seq",
            **VOCABULARY | ENCODER_AND_DECODER,
            decoder_start_token_id=1,
            num_mel_bins=12,
            max_source_positions=20,
        ),
        lambda: {
            "input_features": torch.randn(4, 12, 40),
            "decoder_input_ids": tokens(9),
        },
        3,
    ),
    "vit": Family(stock("vit", **LAYER, image_size=32, patch_size=8), images, 1),
    # The second block shifts its windows.
    "swin": Family(
        stock(
            "swin",
            image_size=32,
            embed_dim=16,
            depths=[2, 1],
            num_heads=[2, 2],
            window_size=4,
        ),
        images,
        3,
    ),
    "convnext": Family(
        stock(
            "convnext",
            hidden_sizes=[8, 16],
            depths=[1, 1],
            num_stages=2,
            layer_scale_init_value=1.0,
        ),
        images,
        0,
    ),
    # Without queries of its own, the first self-attention would run only once.
    "detr": Family(
        make_detr,
        lambda: images(16) | {"decoder_inputs_embeds": torch.randn(4, 10, 32)},
        3,
    ),
    "unet": Family(
        make_unet,
        lambda: {
            "sample": torch.randn(2, 4, 8, 8),
            "timestep": torch.randint(0, 1000, (2,)),
            "encoder_hidden_states": torch.randn(2, 11, 24),
        },
        2,
    ),
    "dit": Family(
        make_dit,
        lambda: {
            "hidden_states": torch.randn(2, 4, 8, 8),
            "timestep": torch.randint(0, 1000, (2,)),
            "class_labels": torch.randint(0, 10, (2,)),
        },
        1,
    ),
}


def make_model(name, dtype=torch.float32):
    """The libraries' own weights are so small that every key would count alike."""
    torch.manual_seed(0)
    model = FAMILIES[name].make_model().eval().requires_grad_(False)
    for weight in model.parameters():
        if weight.dim() > 1:
            weight.normal_(std=weight[0].numel() ** -0.5)
        else:
            weight += 0.1 * torch.randn_like(weight)
    return model.to(dtype)


def cast(inputs, dtype):
    return {k: x.to(dtype) if x.is_floating_point() else x for k, x in inputs.items()}


def make_inputs(name, dtype=torch.float32, *, seed=0):
    torch.manual_seed(seed)
    return cast(FAMILIES[name].make_inputs(), dtype)


def measure_error(actual, expected):
    """The error of docs/architecture.md, over all outputs."""
    errors = []
    for ours, theirs in zip(*map(pytree.tree_leaves, (actual, expected)), strict=True):
        assert ours.shape == theirs.shape
        scale = theirs.abs() + theirs.square().mean().sqrt()
        errors.append(((ours - theirs).abs() / scale).nan_to_num(math.inf).max().item())
    return max(errors)


def check(compiled, model, inputs, dtype=torch.float32):
    """Against f32. In 16 bits, twice PyTorch's own error in `dtype` passes too."""

    def compute(dtype):
        return copy.deepcopy(model).to(dtype)(**cast(inputs, dtype))

    def describe(outputs):
        return pytree.tree_map(lambda x: x.dtype, outputs)

    actual, expected = compiled(**inputs), compute(torch.float32)
    assert describe(actual) == describe(model(**inputs))
    bound = max(TOLERANCES[dtype], 2 * measure_error(compute(dtype), expected))
    assert measure_error(actual, expected) <= bound < 0.2


def count_attentions(compiled):
    """How many fused attentions a call runs."""
    tasks = compiled.report.tasks
    return sum(task.weight for task in tasks if task.name.startswith("attention_"))
