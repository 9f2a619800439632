# RUN: %python %s %t 1 matrix
# RUN: %python %s %t 2 matrix:async
# RUN: %python %s %t 3 skinny
"""Products of MX factors on gfx950 are right under random schedules.

Arguments: a folder to work in, a seed, and the sketch with the knobs that are not 0.
The reference multiplies the unpacked factors on the CPU.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import Function, multiply_add

folder, seed, wish = sys.argv[1:]
generator = random.Random(seed)
pick = generator.choice
E2M1 = [sign * x for sign in (1.0, -1.0) for x in (0, 0.5, 1, 1.5, 2, 3, 4, 6)]


def write_factor(f, lines, depth, code):
    """Each block has its own scale, from 1/8 to 16."""
    if code == "f4":
        table = f.define(f"arith.constant dense<{E2M1}> : TYPE", [16], "f32")
        codes = f.argument([lines, depth // 2], "i8"), ["l", "k floordiv 2"]
        decode = f"""%k = linalg.index 1 : index
    %two = arith.constant 2 : index
    %four = arith.constant 4 : i8
    %mask = arith.constant 15 : i8
    %mix = arith.constant 37 : i8
    %half = arith.remui %k, %two : index
    %odd = arith.index_cast %half : index to i8
    %shift = arith.muli %odd, %four : i8
    %byte = arith.muli %x0, %mix : i8
    %moved = arith.shrui %byte, %shift : i8
    %bits = arith.andi %moved, %mask : i8
    %at = arith.index_cast %bits : i8 to index
    %code = tensor.extract {table.name}[%at] : {table.type}"""
    else:
        codes = f.argument([lines, depth], code), ["l", "k"]
        decode = f"%code = arith.extf %x0 : {code} to f32"
    scales = f.argument([lines, depth // 32], "i8"), ["l", "k floordiv 32"]
    scale = """%seven = arith.constant 7 : i8
    %three = arith.constant 3.0 : f32
    %low = arith.andi %x1, %seven : i8
    %real = arith.uitofp %low : i8 to f32
    %exponent = arith.subf %real, %three : f32
    %scale = math.exp2 %exponent : f32
    %y0 = arith.mulf %code, %scale : f32"""
    output = f.fill([lines, depth], "f32"), list("lk")
    return f.generic(list("lk"), [codes, scales], [output], [decode, scale])[0]


def write_product(name, left, right):
    f = Function(generator)
    sizes = {"m": pick([3, 16, 50]), "n": pick([64, 72]), "k": pick([352, 512, 1024])}
    inputs = [
        (write_factor(f, sizes[loop], sizes["k"], code), [loop, "k"])
        for loop, code in (("m", left), ("n", right))
    ]
    output = f.accumulator(sizes, "mn", "f32", "0.0")
    [result] = f.generic(list(sizes), inputs, [output], multiply_add("f32", "f32"))
    return f.finish(name, f.maybe_add_epilogue(result))


pairs = [("f4", "f4"), ("f8E4M3FN", "f8E5M2"), ("f4", "f4")]
# Beside codes of 8 bits, those of 4 get a byte each, so they pass through registers.
pairs.append(("f8E4M3FN", "f8E4M3FN" if "async" in wish else "f4"))
functions = [write_product(f"f{n}", *pair) for n, pair in enumerate(pairs)]
draws = check_random_schedules(Path(folder), functions, "gfx950", seed, wish)
sketch = wish.split(":")[0]
assert sum(line.split()[1] == sketch for line in draws) == len(functions), draws
assert Path(folder, "tasks").read_text().count("to f8E8M0FNU") == 12
