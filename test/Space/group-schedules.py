# RUN: %python %s %t gfx942 1 unfused gated summed weighted centred long_rows
# RUN: %python %s %t gfx1100 2 plain gated summed weighted centred
# RUN: %python %s %t gfx942 3 attention chain chain_f16 chain_f16
# RUN: %python %s %t gfx1030 4 attention chain chain_f16
"""Any connected group of ops is a task, and is right in one kernel or cut.

Arguments: a folder to work in, a device, a seed, the sketch, and the kinds of groups.
Each kind is drawn twice.
"""

import random
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from attention import NEVER, apply, attention, fold
from harness import check_random_schedules
from problems import Function, multiply_add


def finish_as_task(f, name, result, iterator="reduction"):
    """The last op with such a loop is the root."""
    root = max(n for n, line in enumerate(f.lines) if f'"{iterator}"' in line)
    f.lines[root] = f.lines[root].replace(
        " {\n  ^bb0", " attrs = {autosched.root} {\n  ^bb0"
    )
    mark = "attributes {autosched.task = #autosched.task<weight = 1, flops = 0>}"
    task = f.finish(f"{name}_task", result).replace("@", "private @", 1)
    task = task.replace(") {\n", f") {mark} {{\n", 1)
    names, types = zip(*(text.split(": ") for text in f.arguments), strict=True)
    f.lines = []
    call = f"call @{name}_task({', '.join(names)}) : ({', '.join(types)}) -> TYPE"
    return task + f.finish(name, f.define(call, result.shape, result.element))


def draw_sizes(f):
    return {loop: f.random.choice([3, 16, 21, 40, 67]) for loop in "mnkd"}


def multiply(f, sizes, left, right, result):
    inputs = [
        f.operand(sizes, factor, "f32") if isinstance(factor, str) else factor
        for factor in (left, right)
    ]
    loops = sorted({*inputs[0][1], *inputs[1][1]})
    output = f.accumulator(sizes, result, "f32", "0.0")
    return f.generic(loops, inputs, [output], multiply_add("f32", "f32"))[0], [*result]


def gated(f, name):
    """Two products have one epilogue, which a third reads."""
    sizes = draw_sizes(f)
    halves = [multiply(f, sizes, "md", weights, "mk") for weights in ("dk", "kd")]
    body = ["%g = math.tanh %x0 : f32", "%y0 = arith.mulf %g, %x1 : f32"]
    hidden = apply(f, sizes, "mk", halves, body)
    return finish_as_task(f, name, multiply(f, sizes, hidden, "kn", "mn")[0])


def summed(f, name):
    """Only the root's epilogue reads the other product."""
    sizes = draw_sizes(f)
    terms = [multiply(f, sizes, f"m{loop}", f"{loop}n", "mn") for loop in "kd"]
    body = ["%y0 = arith.subf %x0, %x1 : f32"]
    return finish_as_task(f, name, apply(f, sizes, "mn", terms, body)[0])


def softmax(f, sizes):
    logits = f.operand(sizes, "mk", "f32")
    maximum = fold(f, sizes, logits, "maximumf", NEVER)
    body = ["%d = arith.subf %x0, %x1 : f32", "%y0 = math.exp %d : f32"]
    powers = apply(f, sizes, "mk", [logits, maximum], body)
    total = fold(f, sizes, powers, "addf", "0.0")
    return apply(f, sizes, "mk", [powers, total], ["%y0 = arith.divf %x0, %x1 : f32"])


def weighted(f, name):
    """A product reads a softmax of a tensor in memory."""
    sizes = draw_sizes(f)
    return finish_as_task(f, name, multiply(f, sizes, softmax(f, sizes), "kn", "mn")[0])


def centred(f, name):
    """The root is no product, and reads the maxima of columns."""
    sizes = draw_sizes(f)
    values = f.operand(sizes, "mk", "f32")
    output = (f.fill([sizes["k"]], "f32", NEVER), "k")
    body = ["%y0 = arith.maximumf %x0, %x1 : f32"]
    maxima = (f.generic("mk", [values], [output], body)[0], "k")
    body = ["%y0 = arith.subf %x0, %x1 : f32"]
    gaps = apply(f, sizes, "mk", [values, maxima], body)
    return finish_as_task(f, name, fold(f, sizes, gaps, "addf", "0.0")[0])


def long_rows(f, name):
    """The root is a map."""
    sizes = {"m": 1, "k": 32771}
    return finish_as_task(f, name, softmax(f, sizes)[0], "parallel")


def activate(f, sizes, scores):
    """Unlike the scores, the weights are not zero beyond the last key."""
    loops = scores[1]
    body = ["%c = math.cos %x0 : f32"]
    if f.random.random() < 0.5:
        body += [
            f"%m = linalg.index {loops.index('m')} : index",
            f"%n = linalg.index {loops.index('n')} : index",
            "%sees = arith.cmpi ule, %n, %m : index",
            "%zero = arith.constant 0.0 : f32",
            "%y0 = arith.select %sees, %c, %zero : f32",
        ]
    else:
        body = [body[0].replace("%c", "%y0")]
    return apply(f, sizes, loops, [scores], body)


def chain(f, name, element="f32"):
    """Attention with no softmax. A task has room for one epilogue, the cast."""
    f.maybe_add_epilogue = f.maybe_add_epilogue if element == "f32" else lambda x: x
    return finish_as_task(f, name, attention(f, element, activate))


KINDS = {kind.__name__: kind for kind in (gated, summed, weighted, centred, long_rows)}
KINDS |= {"chain": chain, "chain_f16": partial(chain, element="f16")}

folder, device, seed, sketch, *kinds = sys.argv[1:]
generator = random.Random(seed)
functions = [
    KINDS[kind](Function(generator), f"f{number}")
    for number, kind in enumerate(kinds * 2)
]

draws = check_random_schedules(Path(folder), functions, device, seed, sketch)
assert {line.split()[1] for line in draws} == {sketch}, draws
assert len(draws) == len(functions), draws
