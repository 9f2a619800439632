"""Random numbers. They have PyTorch's distributions, but not its numbers."""

from __future__ import annotations

import math
from typing import Any

import torch

from ..._nn import Shape, UnsupportedError, Value, is_complex, is_float, widen
from ..._nn.functions import get_digits, to_normal, to_uniform
from ..._nn.indexing import check, scan
from .sorting import search, sort
from .table import Call, bind, rule


def _draw_bits(call: Call, shape: Shape | None = None) -> Value:
    node = call.node
    if bind(node.target, node.args, node.kwargs).get("generator") is not None:
        raise UnsupportedError("its argument 'generator' must be left out")
    if is_complex(call.dtype):
        raise UnsupportedError("its result must be real")
    return call.graph.draw(call.shape if shape is None else shape)


def _get_real_type(call: Call) -> str:
    return widen(call.dtype) if is_float(call.dtype) else "float32"


def draw_uniform(call: Call, dtype: str | None = None) -> Value:
    return to_uniform(_draw_bits(call), dtype or _get_real_type(call))


def _to_exponential(bits: Value, dtype: str) -> Value:
    """Never 0 nor infinite. All 64 bits count for the small values."""
    below_one = 1 - 2.0 ** -get_digits(dtype)
    share = (bits.map("shr", 1).map("or", 1).cast("int64").cast(dtype) * 2.0**-63).map(
        "min", below_one
    )
    return -(-share).map("log1p")


def _draw_normal(call: Call) -> Value:
    """One draw is enough for two floats, but not two doubles."""
    dtype, bits = _get_real_type(call), _draw_bits(call)
    other = _draw_bits(call) if dtype == "float64" else bits.map("shl", 40)
    return to_normal(bits, other, dtype)


def _draw_integers(call: Call, low: Any, high: Any) -> Value:
    first, end = (call.convert(each, "int64") for each in (low, high))
    rest = _draw_bits(call).map("rem", (end - first).cast("uint64"))
    return rest.cast("int64") + first


rule("rand rand_like")(lambda call, *_: draw_uniform(call, call.dtype))
rule("randn randn_like")(lambda call, *_: _draw_normal(call))


@rule("randint randint_like")
def _randint(call: Call, *arguments: Any) -> Value:
    names = [each.name for each in call.node.target._schema.arguments]
    low = arguments[names.index("low")] if "low" in names else 0
    return _draw_integers(call, low, arguments[names.index("high")])


@rule("random.from")
def _random(call: Call, like: Value, low: int, high: int | None, _: Any) -> Any:
    return NotImplemented if high is None else _draw_integers(call, low, high)


rule("random.to")(lambda call, like, high, _: _draw_integers(call, 0, high))


@rule("uniform")
def _uniform(call: Call, like: Value, low: float, high: float, _: Any) -> Value:
    x = (draw_uniform(call, call.dtype) * (high - low) + low).cast(call.dtype)
    # The rounding must not reach the upper end.
    return x.map("eq", high).select(low, x)


def _scale_normal(call: Call, mean: Any, deviation: Any) -> Value:
    scale = call.promote(deviation)
    if isinstance(deviation, Value):
        scale = check(scale, scale >= 0, "a standard deviation is negative")
    return _draw_normal(call) * scale + call.promote(mean)


rule("normal")(lambda call, mean, deviation, *_: _scale_normal(call, mean, deviation))
rule("normal_functional")(
    lambda call, like, mean, deviation, _: _scale_normal(call, mean, deviation)
)
rule("log_normal")(
    lambda call, like, mean, deviation, _: _scale_normal(call, mean, deviation).map(
        "exp"
    )
)


@rule("exponential")
def _exponential(call: Call, like: Value, rate: float, _: Any) -> Value:
    x = _to_exponential(_draw_bits(call), _get_real_type(call)) / rate
    # Samplers divide by it, so it must not round to 0.
    limits = torch.finfo(getattr(torch, call.dtype))
    return x.map("max", limits.tiny * limits.eps if x.dtype != call.dtype else 0)


@rule("cauchy")
def _cauchy(call: Call, like: Value, median: float, scale: float, _: Any) -> Value:
    return ((draw_uniform(call) - 0.5) * math.pi).map("tan") * scale + median


@rule("geometric")
def _geometric(call: Call, like: Value, share: float, _: Any) -> Value:
    waits = _to_exponential(_draw_bits(call), _get_real_type(call))
    return (waits / -math.log1p(-share)).map("ceil")


def _bernoulli(call: Call, share: Any) -> Value:
    chance = call.convert(share, _get_real_type(call))
    if isinstance(share, Value):
        holds = (chance >= 0) & (chance <= 1)
        chance = check(chance, holds, "a probability is not from 0 to 1")
    return draw_uniform(call) < chance


rule("bernoulli.default")(lambda call, share, _: _bernoulli(call, share))
rule("bernoulli.p bernoulli.Tensor")(lambda call, x, share, _: _bernoulli(call, share))


@rule("native_dropout")
def _dropout(call: Call, x: Value, share: float, is_training: bool | None) -> Any:
    if is_training is False:
        return [x, call.graph.full(x.shape, True, "bool")]
    is_kept = _bernoulli(call, 1 - share)
    x = call.promote(x)
    return [x * is_kept.cast(x.dtype) * (0 if share == 1 else 1 / (1 - share)), is_kept]


@rule("randperm")
def _randperm(call: Call, *_: Any) -> Value:
    return sort(_draw_bits(call), 0)[1]


@rule("multinomial")
def _multinomial(
    call: Call, weights: Value, count: Any, replaces: bool, _: Any
) -> Value:
    weights, dim = weights.cast(widen(weights.dtype)), weights.rank - 1
    weights = ((weights >= 0) & (weights < math.inf)).select(weights, math.nan)
    message = "the probabilities hold a negative number, inf or NaN, or are all 0"
    if count == 1 or not replaces:
        # Each has a clock that runs at its rate, and the first to ring are drawn.
        waits = _to_exponential(_draw_bits(call, weights.shape), weights.dtype)
        speeds, drawn = sort(weights / waits, dim, descending=True, kept=count)
        return check(drawn, speeds.slice(dim, 0, 1) > 0, message)
    # Sums of integers are exact, so what has no weight is never drawn.
    most = weights.reduce("max", [dim], keep=True)
    shares = weights / check(most, most > 0, message)
    ends = scan((shares * 2.0**32).cast("int64"), "add", dim)
    total = ends.slice(dim, ends.shape[dim] - 1, 1).map("max", 1).cast("uint64")
    return search(ends, _draw_bits(call).map("rem", total).cast("int64"), right=True)
