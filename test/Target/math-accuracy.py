# RUN: rm -rf %t && mkdir %t && env PYTHONPATH=%S/Inputs %python -B %s %t
"""Runs the expanded math functions on the CPU, against numpy in long double.

The expansion is the same for every device. It is run with its multiply-adds
apart, as gfx803 has them, and with them fused if this CPU can.
"""

import math
import sys
from pathlib import Path

import numpy as np
from on_cpu import call, compile_for_cpu

COUNT = 20000
WIDE = np.longdouble


def from_libm(function):
    return lambda x: np.array([function(float(value)) for value in x], WIDE)


# The reference, and the largest error in units of the last place.
UNARY = {
    "acos": (np.arccos, 4),
    "acosh": (np.arccosh, 4),
    "asin": (np.arcsin, 4),
    "asinh": (np.arcsinh, 4),
    "atan": (np.arctan, 3),
    "atanh": (np.arctanh, 4),
    "cbrt": (np.cbrt, 2),
    "cos": (np.cos, 3),
    "cosh": (np.cosh, 3),
    "erf": (from_libm(math.erf), 4),
    "erfc": (from_libm(math.erfc), 8),
    "exp": (np.exp, 2),
    "exp2": (np.exp2, 2),
    "expm1": (np.expm1, 3),
    "log": (np.log, 2),
    "log10": (np.log10, 3),
    "log1p": (np.log1p, 3),
    "log2": (np.log2, 3),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sin": (np.sin, 3),
    "sinh": (np.sinh, 3),
    "tan": (np.tan, 5),
    "tanh": (np.tanh, 4),
}
CASES = {
    f"math.{name} %x : T": (lambda x, y, f=f: f(x), bound)
    for name, (f, bound) in UNARY.items()
} | {
    "math.atan2 %x, %y : T": (np.arctan2, 3),
    "math.powf %x, %y : T": (np.power, 3),
    "math.powf %x, %half : T": (lambda x, y: np.power(x, np.full_like(x, 0.5)), 1),
    "math.powf %x, %three : T": (lambda x, y: x * x * x, 2),
    "math.fpowi %x, %minus7 : T, i32": (
        lambda x, y: np.power(x, np.full_like(x, -7)),
        3,
    ),
    "arith.remf %x, %y : T": (np.fmod, 0),
}
TYPES = {"f32": np.float32, "f64": np.float64}


def write_function(name, element, op):
    buffer = f"memref<{COUNT}x{element}>"
    return f"""
func.func @{name}(%xs: {buffer}, %ys: {buffer}, %out: {buffer}) {{
  %half = arith.constant 0.5 : {element}
  %three = arith.constant 3.0 : {element}
  %minus7 = arith.constant -7 : i32
  affine.for %i = 0 to {COUNT} {{
    %x = affine.load %xs[%i] : {buffer}
    %y = affine.load %ys[%i] : {buffer}
    %r = {op.replace("T", element)}
    affine.store %r, %out[%i] : {buffer}
  }}
  return
}}"""


def draw(dtype, rng):
    """Pairs of edge cases, then all bit patterns, then where functions bend."""
    info = np.finfo(dtype)
    edges = [
        0,
        0.5,
        1,
        2,
        3,
        2.5,
        np.inf,
        np.nan,
        info.max,
        info.tiny,
        info.smallest_subnormal,
    ]
    edges += [np.log(info.max) + 0.5, 1 - info.epsneg, 1 + info.eps]
    edges = np.array(edges + [-edge for edge in edges], dtype)
    part = (COUNT - edges.size**2) // 6

    def mix():
        return [
            np.frombuffer(rng.bytes(part * info.bits // 8), dtype),
            rng.uniform(-1.1, 1.1, part),
            rng.uniform(-30, 30, part),
            rng.choice([-1, 1], part) * 2 ** rng.uniform(-40, 40, part),
        ]

    # Powers that reach the ends of the range, and angles that nearly cancel.
    bases = rng.uniform(0.5, 2, part)
    exponents = rng.uniform(-1.05, 1.05, part) * info.maxexp / np.log2(bases)
    angles = np.round(2 ** rng.uniform(0, 34, part)) * (np.pi / 2)
    xs = [np.repeat(edges, edges.size), *mix(), bases, angles]
    ys = [np.tile(edges, edges.size), *mix(), exponents, rng.integers(-9, 9, part)]
    return [np.resize(np.concatenate(parts, dtype=dtype), COUNT) for parts in (xs, ys)]


def measure(actual, exact):
    """The error of each result in ulps; infinite for a wrong NaN or sign."""
    info = np.finfo(actual.dtype)
    # Infinity counts as the number after the largest.
    top = WIDE(2) ** info.maxexp
    got, want = np.clip(actual.astype(WIDE), -top, top), np.clip(exact, -top, top)
    exponent = np.frexp(np.maximum(np.abs(want), info.tiny))[1]
    errors = np.abs(got - want) / np.ldexp(WIDE(1), exponent - 1 - info.nmant)
    errors[np.signbit(got) != np.signbit(want)] = np.inf
    errors[np.isinf(exact) & ~np.isinf(actual)] = np.inf
    errors[np.isnan(actual) | np.isnan(exact)] = np.inf
    errors[np.isnan(actual) & np.isnan(exact)] = 0
    return errors


def main(folder):
    functions = {
        f"{element}_{index}": (element, op)
        for element in TYPES
        for index, op in enumerate(CASES)
    }
    libraries = [
        compile_for_cpu(
            "".join(write_function(n, *f) for n, f in functions.items()), folder, cpu
        )
        for cpu in ("generic", "native")
    ]
    inputs = {
        element: draw(dtype, np.random.default_rng(1))
        for element, dtype in TYPES.items()
    }
    failures = 0
    for name, (element, op) in functions.items():
        x, y = inputs[element]
        reference, bound = CASES[op]
        exact = reference(x.astype(WIDE), y.astype(WIDE))
        for library in libraries:
            actual = np.zeros_like(x)
            call(library, name, x, y, actual)
            errors = measure(actual, exact)
            worst = np.argmax(errors)
            failures += errors[worst] > bound
            print(
                "ok  " if errors[worst] <= bound else "FAIL",
                f"{element} {op}: {errors[worst]:.2f} ulp of {bound}",
                f"at {x[worst]}, {y[worst]}: {actual[worst]} for {exact[worst]}",
            )
    return failures > 0


# Signalling NaNs are among the inputs.
with np.errstate(all="ignore"):
    sys.exit(int(main(Path(sys.argv[1]))))
