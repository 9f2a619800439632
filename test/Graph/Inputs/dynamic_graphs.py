"""Rewrites the functions of graphs.py so that some of their extents are dynamic."""

import re

from graphs import Graph, Value, join

TYPE = re.compile(r"tensor<((?:\d+x)*)i32>")
# An argument without elements, whose extent is the prime.
CARRIER = "tensor<?x0xi8>"


class DynamicGraph(Graph):
    """Each multiple of `prime` is a multiple of a symbol, whose value is `prime`."""

    def __init__(self, seed, prime):
        super().__init__(seed)
        self.prime = prime
        self.multiples = set()

    def pack_and_unpack(self):
        """Packing needs static shapes."""

    def spell(self, extents):
        self.multiples.update(n for n in extents if n % self.prime == 0)
        return [n if n % self.prime else f"%size{n}" for n in extents]

    def loosen(self, text):
        def loosen_type(found):
            extents = map(int, re.findall(r"\d+", found[1]))
            shape = "".join(f"{n if n % self.prime else '?'}x" for n in extents)
            return f"tensor<{shape}i32>"

        return TYPE.sub(loosen_type, text)

    def rewrite(self, line):
        name, text = line.split(" = ", 1)
        shapes = [[*map(int, re.findall(r"\d+", s))] for s in TYPE.findall(text)]
        if not shapes:
            return line
        sizes = join(size for size in self.spell(shapes[-1]) if isinstance(size, str))
        text = text.replace("tensor.empty()", f"tensor.empty({sizes})")
        text = text.replace("arith.constant dense<7>", f"tensor.splat %seven[{sizes}]")
        text = re.sub(
            r"(output_shape |_slice .*?\] )\[([\d, ]+)\]",
            lambda found: f"{found[1]}[{join(self.spell(eval(f'[{found[2]}]')))}]",
            text,
            count=1,
        )
        if not text.startswith("tensor.pad"):
            return f"{name} = {self.loosen(text)}"
        # A pad cannot make an extent dynamic.
        head, result = self.loosen(text).rsplit(" to ", 1)
        own = "".join(
            f"{after if before % self.prime else '?'}x"
            for before, after in zip(*shapes[-2:], strict=True)
        )
        return (
            f"{name}_padded = {head} to tensor<{own}i32>\n"
            f"{name} = tensor.cast {name}_padded : tensor<{own}i32> to {result}"
        )

    def make_dynamic(self, results):
        """Returns new arguments and results, whose types are as static as before."""
        arguments = [Value(f"{x.name}_static", x.data) for x in self.arguments]
        returned = [Value(f"{x.name}_static", x.data) for x in results]
        lines = [
            f"{x.name} = tensor.extract_slice {x.name}_static{[0] * x.data.ndim} "
            f"[{join(self.spell(x.shape))}] {[1] * x.data.ndim} "
            f": {x.type} to {self.loosen(x.type)}"
            for x in self.arguments
        ]
        lines += map(self.rewrite, self.lines)
        lines += [
            f"{x.name}_static = tensor.cast {x.name} : {self.loosen(x.type)} to {x.type}"
            for x in results
        ]
        self.lines = [
            "%seven = arith.constant 7 : i32",
            "%first = arith.constant 0 : index",
            f"%prime = tensor.dim %carrier, %first : {CARRIER}",
            *(
                f"%size{n} = affine.apply "
                f"affine_map<()[s] -> (s * {n // self.prime})>()[%prime]"
                for n in sorted(self.multiples)
            ),
            *lines,
        ]
        return arguments, returned


def avoid_dynamic_expansions(text):
    """Upstream cannot lower an expansion into several dynamic extents."""

    def reshape(found):
        name, source, sizes, before, after = found.groups()
        sizes = sizes.split(", ")
        shape = f"tensor<{len(sizes)}xindex>"
        constants = [
            f"%{name}_is{size} = arith.constant {size} : index"
            for size in sorted(set(filter(str.isdigit, sizes)))
        ]
        values = join(f"%{name}_is{size}" if size.isdigit() else size for size in sizes)
        return "\n".join(
            [
                *constants,
                f"%{name}_shape = tensor.from_elements {values} : {shape}",
                f"%{name} = tensor.reshape {source}(%{name}_shape) "
                f": ({before}, {shape}) -> {after}",
            ]
        )

    expansion = (
        r"%(\w+) = tensor.expand_shape (\S+) .* output_shape \[(.*%.*%.*)\] "
        r": (.*) into (.*)"
    )
    return re.sub(expansion, reshape, text)
