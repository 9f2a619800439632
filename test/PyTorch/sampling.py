# RUN: %pytest %s
"""Random numbers, and the samplers of language models."""

import math

import pytest
import torch
import torch.nn.functional as F
import transformers
from small import OPTIONS, Function, assert_close, check, count
from torch.export import Dim

import autosched

COUNT = 20000
X = torch.ones(COUNT)
DRAWS = {
    "rand": lambda x: torch.rand_like(x),
    "bf16": lambda x: torch.rand_like(x, dtype=torch.bfloat16),
    "randn": torch.randn_like,
    "double": lambda x: torch.randn_like(x, dtype=torch.float64),
    "randint": lambda x: torch.randint(-3, 9, x.shape),
    "uniform": lambda x: x.clone().uniform_(-2, 5),
    "normal": lambda x: torch.normal(x * 3, 0.5),
    "bernoulli": lambda x: (x * 0.3).bernoulli(),
    "exponential": lambda x: x.clone().exponential_(2),
    "cauchy": lambda x: x.clone().cauchy_(1, 2),
    "geometric": lambda x: x.clone().geometric_(0.2),
    "dropout": lambda x: F.dropout(x, 0.25),
    "multinomial": lambda x: (x[:, None] * torch.arange(5)).multinomial(2)[:, 1],
    "replacement": lambda x: (x[:5] * torch.arange(5)).multinomial(COUNT, True),
}


def compile_function(function, *inputs, **options):
    return autosched.compile(Function(function), inputs, **OPTIONS | options)


def measure_distance(x, y):
    """That of Kolmogorov and Smirnov."""
    x, y = x.double().sort().values, y.double().sort().values
    both = torch.cat([x, y])
    ranks = [torch.searchsorted(each, both, right=True) / len(each) for each in (x, y)]
    return (ranks[0] - ranks[1]).abs().max()


def test_distributions():
    def function(x):
        return {name: draw(x) for name, draw in DRAWS.items()}

    torch.manual_seed(0)
    actual, expected = compile_function(function, X)(X), function(X)
    for name in DRAWS:
        assert actual[name].dtype == expected[name].dtype, name
        assert measure_distance(actual[name], expected[name]) < 0.025, name
    assert actual["bf16"].max() < 1
    assert min(actual["multinomial"].min(), actual["replacement"].min()) == 1
    ranks = [actual[name].argsort().argsort() for name in ("rand", "randn", "cauchy")]
    ranks.append(ranks[0].roll(1))
    assert_close(torch.stack(ranks).double().corrcoef(), torch.eye(4).double(), 0.04)


def test_a_seed_repeats_the_calls_on_any_chip():
    def run(compiled):
        torch.manual_seed(5)
        return compiled(X[:100]), compiled(X[:100])

    first, second = run(compile_function(DRAWS["rand"], X[:100]))
    assert not torch.isin(first, second).any()
    other = compile_function(
        DRAWS["rand"], X, device="gfx1100", dynamic_shapes=[{0: Dim.DYNAMIC}]
    )
    assert_close(run(other), (first, second), 0)


def test_a_saved_model_takes_the_seed(tmp_path):
    compile_function(lambda: torch.randint(2**32, (1,))).save(tmp_path / "model")
    loaded = autosched.load(tmp_path / "model", on="emulator")
    # The first word of Philox4x32-10 for a key and a counter of zeros, as published.
    assert loaded(torch.tensor(0)).item() == 0x6627E8D5


def test_a_permutation():
    order = compile_function(lambda: torch.randperm(300))()
    assert order.sort().values.equal(torch.arange(300))
    assert (order == torch.arange(300)).sum() < 10


@pytest.mark.parametrize("replaces", [False, True])
def test_bad_probabilities_are_an_error(replaces):
    compiled = compile_function(lambda x: x.multinomial(2, replaces), X[:3])
    for bad in ([0.0, 0, 0], [1.0, -1, 1], [1, math.inf, 1], [1, 1, math.nan]):
        with pytest.raises(autosched.RunError, match="probabilities"):
            compiled(torch.tensor(bad))


def test_the_samplers_of_transformers():
    warpers = transformers.LogitsProcessorList(
        [
            transformers.RepetitionPenaltyLogitsProcessor(1.3),
            transformers.TemperatureLogitsWarper(0.7),
            transformers.TopKLogitsWarper(50),
            transformers.TopPLogitsWarper(0.9),
        ]
    )

    def sample(tokens, logits):
        scores = warpers(tokens, logits)
        return scores, scores.softmax(-1).multinomial(1)

    torch.manual_seed(0)
    inputs = torch.randint(5000, (2, 9)), torch.randn(2, 5000)
    compiled = compile_function(sample, *inputs)
    scores, token = compiled(*inputs)
    assert_close(scores, warpers(*inputs))
    assert scores.gather(1, token).isfinite().all()


def test_a_top_k_of_a_vocabulary_takes_six_launches():
    logits = torch.randperm(128256, generator=torch.manual_seed(0)).float()
    compiled = check(lambda x: x.topk(50), logits, tolerance=0)
    assert count("launches", compiled, logits) == 6
