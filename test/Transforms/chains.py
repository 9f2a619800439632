# RUN: %python %s %t
"""The steps that make attention one kernel are right apart from it, too."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

MODULE = """
module attributes {{transform.with_named_sequence}} {{
func.func private @task({arguments}) -> {result}
    attributes {{autosched.task = #autosched.task<weight = 1, flops = 0>}} {{
{body}
  return %y : {result}
}}
func.func @f({arguments}) -> {result} {{
  %y = call @task({names}) : ({types}) -> {result}
  return %y : {result}
}}
transform.named_sequence @task_schedule(%task: !op {{transform.readonly}}) {{
  %root = transform.structured.match attributes {{autosched.root}} in %task
      : (!op) -> !op
{steps}
  transform.yield
}}}}
"""
SIZES = {"m": 40, "k": 72, "n": 24, "d": 10}
MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%r = arith.addf %x2, %p : f32"
BIND = "bind_matrix {} instruction [16, 16, 4] waves [1, 1]"
TILE = ["%tile = tile_to_workgroups %chain tile [16, 16]"]
LOOP = ["%step, %loop = tile_reduction %tile by 16"]

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
generator = np.random.default_rng(0)


def spell(dims):
    return f"tensor<{''.join(f'{SIZES[dim]}x' for dim in dims)}f32>"


def generic(name, equation, inputs, body, start="0.0"):
    """The body computes %r from %x0 and so on. The op called %y is the root."""
    *operands, result = re.split(",|->", equation)
    loops = list(dict.fromkeys(result + "".join(operands)))
    maps = [f"affine_map<({','.join(loops)}) -> ({','.join(d)})>" for d in operands]
    maps.append(f"affine_map<({','.join(loops)}) -> ({','.join(result)})>")
    kinds = ['"parallel"' if loop in result else '"reduction"' for loop in loops]
    return f"""
{name}_start = arith.constant dense<{start}> : {spell(result)}
{name} = linalg.generic {{indexing_maps = [{",".join(maps)}],
    iterator_types = [{",".join(kinds)}]}}
    ins({inputs} : {",".join(map(spell, operands))}) outs({name}_start : {spell(result)})
    {"attrs = {autosched.root}" * (name == "%y")} {{
^bb0({",".join(f"%x{i}: f32" for i in range(len(maps)))}):
{body}
linalg.yield %r : f32
}} -> {spell(result)}"""


def spell_step(step):
    results, equals, rest = step.rpartition("= ")
    types = ", ".join(["!op"] * results.count("%"))
    return f"{results}{equals}transform.autosched.{rest} : (!op) -> ({types})"


def run(arguments, body, steps, reference):
    """Returns the launches, and the matrix instructions that they execute."""
    steps = [step if "transform." in step else spell_step(step) for step in steps]
    text = MODULE.format(
        arguments=", ".join(f"%{n}: {spell(dims)}" for n, dims in arguments.items()),
        names=", ".join(f"%{name}" for name in arguments),
        types=", ".join(map(spell, arguments.values())),
        result=spell("mn"),
        body=body,
        steps="\n".join(steps),
    )
    (folder / "f.mlir").write_text("!op = !transform.any_op" + text)
    inputs = [
        generator.normal(size=[SIZES[dim] for dim in dims]).astype(np.float32)
        for dims in arguments.values()
    ]
    for name, values in zip(arguments, inputs, strict=True):
        np.save(folder / f"{name}.npy", values)
    stages = ["set-device=device=gfx942", "apply", "plan", "verify", "lower"]
    build = ["autosched-opt", "f.mlir", *(f"--autosched-{stage}" for stage in stages)]
    subprocess.run([*build, "-o", "out.mlir"], cwd=folder, check=True)
    flags = ["--on=emulator", "--hazards", "--counters", "--output=y.npy"]
    flags += [f"--input={name}.npy" for name in arguments]
    counters = subprocess.check_output(
        ["autosched-run", "out.mlir", *flags], cwd=folder, text=True
    )
    expected = reference(*(values.astype(np.float64) for values in inputs))
    np.testing.assert_allclose(np.load(folder / "y.npy"), expected, 1e-4, 1e-4)
    launches = (folder / "out.mlir").read_text().count("gpu.binary")
    return launches, sum(map(int, re.findall(r"matrix (\d+)", counters)))


def check_product_of_products():
    """A gated layer. The hidden units are not zero beyond their end."""
    body = generic("%gate", "md,dk->mk", "%x, %w", MULTIPLY_ADD, "0.5")
    body += generic("%up", "kd,md->km", "%u, %x", MULTIPLY_ADD)
    gating = "%c = math.cos %x0 : f32\n%r = arith.addf %c, %x1 : f32"
    body += generic("%h", "mk,km->mk", "%gate, %up", gating)
    body += generic("%y", "kn,mk->mn", "%v, %h", MULTIPLY_ADD, "1.0")
    steps = ["%chain = view_as_chain %root", *TILE, *LOOP]
    steps += [
        "%both = fuse_producer %step granule 4",
        "%gate, %up = transform.split_handle %both : (!op) -> (!op, !op)",
        "promote_to_lds %up operand 1",
        *map(BIND.format, ["%gate", "%step"]),
        "bind_threads %up threads [16, 4]",
        "pipeline %loop stages 2",
    ]
    arguments = {"x": "md", "w": "dk", "u": "kd", "v": "kn"}
    launches, _ = run(
        arguments,
        body,
        steps,
        lambda x, w, u, v: (np.cos(x @ w + 0.5) + x @ u.T) @ v + 1,
    )
    assert launches == 1


def check_online_softmax(ways):
    """The logits come from memory."""
    scaling = "%c = arith.constant 9.0 : f32\n%r = arith.mulf %x0, %c : f32"
    power = "%s = arith.subf %x0, %x1 : f32\n%r = math.exp %s : f32"
    fold = "%r = arith.{} %x0, %x1 : f32".format
    body = generic("%l", "mk->mk", "%x", scaling)
    body += generic("%max", "mk->m", "%l", fold("maximumf"), "0xFF800000")
    body += generic("%e", "mk,m->mk", "%l, %max", power)
    body += generic("%sum", "mk->m", "%e", fold("addf"))
    body += generic("%w", "mk,m->mk", "%e, %sum", fold("divf"))
    body += generic("%y", "mk,kn->mn", "%w, %v", MULTIPLY_ADD, "2.0")
    steps = ["%chain = view_as_chain %root"]
    if ways > 1:
        split = f"%chain, %combine = split_reduction %whole ways {ways}"
        steps = ["%whole = view_as_chain %root", split]
    steps += [*TILE, *LOOP, "%product, %weights = make_online %step"]
    steps += ["bind_threads %weights threads [16, 4]", BIND.format("%product")]

    def reference(x, v):
        weights = np.exp(9 * x)
        return weights / weights.sum(axis=1, keepdims=True) @ v + 2

    launches, _ = run({"x": "mk", "v": "kn"}, body, steps, reference)
    assert launches == 1 + (ways > 1)


def check_banded_product(below, above):
    """The left factor is zero but from `below` its diagonal to `above` it."""
    band = f"""
    %m = linalg.index 0 : index
    %k = linalg.index 1 : index
    %distance = arith.subi %k, %m : index
    %least = arith.constant {-below} : index
    %most = arith.constant {above} : index
    %after = arith.cmpi sge, %distance, %least : index
    %before = arith.cmpi sle, %distance, %most : index
    %inside = arith.andi %after, %before : i1
    %zero = arith.constant 0.0 : f32
    %r = arith.select %inside, %x0, %zero : f32"""
    body = generic("%band", "mk->mk", "%a", band)
    body += generic("%y", "mk,kn->mn", "%band, %b", MULTIPLY_ADD)
    steps = ["%chain = view_as_contraction %root", *TILE, *LOOP, "bound_loop %loop"]
    steps += ["promote_to_lds %step operand 0", BIND.format("%step")]
    steps += ["pipeline %loop stages 2"]
    _, instructions = run(
        {"a": "mk", "b": "kn"},
        body,
        steps,
        lambda a, b: np.tril(np.triu(a, -below), above) @ b,
    )
    # Four instructions for each block that the band meets, in two tiles of columns.
    seen = np.tril(np.triu(np.ones((48, 80)), -below), above)
    assert instructions == 8 * seen.reshape(3, 16, 5, 16).any(axis=(1, 3)).sum()


check_product_of_products()
check_online_softmax(ways=1)
check_online_softmax(ways=3)
check_online_softmax(ways=5)
check_banded_product(below=100, above=0)
check_banded_product(below=-20, above=100)
check_banded_product(below=3, above=-1)
check_banded_product(below=100, above=-17)
