# RUN: %python %s %t gfx803 1 12
# RUN: %python %s %t gfx942 2 12
# RUN: %python %s %t gfx942 3 3 4
"""Chains of ops on dynamic images are right under random schedules, at any size.

Their extents are sums, differences, products and quotients of the argument's.
Arguments: a folder to work in, a device, a seed, the number of functions, and
perhaps the most variants of a task. Each variant is run at sizes that choose it.
"""

import itertools
import json
import random
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "Space" / "Inputs"))
from problems import Function, multiply_add

LEAST_SIZE, GREATEST_SIZE, CHANNELS = 9, 32, 4


class Image:
    """N x H x W x C. `least` has the first three extents at the smallest size."""

    def __init__(self, name, least, channels=CHANNELS):
        self.name, self.least, self.channels = name, list(least), channels
        self.shape, self.element = ["?"] * 3 + [channels], "f32"
        self.type = f"tensor<?x?x?x{channels}xf32>"


class Chain(Function):
    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def get_sizes(self, x):
        dims = [self.constant(dim, "index") for dim in range(3)]
        return [self.emit(f"tensor.dim {x.name}, {dim} : {x.type}") for dim in dims]

    def compute(self, expression, *sizes):
        return self.emit(
            f"affine.apply affine_map<()[{', '.join('ab'[: len(sizes)])}] -> "
            f"({expression})>()[{', '.join(sizes)}]"
        )

    def image(self, text, least, channels):
        result = Image("", least, channels)
        result.name = self.emit(text.replace("TYPE", result.type))
        return result

    def accumulate(self, loops, inputs, indices, sizes, least, channels):
        zero = self.constant("0.0", "f32")
        text = f"tensor.splat {zero}[{', '.join(sizes)}] : TYPE"
        init = self.image(text, least, channels)
        self.generic(loops, inputs, [(init, indices)], multiply_add("f32", "f32"))
        return Image(f"%v{len(self.lines) - 1}", least, channels)

    def convolve(self, x):
        pick = self.random.choice
        n, h, w = self.get_sizes(x)
        taps, stride = pick([1, 2, 3, 3]), pick([1, 1, 2])
        least = [x.least[0], *((size - taps) // stride + 1 for size in x.least[1:])]
        sizes = [
            self.compute(f"(a - {taps}) floordiv {stride} + 1", size) for size in (h, w)
        ]
        features = pick([3, 4, 16])
        weights = self.argument([taps, taps, x.channels, features], "f32", True)
        window = ["n", f"h * {stride} + p", f"w * {stride} + q", "c"]
        inputs = [(x, window), (weights, list("pqcf"))]
        return self.accumulate("nhwfpqc", inputs, "nhwf", [n, *sizes], least, features)

    def multiply(self, x):
        n, h, _ = self.get_sizes(x)
        least = [*x.least[:2], x.least[1]]
        inputs = [(x, "nhkc"), (x, "nwkc")]
        return self.accumulate("nhwck", inputs, "nhwc", [n, h, h], least, x.channels)

    def crop(self, x):
        cuts = [
            (self.random.choice([0, 1, 2]), self.random.choice([1, 1, 2]))
            for _ in x.least
        ]
        sizes = [
            self.compute(f"(a - {first}) ceildiv {step}", size)
            for (first, step), size in zip(cuts, self.get_sizes(x), strict=True)
        ]
        least = [
            -((first - size) // step)
            for (first, step), size in zip(cuts, x.least, strict=True)
        ]
        firsts, steps = map(list, zip(*cuts, strict=True))
        place = f"{[*firsts, 0]} [{', '.join(sizes)}, {x.channels}] {[*steps, 1]}"
        text = f"tensor.extract_slice {x.name}{place} : {x.type} to TYPE"
        return self.image(text, least, x.channels)

    def surround(self, x):
        """Inserts `x` with a stride into ones, at an offset that is a size."""
        (n, h, w), step = self.get_sizes(x), self.random.choice([1, 2, 3])
        sizes = f"{n}, {self.compute('a + b', h, n)}, {self.compute(f'(a - 1) * {step} + 2', w)}"
        least = [x.least[0], sum(x.least[:2]), (x.least[2] - 1) * step + 2]
        text = f"tensor.splat {self.constant('1.0', 'f32')}[{sizes}] : TYPE"
        ones = self.image(text, least, x.channels)
        place = f"[0, {n}, 1, 0] [{n}, {h}, {w}, {x.channels}] [1, 1, {step}, 1]"
        text = (
            f"tensor.insert_slice {x.name} into {ones.name}{place} : {x.type} into TYPE"
        )
        return self.image(text, least, x.channels)

    def swap(self, x):
        order, sizes = self.shuffled(range(3)), self.get_sizes(x)
        least = [x.least[dim] for dim in order]
        text = f"tensor.empty({', '.join(sizes[dim] for dim in order)}) : TYPE"
        init = self.image(text, least, x.channels)
        text = f"linalg.transpose ins({x.name} : TYPE) outs({init.name} : TYPE)"
        return self.image(f"{text} permutation = {[*order, 3]}", least, x.channels)

    def activate(self, x):
        return self.image(f"math.tanh {x.name} : TYPE", x.least, x.channels)

    def draw(self, name):
        x = Image("%x", [LEAST_SIZE] * 3)
        self.arguments.append(f"%x: {x.type}")
        layers = [self.convolve, self.convolve, self.multiply, self.crop]
        layers += [self.surround, self.swap, self.activate]
        for layer in self.random.choices(layers, k=3):
            # A layer that would leave nothing of the smallest image stays unused.
            if min((y := layer(x)).least) > 0:
                x = y
        return self.finish(name, self.activate(x))


folder, device, seed, count, variants = Path(sys.argv[1]), *[*sys.argv, "1"][2:6]
folder.mkdir(parents=True, exist_ok=True)
generator = random.Random(seed)
functions = [Chain(generator).draw(f"f{number}") for number in range(int(count))]
(folder / "original.mlir").write_text("\n".join(functions))


def run(*command, text=None):
    return subprocess.run(
        command, cwd=folder, input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def list_choices(module):
    """Yields a function, a call's axes of its argument, and the callee's cases."""
    cases = {
        name: list(
            zip(
                re.findall(r"@(\w+)", names),
                re.findall(r"-> \((.*?)\)>", conditions),
                strict=True,
            )
        )
        for name, conditions, names in re.findall(
            r"private @(\w+).*conditions = (.*), autosched.requires.*variants = (.*)",
            module,
        )
    }
    for function, body in re.findall(r"(?s)func @(f\d+)(.*?)\n  }", module):
        axes = dict(re.findall(r"(%\w+) = tensor.dim %arg0, %c(\d)", body))
        for name, operands in re.findall(r"call @(\w+)\((.*?)\)", body):
            if name in cases:
                own = [int(axes[x]) for x in operands.split(", ") if x in axes]
                yield function, own, cases[name]


def choose(cases, sizes):
    symbols = {f"s{number}": size for number, size in enumerate(sizes)}
    for name, margins in cases:
        code = margins.replace("floordiv", "//").replace("mod", "%")
        if min(eval(f"[0, {code}]", symbols)) >= 0:
            return name
    raise AssertionError("the last case has margins")


def check(sizes, *flags):
    """Returns the kernels that ran."""
    flags = ["--on=emulator", "--check=original.mlir", "--json=run.json", *flags]
    flags.append(f"--sizes={','.join(map(str, sizes))}")
    run("autosched-run", "compiled.mlir", *flags)
    outcome = json.loads((folder / "run.json").read_text())["functions"][0]
    return {kernel["name"] for kernel in outcome.get("kernels", [])}


# On a small device, small sizes already need other schedules.
limits = f"device={device} max-scratch-bytes=65536 max-spills=65536"
limits += " compute-units=2" * (variants != "1")
front = [f"set-device={limits}", "prepare=sizes=16", "partition"]
if variants != "1":
    front[1] += f" min-sizes={LEAST_SIZE} max-sizes={GREATEST_SIZE}"
    front.append(f"search=trials=0 variants={variants}")
front = [f"--autosched-{x}" for x in front]
tasks = run("autosched-opt", "original.mlir", "--mlir-print-local-scope", *front)
tasks = re.sub(r"(?s)\n  transform.named_sequence.*?\n  }", "", tasks)
(folder / "tasks.mlir").write_text(tasks)
back = [f"--autosched-{x}" for x in ("apply", "plan", "verify", "lower")]
run(
    "autosched-opt",
    *back,
    "-o",
    "compiled.mlir",
    text=run("autosched-test-draw", "tasks.mlir", seed),
)
for _ in range(2):
    check(tuple(generator.randint(LEAST_SIZE, 18) for _ in range(3)))

shapes = list(itertools.product(range(LEAST_SIZE, GREATEST_SIZE + 1), repeat=3))
shapes.sort(key=sum)
reached = set()
for function, axes, cases in list_choices(tasks):
    names = {name for name, _ in cases}
    for name in sorted(names - reached):
        sizes = next(x for x in shapes if choose(cases, [x[n] for n in axes]) == name)
        kernels = check(sizes, f"--entry={function}", "--counters")
        assert kernels & names == {name}, (function, sizes, name, kernels)
        reached.add(name)
assert bool(reached) == (variants != "1")
