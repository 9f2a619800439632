# RUN: %pytest %s
"""Small stock models are right when narrowed to 16 bits, and with dynamic sizes."""

import pytest
import torch
from stock_models import FAMILIES, check, count_attentions, make_inputs, make_model

import autosched

NAMES = ["gpt2", "llama", "vit", "convnext"]


@pytest.mark.parametrize("name", NAMES)
def test_in_16_bits(name):
    model, inputs = make_model(name), make_inputs(name)
    compiled = autosched.compile(
        model, kwargs=inputs, device="gfx1201", on="emulator", precision="f16"
    )
    check(compiled, model, inputs, torch.float16)
    assert count_attentions(compiled) == FAMILIES[name].attentions


@pytest.mark.parametrize("name", NAMES)
def test_with_dynamic_sizes(name):
    model, inputs = make_model(name), make_inputs(name)
    ((key, x),) = inputs.items()
    # The batch, and the number of tokens.
    dims = [0, 1] if key == "input_ids" else [0]
    shapes = {key: dict.fromkeys(dims, torch.export.Dim.DYNAMIC)}
    compiled = autosched.compile(
        model, kwargs=inputs, dynamic_shapes=shapes, device="gfx942", on="emulator"
    )
    for other in (x[:3, :7], torch.cat([x, x])):
        check(compiled, model, {key: other})
