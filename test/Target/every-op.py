# RUN: %python %s > %t.mlir
# RUN: autosched-opt %t.mlir --autosched-lower=device=gfx803 | FileCheck %s
# RUN: autosched-opt %t.mlir --autosched-lower=device=gfx1201 | FileCheck %s
# RUN: autosched-opt %t.mlir --autosched-lower=device=sm_80 | FileCheck %s
# CHECK-COUNT-9: gpu.binary
"""Prints kernels that use every math op, and the arith ops that no GPU has."""

import re

UNARY = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
    log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
BINARY = """math.atan2 math.copysign math.powf arith.divf arith.remf arith.maximumf
    arith.minimumf arith.maxnumf arith.minnumf"""
FLOAT_STEPS = [
    *(f"%r = math.{op} %x : T" for op in UNARY.split()),
    *(f"%r = {op} %x, %y : T" for op in BINARY.split()),
    *(
        f"%is = math.{op} %x : T  %r = arith.select %is, %x, %y : SHAPE(i1), T"
        for op in ("isnan", "isinf", "isfinite", "isnormal")
    ),
    "%r = math.fma %x, %y, %y : T",
    "%r = math.clampf %x to [%y, %x] : T",
    "%s, %c = math.sincos %x : T  %r = arith.subf %s, %c : T",
    "%n = arith.fptosi %y : T to SHAPE(i32)  %r = math.fpowi %x, %n : T, SHAPE(i32)",
    "%n = arith.fptoui %y : T to SHAPE(i64)  %r = arith.sitofp %n : SHAPE(i64) to T",
    "%n = arith.truncf %x : T to SHAPE(f8E5M2)  %r = arith.extf %n : SHAPE(f8E5M2) to T",
]
NARROWING_STEPS = [
    f"%n = arith.truncf %x : T to SHAPE({to})  %r = arith.extf %n : SHAPE({to}) to T"
    for to in ("f16", "bf16", "f8E8M0FNU", "f4E2M1FN")
]
INTEGER_STEPS = [
    *(f"%r = math.{op} %x : T" for op in ("absi", "ctlz", "cttz", "ctpop")),
    *(
        f"%r = arith.{op} %x, %y : T"
        for op in ("ceildivsi", "ceildivui", "floordivsi", "remsi")
    ),
    "%r = math.ipowi %x, %y : T",
]
COMPLEX_STEPS = [
    *(f"%r = complex.{op} %x : T" for op in ("exp", "log", "sqrt", "tanh", "neg")),
    *(f"%r = complex.{op} %x, %y : T" for op in ("add", "mul", "div")),
]


def print_kernel(name, element, steps, shape="{}"):
    value = shape.format(element)
    buffer = f"memref<64x{value}>"
    print(
        f"gpu.module @{name}_module {{ gpu.func @{name}(%in: {buffer}, %out: {buffer}) kernel"
    )
    print("attributes {known_block_size = array<i32: 64, 1, 1>} {")
    print(f"%t = gpu.thread_id x  %x = memref.load %in[%t] : {buffer}")
    print(f"%y = memref.load %out[%t] : {buffer}")
    for index, step in enumerate(steps):
        step = re.sub(
            r"SHAPE\((\w+)\)",
            lambda m: shape.format(m[1]),
            re.sub(r"\bT\b", value, step),
        )
        print(f"scf.execute_region {{ {step}  %i = arith.constant {index} : index")
        print(f"memref.store %r, %out[%i] : {buffer}  scf.yield }}")
    print("gpu.return } }")


for element in ("f16", "bf16"):
    print_kernel(element, element, FLOAT_STEPS)
print_kernel("f32", "f32", FLOAT_STEPS + NARROWING_STEPS)
print_kernel("f64", "f64", FLOAT_STEPS + NARROWING_STEPS[:2])
# Of vectors, what reaches the backend as one, and one of each other kind.
WHOLE = "absf|ceil|floor|round|sqrt|math.trunc|copysign|mum|num|fma|is|exp |powi|truncf"
for element in ("f16", "bf16", "f64"):
    steps = [step for step in FLOAT_STEPS if re.search(WHOLE, step)]
    print_kernel(f"{element}_vector", element, steps, "vector<2x{}>")
print_kernel("integers", "i32", INTEGER_STEPS, "vector<2x{}>")
print_kernel("complex", "complex<f32>", COMPLEX_STEPS)
