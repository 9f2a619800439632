# RUN: %pytest %s
"""PyTorch modules and exported programs."""

import pytest
import torch
import transformers
from small import OPTIONS, Function, X, assert_close, make_layers
from torch import nn

import autosched


def test_weights_are_parameters():
    program = autosched.import_model(make_layers(), X)
    assert set(program.parameters) == set(make_layers().state_dict()) - {
        "1.num_batches_tracked"
    }
    assert b"dense_resource" not in program.mlir


@torch.no_grad()
def test_a_state_dict_sets_the_parameters():
    def make():
        tied = nn.Linear(6, 6)
        return nn.Sequential(make_layers(), tied, nn.ReLU(), tied).eval()

    compiled, other = autosched.compile(make(), X, **OPTIONS), make()
    compiled.model.set_parameters(other.state_dict())
    assert_close(compiled(X), other(X))
    for name in ("1.bias", "3.bias"):
        compiled.model.set_parameters({name: other[1].bias.add_(1)})
        assert_close(compiled(X), other(X))


def test_a_model_that_returns_a_cache_gets_a_hint():
    config = transformers.GPT2Config(n_embd=8, n_head=1, n_layer=1, vocab_size=8)
    tokens = torch.tensor([[1, 2]])
    with pytest.raises(autosched.CompileError, match="use_cache=False"):
        autosched.import_model(transformers.GPT2Model(config).eval(), tokens)


def test_repeated_calls_check_their_inputs():
    compiled = autosched.compile(Function(lambda x: x.exp()), X, **OPTIONS)
    inputs = (X, -X, X.mT, X._neg_view(), X.numpy(), X)
    for x, result in [(x, compiled(x)) for x in inputs]:
        assert_close(torch.as_tensor(result), torch.as_tensor(x).exp())
    for x in (X[:1], X.double()):
        with pytest.raises(autosched.ArgumentError):
            compiled(x)


def test_exported_programs(tmp_path):
    layers = make_layers()
    exported = torch.export.export(layers, (X,))
    torch.export.save(exported, tmp_path / "layers.pt2")
    for source in (exported, tmp_path / "layers.pt2"):
        assert_close(autosched.compile(source, **OPTIONS)(X.mT), layers(X.mT))
    assert_close(exported.module()(X), layers(X))


def test_nested_arguments_and_results():
    def function(pair, scale, *, bias, flag):
        bias.add_(1)
        return {"sum": pair[0] + pair[1] * scale + bias, "rest": (None, 3, flag)}

    keywords = {"bias": X.clone(), "flag": True}
    compiled = autosched.compile(
        Function(function), ([X + 1, X + 2], 2), keywords, **OPTIONS
    )
    ours, theirs = X.clone(), X.clone()
    result = compiled([X, -X], 2, flag=True, bias=ours)
    assert_close(result["sum"], function([X, -X], 2, bias=theirs, flag=True)["sum"])
    assert result["rest"] == (None, 3, True)
    assert_close(ours, theirs)
    with pytest.raises(ValueError, match="compiled for 2"):
        compiled([X, X], 3, **keywords)
    with pytest.raises(TypeError, match="laid out"):
        compiled(X, 2, **keywords)


def test_beside_other_llvms():
    import triton

    compiled = autosched.tune(make_layers(), X, trials=2, progress=False, **OPTIONS)
    assert compiled(X).shape == (2, 8, 6, 6)
    triton._C.libtriton.llvm.init_targets()
    assert triton._C.libtriton.llvm.context()
