# RUN: %pytest %s
"""Small stock models give PyTorch's outputs in the emulator, with attention fused.

They import as the same program wherever their tensors are.
"""

import copy
import functools
import itertools

import pytest
import torch
from stock_models import FAMILIES, check, count_attentions, make_inputs, make_model
from torch._subclasses import FakeTensorMode

import autosched

CHIPS = ["gfx942", "gfx1100", "gfx90a", "gfx1201", "gfx906"]
NARROW = {
    "llama": (torch.bfloat16, "gfx942"),
    "qwen2": (torch.float16, "gfx1100"),
    "gemma2": (torch.bfloat16, "gfx1201"),
    "bert": (torch.float16, "gfx90a"),
    "whisper": (torch.float16, "gfx950"),
    "swin": (torch.float16, "gfx1201"),
    "dit": (torch.bfloat16, "gfx1100"),
}
CASES = [
    *((n, torch.float32, chip) for n, chip in zip(FAMILIES, itertools.cycle(CHIPS))),
    *((name, *rest) for name, rest in NARROW.items()),
]


@functools.cache
def import_from_cpu(name, dtype):
    model = make_model(name, dtype)
    return model, autosched.import_model(model, kwargs=make_inputs(name, dtype))


@pytest.mark.parametrize("name, dtype, chip", CASES, ids=str)
def test_outputs_and_fusion(name, dtype, chip):
    model, program = import_from_cpu(name, dtype)
    compiled = autosched.compile(program, device=chip, on="emulator")
    check(compiled, model, make_inputs(name, dtype, seed=1), dtype)
    assert count_attentions(compiled) == FAMILIES[name].attentions


@pytest.mark.parametrize("name", ["llama", "bert"])
def test_dynamic_sizes_add_at_most_two_launches(name):
    model, fixed = import_from_cpu(name, torch.float32)
    inputs = make_inputs(name)
    shapes = {key: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for key in inputs}
    dynamic = autosched.import_model(model, kwargs=inputs, dynamic_shapes=shapes)

    def count(program):
        return sum(task.weight for task in autosched.tasks(program))

    assert count(dynamic) <= count(fixed) + 2


@pytest.mark.parametrize("device", ["meta", "cuda"])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_program_is_that_of_the_cpu(name, device):
    dtype = NARROW[name][0] if name in NARROW else torch.float32
    model, program = import_from_cpu(name, dtype)
    mode = FakeTensorMode()

    def move(tensor):
        with mode if device == "cuda" else torch.no_grad():
            moved = torch.empty(tensor.shape, dtype=tensor.dtype, device=device)
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            return torch.nn.Parameter(moved, False) if is_parameter else moved

    # Unlike Module.to, this keeps tied weights tied.
    moved = {id(x): move(x) for x in [*model.parameters(), *model.buffers()]}
    inputs = {key: move(x) for key, x in make_inputs(name, dtype).items()}
    other = autosched.import_model(copy.deepcopy(model, moved), kwargs=inputs)
    assert other.mlir == program.mlir
