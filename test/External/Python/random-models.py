# RUN: %{torch-python} %s --models 60 | FileCheck %s
# CHECK: 60 models: {{[4-6][0-9]}} right, {{.*}}, 0 failures
"""Random PyTorch programs give PyTorch's results in the emulator.

A program is a chain of layers with skips, compiled in one of several modes. The
importer may refuse it; whatever it imports must compile and be right.
"""

import argparse
import contextlib
import random
import sys
import warnings
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn

import autosched

DEVICES = ["gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
# Options, and the bound on an element's error.
MODES = {
    "f32": ({}, 2e-3),
    "nhwc": ({"layout": "nhwc"}, 2e-3),
    "in order": ({"reorder": False}, 2e-3),
    "dynamic": ({}, 2e-3),
    "all dynamic": ({}, 2e-3),
    "f16": ({"precision": "f16"}, 5e-2),
    "bf16": ({"precision": "bf16"}, 4e-1),
    "half": ({}, 1e-1),
}


def draw_map(pick):
    return pick(
        [
            *(F.relu, F.gelu, F.silu, F.mish, F.elu, F.softplus, F.hardswish),
            *(F.leaky_relu, torch.tanh, torch.sigmoid, torch.erf, torch.sin),
            lambda x: x.clamp(-0.5, 1) * 3 - 1,
            lambda x: (x.abs() + 1).pow(1.5).log(),
            lambda x: torch.where(x > 0, x, x * x),
            lambda x: (x.double() * 2).to(x.dtype),
        ]
    )


def draw_move(pick, shape):
    """Leaves the batch where it is."""
    dims = range(1, len(shape))
    a, b, size = pick(dims), pick(dims), shape[-1]
    return pick(
        [
            lambda x: x.transpose(a, b),
            lambda x: x.flatten(min(a, b), max(a, b)),
            lambda x: x.unflatten(-1, (2, size // 2)),
            lambda x: x.unsqueeze(a),
            lambda x: x.flip(a),
            lambda x: x.roll(1, a),
            lambda x: x[..., ::2],
            lambda x: x.narrow(a, shape[a] // 3, shape[a] - shape[a] // 3),
            lambda x: x.select(a, 0),
            lambda x: torch.cat([x, -x], a),
            lambda x: torch.stack([x, x * x], a),
            lambda x: x.repeat_interleave(2, a),
            lambda x: F.pad(x, (1, 2), value=0.5),
            lambda x: F.glu(x, a),
            lambda x: x.tril(),
        ]
    )


def draw_reduction(pick, shape):
    dim, keep = pick(range(1, len(shape))), pick([False, True])
    return pick(
        [
            lambda x: x.mean(dim, keep),
            lambda x: x.amax(dim, keep),
            lambda x: x - x.mean(dim, True),
            lambda x: x.softmax(dim) * shape[dim],
            lambda x: x.log_softmax(dim),
            lambda x: x.logsumexp(dim, keep),
            lambda x: x.var(dim, correction=0, keepdim=keep),
            lambda x: F.normalize(x + 2, dim=dim),
            nn.LayerNorm(shape[-1], eps=0.1),
            nn.RMSNorm(shape[-1], eps=0.1),
            nn.GroupNorm(1, shape[1], eps=0.1),
        ]
    )


def draw_product(pick, shape):
    width, causal = shape[-1], pick([False, True])
    if len(shape) == 2:
        return nn.Linear(width, 16)
    return pick(
        [
            *[nn.Linear(width, pick([5, 16, 32]), bias=pick([False, True]))] * 3,
            lambda x: x @ x.mT / width,
            lambda x: x.mT @ x.tanh() / shape[-2],
            lambda x: F.scaled_dot_product_attention(x, x.cos(), x, is_causal=causal),
        ]
    )


def draw_window(pick, shape):
    rank, channels = len(shape) - 2, shape[1]
    if rank == 0:
        return nn.BatchNorm1d(channels)
    size, stride = pick([1, 2, 3, 3]), pick([1, 1, 2])
    groups = pick([1, 1, 1, channels])
    window = (channels, groups * pick([1, 4, 8]), size, stride, size // 2)

    def find(name):
        return getattr(nn, f"{name}{rank}d")

    norm = find("BatchNorm")(window[1])
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    convolution = find("Conv")(*window, dilation=pick([1, 1, 2]), groups=groups)
    return pick(
        [
            *[convolution, nn.Sequential(convolution, norm)] * 2,
            find("ConvTranspose")(*window),
            find("MaxPool")(size, stride, size // 2),
            find("AvgPool")(size, stride),
            find("AdaptiveAvgPool")(1),
            nn.Upsample(
                scale_factor=pick([2, 2, 0.7, 1.4]), mode=pick(["nearest", "bilinear"])
            ),
        ]
    )


class Chain(nn.Module):
    """Each step applies a layer to the last value, and may add an earlier one."""

    def __init__(self, rng, x):
        super().__init__()
        self.steps, self.layers = [], nn.ModuleList()
        values, length = [x], rng.randint(2, 8)
        while len(self.steps) < length:
            shape, pick = values[-1].shape, rng.choice
            draw = pick([draw_move, draw_reduction, draw_product, draw_window, None])
            try:
                layer = draw(pick, shape) if draw else draw_map(pick)
                y = (layer.eval() if isinstance(layer, nn.Module) else layer)(
                    values[-1]
                )
            except (RuntimeError, ValueError, IndexError, NotImplementedError):
                continue
            if not (2 <= y.dim() <= 5 and 0 < y.numel() <= 20000 and len(y) == len(x)):
                continue
            alike = [i for i, value in enumerate(values) if value.shape == y.shape]
            skip = pick([*alike, None])
            values.append(y if skip is None else y + values[skip])
            self.steps.append((layer, skip))
            if isinstance(layer, nn.Module):
                self.layers.append(layer)
        self.second = rng.choice([-1, -1, rng.randrange(1, len(values))])

    def forward(self, x):
        values = [x]
        for layer, skip in self.steps:
            y = layer(values[-1])
            values.append(y if skip is None else y + values[skip])
        return (values[-1],) if self.second < 0 else (values[-1], values[self.second])


def measure_error(found, exact):
    scale = exact.abs() + exact.square().mean().sqrt() + 1e-2
    return ((torch.as_tensor(found).float() - exact).abs() / scale).max().item()


def try_other_sizes(rng, model, compiled, x):
    """Yields the errors at sizes that both the model and its export take."""
    for _ in range(8):
        other = torch.randn([n + rng.choice([0, 0, -1, 2, 5, 8]) for n in x.shape])
        try:
            exact = model(other)
        except (RuntimeError, ValueError, IndexError):
            continue
        with contextlib.suppress(autosched.ArgumentError):
            yield from map(measure_error, compiled(other), exact)


def try_model(seed, modes):
    """Returns the outcome, or else what went wrong."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    mode = modes[seed % len(modes)]
    options, bound = MODES[mode]
    extents = [rng.choice([3, 4, 8, 9, 16]) for _ in range(rng.choice([1, 2, 3, 3, 3]))]
    x = torch.randn(7 if "dynamic" in mode else rng.choice([1, 2]), *extents)
    model = Chain(rng, x).eval()
    # A dynamic model is run on a batch that it was not compiled for.
    given = x[:3] if mode == "dynamic" else x
    exact = model(given)
    if mode == "half":
        model, x, given = model.half(), x.half(), given.half()
    shapes = {
        "dynamic": [{0: torch.export.Dim.DYNAMIC}],
        "all dynamic": [dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO)],
    }.get(mode)
    try:
        autosched.import_model(model, (x,), dynamic_shapes=shapes)
    except autosched.Error:
        return "unimported"

    try:
        device = rng.choice(DEVICES)
        compiled = autosched.compile(
            model, (x,), dynamic_shapes=shapes, device=device, **options
        )
        errors = list(map(measure_error, compiled(given), exact))
        if mode == "all dynamic":
            errors += try_other_sizes(rng, model, compiled, x)
    except autosched.Error as problem:
        return f"FAILED seed {seed}, {mode}: {str(problem)[:400]}"
    wrong = [error for error in errors if not error <= bound]
    return f"FAILED seed {seed}, {mode}: error {wrong[0]:.2g}" if wrong else "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    totals = Counter()
    for seed in range(options.seed, options.seed + options.models):
        outcome = try_model(seed, options.modes)
        if outcome.startswith("FAILED"):
            print(outcome, flush=True)
        totals[outcome.split()[0]] += 1
    print(
        f"{options.models} models: {totals['right']} right, "
        f"{totals['unimported']} not imported, {totals['FAILED']} failures"
    )
    return 1 if totals["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
