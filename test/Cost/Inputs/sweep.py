"""Prints a made-up sweep, whose speed two knobs decide that no profile shows."""

import itertools

print(
    "trans m n k macro_m macro_n depth_k wg_0 wg_1 skew band gflops".replace(" ", "\t")
)
for m, skew, band, depth in itertools.product(
    [1024, 2048], range(24), range(24), [8, 16, 32]
):
    gflops = 9000 - 150 * abs(skew - 17) - 120 * abs(band - 5) - 10 * depth
    print("NN", m, 1024, 1024, 64, 64, depth, 16, 16, skew, band, gflops, sep="\t")
