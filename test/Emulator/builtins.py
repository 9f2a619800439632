# RUN: %python %s %{emulator}
"""Cross-lane, buffer, dot and approximate instructions, and the denormal modes."""

import sys

import numpy as np
from hip import INPUTS, TARGETS, Device, is_rdna
from numpy import roll, where
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)
lane = np.arange(64)
words = rng.integers(-(2**31), 2**31, 128, np.int32)
x, y = words[:64], words[64:]


def get_dpp_rows(target):
    row, place = lane // 16, lane % 16
    common = [
        x.reshape(-1, 4)[:, ::-1].ravel(),
        where(place < 13, roll(x, -3), -1),
        where(place >= 3, roll(x, 3), 0),
        roll(x.reshape(-1, 16), 5, 1).ravel(),
        where(row % 2 == 0, x[lane ^ 15], -1),
        where((place >= 4) & (place < 12), x[lane ^ 7], -1),
    ]
    if is_rdna(target.chip):
        return [*common, x[row * 16 + 5], *(x[lane ^ n] for n in (9, 7, 15, 16))]
    return [
        *common,
        where(lane < 63, roll(x, -1), -1),
        roll(x, -1),
        where(lane > 0, roll(x, 1), -1),
        roll(x, 1),
        where(row % 2 == 1, x[row * 16 - 1], -1),
        where(row >= 2, x[31], -1),
    ]


def get_lane_rows(target):
    reach = 32 if target.chip.startswith(("gfx10", "gfx11")) else target.lanes
    first = lane - lane % target.lanes
    return [
        x[lane - lane % reach + (lane * 5 + 2) % reach],
        roll(x.reshape(-1, reach), 9, 1).ravel(),
        x[lane ^ 3],
        x[lane ^ 17],
        x[first + target.lanes - 5],
        (x & 1).reshape(-1, target.lanes).cumsum(1).ravel() - (x & 1),
        where(lane - first >= 11, x[first + 11], 0),
    ]


def get_swap_rows(_):
    return [
        row
        for n in (16, 32)
        for row in (where(lane & n, y[lane ^ n], x), where(lane & n, y, x[lane ^ n]))
    ]


def get_buffer_rows(_):
    readable = where(np.arange(128) < 41, words, 0)
    return [readable[::2], readable[1::2], where(lane < 10, lane, 0)]


def get_dot_rows(target):
    def dot(left, right):
        return (x.view(left).astype(int) * y.view(right)).reshape(64, -1).sum(1)

    has_mixed_signs = target.chip.startswith(("gfx11", "gfx12"))
    exact = dot(np.int8, np.uint8) if has_mixed_signs else dot(np.int16, np.int16)
    halves = 2 * (lane * (x & 15) + 3 * (y & 15)) + lane
    return [
        dot(np.int8, np.int8) + lane,
        (exact + x).clip(-(2**31), 2**31 - 1),
        dot(np.uint8, np.uint8) + lane,
        halves,
        -halves,
    ]


def check_transposing_loads(device, module):
    found = device.run(
        module, "transpose", [1], [64], np.zeros((2, 128), np.int32), words
    )
    for row, dtype in zip(found, (np.int16, np.int8), strict=True):
        tiles = words.view(dtype).reshape(4, -1, 16)
        assert_array_equal(row.view(dtype), tiles.transpose(0, 2, 1).ravel())


def check_byte_floats(device, module, bias):
    inputs = rng.uniform(1, 100, 64).astype(np.float32)
    fraction, exponent = np.frexp(inputs)
    fp8, bf8 = (np.ldexp(np.rint(fraction * n) / n, exponent) for n in (16, 8))
    bits = (exponent - 2 + bias) * 8 + np.rint(fraction * 16)
    expected = [bits, fp8, bf8, np.full(64, -1), np.full(64, 2)]
    assert_array_equal(run_rows(device, module, "byte_floats", 5, inputs), expected)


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


FP8_BIASES = {"gfx942": 8, "gfx950": 7, "gfx1201": 7}
for target in TARGETS:
    print(*target)
    kernels = {"dpp": get_dpp_rows, "lanes": get_lane_rows, "buffer": get_buffer_rows}
    features = ["-DRDNA"] if is_rdna(target.chip) else []
    if target.chip not in ("gfx803", "gfx900"):
        kernels["dots"] = get_dot_rows
        features.append("-DDOTS")
    if target.chip in FP8_BIASES:
        features.append("-DBYTE_FLOATS")
    device = Device(sys.argv[1], target.chip)
    for mode in "ieee", "preserve-sign":
        flags = ["-Xclang", f"-fdenormal-fp-math-f32={mode}", *features]
        module = device.load(target.compile(INPUTS / "builtins.cl", *flags))
        check_denormals(device, module, flushes=mode != "ieee")
    check_approximations(device, module)
    if target.chip in FP8_BIASES:
        check_byte_floats(device, module, FP8_BIASES[target.chip])
    if target.chip == "gfx950":
        kernels["swaps"] = get_swap_rows
        check_transposing_loads(device, module)
    for name, get_rows in kernels.items():
        rows = get_rows(target)
        assert_array_equal(run_rows(device, module, name, len(rows), words), rows, name)
