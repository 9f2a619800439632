# RUN: %python %s
"""Random sizes keep their values in normal form, and rearranged ones become equal."""

import itertools
import random
import re
import subprocess

generator = random.Random(0)
SYMBOLS = ["s0", "s1", "s2"]


def draw(depth):
    """Returns two spellings of one size."""
    if depth == 0:
        return (generator.choice(SYMBOLS),) * 2
    (x, same_x), (y, same_y) = draw(depth - 1), draw(generator.randrange(depth))
    n = generator.choice([2, 3, 4, 6])
    return generator.choice(
        [
            (f"({x} + {y})", f"({same_y} + {same_x})"),
            (f"({x} * {y})", f"({same_y} * {same_x})"),
            (f"(({x} - {y}) * {n})", f"({same_x} * {n} - {same_y} * {n})"),
            (f"(({x} - {n}) floordiv {n} + 1)", f"({same_x} floordiv {n})"),
            (f"({x} ceildiv {n})", f"(({same_x} + {n - 1}) floordiv {n})"),
            (f"(({x} floordiv 2) floordiv {n})", f"({same_x} floordiv {2 * n})"),
            (f"({x} mod {n})", f"({same_x} mod {n})"),
        ]
    )


def evaluate(size, values):
    python = size.replace("floordiv", "//").replace("mod", "%")
    python = re.sub(r"ceildiv (\d+)", r"// -\1 * -1", python)
    return eval(python, dict(zip(SYMBOLS, values, strict=True)))


sizes = [size for _ in range(200) for size in draw(3)]
lines = [
    "func.func private @use(index)",
    "func.func @f(%x: tensor<?x?x?xf32>) -> tensor<?x?x?xf32> {",
    *(f"%c{i} = arith.constant {i} : index" for i in range(3)),
    *(f"%s{i} = tensor.dim %x, %c{i} : tensor<?x?x?xf32>" for i in range(3)),
    *(
        f"%{i} = affine.apply affine_map<()[s0, s1, s2] -> ({size})>()[%s0, %s1, %s2]\n"
        f"call @use(%{i}) : (index) -> ()"
        for i, size in enumerate(sizes)
    ),
    "%y = math.exp %x : tensor<?x?x?xf32>",
    "return %y : tensor<?x?x?xf32>\n}",
]
bound = subprocess.run(
    ["autosched-opt", "--autosched-bind-sizes", "--mlir-print-local-scope"],
    input="\n".join(lines),
    stdout=subprocess.PIPE,
    text=True,
    check=True,
).stdout
stated = dict(re.findall(r"(%\w+) = autosched.size .* -> (.*)>", bound))
stated |= re.findall(r"(%[\w-]+) = arith.constant (-?\d+)", bound)
normal = [stated[name] for name in re.findall(r"call @use\((%[\w-]+)\)", bound)]

for size, found in zip(sizes, normal, strict=True):
    for values in itertools.product([0, 5], [1, 12], [7, 10]):
        assert evaluate(size, values) == evaluate(found, values), (size, found, values)
# Sizes may be equal and not be seen to be, but that must be rare.
assert sum(normal[i] != normal[i + 1] for i in range(0, len(normal), 2)) <= 10
