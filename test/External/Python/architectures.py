# RUN: %pytest -s %s
"""Stock architectures, at small sizes, are right through torch.compile in the emulator."""

import pytest
import timm
import torch
import torchvision
import transformers
from torch.utils import _pytree as pytree

import autosched

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs")

TORCHVISION = {
    "alexnet": 64,
    "googlenet": 32,
    "mnasnet0_5": 32,
    "mobilenet_v3_small": 32,
    "regnet_y_400mf": 32,
    "resnet18": 32,
    "shufflenet_v2_x0_5": 32,
    "squeezenet1_1": 48,
}
ONE_EACH = {"depths": (1, 1, 1, 1), "dims": (16, 16, 32, 32)}
TOKENS = {"img_size": 32, "patch_size": 8, "embed_dim": 24}
TIMM = {
    "beit_base_patch16_224": {**TOKENS, "depth": 1, "num_heads": 2},
    "cait_xxs24_224": {**TOKENS, "depth": 1},
    "convnextv2_atto": ONE_EACH,
    "focalnet_tiny_srf": {},
    "mixer_s16_224": {"img_size": 32},
    "poolformerv2_s12": {},
    "swin_tiny_patch4_window7_224": {
        "img_size": 32,
        "window_size": 4,
        "embed_dim": 24,
        "depths": (2, 1),
        "num_heads": (2, 2),
    },
    "test_efficientnet": {},
    "test_nfnet": {},
    "vit_tiny_patch16_224": {**TOKENS, "depth": 1},
}
TEXT = [
    "albert",
    "bert",
    "bloom",
    "deberta-v2",
    "distilbert",
    "falcon",
    "gemma2",
    "gpt2",
    "gpt_neox",
    "gptj",
    "llama",
    "mamba",
    "mistral",
    "mixtral",
    "modernbert",
    "mpnet",
    "olmo2",
    "opt",
    "phi3",
    "qwen3",
    "roberta",
    "starcoder2",
]
TEXT_TO_TEXT = ["bart", "t5"]
IMAGES = ["clip_vision_model", "dinov2"]
SMALL = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_decoder_layers": 1,
    "decoder_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "rotary_dim": 8,
    "image_size": 28,
    "patch_size": 14,
    "pad_token_id": 1,
}
NAMES = [*TORCHVISION, *TIMM, *TEXT, *TEXT_TO_TEXT, *IMAGES]
graphs = []


def make(name):
    """Returns a model, and its arguments by position and by name."""
    if name in TORCHVISION:
        side, options = TORCHVISION[name], {"num_classes": 8}
        return (
            torchvision.models.get_model(name, **options),
            [torch.randn(2, 3, side, side)],
            {},
        )
    if name in TIMM:
        model = timm.create_model(name, num_classes=8, **TIMM[name])
        return model, [torch.randn(2, 3, 32, 32)], {}
    usual = transformers.AutoConfig.for_model(name)
    sizes = {key: size for key, size in SMALL.items() if hasattr(usual, key)}
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(name, **sizes)
    )
    if name in IMAGES:
        return model, [torch.randn(2, 3, 28, 28)], {}
    tokens, mask = torch.randint(2, 64, (2, 9)), torch.ones(2, 9, dtype=torch.long)
    mask[1, 7:] = 0
    more = {"decoder_input_ids": tokens[:, :4]} if name in TEXT_TO_TEXT else {}
    return model, [tokens], {"attention_mask": mask, **more}


@pytest.mark.parametrize("name", NAMES)
@torch.no_grad()
def test_it_is_right(name):
    torch.manual_seed(0)
    torch.compiler.reset()
    model, args, kwargs = make(name)
    # Zero biases, heads and layer scales would hide errors.
    for weight in model.parameters():
        if weight.min() == weight.max():
            weight += 0.05 * torch.randn_like(weight)
    # With a fresh model's statistics, deep layers would hardly depend on the input.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    if name in (*TORCHVISION, *TIMM):
        model.train()(torch.randn(16, *args[0].shape[1:]))
    model.eval()
    options = {"device": "gfx942", "on": "emulator"}
    compiled = torch.compile(model, backend="autosched", options=options)
    actual, expected = (
        [x for x in pytree.tree_leaves(each(*args, **kwargs)) if torch.is_tensor(x)]
        for each in (compiled, model)
    )
    explanation = autosched.explain(clear=True)
    graphs.extend(explanation.graphs)
    print(f"\n{name}: {explanation}")
    assert expected and explanation.share > 0.5
    for ours, theirs in zip(actual, expected, strict=True):
        scale = theirs.abs() + theirs.square().mean().sqrt()
        assert ours.shape == theirs.shape
        assert ((ours - theirs).abs() / scale).max() < 1e-3


def test_most_ops_are_ours():
    share = autosched.Explanation(graphs).share
    print(f"\n{share:.1%} of the ops of {len(graphs)} graphs ran in our kernels")
    assert share > 0.95
