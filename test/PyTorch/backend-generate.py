# RUN: %pytest %s
"""`generate` of stock language models, through the backend of torch.compile."""

import pytest
import torch
import transformers
from compiled import compile, count_graphs, list_left, start_afresh  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error:.*PyTorch runs")
SIZES = {
    "vocab_size": 64,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    # Larger weights than a fresh model's, so that tokens depend on those before.
    "initializer_range": 0.3,
}


@pytest.mark.parametrize(
    ("family", "cache", "more"),
    [
        ("llama", "dynamic", {}),
        ("llama", "static", {}),
        ("qwen3", "static", {}),
        ("gemma", "dynamic", {}),
        ("mixtral", "static", {"num_local_experts": 4}),
    ],
)
@torch.no_grad()
def test_greedy_tokens_are_pytorchs(family, cache, more):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES, **more)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()

    def generate():
        prompt, lengths = torch.tensor([[5, 9, 3]]), {"min_new_tokens": 8}
        return model.generate(
            prompt, cache_implementation=cache, max_new_tokens=8, **lengths
        )[0].tolist()

    expected = generate()
    assert len(set(expected[3:])) > 1
    model.forward = compile(model.forward)
    assert generate() == expected
    assert 1 <= count_graphs() <= 3 and not list_left()
