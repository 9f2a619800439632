# RUN: %pytest %s
"""Small untrained transformers are right in 16 bits, and with dynamic sizes."""

import pytest
import torch
import transformers

import autosched

TOKENS, IMAGES = torch.randint(0, 100, (4, 19)), torch.randn(4, 3, 32, 32)
WIDTHS = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
LAYERS = {**WIDTHS, "num_hidden_layers": 2}
CASES = {
    "gpt2": ({**LAYERS, "vocab_size": 100, "use_cache": False}, TOKENS),
    "llama": (
        {**LAYERS, "vocab_size": 100, "use_cache": False, "num_key_value_heads": 2},
        TOKENS,
    ),
    "vit": ({**LAYERS, "image_size": 32, "patch_size": 8}, IMAGES),
    "convnext": (
        {
            "hidden_sizes": [8, 16],
            "depths": [1, 1],
            "num_stages": 2,
            "layer_scale_init_value": 1.0,
        },
        IMAGES,
    ),
}


class Encoder(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(name, **CASES[name][0])
        self.model = transformers.AutoModel.from_config(config).eval()

    def forward(self, x):
        return self.model(x).last_hidden_state


@pytest.mark.parametrize("name", CASES)
def test_in_16_bits(name):
    model, x = Encoder(name), CASES[name][1]
    compiled = autosched.compile(model, (x,), device="gfx1201", precision="f16")
    torch.testing.assert_close(compiled(x), model(x), rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize("name", CASES)
def test_with_dynamic_sizes(name):
    model, x = Encoder(name), CASES[name][1]
    # The batch, and the number of tokens.
    dims = [0, 1] if x is TOKENS else [0]
    shapes = [dict.fromkeys(dims, torch.export.Dim.DYNAMIC)]
    compiled = autosched.compile(model, (x,), dynamic_shapes=shapes, device="gfx942")
    for other in (x[:3, :7], torch.cat([x, x])):
        torch.testing.assert_close(compiled(other), model(other), rtol=2e-4, atol=2e-4)
