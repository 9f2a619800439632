# RUN: %python %s %{emulator} %t.cl | FileCheck %s
# CHECK:      gfx908 64: 21 forms
# CHECK-NEXT: gfx90a 64: 28 forms
# CHECK-NEXT: gfx942 64: 33 forms
# CHECK-NEXT: gfx950 64: 57 forms
# CHECK-NEXT: gfx1100 32: 14 forms
# CHECK-NEXT: gfx1151 32: 14 forms
# CHECK-NEXT: gfx1201 32: 20 forms
# CHECK-NEXT: gfx1100 64: 14 forms
# CHECK-NEXT: gfx1201 64: 20 forms
"""Every dense MFMA and WMMA builtin gives numpy's product, bit for bit."""

import sys
from pathlib import Path

import numpy as np
from hip import TARGETS, Device
from matrix_forms import FLOATS, get_bits, get_forms, pack
from numpy.testing import assert_array_equal

KERNEL = """
kernel void form{index}(global int *out, global int *as, global int *bs, global int *ss) {{
  typedef {a} A; typedef {b} B; typedef {c} C;
  int lane = __builtin_amdgcn_workitem_id_x(), s = ss[lane];
  A a = ((global A *)as)[lane];
  B b = ((global B *)bs)[lane];
  C c = ((global C *)out)[lane];
  ((global C *)out)[lane] = __builtin_amdgcn_{form.builtin}({form.arguments});
}}"""
C_TYPES = {
    "f16": "half",
    "bf16": "short",
    "f32": "float",
    "xf32": "float",
    "f64": "double",
}
rng = np.random.default_rng(0)


def get_c_type(form, element, registers):
    dwords, is_mfma = registers.shape[1], form.builtin.startswith("mfma")
    if element not in C_TYPES:
        return "long" if is_mfma and dwords == 2 else get_vector("int", dwords)
    is_brain = is_mfma and element == "bf16" and dwords == 4
    return get_vector(
        "__bf16" if is_brain else C_TYPES[element], dwords * 32 // get_bits(element)
    )


def get_vector(scalar, count):
    return scalar + f" __attribute__((ext_vector_type({count})))" * (count > 1)


def draw(element, *shape):
    """Draws floats so small that no sum rounds, and integers of the whole range."""
    if element in FLOATS:
        return rng.integers(-3, 4, shape)
    limit = 2 ** get_bits(element)
    return rng.integers(0, limit, shape) - (limit // 2 if element[0] == "i" else 0)


def draw_case(target, form):
    """Returns the registers of C, A, B and the scales, and those expected of D."""
    a, b = (draw(x, form.blocks, form.size, form.depth) for x in (form.a, form.b))
    c = draw(form.result, form.blocks, form.size, form.size)
    lanes = [form.lay_out_factor(target, *x) for x in ((form.a, a), (form.b, b))]
    lanes[1] = np.roll(lanes[1], form.rotation, 0)
    factors = [pack(*x) for x in zip(lanes, (form.a, form.b), strict=True)]
    scales = rng.integers(126, 129, (64, 4), np.uint8)
    if "scale" in form.builtin:
        factors = [np.pad(x, [(0, 0), (0, 8 - x.shape[1])]) for x in factors]
    if form.arguments.endswith("s"):
        powers = 2.0 ** (scales.astype(int) - 127).T.reshape(4, -1, form.size)
        a, b = a * powers[1].T.repeat(32, 1), b * powers[2].T.repeat(32, 1)
    if form.broadcast:
        a = a[[form.broadcast]]
    d = a @ b.transpose(0, 2, 1) + c
    c, d = (pack(form.lay_out_result(target, x), form.result) for x in (c, d))
    return [np.ascontiguousarray(x) for x in (c, *factors, scales)], d


def write_kernel(index, form, inputs):
    elements = form.result, form.a, form.b
    c, a, b = (get_c_type(form, *x) for x in zip(elements, inputs, strict=False))
    return KERNEL.format(index=index, form=form, a=a, b=b, c=c)


emulator, source = sys.argv[1], Path(sys.argv[2])
for target in filter(get_forms, TARGETS):
    cases = [(form, *draw_case(target, form)) for form in get_forms(target)]
    kernels = [write_kernel(index, *case[:2]) for index, case in enumerate(cases)]
    source.write_text(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" + "".join(kernels)
    )
    device = Device(emulator, target.chip)
    module = device.load(target.compile(source))
    for index, (form, inputs, expected) in enumerate(cases):
        found = device.run(module, f"form{index}", [1], [target.lanes], *inputs)
        assert_array_equal(found, expected, f"{form} on {target}")
    print(f"{target.chip} {target.lanes}: {len(cases)} forms")
