# RUN: %pytest %s
"""The backend of torch.compile."""

import pytest
import torch
import torch.nn.functional as F
import transformers
from small import OPTIONS, X, assert_close, make_layers
from torch import nn

import autosched
from autosched.frontends import dynamo

pytestmark = pytest.mark.filterwarnings("error:.*(PyTorch runs|a graph compiles)")


def compile(function, **options):
    return torch.compile(function, backend=dynamo.backend, options=OPTIONS, **options)


@pytest.fixture(autouse=True)
def compilations(monkeypatch):
    torch.compiler.reset()
    programs = []
    monkeypatch.setattr(
        dynamo, "tune", lambda x, **k: programs.append(x) or autosched.tune(x, **k)
    )
    return programs


@torch.no_grad()
def test_weights_are_followed(monkeypatch, compilations):
    calls, run = [], autosched.Model.run
    monkeypatch.setattr(
        autosched.Model, "run", lambda *a: calls.append(a[1]) or run(*a)
    )
    layers = make_layers()
    compiled = compile(layers)
    assert_close(compiled(X), layers(X))
    layers.load_state_dict(make_layers().state_dict())
    assert_close(compiled(X), layers(X))
    layers[0].bias.add_(1)
    assert_close(compiled(X), layers(X))
    other = make_layers()
    assert_close(compile(other)(X), other(X))
    assert [len(inputs) for inputs in calls] == [1] * 4
    assert len(compilations) == 1


@pytest.mark.parametrize(("dynamic", "expected"), [(None, 2), (True, 1)])
@torch.no_grad()
def test_a_new_size_costs_no_compilation(compilations, dynamic, expected):
    layers = make_layers()
    compiled = compile(layers, dynamic=dynamic)
    for batch, width in ((2, 9), (3, 13), (5, 7), (2, 20), (4, 11)):
        x = torch.randn(batch, 4, 8, width)
        assert_close(compiled(x), layers(x))
    assert len(compilations) == expected


def test_a_new_number_costs_no_compilation(compilations):
    def function(x, position, temperature):
        return (x[:, position] / temperature).softmax(1) + position

    compiled = compile(function)
    for position, temperature in ((2, 0.7), (3, 0.9), (7, 1.5), (4, 0.1), (5, 3.0)):
        inputs = X[0], position, temperature
        assert_close(compiled(*inputs), function(*inputs))
    assert len(compilations) == 2


def test_a_negative_number():
    compiled = compile(lambda x, n: x + n)
    for number in (2, 3, -2, -5, 0, 1):
        assert_close(compiled(X, number), X + number)


def test_sizes_pass_a_graph_break(compilations):
    def function(x):
        half = x.shape[0] // 2
        y = x.exp()
        torch._dynamo.graph_break()
        return y[:half] * half

    compiled = compile(function, dynamic=True)
    for size in (6, 9, 14):
        x = torch.randn(size)
        assert_close(compiled(x), function(x))
    assert len(compilations) == 2


def test_a_number_that_must_be_built_in(compilations):
    def function(x, factor):
        return F.interpolate(x, scale_factor=factor)

    compiled = compile(function)
    with pytest.warns(autosched.AutoschedWarning, match="each new size or number"):
        for factor in (2.0, 1.5, 3.0, 1.5):
            assert_close(compiled(X, factor), function(X, factor))
    assert len(compilations) == 3


@torch.no_grad()
def test_generating_does_not_compile_for_each_token(compilations):
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).eval()
    prompt = {"input_ids": torch.tensor([[5, 9, 3]]), "max_new_tokens": 8}
    expected = model.generate(**prompt, min_new_tokens=8)
    model.forward = compile(model.forward)
    assert model.generate(**prompt, min_new_tokens=8).tolist() == expected.tolist()
    assert 1 <= len(compilations) <= 3


def test_the_rest_is_left_to_pytorch():
    layer = nn.Linear(8, 2)
    with pytest.warns(autosched.AutoschedWarning, match="no gradients"):
        compile(layer)(X).sum().backward()
    assert layer.weight.grad is not None

    def branching(x):
        return (x.exp() if x.sum() > 0 else x.sin()).sort().values

    with pytest.warns(autosched.AutoschedWarning, match="sorting"):
        assert_close(compile(branching)(X), branching(X))
