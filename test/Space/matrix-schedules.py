# RUN: %python %s %t gfx908 1 f16 bf16 f32 i8 quantized
# RUN: %python %s %t gfx90a 2 f16 bf16 f32 f64 i8 quantized
# RUN: %python %s %t gfx942 3 f16 bf16 f32 f64 i8 f8E4M3FNUZ f8E5M2FNUZ quantized
# RUN: %python %s %t gfx950 4 f16 bf16 f32 f64 i8 f8E4M3FN f8E5M2 quantized
# RUN: %python %s %t "gfx942 tf32=true" 8 f32
# RUN: %python %s %t gfx1100 5 f16 bf16 i8 quantized
# RUN: %python %s %t gfx1151 6 f16 bf16 i8 quantized
# RUN: %python %s %t gfx1201 7 f16 bf16 i8 f8E4M3FN f8E5M2 quantized
#
# A knob after the device is not 0.
# RUN: %python %s %t gfx942:ping_pong 11 f16 f32 i8
# RUN: %python %s %t gfx950:ping_pong 12 bf16 f64 f8E5M2
# RUN: %python %s %t gfx942:wide_stores 13 f16
# RUN: %python %s %t gfx1100:wide_stores 14 bf16
#
# These have dot instructions instead.
# RUN: %python %s %t gfx906 9 f16 i8
# RUN: %python %s %t gfx1030 10 f16 i8
"""Ragged products and convolutions are right under random matrix schedules.

Arguments: a folder to work in, a device, a seed, and the types of the factors.
Each type gets four functions for each time that it is named.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import Function, contraction, convolution, quantized_product

folder, device, seed, *types = sys.argv[1:]
device, _, knob = device.partition(":")
generator = random.Random(seed)
functions = []
# Only rows of whole vectors are copied straight to LDS, and only long loops
# get the deeper pipelines.
kinds = [
    contraction,
    convolution,
    lambda f: contraction(f, [16, 48, 64, 80, 144], [128, 272, 512, 784]),
    lambda f: convolution(f, [16, 32, 48]),
]
if knob:
    # It takes eight waves, or many results in a lane.
    kinds = [lambda f: contraction(f, [120, 136, 200], [136, 264, 328])] * 4
for narrow in types:
    wide = {"i8": "i32", "f64": "f64"}.get(narrow, "f32")
    if knob == "wide_stores":
        # Wider results fill their sectors already.
        wide = narrow
    for kind in [quantized_product] * 4 if narrow == "quantized" else kinds:
        function = Function(generator)
        function.product_types = [(narrow, wide)]
        functions.append(function.finish(f"f{len(functions)}", *kind(function)))

sketch = "contraction" if device in ("gfx906", "gfx1030") else "matrix"
wish = f"{sketch}:{knob}"
draws = check_random_schedules(Path(folder), functions, device, seed, wish)
# A few shapes leave no product: one of its extents is 1.
assert sum(line.split()[1] == sketch for line in draws) > len(functions) / 2, draws
