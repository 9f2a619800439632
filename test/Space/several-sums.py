# RUN: %python %s %t gfx90a 1 matrix f16 bf16
# RUN: %python %s %t gfx950 2 matrix:async bf16
# RUN: %python %s %t gfx1201 3 matrix bf16
# RUN: %python %s %t gfx906 4 skinny f16
"""A root with several sums of products is right under random schedules.

Arguments: a folder to work in, a device, a seed, the sketch with the knobs that are
not 0, and the types of the factors. Each type gets three functions.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import Function

folder, device, seed, wish, *types = sys.argv[1:]
generator = random.Random(seed)
pick = generator.choice


def write_sums(name, narrow):
    """Some products of data times one plus a gain, and the data's squares."""
    f, count = Function(generator), pick([1, 2, 3])
    sizes = {"m": pick([2, 16, 20]), "n": pick([40, 64]), "k": pick([256, 392, 1024])}
    inputs = [f.operand(sizes, "mk", narrow), f.operand(sizes, "k", narrow)]
    inputs += [f.operand(sizes, pick(["nk", "nk", "kn"]), narrow) for _ in range(count)]
    body = [
        f"%one = arith.constant 1.0 : {narrow}",
        f"%gain = arith.addf %x1, %one : {narrow}",
        f"%scaled = arith.mulf %x0, %gain : {narrow}",
        f"%left = arith.extf %scaled : {narrow} to f32",
        f"%square = arith.mulf %x0, %x0 : {narrow}",
        f"%t{count} = arith.extf %square : {narrow} to f32",
    ]
    for i in range(count):
        body.append(f"%w{i} = arith.extf %x{2 + i} : {narrow} to f32")
        body.append(f"%t{i} = arith.mulf %left, %w{i} : f32")
    outputs = [f.accumulator(sizes, "mn", "f32", "0.0") for _ in range(count + 1)]
    for i in range(count + 1):
        body.append(f"%y{i} = arith.addf %x{len(inputs) + i}, %t{i} : f32")
    return f.finish(name, *f.generic(list(sizes), inputs, outputs, body))


functions = [write_sums(f"f{n}", narrow) for n, narrow in enumerate(types * 3)]
draws = check_random_schedules(Path(folder), functions, device, seed, wish)
sketch = wish.split(":")[0]
assert sum(line.split()[1] == sketch for line in draws) == len(functions), draws
