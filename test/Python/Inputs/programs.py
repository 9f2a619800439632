"""Small programs, and a way to compile them quietly."""

import warnings
from pathlib import Path

import numpy as np

import autosched

TESTS = Path(__file__).parents[2]
TWO_TASKS = TESTS / "Inputs/two-tasks.mlir"
LOOK_UP = TESTS / "Inputs/look-up.mlir"
DYNAMIC = TESTS / "Graph/Dynamic/ops.mlir"


def add(element="f32", shape="6x4x", name="add"):
    tensor = f"tensor<{shape}{element}>"
    return f"""
    func.func @{name}(%a: {tensor}, %b: {tensor}) -> {tensor} {{
      %0 = linalg.add ins(%a, %b : {tensor}, {tensor}) outs(%a : {tensor}) -> {tensor}
      return %0 : {tensor}
    }}"""


def build(source, *args, **options):
    options = {"device": "gfx942", "on": "emulator", **options}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*are not tuned")
        return autosched.compile(source, *args, **options)


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
