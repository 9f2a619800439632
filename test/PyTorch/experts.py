# RUN: %pytest %s
"""A mixture of experts reads only the weights of those that are chosen."""

import pytest
import stock_models
import torch
import torch.nn.functional as F
import transformers
from small import OPTIONS, assert_close, check, count
from torch.export import Dim
from transformers.models.mixtral.modeling_mixtral import MixtralSparseMoeBlock

import autosched

WIDTH, INNER, EXPERTS = 128, 256, 8
EXPERT_BYTES = 3 * WIDTH * INNER * 2


def make_block(implementation):
    config = transformers.MixtralConfig(
        hidden_size=WIDTH,
        intermediate_size=INNER,
        num_local_experts=EXPERTS,
        experts_implementation=implementation,
    )
    torch.manual_seed(0)
    block = MixtralSparseMoeBlock(config).eval().requires_grad_(False)
    for weight in block.parameters():
        weight.normal_(std=weight.shape[-1] ** -0.5)
    return block.bfloat16()


def draw(tokens):
    return torch.randn(1, tokens, WIDTH, generator=torch.manual_seed(1)).bfloat16()


@pytest.mark.parametrize("implementation", ["batched_mm", "grouped_mm"])
def test_a_token_reads_two_experts(implementation):
    block, x = make_block(implementation), draw(1)
    compiled = check(block, x, tolerance=2e-2)
    # Each wave also loads the token.
    assert 2 * EXPERT_BYTES < count("load_bytes", compiled, x) < 4 * EXPERT_BYTES
    assert count("store_bytes", compiled, x) < EXPERT_BYTES / 10


def test_many_tokens_use_matrix_instructions():
    block, x = make_block("grouped_mm"), draw(64)
    compiled = check(
        block, x, tolerance=2e-2, dynamic_shapes=[{1: Dim("tokens", max=100)}]
    )
    assert count("matrix", compiled, x) > 0
    # A product for each of the 128 pairs of a token and an expert would read more.
    assert count("load_bytes", compiled, x) < 40 * EXPERT_BYTES
    for tokens in (1, 37):
        assert_close(compiled(draw(tokens)), block(draw(tokens)), 2e-2)


def test_a_whole_mixtral():
    torch.manual_seed(0)
    options = {"num_key_value_heads": 2, "num_local_experts": 4}
    model = stock_models.language_model("mixtral", **options)().eval()
    for weight in model.requires_grad_(False).parameters():
        weight.normal_(std=weight.shape[-1] ** -0.5 if weight.dim() > 1 else 1)
    compiled = autosched.compile(model, kwargs=stock_models.text(), **OPTIONS)
    stock_models.check(compiled, model, stock_models.text())


def test_attention_reads_the_pages_of_a_cache_in_place():
    def attend(queries, keys, values, table):
        keys, values = (x[table].flatten(1, 2).transpose(1, 2) for x in (keys, values))
        return F.scaled_dot_product_attention(queries, keys, values, enable_gqa=True)

    torch.manual_seed(0)
    pages = torch.randn(2, 20, 16, 2, 64).half()
    inputs = torch.randn(2, 4, 1, 64).half(), *pages, torch.randint(20, (2, 7))
    compiled = check(attend, *inputs, tolerance=1e-2)
    assert count("store_bytes", compiled, *inputs) < pages.nbytes / 10
    with pytest.raises(autosched.RunError, match="index is out of range"):
        compiled(*inputs[:3], inputs[3] + 19)


def test_a_loop_over_the_chosen_experts_is_refused():
    with pytest.raises(autosched.CompileError, match="grouped_mm"):
        autosched.import_model(make_block("eager"), (draw(3),))
