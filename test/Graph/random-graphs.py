# RUN: %python %s %{llvm-lib} 0 40
# RUN: %python %s %{llvm-lib} 40 30 2
# RUN: %python %s %{llvm-lib} 70 20 3
"""Random graphs keep their values through prepare and partition.

The tasks run on the CPU by upstream's lowering, and numpy says what is right.
Arguments: the folder of MLIR's runner utilities, the first seed, a count, and
perhaps a prime, whose multiples are then dynamic extents.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from dynamic_graphs import CARRIER, DynamicGraph, avoid_dynamic_expansions
from graphs import Graph, join

LOWERING = [
    "--empty-tensor-to-alloc-tensor",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
PRINT = (
    'func.func private @printMemrefI32(tensor<*xi32> {bufferization.access = "read"})'
)
LEFT_ON_HOST = re.compile(r"= (linalg\.\w+|tensor\.(pad|concat|\w+_slice))")


def run(command, text):
    process = subprocess.run(command, input=text, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[:4000]
    return process.stdout


def draw(seed, prime):
    """Returns a function, the lines that call it and print, and what they print."""
    graph = DynamicGraph(seed, prime) if prime else Graph(seed)
    results = graph.draw(steps=12)
    inputs, results = (
        graph.make_dynamic(results) if prime else (graph.arguments, results)
    )
    signature = join(
        f"{value.name}: {value.type}"
        + " {autosched.parameter}" * (graph.random.random() < 0.3)
        for value in inputs
    ) + f", %carrier: {CARRIER}" * bool(prime)
    types = join(value.type for value in results)
    function = [
        f"func.func @seed{seed}({signature}) -> ({types}) attributes {{no_inline}} {{",
        *graph.lines,
        f"return {join(value.name for value in results)} : {types}\n}}",
    ]
    names = [f"%in{seed}_{i}" for i in range(len(inputs))]
    caller = [
        f"{name} = arith.constant dense<{value.data.tolist()}> : {value.type}"
        for name, value in zip(names, inputs, strict=True)
    ]
    passed = [value.type for value in inputs]
    if prime:
        names.append(f"%carrier{seed}")
        passed.append(CARRIER)
        caller += [
            f"%prime{seed} = arith.constant {prime} : index",
            f"{names[-1]} = tensor.empty(%prime{seed}) : {CARRIER}",
        ]
    caller.append(
        f"%out{seed}:{len(results)} = call @seed{seed}({join(names)}) "
        f": ({join(passed)}) -> ({types})"
    )
    for i, value in enumerate(results):
        name = f"%any{seed}_{i}"
        caller += [
            f"{name} = tensor.cast %out{seed}#{i} : {value.type} to tensor<*xi32>",
            f"call @printMemrefI32({name}) : (tensor<*xi32>) -> ()",
        ]
    return function, caller, [(seed, value) for value in results]


def main(libraries, first, count, prime=0):
    functions, calls, expected = (
        [item for part in parts for item in part]
        for parts in zip(*(draw(first + i, prime) for i in range(count)), strict=True)
    )
    functions.append(PRINT)
    module = "\n".join([*functions, "func.func @main() {", *calls, "return\n}"])

    prepare = "--autosched-prepare" + f"=sizes={prime}" * bool(prime)
    tasks = run(["autosched-opt", prepare, "--autosched-partition"], module)
    left = LEFT_ON_HOST.search(tasks[: tasks.index("autosched.task")])
    assert not left, f"{left[1]} is left on the host"

    plain = re.sub(r"#autosched\.task<.*?>", "unit", avoid_dynamic_expansions(tasks))
    printed = run(
        [
            "mlir-runner",
            "--entry-point-result=void",
            f"--shared-libs={libraries}/libmlir_runner_utils.so",
            f"--shared-libs={libraries}/libmlir_c_runner_utils.so",
        ],
        run(["mlir-opt", *LOWERING], plain),
    )
    outputs = re.findall(r"data = \n([^U]*)", printed)
    for (seed, value), output in zip(expected, outputs, strict=True):
        found = [int(number) for number in re.findall(r"-?\d+", output)]
        assert found == value.data.ravel().tolist(), f"seed {seed}, {value.name}"


with np.errstate(over="ignore"):
    main(sys.argv[1], *map(int, sys.argv[2:]))
