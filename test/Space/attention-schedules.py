# RUN: %python %s %t gfx803 1 attention 8 f32 f16
# RUN: %python %s %t gfx942 2 attention 12 f32 f16 bf16
# RUN: %python %s %t gfx1100 3 attention:instruction 8 f16 bf16
# RUN: %python %s %t gfx1201 4 attention:instruction 4 f16
# RUN: %python %s %t gfx950 6 attention:instruction 8 f16 bf16
# RUN: %python %s %t gfx90a 5 unfused 6 f32 f16 bf16
"""Attention in odd shapes, layouts and spellings is right under random schedules.

Arguments: a folder to work in, a device, a seed, the sketch with any knob that must
not be 0, the number of functions, and the types of the factors.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from attention import draw_attention
from harness import check_random_schedules

folder, device, seed, sketch, count, *types = sys.argv[1:]
generator = random.Random(seed)
functions = [
    draw_attention(generator, number, types[number % len(types)])
    for number in range(int(count))
]

draws = check_random_schedules(Path(folder), functions, device, seed, sketch)
# Small tasks beside it count the keys that a mask of data hides.
draws = [line for line in draws if not line.startswith("min_")]
assert {line.split()[1] for line in draws} == {sketch.partition(":")[0]}, draws
assert len(draws) == len(functions), draws
