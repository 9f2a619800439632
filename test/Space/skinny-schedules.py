# RUN: %python %s %t gfx90a 1 skinny f16 f32
# RUN: %python %s %t gfx950 2 skinny:ahead bf16 f8E4M3FN i8
# RUN: %python %s %t gfx1100 3 skinny:ahead f16 i8
# RUN: %python %s %t gfx1201 4 skinny bf16 f16
"""Products of a few rows are right under random schedules that use no LDS.

Arguments: a folder to work in, a device, a seed, the sketch with the knobs that are
not 0, and the types of the factors. Each type gets three functions.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import Function, multiply_add, zero_of

folder, device, seed, wish, *types = sys.argv[1:]
generator = random.Random(seed)
pick = generator.choice


def write_product(name, narrow):
    f, wide = Function(generator), "i32" if narrow == "i8" else "f32"
    sizes = {"m": pick([1, 3, 16, 20]), "n": pick([40, 64, 112]), "b": pick([1, 2])}
    sizes["k"] = pick([256, 400, 1024, 1160])
    inputs = [
        f.operand(sizes, f.shuffled("mk"), narrow),
        f.operand(sizes, "bnk", narrow),
    ]
    output = f.accumulator(sizes, ["b", *f.shuffled("mn")], wide, zero_of(wide))
    [result] = f.generic(list(sizes), inputs, [output], multiply_add(narrow, wide))
    return f.finish(name, f.maybe_add_epilogue(result))


functions = [write_product(f"f{n}", narrow) for n, narrow in enumerate(types * 3)]
draws = check_random_schedules(Path(folder), functions, device, seed, wish)
assert sum(line.split()[1] == "skinny" for line in draws) == len(functions), draws
