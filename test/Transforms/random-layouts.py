# RUN: %python %s %t gfx942 1
# RUN: %python %s %t gfx1100 2
"""Conversions and reductions are right for random layouts, by whichever way they go.

Arguments: a folder to work in, a device and a seed.
"""

import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

COUNT = 16
KERNEL = """
  %r{n} = autosched.kernel grid [1] threads {threads} -> {result} {{
  ^bb0(%p: index, %out: {buffer}):
    %0 = autosched.read %x at (d0, d1) -> (d0, d1) : !input to {first}
    %1 = autosched.convert %0 : {first} to {second}
    %2 = autosched.reduce %1 along 1 : ({second}) -> {folded} {{
    ^bb0(%a: i16, %b: i16):
      %sum = arith.addi %a, %b : i16
      autosched.yield %sum : i16
    }}
    autosched.write %1 to %out at (d0, d1) -> (d0, d1) : {second} to {buffer}
    autosched.write %2 to %out at (d0) -> (d0, {columns}) : {folded} to {buffer}
  }}"""
MODULE = """
!input = tensor<64x64xi16>
module attributes {{transform.with_named_sequence}} {{
func.func private @task(%x: !input) -> ({types})
    attributes {{autosched.task = #autosched.task<weight = 1, flops = 0>}} {{
{kernels}
  return {results} : {types}
}}
func.func @f(%x: !input) -> ({types}) {{
  %r:{count} = call @task(%x) : (!input) -> ({types})
  return {calls} : {types}
}}
transform.named_sequence @task_schedule(%0: !transform.any_op {{transform.readonly}}) {{
  transform.yield
}}}}
"""

folder, device, seed = Path(sys.argv[1]), *sys.argv[2:]
folder.mkdir(exist_ok=True)
rng = random.Random(seed)


def spell(shape, registers, threads):
    """A digit is a dimension, a radix and a stride."""
    registers, threads = (
        ", ".join(f"d{d}: {r} by {s}" if s else f"replicas: {r}" for d, r, s in digits)
        for digits in (registers, threads)
    )
    layout = f"#autosched.layout<registers [{registers}], threads [{threads}]>"
    return f"tensor<{'x'.join(map(str, shape))}xi16, {layout}>"


def deal(digits):
    digits = rng.sample(digits, len(digits))
    cut = rng.randint(1, 3)
    return digits[:cut], digits[cut:]


def gather(registers, threads):
    """Moves one of the lanes' digits to registers, which takes only a shuffle."""
    at = len(threads) - rng.randint(1, 3)
    replicas = (0, threads[at][1], 0)
    registers = rng.sample([*registers, threads[at]], len(registers) + 1)
    return registers, [*threads[:at], replicas, *threads[at + 1 :]]


def trade(registers, threads):
    """Swaps digits of the lanes with those of registers, which shuffles can do."""
    registers, threads = list(registers), list(threads)
    for own, lane in enumerate(rng.sample([-1, -2, -3], len(registers))):
        registers[own], threads[lane] = threads[lane], registers[own]
    return registers, threads


def draw(number):
    digits, shape = [], [1, 1]
    for radix in rng.sample([2] * 7 + [rng.choice([2, 3])], 8):
        dim = rng.choice([dim for dim in (0, 1) if shape[dim] * radix <= 64])
        digits.append((dim, radix, shape[dim]))
        shape[dim] *= radix
    first = deal(digits)
    renamed = (first[0][::-1], first[1])
    second = [deal(digits), gather(*first), trade(*first), renamed][number % 4]
    folded = (
        [digit for digit in second[0] if digit[0] == 0],
        [(0, radix, stride * (dim == 0)) for dim, radix, stride in second[1]],
    )
    sizes = f"<{shape[0]}x{shape[1] + 1}xi16>"
    text = KERNEL.format(
        n=number,
        threads=max(math.prod(d[1] for d in layout[1]) for layout in (first, second)),
        result="tensor" + sizes,
        buffer="memref" + sizes,
        first=spell(shape, *first),
        second=spell(shape, *second),
        folded=spell(shape[:1], *folded),
        columns=shape[1],
    )
    return shape, "tensor" + sizes, text


shapes, types, kernels = zip(*map(draw, range(COUNT)), strict=True)
(folder / "f.mlir").write_text(
    MODULE.format(
        types=", ".join(types),
        kernels="".join(kernels),
        count=COUNT,
        results=", ".join(f"%r{n}" for n in range(COUNT)),
        calls=", ".join(f"%r#{n}" for n in range(COUNT)),
    )
)
x = np.random.default_rng(int(seed)).integers(-500, 500, (64, 64), np.int16)
np.save(folder / "x.npy", x)
stages = [f"set-device=device={device}", "apply", "plan", "verify", "lower"]
build = ["autosched-opt", "f.mlir", *(f"--autosched-{stage}" for stage in stages)]
run = ["autosched-run", "out.mlir", "--on=emulator", "--hazards", "--input=x.npy"]
subprocess.run([*build, "-o", "out.mlir"], cwd=folder, check=True)
subprocess.run(
    run + [f"--output={n}.npy" for n in range(COUNT)], cwd=folder, check=True
)
for number, (rows, columns) in enumerate(shapes):
    tile = x[:rows, :columns]
    expected = np.column_stack([tile, tile.sum(axis=1)])
    assert (np.load(folder / f"{number}.npy") == expected).all(), kernels[number]
