# RUN: env TRITON_HOME=%t %{triton-python} %s %{lib}/libAutoschedEmulator.so | FileCheck %s
# CHECK:      gfx90a: {{.*}}v_mfma_f32_16x16x16f16 {{.*}}v_mfma_f32_32x32x2f32
# CHECK-NEXT: gfx942: {{.*}}v_mfma_f32_32x32x16_fp8_fp8 {{.*}}v_mfma_i32_32x32x16_i8
# CHECK-NEXT: gfx950: {{.*}}v_mfma_f32_16x16x32_f16 {{.*}}v_mfma_scale_f32_32x32x64_f8f6f4
# CHECK-NEXT: gfx1100: {{.*}}v_wmma_f32_16x16x16_f16 {{.*}}v_wmma_i32_16x16x16_iu8
# CHECK-NEXT: gfx1201: {{.*}}v_wmma_f32_16x16x16_fp8_fp8 {{.*}}v_wmma_i32_16x16x16_iu8
"""Kernels that Triton compiled give numpy's answers, with no hazard reported.

Triton has its own LLVM and its own idea of each matrix instruction's layout.
"""

import re
import sys
from ctypes import c_void_p

import numpy as np
import triton
import triton.language as tl
from hip import Device, Target
from matrix_forms import get_bits, pack
from numpy.testing import assert_allclose, assert_array_equal
from triton.backends.compiler import GPUTarget

TYPE_NAMES = {
    "f16": "fp16",
    "f32": "fp32",
    "f64": "fp64",
    "fp8": "fp8e4nv",
    "fp8fnuz": "fp8e4b8",
}
rng = np.random.default_rng(0)


@triton.jit
def matmul(c, a, b, n, k, SIZE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(1) * SIZE + tl.arange(0, SIZE)[:, None]
    columns = tl.program_id(0) * SIZE + tl.arange(0, SIZE)[None, :]
    total = tl.zeros((SIZE, SIZE), c.dtype.element_ty)
    for first in range(0, k, DEPTH):
        steps = first + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + steps[None, :])
        right = tl.load(b + steps[:, None] * n + columns)
        total = tl.dot(left, right, total, "ieee", out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total)


@triton.jit
def scaled_matmul(c, a, b, a_scales, b_scales, A: tl.constexpr, BYTES: tl.constexpr):
    """Of 64 x 128 by 128 x 64, with both factors stored along k. B is fp8."""
    lines = tl.arange(0, 64)[:, None]
    left = tl.load(a + lines * BYTES + tl.arange(0, BYTES)[None, :])
    right = tl.load(b + lines * 128 + tl.arange(0, 128)[None, :]).T
    groups = lines * 4 + tl.arange(0, 4)[None, :]
    left_scales, right_scales = tl.load(a_scales + groups), tl.load(b_scales + groups)
    product = tl.dot_scaled(left, left_scales, A, right, right_scales, "e4m3")
    tl.store(c + lines * 64 + tl.arange(0, 64)[None, :], product)


@triton.jit
def softmax(y, x, n, SIZE: tl.constexpr):
    places = tl.arange(0, SIZE)
    first = tl.program_id(0) * n
    row = tl.load(x + first + places, places < n, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + first + places, powers / tl.sum(powers), places < n)


@triton.jit
def add_up(total, x, n, SIZE: tl.constexpr):
    places = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.atomic_add(total, tl.sum(tl.load(x + places, places < n, 0)))


class Runner:
    def __init__(self, chip):
        self.target = Target.parse(chip)
        self.device = Device(sys.argv[1], chip)
        self.matrix_opcodes = set()

    def run(self, kernel, grid, types, arguments, options=(), **constants):
        """Returns the first argument afterwards."""
        signature = dict(
            zip(
                kernel.arg_names, [*types, *["constexpr"] * len(constants)], strict=True
            )
        )
        hints = {
            (index,): [
                ["tt.divisibility", 16],
                *[["tt.pointer_range", 32]] * bool(np.ndim(x)),
            ]
            for index, x in enumerate(arguments)
            if np.ndim(x) or x % 16 == 0
        }
        source = triton.compiler.ASTSource(kernel, signature, constants, hints)
        compiled = triton.compile(source, GPUTarget("hip", *self.target), dict(options))
        self.matrix_opcodes.update(
            re.findall(r"v_(?:mfma|wmma)\w+", compiled.asm["amdgcn"])
        )
        module, facts = self.device.load(compiled.asm["hsaco"]), compiled.metadata
        block = [facts.num_warps * self.target.lanes]
        # Triton adds two pointers to scratch memory, which these kernels do not use.
        arguments = [*arguments, c_void_p(), c_void_p()]
        return self.device.run(
            module, facts.name, grid, block, *arguments, lds=facts.shared
        )


def check_product(runner, element, result, size):
    a, b = rng.integers(-3, 4, (128, 256)), rng.integers(-3, 4, (256, 192))
    c = np.zeros((128, 192), f"{result[0]}{get_bits(result) // 8}")
    types = [f"*{TYPE_NAMES.get(x, x)}" for x in (result, element, element)]
    arguments = [c, pack(a, element), pack(b, element), 192, 256]
    options = {"matrix_instr_nonkdim": size}
    found = runner.run(
        matmul, [3, 2], [*types, "i32", "i32"], arguments, options, SIZE=64, DEPTH=32
    )
    assert_array_equal(found, a @ b, f"{element} on {runner.target}")


def check_scaled_product(runner, element, name, size):
    a, b = rng.integers(-3, 4, (2, 64, 128))
    scales = rng.integers(125, 130, (2, 64, 4), np.uint8)
    arguments = [
        np.zeros((64, 64), np.float32),
        pack(a, element),
        pack(b, "fp8"),
        *scales,
    ]
    types, options = ["*fp32", *["*u8"] * 4], {"matrix_instr_nonkdim": size}
    found = runner.run(
        scaled_matmul,
        [1],
        types,
        arguments,
        options,
        A=name,
        BYTES=16 * get_bits(element),
    )
    left, right = [a, b] * 2.0 ** (scales.repeat(32, 2) - 127.0)
    assert_array_equal(found, left @ right.T, f"scaled {element}")


def check_rows(runner):
    x = rng.uniform(-9, 9, (5, 1001)).astype(np.float32)
    types = ["*fp32", "*fp32", "i32"]
    found = runner.run(softmax, [5], types, [np.zeros_like(x), x, 1001], SIZE=1024)
    assert_allclose(found, np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)
    found = runner.run(
        add_up, [10], types, [np.zeros(1, np.float32), abs(x), x.size], SIZE=512
    )
    assert_allclose(found, abs(x).sum(), 1e-5)


FP8_TYPES = {"gfx942": "fp8fnuz", "gfx950": "fp8", "gfx1201": "fp8"}
for chip in "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201":
    runner = Runner(chip)
    products = [("f16", "f32"), ("bf16", "f32"), ("f32", "f32"), ("i8", "i32")]
    if chip in FP8_TYPES:
        products.append((FP8_TYPES[chip], "f32"))
    has_mfma = runner.target.lanes == 64
    for size in [16, 32] if has_mfma else [0]:
        for element, result in products:
            check_product(runner, element, result, size)
        if chip == "gfx950":
            check_scaled_product(runner, "fp8", "e4m3", size)
            check_scaled_product(runner, "fp4", "e2m1", size)
    if has_mfma:
        check_product(runner, "f64", "f64", 16)
    check_rows(runner)
    print(f"{chip}:", *sorted(runner.matrix_opcodes))
