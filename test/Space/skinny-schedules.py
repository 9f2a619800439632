# RUN: %python %s %t gfx90a 1 skinny f16 f32
# RUN: %python %s %t gfx950 2 skinny:ahead bf16
# RUN: %python %s %t gfx1100 3 skinny:ahead f16
# RUN: %python %s %t gfx906 4 skinny:ahead f16
"""Products of a few rows with packed weights are right under random schedules.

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


def unpack(f, sizes, narrow):
    """Signed codes of 4 bits, times a scale for each 8."""
    b, n, k = (sizes[loop] for loop in "bnk")
    is_parameter = pick([False, True])
    codes, order = pick([([b, n, k // 2], "b|n|P"), ([b, k // 2, n], "b|P|n")])
    inputs = [
        (
            f.argument(codes, "i8", is_parameter),
            order.replace("P", "k floordiv 2").split("|"),
        ),
        (f.argument([b, n, k // 8], narrow, is_parameter), [*"bn", "k floordiv 8"]),
    ]
    body = f"""%k = linalg.index 2 : index
    %two = arith.constant 2 : index
    %four = arith.constant 4 : i8
    %half = arith.remui %k, %two : index
    %odd = arith.index_cast %half : index to i8
    %shift = arith.muli %odd, %four : i8
    %high = arith.shli %x0, %shift : i8
    %code = arith.shrsi %high, %four : i8
    %real = arith.sitofp %code : i8 to {narrow}
    %y0 = arith.mulf %real, %x1 : {narrow}"""
    output = f.fill([b, n, k], narrow), list("bnk")
    return f.generic(list("bnk"), inputs, [output], [body])[0], list("bnk")


def write_product(name, narrow):
    f, wide = Function(generator), "f32"
    sizes = {"m": pick([1, 3, 16, 20]), "n": pick([40, 64]), "b": pick([1, 2])}
    sizes["k"] = pick([256, 400, 1024, 1160])
    inputs = [f.operand(sizes, f.shuffled("mk"), narrow), unpack(f, sizes, narrow)]
    output = f.accumulator(sizes, ["b", *f.shuffled("mn")], wide, zero_of(wide))
    [result] = f.generic(list(sizes), inputs, [output], multiply_add(narrow, wide))
    return f.finish(name, f.maybe_add_epilogue(result))


functions = [write_product(f"f{n}", narrow) for n, narrow in enumerate(types * 3)]
draws = check_random_schedules(Path(folder), functions, device, seed, wish)
assert sum(line.split()[1] == "skinny" for line in draws) == len(functions), draws
