# RUN: %pytest %s
"""Attention in each of PyTorch's spellings is one task, and gives its results."""

import math

import pytest
import torch
import torch.nn.functional as F
from small import OPTIONS, Function, assert_close
from torch import nn
from torch._subclasses import FakeTensorMode

import autosched
from autosched.frontends.dynamo import backend

aten = torch.ops.aten


def attend(*inputs, **options):
    """Export wants a function that has a signature."""
    return F.scaled_dot_product_attention(*inputs, **options)


def draw(*shape, dtype=torch.float16):
    return torch.randn(*shape, generator=torch.manual_seed(sum(shape))).to(dtype)


def check(module, inputs, reference=None, example=None, **options):
    """The reference works in f32, on the same inputs."""
    module = module if isinstance(module, nn.Module) else Function(module)
    compiled = autosched.compile(module, example or inputs, **{**OPTIONS, **options})
    fused = [
        task for task in compiled.report.tasks if task.name.startswith("attention_")
    ]
    assert [task.weight for task in fused] == [1]
    dtype = inputs[0].dtype
    wide = [x.float() if x.is_floating_point() else x for x in inputs]
    with torch.no_grad():
        expected = (reference or module.float())(*wide).to(dtype)
    assert_close(compiled(*inputs), expected, max(4 * torch.finfo(dtype).eps, 1e-5))
    return fused[0]


KEEPS = draw(2, 1, 24, 40) > 0
KEEPS[0, :, 3] = False
BIAS = draw(4, 24, 40).masked_fill(~KEEPS[0], -math.inf)
Q, K, V = draw(2, 4, 24, 32), draw(2, 4, 40, 32), draw(2, 4, 40, 16)
FORMS = {
    "cross": (attend, (Q, K, V)),
    "causal": (lambda *x: attend(*x, is_causal=True, scale=0.3), (Q, K, V)),
    "boolean mask, with a row of none": (attend, (Q, K, V, KEEPS)),
    "additive mask, with a row of -inf": (attend, (Q, K, V, BIAS)),
    "padding": (attend, (Q, K, V, KEEPS[:, :, :1])),
    "grouped": (lambda *x: attend(*x, enable_gqa=True), (Q, K[:, :2], V[:, :2], BIAS)),
    "grouped and causal": (
        lambda *x: attend(*x, enable_gqa=True, is_causal=True),
        (Q, K[:, :2], V[:, :2]),
    ),
    "one head of keys": (attend, (Q, K[:, :1], V[:, :1])),
    "one query": (attend, (Q[:, :, :1], K, V)),
    "no batch": (attend, (Q[0, 0], K[0, 0], V[0, 0])),
    "by hand": (lambda q, k, v: (q @ k.mT / 6).softmax(-1) @ v, (Q, K, V)),
    "by einsum": (
        lambda q, k, v: torch.einsum(
            "bhqk,bhkd->bhqd",
            (torch.einsum("bhqd,bhkd->bhqk", q, k) / 6).softmax(-1),
            v,
        ),
        (Q, K, V),
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(name):
    assert check(*FORMS[name]).name.endswith("_f16")


@pytest.mark.parametrize("chip", ["gfx906", "gfx90a", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_masked_rows_on_other_chips(dtype, chip):
    check(attend, (Q.to(dtype), K.to(dtype), V.to(dtype), KEEPS), device=chip)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_nothing_overflows_that_does_not_when_unfused(dtype):
    values = torch.full((1, 200, 16), 1e37, dtype=dtype)
    inputs = (draw(1, 32, 16, dtype=dtype) * 0, draw(1, 200, 16, dtype=dtype), values)
    check(attend, inputs, lambda q, k, v: v[:, :32])
    # The greatest logit wins alone, however it is rounded.
    inputs = (draw(1, 32, 24, dtype=dtype) * 1e12, draw(1, 40, 24, dtype=dtype))
    check(attend, (*inputs, draw(1, 40, 16, dtype=dtype)))


@pytest.mark.parametrize("window", [None, 8])
@torch.no_grad()
def test_the_mask_of_transformers_is_no_tensor(window):
    """It comes through gathers, and a search for packed sequences in constants."""
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 64, "intermediate_size": 16, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.MistralConfig(
        **sizes, **heads, vocab_size=8, sliding_window=window, use_cache=False
    )
    model, x = transformers.MistralModel(config).eval(), torch.randn(1, 40, 64)
    compiled = autosched.compile(model, (), {"inputs_embeds": x}, **OPTIONS)
    names = [task.name for task in compiled.report.tasks]
    assert "attention_2x80x40x16" in names
    assert not [name for name in names if "40x40" in name or "gather" in name]
    expected = model(inputs_embeds=x).last_hidden_state
    assert_close(compiled(inputs_embeds=x).last_hidden_state, expected)


class SelfAttention(nn.Module):
    def __init__(self, **options):
        super().__init__()
        torch.manual_seed(0)
        self.layer = nn.MultiheadAttention(32, 2, batch_first=True).eval()
        self.options = options

    def forward(self, x, padding):
        return self.layer(x, x, x, padding, **self.options)[0]


@pytest.mark.parametrize("options", [{}, {"need_weights": False}], ids=str)
def test_multihead_attention(options):
    padding = torch.arange(24) >= torch.tensor([[24], [17]])
    check(SelfAttention(**options).half(), (draw(2, 24, 32), padding))


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.filterwarnings("error:.*PyTorch runs")
@torch.no_grad()
def test_the_fast_path_that_torch_compile_records(norm_first):
    torch.manual_seed(0)
    options = {"batch_first": True, "norm_first": norm_first}
    activation = "gelu" if norm_first else "relu"
    layer = nn.TransformerEncoderLayer(32, 2, 48, 0, activation, **options).eval()
    compiled = torch.compile(layer, backend=backend, options=OPTIONS)
    x, padding = torch.randn(2, 24, 32), torch.arange(24) >= torch.tensor([[24], [17]])
    causal = torch.ones(24, 24, dtype=torch.bool).triu(1) if norm_first else None
    assert_close(compiled(x, causal, padding), layer(x, causal, padding))


def lower_right(q, k, v):
    return attend(q, k, v, torch.ones(24, 40, dtype=torch.bool).tril(16))


# Only a real GPU makes PyTorch choose these, so they are named here, on fake tensors.
ON_GPUS = {
    "flash": (
        lambda *x: aten._scaled_dot_product_flash_attention(*x, 0.0, True)[0],
        lower_right,
    ),
    "efficient": (
        lambda *x: aten._scaled_dot_product_efficient_attention(*x, False, scale=0.2)[
            0
        ],
        lambda *x: attend(*x, scale=0.2),
    ),
    "cudnn": (
        lambda *x: aten._scaled_dot_product_cudnn_attention(*x, None, False, 0.0, True)[
            0
        ],
        lambda *x: attend(*x, is_causal=True),
    ),
}


@pytest.mark.parametrize("name", ON_GPUS)
def test_the_ops_of_gpus(name):
    inputs = (Q, K, -K, *[BIAS.expand(2, -1, -1, -1)] * (name == "efficient"))
    with FakeTensorMode():
        fakes = tuple(
            torch.empty(x.shape, dtype=x.dtype, device="cuda") for x in inputs
        )
    check(ON_GPUS[name][0], inputs, ON_GPUS[name][1], fakes)


def test_a_program_that_pytorch_has_decomposed():
    exported = torch.export.export(Function(attend), (Q, K, V, KEEPS))
    compiled = autosched.compile(exported.run_decompositions(), **OPTIONS)
    assert_close(compiled(Q, K, V, KEEPS), attend(Q, K, V, KEEPS), 4e-3)
