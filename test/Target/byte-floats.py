# RUN: rm -rf %t && mkdir %t && env PYTHONPATH=%S/Inputs %python -B %s %t
"""Checks the casts of 8-bit floats on every code and at every rounding boundary."""

import sys
from pathlib import Path

import numpy as np
from on_cpu import call, compile_for_cpu

# Mantissa bits, bias, and the codes that are not finite.
FORMATS = {
    "f8E5M2": (2, 15, {0x7C: np.inf, 0x7D: np.nan, 0x7E: np.nan, 0x7F: np.nan}),
    "f8E4M3FN": (3, 7, {0x7F: np.nan}),
    "f8E5M2FNUZ": (2, 16, {}),
    "f8E4M3FNUZ": (3, 8, {}),
}
COUNT = 1040


def write_function(name, source, result, op):
    return f"""
func.func @{name}(%in: memref<{COUNT}x{source}>, %out: memref<{COUNT}x{result}>) {{
  affine.for %i = 0 to {COUNT} step 2 {{
    %x = vector.load %in[%i] : memref<{COUNT}x{source}>, vector<2x{source}>
    %y = {op} : vector<2x{source}> {f"to vector<2x{result}>" if source != result else ""}
    vector.store %y, %out[%i] : memref<{COUNT}x{result}>, vector<2x{result}>
  }}
  return
}}"""


def run(library, name, values, dtype):
    result = np.zeros(COUNT, dtype)
    padded = np.resize(values, COUNT)
    call(library, name, padded, result)
    return result[: values.size]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(
        np.signbit(actual[numbers]), np.signbit(expected[numbers])
    )


def check(library, name, bits, bias, special):
    # As if the exponent had no end.
    exponent, mantissa = np.divmod(np.arange(129), 1 << bits)
    ladder = np.ldexp(
        (exponent > 0) + mantissa / (1 << bits), np.maximum(exponent, 1) - bias
    )
    finite = min(special, default=128)
    values = np.array([special.get(code, ladder[code]) for code in range(128)])
    values = np.concatenate([values, -values])
    if not special:
        values[0x80] = np.nan
    codes = np.arange(256, dtype=np.uint8)
    assert_same(run(library, f"{name}_extend", codes, np.float32), values)

    def round_to_format(x):
        above = np.clip(np.searchsorted(ladder, np.abs(x)), 1, 128)
        excess = np.abs(x) - (ladder[above - 1] + ladder[above]) / 2
        code = above - ((excess < 0) | ((excess == 0) & (above % 2 == 1)))
        rounded = np.copysign(
            np.where(code < finite, ladder[code], special.get(finite, np.nan)), x
        )
        return np.where(np.isnan(x), np.nan, rounded if special else rounded + 0.0)

    for element, dtype in (("f32", np.float32), ("f64", np.float64)):
        ties = ((ladder[:-1] + ladder[1:]) / 2).astype(dtype)
        x = [
            ladder,
            ties,
            np.nextafter(ties, 0),
            np.nextafter(ties, np.inf),
            [np.inf, np.nan, 1e30],
        ]
        x = np.concatenate(x, dtype=dtype)
        x = np.concatenate([x, -x])
        assert_same(
            values[run(library, f"{name}_{element}", x, np.uint8)], round_to_format(x)
        )
    assert_same(
        values[run(library, f"{name}_square", codes, np.uint8)],
        round_to_format(values**2),
    )


source = "".join(
    write_function(f"{name}_extend", name, "f32", "arith.extf %x")
    + write_function(f"{name}_f32", "f32", name, "arith.truncf %x")
    + write_function(f"{name}_f64", "f64", name, "arith.truncf %x")
    + write_function(f"{name}_square", name, name, "arith.mulf %x, %x")
    for name in FORMATS
)
library = compile_for_cpu(source, Path(sys.argv[1]))
for name, encoding in FORMATS.items():
    check(library, name, *encoding)
