"""What the tests of single ops and small modules share."""

import torch
from torch import nn

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator"}
X = torch.randn(2, 4, 8, 8, generator=torch.manual_seed(0))


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def assert_close(actual, expected, tolerance=1e-4):
    torch.testing.assert_close(
        actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True
    )


def check(function, *inputs, tolerance=1e-4, **options):
    """Compiles a function or a module, and holds it against PyTorch."""
    module = function if isinstance(function, nn.Module) else Function(function)
    compiled = autosched.compile(module, inputs, **{**OPTIONS, **options})
    with torch.no_grad():
        assert_close(compiled(*inputs), module(*inputs), tolerance)
    return compiled


def make_layers():
    layers = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
    layers(X)
    return layers.eval()
