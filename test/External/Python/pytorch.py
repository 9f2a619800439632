# RUN: %pytest %s
"""PyTorch modules, exported programs and the backend of torch.compile."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator"}
X = torch.randn(2, 4, 8, 8, generator=torch.manual_seed(0))

pytestmark = pytest.mark.filterwarnings("ignore:.*are not tuned")


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class Sorting(nn.Module):
    def forward(self, x):
        return x.sort().values


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def make_layers():
    layers = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
    layers(X)
    return layers.eval()


OPS = {
    "maps": lambda x: (
        F.gelu(x),
        F.silu(x),
        x.tanh(),
        x.clamp(0, 1),
        F.softplus(x),
        x**2,
        x.round(),
        x % 2,
        F.hardswish(x),
        x.sign(),
    ),
    "types": lambda x: (
        x.half(),
        x.bfloat16(),
        x.double().log1p(),
        x > 0,
        (9 * x).int() // 2,
        (x.abs() * 60).to(torch.uint8),
    ),
    "pools": lambda x: (
        F.avg_pool2d(x, 3, 1, 1),
        F.max_pool2d(x, 2),
        F.adaptive_avg_pool2d(x, 2),
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, scale_factor=2, mode="bilinear"),
    ),
    "convolutions": lambda x: (
        F.conv2d(x, x[0, :, None, :3, :3], groups=4),
        F.conv2d(x, x[:, :2, :3, :3], groups=2),
        F.conv_transpose2d(x, x.transpose(0, 1)[..., :3, :3], stride=2),
        F.pad(x, (1, 1, 1, 1), mode="reflect"),
    ),
    "reductions": lambda x: (
        x.argmax(1),
        x.var(2),
        x.log_softmax(-1),
        F.group_norm(x, 2),
        F.rms_norm(x, (8,)),
        x.cumsum(1),
        (x > 0).cumsum(-1),
        x.sum(),
    ),
    "moves": lambda x: (
        x,
        x.tril(),
        x.flip(1),
        x.roll(1, 2),
        torch.cat([x, x], 1),
        x.repeat(1, 2, 1, 1),
        x[:, ::2],
        x * torch.tensor([1.0, 2, 3, 4, 5, 6, 7, 8]),
    ),
    "merged heads": lambda x: (
        F.scaled_dot_product_attention(*[x.transpose(1, 2)] * 3)
        .transpose(1, 2)
        .contiguous()
        .view(-1, 64)
    ),
    "attention": lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
}


@pytest.mark.parametrize("name", OPS)
def test_ops(name):
    assert_close(autosched.compile(Function(OPS[name]), X, **OPTIONS)(X), OPS[name](X))


def test_beside_other_llvms():
    import torch_mlir.ir  # noqa: F401
    import triton

    compiled = autosched.tune(make_layers(), X, trials=2, progress=False, **OPTIONS)
    assert compiled(X).shape == (2, 8, 6, 6)
    triton._C.libtriton.llvm.init_targets()
    assert triton._C.libtriton.llvm.context()


def test_weights_are_parameters():
    program = autosched.import_model(make_layers(), X)
    assert set(program.parameters) == set(make_layers().state_dict()) - {
        "1.num_batches_tracked"
    }
    assert b"dense_resource" not in program.mlir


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


def test_dynamic_sizes():
    layers = make_layers()
    shapes = [{0: torch.export.Dim("batch", max=6)}]
    compiled = autosched.compile(layers, X, dynamic_shapes=shapes, **OPTIONS)
    for x in (X[:1], X.repeat(3, 1, 1, 1)):
        assert_close(compiled(x), layers(x))
    with pytest.raises(ValueError, match="from 0 to 6"):
        compiled(X.repeat(4, 1, 1, 1))


def test_a_decoder_with_a_dynamic_batch():
    channels = X.shape[1]
    layers = nn.Sequential(
        nn.ConvTranspose2d(channels, 8, 4, stride=2, padding=1),
        norm := nn.GroupNorm(2, 8),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.LayerNorm(4 * X.shape[-1]),
    )
    nn.init.normal_(norm.weight)
    nn.init.normal_(norm.bias)
    shapes = [{0: torch.export.Dim("batch")}]
    compiled = autosched.compile(layers, X, dynamic_shapes=shapes, **OPTIONS)
    for x in (X[:1], X.repeat(2, 1, 1, 1)):
        assert_close(compiled(x), layers(x))


def test_views_of_dynamic_sizes():
    def function(x):
        n, _, h, _ = x.shape
        return F.gelu(x.mT.reshape(n * 2, h * 16)).view(n, 32, h) + 1

    shapes = [{0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}]
    compiled = autosched.compile(
        Function(function), X, dynamic_shapes=shapes, **OPTIONS
    )
    for x in (X, X.repeat(2, 1, 1, 1)[:3, :, :5]):
        assert_close(compiled(x), function(x))


def test_views_that_merge_dynamic_sizes():
    def function(x):
        return x.permute(2, 0, 1, 3).reshape(-1, x.shape[1] * x.shape[3]) + 1

    shapes = [{0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}]
    compiled = autosched.compile(
        Function(function), X, dynamic_shapes=shapes, **OPTIONS
    )
    for x in (X, X.repeat(2, 1, 1, 1)[:3, :, :5]):
        assert_close(compiled(x), function(x))


def test_a_size_that_export_has_fixed():
    gru, x = nn.GRU(4, 6), torch.randn(5, 2, 4)
    shapes = [{0: torch.export.Dim.AUTO}]
    compiled = autosched.compile(gru, (x,), dynamic_shapes=shapes, **OPTIONS)
    assert_close(compiled(x)[0], gru(x)[0])


def test_an_index_out_of_range():
    table = nn.Embedding(5, 4)
    compiled = autosched.compile(table, torch.tensor([0, 1]), **OPTIONS)
    with pytest.raises(autosched.RunError, match="index"):
        compiled(torch.tensor([0, 5]))
    assert_close(compiled(torch.tensor([4, 2])), table(torch.tensor([4, 2])))


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (make_layers().train(), r"call model\.eval"),
        (nn.Dropout(), "a random op"),
        (Sorting(), r"pytorch\.py:\d+:0: error: sorting"),
        (Function(lambda x: x if x.sum() > 0 else -x), "cannot trace"),
    ],
)
def test_refusals(module, message):
    with pytest.raises(autosched.CompileError, match=message):
        autosched.import_model(module, X)


@pytest.mark.filterwarnings("error:.*PyTorch runs")
@torch.no_grad()
def test_the_backend_follows_sizes_and_weights(monkeypatch):
    calls, run = [], autosched.Model.run
    monkeypatch.setattr(
        autosched.Model, "run", lambda *a: calls.append(a[1]) or run(*a)
    )
    layers = make_layers()
    compiled = torch.compile(layers, backend="autosched", options=OPTIONS)
    for x in (X, X.repeat(2, 1, 1, 1)):
        assert_close(compiled(x), layers(x))
    layers.load_state_dict(make_layers().state_dict())
    assert_close(compiled(X), layers(X))
    other = make_layers()
    assert_close(
        torch.compile(other, backend="autosched", options=OPTIONS)(X), other(X)
    )
    assert [len(inputs) for inputs in calls] == [1] * 4


def test_the_backend_leaves_the_rest_to_pytorch():
    layer = nn.Linear(8, 2)
    with pytest.warns(autosched.AutoschedWarning, match="no gradients"):
        torch.compile(layer, backend="autosched", options=OPTIONS)(X).sum().backward()
    assert layer.weight.grad is not None

    def branching(x):
        return (x.exp() if x.sum() > 0 else x.sin()).sort().values

    with pytest.warns(autosched.AutoschedWarning, match="sorting"):
        assert_close(
            torch.compile(branching, backend="autosched", options=OPTIONS)(X),
            branching(X),
        )
