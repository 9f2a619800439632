"""Draws linalg functions: each kind of op, in odd shapes, layouts and types."""

SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 31, 32, 49, 64, 67, 96]
LONG_SIZES = [*SIZES, 127, 128, 200, 256, 257, 768, 1000, 1021]
# The types of a product's inputs and of its sum.
PRODUCT_TYPES = [("f32", "f32")] * 5 + [
    ("f16", "f32"),
    ("bf16", "f32"),
    ("f64", "f64"),
    ("i8", "i32"),
    ("i32", "i32"),
]
COMBINERS = {
    "f32": [("addf", "0.0"), ("maximumf", "-1.0e30"), ("minnumf", "1.0e30")],
    "f64": [("addf", "0.5"), ("minimumf", "1.0e30")],
    "f16": [("maxnumf", "-6.0e4")],
    "i8": [("maxsi", "-128"), ("minui", "-1"), ("xori", "0")],
    "i32": [("addi", "3"), ("minsi", "1000"), ("andi", "-1"), ("subi", "0")],
    "i64": [("addi", "0"), ("maxui", "0")],
}


class Tensor:
    def __init__(self, name, shape, element):
        self.name, self.shape, self.element = name, list(shape), element
        self.type = "tensor<" + "".join(f"{n}x" for n in shape) + element + ">"


class Function:
    """Writes one function. Loops are letters, and an operand's map is a list."""

    def __init__(self, random):
        self.random = random
        self.arguments, self.lines = [], []
        self.product_types = PRODUCT_TYPES

    def finish(self, name, *results):
        types = ", ".join(result.type for result in results)
        names = ", ".join(result.name for result in results)
        head = f"func.func @{name}({', '.join(self.arguments)}) -> ({types}) {{"
        return "\n  ".join([head, *self.lines, f"return {names} : {types}"]) + "\n}\n"

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def define(self, text, shape, element):
        result = Tensor(f"%v{len(self.lines)}", shape, element)
        self.lines.append(f"{result.name} = {text.replace('TYPE', result.type)}")
        return result

    def argument(self, shape, element, is_parameter=False):
        result = Tensor(f"%a{len(self.arguments)}", shape, element)
        mark = " {autosched.parameter}" if is_parameter else ""
        self.arguments.append(f"{result.name}: {result.type}{mark}")
        return result

    def constant(self, value, element):
        return self.define(f"arith.constant {value} : {element}", [], element).name

    def fill(self, shape, element, value=None):
        empty = self.define("tensor.empty() : TYPE", shape, element)
        if value is None:
            return empty
        scalar = self.constant(value, element)
        text = f"linalg.fill ins({scalar} : {element}) outs({empty.name} : TYPE)"
        return self.define(text + " -> TYPE", shape, element)

    def pad(self, source, low, high):
        element = source.element
        zero = self.constant(zero_of(element), element)
        indices = ", ".join(f"%i{dim}: index" for dim in range(len(low)))
        text = (
            f"tensor.pad {source.name} low{low} high{high} {{ ^bb0({indices}): "
            f"tensor.yield {zero} : {element} }} : {source.type} to TYPE"
        )
        return self.define(
            text, [*map(sum, zip(source.shape, low, high, strict=True))], element
        )

    def generic(self, loops, inputs, outputs, body):
        """`body` sees %x0, %x1, ... for the operands, and defines %y0, ..."""
        operands = inputs + outputs
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(indices)})>"
            for _, indices in operands
        )
        kinds = ", ".join(
            '"parallel"' if loop in outputs[0][1] else '"reduction"' for loop in loops
        )

        def listed(group, field):
            return ", ".join(getattr(tensor, field) for tensor, _ in group)

        block = ", ".join(f"%x{i}: {t.element}" for i, (t, _) in enumerate(operands))
        yields = ", ".join(f"%y{i}" for i in range(len(outputs)))
        name = f"%v{len(self.lines)}"
        self.lines.append(
            f"{name}:{len(outputs)} = linalg.generic "
            f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}\n"
            f"      ins({listed(inputs, 'name')} : {listed(inputs, 'type')}) "
            f"outs({listed(outputs, 'name')} : {listed(outputs, 'type')}) {{\n"
            f"  ^bb0({block}):\n    " + "\n    ".join(body) + "\n"
            f"    linalg.yield {yields} : {listed(outputs, 'element')}\n"
            f"  }} -> ({listed(outputs, 'type')})"
        )
        return [
            Tensor(f"{name}#{i}", tensor.shape, tensor.element)
            for i, (tensor, _) in enumerate(outputs)
        ]

    def operand(self, sizes, indices, element, is_parameter=False):
        shape = [sizes[index] for index in indices]
        return self.argument(shape, element, is_parameter), list(indices)

    def accumulator(self, sizes, indices, element, value):
        if self.random.random() < 0.25:
            return self.operand(sizes, indices, element)
        return self.fill([sizes[i] for i in indices], element, value), list(indices)

    def maybe_add_epilogue(self, source):
        if not source.shape or self.random.random() < 0.4:
            return source
        loops, element = list("abcdef"[: len(source.shape)]), source.element
        sizes = dict(zip(loops, source.shape, strict=True))
        indices = self.random.choice([loops, [self.random.choice(loops)]])
        is_float = element[0] != "i"
        body = [
            f"%s = arith.{'addf' if is_float else 'addi'} %x0, %x1 : {element}",
            f"%z = arith.constant {zero_of(element)} : {element}",
            f"%y0 = arith.{'maximumf' if is_float else 'maxsi'} %s, %z : {element}",
        ]
        if self.random.random() < 0.5 or source.shape[-1] < 16:
            body = [body[0].replace("%s", "%y0")]
        inputs = [(source, loops), self.operand(sizes, indices, element)]
        output = (self.fill(source.shape, element), loops)
        return self.generic(loops, inputs, [output], body)[0]


def zero_of(element):
    return "0" if element[0] == "i" else "0.0"


def multiply_add(narrow, wide):
    kind = "i" if wide[0] == "i" else "f"
    factors, body = ["%x0", "%x1"], []
    if narrow != wide:
        cast = "extsi" if kind == "i" else "extf"
        body = [f"%e{i} = arith.{cast} %x{i} : {narrow} to {wide}" for i in (0, 1)]
        factors = ["%e0", "%e1"]
    return [
        *body,
        f"%p = arith.mul{kind} {', '.join(factors)} : {wide}",
        f"%y0 = arith.add{kind} %x2, %p : {wide}",
    ]


def contraction(f, lines=SIZES, lengths=LONG_SIZES):
    pick = f.random.choice
    sizes = {"m": pick(lines), "n": pick(lines), "k": pick(lengths)}
    groups = ["mk", "kn", "mn"]
    # A batch, and second loops for the rows and the reduction.
    for loop, members in (("b", (0, 1, 2)), ("p", (0, 2)), ("l", (0, 1))):
        if f.random.random() < 0.25:
            sizes[loop] = pick([1, 2, 3])
            for member in members:
                groups[member] += loop
    narrow, wide = pick(f.product_types)
    inputs = [f.operand(sizes, f.shuffled(group), narrow) for group in groups[:2]]
    output = f.accumulator(sizes, f.shuffled(groups[2]), wide, zero_of(wide))
    body = multiply_add(narrow, wide)
    return [f.maybe_add_epilogue(*f.generic(f.shuffled(sizes), inputs, [output], body))]


def quantized_product(f):
    """Of signed or unsigned bytes, with zero points for each line or for all."""
    pick = f.random.choice
    sizes = {"m": pick(SIZES), "n": pick(SIZES), "k": pick(LONG_SIZES)}
    batch = pick(["", "b"])
    sizes |= dict.fromkeys(batch, 2)
    inputs = [f.operand(sizes, f.shuffled(batch + i), "i8") for i in ("mk", "kn")]
    body, factors = [], []
    for side, line in enumerate("mn"):
        body.append(f"%e{side} = arith.ext{pick('su')}i %x{side} : i8 to i32")
        factors.append(f"%e{side}")
        if f.random.random() < 0.7:
            body.append(f"%z{side} = arith.extsi %x{len(inputs)} : i8 to i32")
            body.append(f"%d{side} = arith.subi %e{side}, %z{side} : i32")
            inputs.append(f.operand(sizes, pick(["", line]), "i8"))
            factors[-1] = f"%d{side}"
    body.append(f"%p = arith.muli {', '.join(factors)} : i32")
    body.append(f"%y0 = arith.addi %x{len(inputs)}, %p : i32")
    output = f.accumulator(sizes, f.shuffled(batch + "mn"), "i32", "0")
    return [f.maybe_add_epilogue(*f.generic(list(sizes), inputs, [output], body))]


def convolution(f, channels=(1, 3, 4, 8, 13, 16, 32)):
    pick = f.random.choice
    is_plain = f.random.random() < 0.5
    sizes = {loop: pick([1, 2, 3, 5, 7, 8, 11]) for loop in "hw"}
    sizes |= {loop: 3 if is_plain else pick([1, 2, 3, 5]) for loop in "rs"}
    sizes |= {loop: pick(channels) for loop in "cf"}
    sizes["n"] = pick([1, 1, 2, 3])
    narrow, wide = f.product_types[0] if is_plain else pick(f.product_types)
    image = {"n": "n", "c": "c"}
    extents = dict(sizes)
    for position, tap in ("hr", "ws"):
        stride, dilation = (1, 1) if is_plain else (pick([1, 2, 3]), pick([1, 1, 2]))
        image[position] = f"{position} * {stride} + {tap} * {dilation}"
        extents[position] = (
            (sizes[position] - 1) * stride + (sizes[tap] - 1) * dilation + 1
        )

    layout, taps = pick([("nhwc", "rscf"), ("nchw", "fcrs"), ("nhwc", "frsc")])
    result = layout.replace("c", "f")
    kind = "dense" if is_plain else pick(["dense", "dense", "grouped", "depthwise"])
    if kind == "depthwise":
        del sizes["f"]
        taps, result = taps.replace("f", ""), layout
    elif kind == "grouped":
        sizes["g"] = extents["g"] = pick([2, 3])
        image["g"] = "g"
        layout, result = layout.replace("c", "gc"), result.replace("f", "gf")
        taps = "g" + taps

    low, high = (
        [pick([0, 1]) if dim in "hw" and extents[dim] > 2 else 0 for dim in layout]
        for _ in range(2)
    )
    shape = [extents[dim] - a - b for dim, a, b in zip(layout, low, high, strict=True)]
    source = f.pad(f.argument(shape, narrow), low, high)
    inputs = [
        (source, [image[dim] for dim in layout]),
        f.operand(sizes, taps, narrow, is_parameter=pick([False, True])),
    ]
    output = f.accumulator(sizes, result, wide, zero_of(wide))
    body = multiply_add(narrow, wide)
    return [f.maybe_add_epilogue(*f.generic(list(sizes), inputs, [output], body))]


def reduction(f):
    pick = f.random.choice
    sizes = {"a": pick(SIZES), "b": pick([1, 2, 3, 5]), "k": pick(LONG_SIZES)}
    element = pick(list(COMBINERS))
    kept = f.shuffled(pick(["", "a", "ab", "ab", "k"]))
    source = f.operand(sizes, f.shuffled(sizes), element)
    combiners = [pick(COMBINERS[element]) for _ in range(pick([1, 1, 2]))]
    outputs = [f.accumulator(sizes, kept, element, start) for _, start in combiners]
    body = [
        f"%y{i} = arith.{name} %x{i + 1}, %x0 : {element}"
        for i, (name, _) in enumerate(combiners)
    ]
    results = f.generic(f.shuffled(sizes), [source], outputs, body)
    return results if len(results) > 1 else [f.maybe_add_epilogue(*results)]


def argmax(f):
    """Random integers are few, so they have ties, which the first must win."""
    pick = f.random.choice
    sizes = {"a": pick(SIZES), "k": pick(LONG_SIZES)}
    element, test, keep, start = pick(
        [
            ("f32", "cmpf ogt", "maximumf", "0xFF800000"),
            ("f16", "cmpf olt", "select %c,", "6.0e4"),
            ("i32", "cmpi sgt", "select %c,", "-2147483648"),
            ("i8", "cmpi slt", "minsi", "127"),
            ("i32", "cmpi sge", "maxsi", "-2147483648"),
        ]
    )
    position = pick(["i32", "i64"])
    outputs = [
        (f.fill([sizes["a"]], element, start), ["a"]),
        (f.fill([sizes["a"]], position, "0"), ["a"]),
    ]
    body = [
        "%i = linalg.index 1 : index",
        f"%k = arith.index_cast %i : index to {position}",
        f"%c = arith.{test}, %x0, %x1 : {element}",
        f"%y0 = arith.{keep} %x0, %x1 : {element}",
        f"%y1 = arith.select %c, %k, %x2 : {position}",
    ]
    source = f.operand(sizes, f.shuffled(sizes), element)
    return f.generic(["a", "k"], [source], outputs, body)


def permuted_map(f):
    pick = f.random.choice
    sizes = {"a": pick(LONG_SIZES), "b": pick(SIZES)}
    sizes |= {loop: pick([1, 2, 3]) for loop in pick(["", "c", "cd"])}
    element = pick(list(COMBINERS))
    others = f.shuffled(sizes)[: f.random.randint(0, len(sizes))]
    inputs = [f.operand(sizes, i, element) for i in (f.shuffled(sizes), others)]
    order = f.shuffled(sizes)
    output = (f.fill([sizes[loop] for loop in order], element), order)
    body = [f"%y0 = arith.sub{element[0]} %x0, %x1 : {element}"]
    return f.generic(list(sizes), inputs, [output], body)


def softmax(f):
    pick = f.random.choice
    shape = [pick([1, 2, 3]), pick(SIZES), pick(LONG_SIZES)]
    source, empty = f.argument(shape, "f32"), f.fill(shape, "f32")
    text = (
        f"linalg.softmax dimension({pick([2, 2, 2, 1])}) ins({source.name} : TYPE) "
        f"outs({empty.name} : TYPE) -> TYPE"
    )
    return [f.maybe_add_epilogue(f.define(text, shape, "f32"))]


def normalization(f):
    """Of rows, or of columns in a square, where only the maps tell them apart."""
    pick = f.random.choice
    sizes = {"a": pick(SIZES), "k": pick(LONG_SIZES[8:])}
    used = "a"
    if f.random.random() < 0.2:
        sizes["k"], used = sizes["a"], "k"
    source = f.operand(sizes, "ak", "f32")
    body = ["%p = arith.mulf %x0, %x0 : f32", "%y0 = arith.addf %x1, %p : f32"]
    start = (f.fill([sizes["a"]], "f32", "1.0"), ["a"])
    squares = f.generic(["a", "k"], [source], [start], body)[0]
    empty = (f.fill([sizes["a"]], "f32"), ["a"])
    body = ["%y0 = math.rsqrt %x0 : f32"]
    scale = f.generic(["a"], [(squares, ["a"])], [empty], body)[0]
    inputs = [source, (scale, [used]), f.operand(sizes, "k", "f32")]
    body = ["%p = arith.mulf %x0, %x1 : f32", "%y0 = arith.addf %p, %x2 : f32"]
    output = (f.fill(source[0].shape, "f32"), ["a", "k"])
    return f.generic(["a", "k"], inputs, [output], body)


KINDS = [contraction] * 3 + [convolution] * 4
KINDS += [reduction, reduction, argmax, permuted_map, softmax, normalization]


def draw_function(random, number):
    kind = KINDS[number % len(KINDS)]
    function = Function(random)
    return function.finish(f"{kind.__name__}_{number}", *kind(function))
