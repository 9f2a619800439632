# RUN: %python %s %{emulator}
"""Kernels that clang compiled give numpy's answers."""

import sys
from functools import partial

import numpy as np
from hip import INPUTS, TARGETS, Device
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)


def draw(*shape, dtype=np.float32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def check_products(run):
    m, n, k = 37, 29, 53
    for name, dtype in ("matmul_f32", np.float32), ("matmul_f16", np.float16):
        a, b = draw(m, k, dtype=dtype), draw(k, n, dtype=dtype)
        product = run(name, [2, 3], [16, 16], zeros(m, n), a, b, m, n, k)
        assert_allclose(product, a.astype(float) @ b, atol=1e-5)

    a, b = draw(64, 40), draw(40, 96)
    product = run("matmul_tiled", [3, 2], [64], zeros(64, 96), a, b, 64, 96, 40)
    assert_allclose(product, a @ b, atol=1e-5)

    image, weights = draw(3, 7, 9), draw(5, 3, 3, 3)
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    expected = np.einsum("chwyx,fcyx->fhw", windows, weights).clip(0)
    found = run("convolve", [5], [64], zeros(5, 7, 9), image, weights, 3, 7, 9, 5)
    assert_allclose(found, expected, atol=1e-5)

    a = rng.integers(-128, 128, (128, 19), np.int8)
    b = rng.integers(-128, 128, 19, np.int8)
    found = run(
        "quantized_dot", [2], [64], zeros(128, dtype=np.int32), a, b, 19, -77777
    )
    expected = np.trunc(a.astype(int) @ b * 100003 / -77777).clip(-30000, 30000)
    assert_array_equal(found, expected)


def check_matrix_cores(run, lanes):
    a, b = draw(32, 64, dtype=np.float16), draw(64, 48, dtype=np.float16)
    product = run("matmul_on_cores", [3, 2], [lanes], zeros(32, 48), a, b, 48, 64)
    assert_allclose(product, a.astype(float) @ b, atol=1e-5)


def check_maps_and_reductions(run):
    a, b = draw(100), draw(100)
    assert_array_equal(run("add", [2], [64], zeros(100), a, b, 100), a + b)

    a, b = draw(256, dtype=np.float16), draw(256, dtype=np.float16)
    expected = (a.astype(float) * b + a).astype(np.float16).clip(0)
    assert_array_equal(run("packed_half", [2], [64], np.zeros_like(a), a, b), expected)

    rows = draw(3, 201) * 9
    expected = np.exp(rows) / np.exp(rows).sum(1, keepdims=True)
    assert_allclose(run("softmax", [3], [64], zeros(3, 201), rows, 201), expected, 1e-5)

    rows = draw(8, 16, dtype=np.float16)
    centred = rows - rows.astype(float).mean(1, keepdims=True)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
    assert_allclose(
        run("layer_norm", [2], [64], np.zeros_like(rows), rows), expected, 1e-3
    )

    values = draw(10000)
    expected = np.bincount((values * 4 + 4).astype(int) & 7)
    assert_array_equal(run("histogram", [157], [64], zeros(8), values, 10000), expected)


# Without optimisation, clang calls functions and keeps variables in scratch.
BUILDS = [
    ["-mcode-object-version=5"],
    ["-O0", "-mcode-object-version=4"],
    ["-O1", "-mllvm", "-amdgpu-kernarg-preload-count=8"],
]
WITH_MATRIX_CORES = [
    *((chip, 64) for chip in ("gfx908", "gfx90a", "gfx942", "gfx950")),
    *((chip, 32) for chip in ("gfx1100", "gfx1151", "gfx1201")),
]
for target in TARGETS:
    device = Device(sys.argv[1], target.chip)
    for flags in BUILDS:
        print(*target, *flags)
        module = device.load(target.compile(INPUTS / "known-good.cl", *flags))
        for check in check_products, check_maps_and_reductions:
            check(partial(device.run, module))
        if target in WITH_MATRIX_CORES:
            check_matrix_cores(partial(device.run, module), target.lanes)
