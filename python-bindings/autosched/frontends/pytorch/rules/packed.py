"""PyTorch's products with packed weights.

Each rule only says where a weight's bits are. The compiler keeps them packed, as it
does for a model that unpacks them itself.
"""

from __future__ import annotations

import platform
from typing import Any

import torch

from ..._nn import UnsupportedError, Value, is_static
from ..._nn.products import multiply
from .table import Call, rule

# For each kind of CPU: the rows that PyTorch packs together, and whether a byte holds
# one from each half of them. Otherwise it holds two neighbours.
_BLOCKS = {"AVX512": (64, True), "AVX2": (32, True), "DEFAULT": (32, False)}


def _split(call: Call, words: Value, count: int) -> Value:
    """Adds a dimension for the 4-bit codes of each word, the lowest first."""
    shifts = (call.graph.iota(count) * 4).cast(words.dtype)
    return words.unsqueeze(words.rank).map("shr", shifts) & 15


def _check(x: Value, packed: Value, rows: int, group: int, scales: Value) -> None:
    depth = x.shape[-1]
    if not is_static((depth, group, *packed.shape, *scales.shape)):
        raise UnsupportedError("the sizes of its weights must be fixed")
    if group < 1 or depth % group or scales.shape != (depth // group, rows, 2):
        raise UnsupportedError(
            f"its scales and zeros, {scales.shape}, do not suit "
            f"{rows} x {depth} weights in groups of {group}"
        )
    if packed.count * (8 if packed.dtype == "int32" else 2) != rows * depth:
        raise UnsupportedError(f"its weights are not {rows} x {depth} codes")


def _multiply_codes(call: Call, x: Value, codes: Value, scales: Value) -> Value:
    """A weight is (code - 8) * scale + zero, rounded once."""
    groups, rows, _ = scales.shape
    scale, zero = (
        scales.slice(2, each, 1).permute([1, 0, 2]).cast("float32") for each in (0, 1)
    )
    grouped = codes.reshape((rows, groups, x.shape[-1] // groups)).cast("float32")
    weights = ((grouped - 8) * scale + zero).cast(x.dtype)
    return multiply(
        x, weights.reshape((rows, x.shape[-1])), call.dtype, transposed=True
    )


@rule("_weight_int4pack_mm")
def _int4(call: Call, x: Value, packed: Value, group: int, scales: Value) -> Value:
    """A word has a lane's part of two matrix instructions, the even k first."""
    if packed.rank != 4:
        raise UnsupportedError("its weights must have been packed for CUDA or ROCm")
    rows, steps, words = 8 * packed.shape[0], packed.shape[1], packed.shape[3]
    _check(x, packed, rows, group, scales)
    codes = _split(call, packed, 8)
    # The last three dimensions: a pair's element, the instruction, and the pair.
    if not torch.version.hip:
        codes = codes.reshape((rows // 8, steps, 8, 4, words, 2, 2, 2))
        codes = codes.permute([0, 2, 1, 4, 6, 7, 3, 5])
    elif rows % 16:
        raise UnsupportedError("on ROCm, its weights must have a multiple of 16 rows")
    else:
        codes = codes.reshape((rows // 16, steps, 4, 16, words, 2, 2, 2))
        codes = codes.permute([0, 3, 1, 4, 6, 2, 7, 5])
    return _multiply_codes(call, x, codes, scales)


@rule("_weight_int4pack_mm_for_cpu")
def _int4_for_cpu(
    call: Call, x: Value, packed: Value, group: int, scales: Value
) -> Value:
    """The layout is that of this machine's CPU, as it is for PyTorch."""
    kind = torch.backends.cpu.get_cpu_capability()
    if platform.machine() != "x86_64" or kind not in _BLOCKS:
        raise UnsupportedError(f"the layout of its weights on {kind} is not known")
    rows, depth = packed.shape[0], x.shape[-1]
    _check(x, packed, rows, group, scales)
    if rows % 16:
        raise UnsupportedError("its weights must have a multiple of 16 rows")

    def unpack(start: int, count: int, block: int, by_halves: bool) -> Value:
        part = packed.slice(0, start, count)
        codes = _split(call, part.reshape((count // block, depth, block // 2)), 2)
        codes = codes.permute([0, 3, 2, 1] if by_halves else [0, 2, 3, 1])
        return codes.reshape((count, depth))

    block, by_halves = _BLOCKS[kind]
    rest = rows % block
    parts = [(0, rows - rest, block, by_halves), (rows - rest, rest, rest, False)]
    codes = call.graph.concat([unpack(*part) for part in parts if part[1]], 0)
    return _multiply_codes(call, x, codes, scales)


@rule("_weight_int8pack_mm")
def _int8(call: Call, x: Value, weights: Value, scales: Value) -> Value:
    product = multiply(x, weights.cast(x.dtype), call.dtype, transposed=True)
    return product * scales.cast(product.dtype)


@rule("ldexp")
def _ldexp(call: Call, x: Value, exponent: Value) -> Any:
    """A power of two is built from its bits, which is cheap enough for each use."""
    if exponent.dtype not in ("int8", "uint8", "int16", "int32") or x.dtype not in (
        "float16",
        "bfloat16",
        "float32",
    ):
        return NotImplemented
    biased = exponent.cast("int32").map("min", 128).map("max", -150) + 127
    denormal = call.graph.map("shr", 1 << 22, (-biased).map("max", 0))
    bits = (biased > 0).select(biased.map("shl", 23), denormal)
    power = call.graph.add("map bitcast", [bits], bits.shape, "float32")
    return call.promote(x) * call.promote(power)
