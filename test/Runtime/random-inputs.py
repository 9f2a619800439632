# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Checks the distributions of random inputs."""

import subprocess

import numpy as np


def draw(name, shape, seed=1, parameter=False, fan_in=0, low=0, high=3):
    arguments = ["out.npy", seed, int(parameter), fan_in, low, high, name, *shape]
    command = ["autosched-runtime-test", "random", *map(str, arguments)]
    subprocess.run(command, check=True)
    return np.load("out.npy")


wide = draw("f64", [100000])
assert np.array_equal(wide, draw("f64", [100000]))
assert abs(np.corrcoef(wide, draw("f64", [100000], seed=2))[0, 1]) < 0.02
assert -1 <= wide.min() < -0.999 and 0.999 < wide.max() <= 1

# Narrower types round the same values; E5M2 is the top half of an f16.
assert np.array_equal(draw("f32", [100000]), wide.astype("f4"))
# There are no denormals, which matrix instructions may flush.
normal = np.where(abs(wide) < 2**-14, 0, wide)
assert np.array_equal(draw("f16", [100000]), normal.astype("f2"))
bf16 = (draw("bf16", [100000]).view("u2").astype("u4") << 16).view("f4")
assert np.allclose(bf16, wide, rtol=2**-8, atol=0)
e5m2 = (draw("f8E5M2", [100000]).view("u1").astype("u2") << 8).view("f2")
assert np.allclose(e5m2, wide, rtol=2**-3, atol=2**-17)
assert np.array_equal(draw("complex<f64>", [50000]).view("f8"), wide)

# Filters in either layout have a variance of 1 / fan-in.
for shape in [(3, 3, 64, 128), (128, 64, 3, 3)]:
    assert abs(draw("f32", shape, parameter=True).var() * 576 - 1) < 0.05
assert abs(draw("f32", [50000], parameter=True, fan_in=20).var() * 20 - 1) < 0.05
assert draw("f32", [1, 4096, 1], parameter=True).min() >= 0.25

assert set(draw("index", [1000])) == {0, 1, 2, 3}
assert set(draw("i32", [1000], low=-2, high=2)) == {-2, -1, 0, 1, 2}
assert set(draw("i8", [1000], low=126, high=1000)) == {126, 127}
assert set(draw("i1", [1000]).view("u1")) == {0, 1}
full = draw("i64", [1000], low=-(2**63), high=2**63 - 1)
assert full.min() < -(2**62) and full.max() > 2**62
