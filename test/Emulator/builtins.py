# RUN: %python %s %{emulator}
"""Cross-lane, buffer, dot and approximate instructions, and the denormal modes."""

import sys

import numpy as np
from hip import CHIPS, INPUTS, Device, compile_hsaco
from numpy import roll, where
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)
lane = np.arange(64)
words = rng.integers(-(2**31), 2**31, 128, np.int32)
x, y = words[:64], words[64:]


def get_dpp_rows():
    row, place = lane // 16, lane % 16
    return [
        x.reshape(-1, 4)[:, ::-1].ravel(),
        where(place < 13, roll(x, -3), -1),
        where(place >= 3, roll(x, 3), 0),
        roll(x.reshape(-1, 16), 5, 1).ravel(),
        where(lane < 63, roll(x, -1), -1),
        roll(x, -1),
        where(lane > 0, roll(x, 1), -1),
        roll(x, 1),
        where(row % 2 == 0, x.reshape(-1, 16)[:, ::-1].ravel(), -1),
        where((place >= 4) & (place < 12), x.reshape(-1, 8)[:, ::-1].ravel(), -1),
        where(row % 2 == 1, x[row * 16 - 1], -1),
        where(row >= 2, x[31], -1),
    ]


def get_lane_rows():
    return [
        x[(lane * 5 + 2) % 64],
        roll(x, 9),
        x[lane ^ 3],
        x[lane ^ 17],
        np.full(64, x[37]),
        np.cumsum(x & 1) - (x & 1),
        where(lane >= 11, x[11], 0),
    ]


def get_buffer_rows():
    readable = where(np.arange(128) < 41, words, 0)
    return [readable[::2], readable[1::2], where(lane < 10, lane, 0)]


def get_dot_rows():
    def dot(dtype):
        return (x.view(dtype).astype(int) * y.view(dtype)).reshape(64, -1).sum(1)

    halves = 2 * (lane * (x & 15) + 3 * (y & 15)) + lane
    saturated = (dot(np.int16) + x).clip(-(2**31), 2**31 - 1)
    return [dot(np.int8) + lane, dot(np.uint8) + lane, saturated, halves, -halves]


def run_rows(device, module, name, count, inputs):
    return device.run(
        module, name, [1], [64], np.zeros((count, 64), inputs.dtype), inputs
    )


def check_approximations(device, module):
    inputs = rng.uniform(0.01, 20, 64).astype(np.float32)
    functions = [np.exp2, np.exp, np.log2, np.log, np.sin, np.cos]
    exact = inputs.astype(float)
    expected = [*(function(exact) for function in functions), exact**-0.5, exact % 1]
    found = run_rows(device, module, "approximations", len(expected), inputs)
    assert_allclose(found, expected, rtol=3e-7, atol=3e-6)


def check_denormals(device, module, flushes):
    def settle(value):
        return where(flushes & (abs(value) < np.finfo(np.float32).tiny), 0, value)

    # Powers of two near the smallest normal number, so that nothing rounds.
    a = np.ldexp(np.float32(1), lane // 8 - 130)
    b = np.ldexp(np.float32(1), lane % 8 - 4)
    found = run_rows(device, module, "denormals", 4, np.concatenate([a, b]))
    a = settle(a)
    assert_array_equal(found[[0, 1, 3]], settle(np.array([a * b, a + a, a / b])))
    # A multiply-add need not be fused.
    assert ((found[2] == a * b + a) | (found[2] == settle(a * b) + a)).all()


for chip in CHIPS:
    device = Device(sys.argv[1], chip)
    module = device.load(compile_hsaco(INPUTS / "builtins.cl", chip))
    kernels = {"dpp": get_dpp_rows, "lanes": get_lane_rows, "buffer": get_buffer_rows}
    if chip == "gfx942":
        kernels["dots"] = get_dot_rows
    for name, get_rows in kernels.items():
        rows = get_rows()
        found = run_rows(device, module, name, len(rows), words)
        assert_array_equal(found, rows, f"{name} on {chip}")
    check_approximations(device, module)
    for mode in "ieee", "preserve-sign":
        flags = ["-Xclang", f"-fdenormal-fp-math-f32={mode}"]
        module = device.load(compile_hsaco(INPUTS / "builtins.cl", chip, *flags))
        check_denormals(device, module, flushes=mode != "ieee")
