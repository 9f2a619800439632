# RUN: %python %s 3 | autosched-opt --autosched-prepare | FileCheck %s
# CHECK-COUNT-8: math.exp
# CHECK-NOT: math.exp

# RUN: %python %s 70 | not autosched-opt --autosched-prepare 2>&1 | FileCheck %s --check-prefix=LIMIT
# LIMIT: error: with its calls inlined, @f22 has more ops than the limit of 4000000
"""Prints functions that each call the one before twice."""

import sys

depth, tensor = int(sys.argv[1]), "tensor<4xf32>"
for level in range(depth + 1):
    call = f"call @f{level - 1}(%{{}}) : ({tensor}) -> {tensor}"
    twice = f"%y = {call.format('x')} %z = {call.format('y')}"
    body = twice if level else f"%z = math.exp %x : {tensor}"
    head = f"{'' if level == depth else 'private '}@f{level}(%x: {tensor})"
    print(f"func.func {head} -> {tensor} {{ {body} return %z : {tensor} }}")
