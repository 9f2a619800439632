# RUN: %python %s %t
"""Plans seeded random graphs of launches, runs them, and compares with NumPy.

Buffers that overlap while live, a wrong hoist, a lost copy and an old value that is
overwritten too soon all change values.
"""

import pathlib
import random
import subprocess
import sys

import numpy as np

SIZES = [1, 48, 130]
NUM_PROGRAMS = 24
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


def tied_kernel(m, n):
    """c[1 % n] += a[m - 1], and the rest of `c` stays."""
    return f"""
gpu.module @poke_{m}_{n}_module {{
  gpu.func @poke_{m}_{n}(%a: memref<{m}xi32>, %c: memref<{n}xi32>) kernel attributes {{
      known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>}} {{
    %last = arith.constant {m - 1} : index
    %i = arith.constant {1 % n} : index
    %x = memref.load %a[%last] : memref<{m}xi32>
    %y = memref.load %c[%i] : memref<{n}xi32>
    %z = arith.addi %x, %y : i32
    memref.store %z, %c[%i] : memref<{n}xi32>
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

    # The latest value of each argument that a result updates. The last programs are
    # short, so that most of their old values die in time.
    latest = {
        index: index
        for index, argument in enumerate(arguments)
        if seed % 3 and "parameter" not in argument
    }
    for _ in range(NUM_LAUNCHES if seed < NUM_PROGRAMS // 2 else 6):
        a, b = pick(), pick()
        if latest and rng.random() < 0.4:
            argument = rng.choice(list(latest))
            b, latest[argument] = latest[argument], len(values)
        m, n = values[a].size, values[b].size
        if seed % 4 and rng.random() < 0.5:
            body.append(
                f"%v{len(values)} = autosched.launch @poke_{m}_{n}_module::@poke_{m}_{n}"
                f"(%v{b}, %v{a}) {{tied = 1 : i32}}"
                f" : ({tensor(n)}, {tensor(m)}) -> {tensor(n)}"
            )
            values.append(values[b] + (np.arange(n) == 1 % n) * values[a][-1])
            continue
        body.append(
            f"%v{len(values)} = autosched.launch @mix_{m}_{n}_module::@mix_{m}_{n}"
            f"(%v{a}, %v{b}) : ({tensor(m)}, {tensor(n)}) -> {tensor(n)}"
        )
        values.append(3 * values[a][(np.arange(n) + 1) % m] + values[b])

    results = [pick() for _ in range(5)]
    declared = [tensor(values[i].size) for i in results]
    for argument, value in latest.items():
        alike = [i for i, each in enumerate(values) if each.size == values[value].size]
        results.append(value if rng.random() < 0.7 else rng.choice(alike))
        declared.append(
            f"{tensor(values[value].size)} {{autosched.updates = {argument}}}"
        )
    types = ", ".join(tensor(values[i].size) for i in results)
    body.append(f"return {', '.join(f'%v{i}' for i in results)} : {types}")
    header = f"func.func @f{seed}({', '.join(arguments)}) -> ({', '.join(declared)}) {{"
    return "\n".join([header, *body, "}"]), inputs, [values[i] for i in results]


folder = pathlib.Path(sys.argv[1])
folder.mkdir(exist_ok=True)
programs = [draw_program(seed) for seed in range(NUM_PROGRAMS)]
source = [make(m, n) for make in (kernel, tied_kernel) for m in SIZES for n in SIZES]
source += [program[0] for program in programs]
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
