# RUN: %python %s %t
"""Plans seeded random graphs of launches, runs them, and compares with NumPy.

Buffers that overlap while live, a wrong hoist and a lost copy all change values.
"""

import pathlib
import random
import subprocess
import sys

import numpy as np

SIZES = [1, 48, 130]
NUM_PROGRAMS = 12
NUM_LAUNCHES = 25


def tensor(size):
    return f"tensor<{size}xi32>"


def kernel(m, n):
    """c[i] = 3 * a[(i + 1) % m] + b[i], for `n` elements."""
    return f"""
gpu.module @mix_{m}_{n}_module {{
  gpu.func @mix_{m}_{n}(%a: memref<{m}xi32>, %b: memref<{n}xi32>,
      %c: memref<{n}xi32>) kernel attributes {{
      known_block_size = array<i32: 1, 1, 1>,
      known_grid_size = array<i32: {n}, 1, 1>}} {{
    %one = arith.constant 1 : i32
    %m = arith.constant {m} : i32
    %three = arith.constant 3 : i32
    %i = gpu.block_id x
    %narrow = arith.index_cast %i : index to i32
    %next = arith.addi %narrow, %one : i32
    %wrapped = arith.remui %next, %m : i32
    %j = arith.index_castui %wrapped : i32 to index
    %x = memref.load %a[%j] {{alignment = 4}} : memref<{m}xi32>
    %y = memref.load %b[%i] {{alignment = 4}} : memref<{n}xi32>
    %p = arith.muli %x, %three : i32
    %z = arith.addi %p, %y : i32
    memref.store %z, %c[%i] {{alignment = 4}} : memref<{n}xi32>
    gpu.return
  }}
}}"""


def draw_program(seed):
    """Returns a function, its inputs and its results."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    values, arguments, body = [], [], []
    for size in SIZES * 2:
        mark = rng.choice(["", " {autosched.parameter}"])
        arguments.append(f"%v{len(values)}: {tensor(size)}{mark}")
        values.append(numbers.integers(-99, 99, size, dtype=np.int32))
    inputs = list(values)
    for size in SIZES:
        constant = numbers.integers(-99, 99, size, dtype=np.int32)
        body.append(
            f"%v{len(values)} = arith.constant dense<{constant.tolist()}>"
            f" : {tensor(size)}"
        )
        values.append(constant)

    def pick():
        # Recent values make long chains, and old ones long lives.
        return rng.randrange(rng.choice([0, len(values) - 3]), len(values))

    for _ in range(NUM_LAUNCHES):
        a, b = pick(), pick()
        m, n = values[a].size, values[b].size
        body.append(
            f"%v{len(values)} = autosched.launch @mix_{m}_{n}_module::@mix_{m}_{n}"
            f"(%v{a}, %v{b}) : ({tensor(m)}, {tensor(n)}) -> {tensor(n)}"
        )
        values.append(3 * values[a][(np.arange(n) + 1) % m] + values[b])

    results = [pick() for _ in range(5)]
    types = ", ".join(tensor(values[i].size) for i in results)
    body.append(f"return {', '.join(f'%v{i}' for i in results)} : {types}")
    header = f"func.func @f{seed}({', '.join(arguments)}) -> ({types}) {{"
    return "\n".join([header, *body, "}"]), inputs, [values[i] for i in results]


folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
programs = [draw_program(seed) for seed in range(NUM_PROGRAMS)]
source = [kernel(m, n) for m in SIZES for n in SIZES] + [p[0] for p in programs]
lowered = folder / "lowered.mlir"
passes = ["--autosched-plan", "--autosched-lower=device=gfx803"]
subprocess.run(
    ["autosched-opt", *passes, "-o", lowered],
    input="\n".join(source).encode(),
    check=True,
)

for seed, (_, inputs, results) in enumerate(programs):
    command = ["autosched-run", lowered, f"--entry=f{seed}", "--on=emulator"]
    for index, value in enumerate(inputs):
        np.save(folder / f"x{index}.npy", value)
        command.append(f"--input={folder}/x{index}.npy")
    command += [f"--output={folder}/y{index}.npy" for index in range(len(results))]
    subprocess.run(command, check=True)
    for index, expected in enumerate(results):
        np.testing.assert_array_equal(np.load(folder / f"y{index}.npy"), expected)
