# RUN: %python %s %S/Inputs/ops.mlir %t
"""Compares the CPU lowering with NumPy.

With no tasks, every op stays host code, so `--output` shows its values and
`--check` holds the reference, whose loops are reordered, to exactly the same.
"""

import pathlib
import subprocess
import sys

import numpy as np

original, folder = sys.argv[1], pathlib.Path(sys.argv[2])
folder.mkdir(exist_ok=True)
lowered = folder / "lowered.mlir"
passes = ["--autosched-plan", "--autosched-lower=device=gfx803"]
subprocess.run(["autosched-opt", original, *passes, "-o", lowered], check=True)
rng = np.random.default_rng(0)


def draw(*shape):
    return rng.uniform(0.1, 2, shape).astype(np.float32)


def check(entry, inputs, results):
    command = ["autosched-run", lowered, f"--entry={entry}", "--on=emulator"]
    command += [f"--check={original}", "--tolerance=0"]
    for index, value in enumerate(inputs):
        np.save(folder / f"x{index}.npy", value)
        command.append(f"--input={folder}/x{index}.npy")
    command += [f"--output={folder}/y{index}.npy" for index in range(len(results))]
    subprocess.run(command, check=True)
    for index, expected in enumerate(results):
        np.testing.assert_allclose(np.load(folder / f"y{index}.npy"), expected, 1e-5)


def round_to_bits(x, bits):
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.round(fraction * 2**bits), exponent - bits)


x = draw(3, 17)
check("softmax", [x], [np.exp(x) / np.exp(x).sum(1, keepdims=True)])

a, b = draw(5, 5), draw(5, 19)
check("matmul", [a, b], [a @ b + b])

x = draw(5, 6)
padded = np.pad(x, [(0, 1), (0, 0)], constant_values=9)
check("pack", [x], [padded.reshape(2, 3, 3, 2).transpose(2, 0, 1, 3), x])

x = draw(9)
check("math", [x], [np.concatenate([1 / x, np.tanh(x), x**3])])
check("narrow_floats", [x], [round_to_bits(x, 8), round_to_bits(x, 4)])
