"""Draws random LLVM IR expressions whose value is defined for every input."""

import struct
from dataclasses import dataclass, replace

import numpy as np

LANES = 100  # One full wave and one partial.
POOL = 512  # Elements of each type that expressions read.
SLOT = 32  # Bytes for one lane's result.

INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
FLOATS = {"half": np.float16, "bfloat": np.uint16, "float": np.float32, "double": float}
ELEMENTS = INTEGERS | FLOATS


@dataclass(frozen=True)
class Type:
    element: str
    count: int

    def __str__(self):
        return f"<{self.count} x {self.element}>" if self.count > 1 else self.element

    @property
    def bits(self):
        return np.dtype(ELEMENTS[self.element]).itemsize * 8

    @property
    def suffix(self):
        prefix = {"bfloat": "bf"}.get(self.element, "f" if self.is_float else "i")
        return (f"v{self.count}" if self.count > 1 else "") + f"{prefix}{self.bits}"

    @property
    def is_float(self):
        return self.element in FLOATS

    def of(self, element):
        return replace(self, element=element)


def draw_pool(rng, element):
    """Mixes random bits, small numbers and the edges of the type's range."""
    if element == "bfloat":
        return (draw_pool(rng, "float").view(np.uint32) >> 16).astype(np.uint16)
    dtype = np.dtype(ELEMENTS[element])
    bits = np.frombuffer(rng.bytes(POOL * dtype.itemsize), dtype)
    if element in INTEGERS:
        info = np.iinfo(dtype)
        edges = [0, 1, -1, info.min, info.max]
        small = bits >> rng.integers(0, info.bits, POOL).astype(dtype)
    else:
        info = np.finfo(dtype)
        edges = [0, -0.0, 1, -0.5, 2.5, np.inf, -np.inf, np.nan, info.max, info.tiny]
        edges.append(info.smallest_subnormal)
        bits = np.where(np.isnan(bits), dtype.type("nan"), bits)
        small = rng.normal(size=POOL) * 4.0 ** rng.integers(-2, 6, POOL)
    choices = [bits, small.astype(dtype), rng.choice(np.array(edges, dtype), POOL)]
    return np.choose(rng.choice(3, POOL, p=[0.35, 0.5, 0.15]), choices)


class Builder:
    """Appends the instructions of one function to `lines`."""

    def __init__(self, random):
        self.random = random
        self.lines = []
        # Operands that are the same in all lanes make LLVM use the scalar ALU.
        self.uniform_share = 0

    def emit(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def call(self, type, name, *arguments, extra=""):
        listed = ", ".join(f"{type} {x}" for x in arguments)
        return self.emit(f"call {type} @llvm.{name}.{type.suffix}({listed}{extra})")

    def splat(self, type, value):
        if type.is_float:
            value = "0x" + struct.pack(">d", value).hex()
        return f"splat ({type.element} {value})" if type.count > 1 else str(value)

    def constant(self, type):
        if type.is_float:
            values = [0, -0.0, 0.5, 1, -1, 2, -4, 3, 0.375, -100, 4096]
            return self.splat(type, self.random.choice(values))
        wide = self.random.getrandbits(self.random.randrange(1, type.bits))
        mask = (1 << self.random.randrange(type.bits)) - 1
        values = [self.random.randrange(-17, 66), wide, ~wide, mask, ~mask, 8, 16, 24]
        return self.splat(type, self.random.choice(values))

    def load(self, type):
        index = self.random.randrange(POOL // type.count - LANES)
        if self.random.random() >= self.uniform_share:
            index = self.emit(f"add nuw nsw i32 %lane, {index}")
        pool = f"%{type.element}"
        address = self.emit(
            f"getelementptr inbounds {type}, GLOBAL {pool}, i32 {index}"
        )
        return self.emit(f"load {type}, GLOBAL {address}")

    def operand(self, type, depth):
        """Returns a load, a constant, or a random operation on further operands."""
        if depth > 0 and self.random.random() < 0.6:
            name = self.random.choice(list(get_operations(type)))
            return self.apply(name, type, depth - 1)
        return self.constant(type) if self.random.random() < 0.2 else self.load(type)

    def apply(self, name, type, depth):
        return get_operations(type)[name](self, name, type, depth)

    def select(self, condition, type, a, b):
        return self.emit(f"select {type.of('i1')} {condition}, {type} {a}, {type} {b}")

    def condition(self, type, depth):
        type = type.of(self.random.choice([type.element] * 8 + list(ELEMENTS)))
        a, b = self.operand(type, depth), self.operand(type, depth)
        if not type.is_float:
            predicates = [
                "eq",
                "ne",
                "ult",
                "ule",
                "ugt",
                "uge",
                "slt",
                "sle",
                "sgt",
                "sge",
            ]
            return self.emit(f"icmp {self.random.choice(predicates)} {type} {a}, {b}")
        if self.random.random() < 0.2:
            # Which kind of NaN an operation returns is not defined.
            classes = self.random.randrange(256) << 2 | self.random.choice([0, 3])
            callee = f"@llvm.is.fpclass.{type.suffix}"
            return self.emit(
                f"call {type.of('i1')} {callee}({type} {a}, i32 {classes})"
            )
        relations = [x + y for x in "ou" for y in ["eq", "ne", "lt", "le", "gt", "ge"]]
        predicate = self.random.choice([*relations, "ord", "uno"])
        return self.emit(f"fcmp {predicate} {type} {a}, {b}")


def binary(b, name, type, depth):
    return b.emit(f"{name} {type} {b.operand(type, depth)}, {b.operand(type, depth)}")


def intrinsic(arity, extra=""):
    def build(b, name, type, depth):
        operands = [b.operand(type, depth) for _ in range(arity)]
        return b.call(type, name, *operands, extra=extra)

    return build


def shift(b, name, type, depth):
    amount = b.emit(f"and {type} {b.operand(type, 0)}, {b.splat(type, type.bits - 1)}")
    return b.emit(f"{name} {type} {b.operand(type, depth)}, {amount}")


def divide(b, name, type, depth):
    divisor = b.operand(type, depth)
    successor = b.emit(f"add {type} {divisor}, {b.splat(type, 1)}")
    unsafe = b.emit(f"icmp ult {type} {successor}, {b.splat(type, 2)}")
    divisor = b.select(unsafe, type, b.splat(type, 7), divisor)
    return b.emit(f"{name} {type} {b.operand(type, depth)}, {divisor}")


def select(b, name, type, depth):
    condition = b.condition(type, depth)
    if name != "select":
        other = b.condition(type, 0)
        condition = b.emit(f"{name.split('-')[1]} {type.of('i1')} {condition}, {other}")
    return b.select(condition, type, b.operand(type, 0), b.operand(type, 0))


def clamp(b, name, type, depth):
    lower, upper = name.split("-")
    low, high = b.random.choice([(0, 1), (0, 6), (3, 100)])
    value = b.call(type, lower, b.operand(type, depth), b.splat(type, low))
    return b.call(type, upper, value, b.splat(type, high))


def twice(b, name, type, depth):
    """Chains two operations that one instruction may do together."""
    value = b.operand(type, depth)
    for step in name.split("+"):
        other = b.operand(type, 0)
        if "min" in step or "max" in step:
            value = b.call(type, step, value, other)
        else:
            value = b.emit(f"{step} {type} {value}, {other}")
    return value


def shuffle(b, name, type, depth):
    wide = Type(type.element, b.random.choice([2, 4]))
    first, second = b.operand(wide, depth), b.operand(wide, 0)
    if type.count == 1:
        index = b.emit(f"and i32 {b.operand(Type('i32', 1), 0)}, {wide.count - 1}")
        return b.emit(f"extractelement {wide} {first}, i32 {index}")
    picks = [f"i32 {b.random.randrange(2 * wide.count)}" for _ in range(type.count)]
    mask = f"{type.of('i32')} <{', '.join(picks)}>"
    return b.emit(f"shufflevector {wide} {first}, {wide} {second}, {mask}")


def convert(b, name, type, depth):
    signed, source = name.startswith("signed"), type.of(name.split("-")[-1])
    value = b.operand(source, depth)
    if source.is_float and not type.is_float:
        callee = f"llvm.fpto{'s' if signed else 'u'}i.sat.{type.suffix}.{source.suffix}"
        return b.emit(f"call {type} @{callee}({source} {value})")
    if type.is_float and not source.is_float:
        cast = "sitofp" if signed else "uitofp"
    elif source.bits > type.bits:
        cast = "fptrunc" if type.is_float else "trunc"
    else:
        cast = "fpext" if type.is_float else "sext" if signed else "zext"
    return b.emit(f"{cast} {source} {value} to {type}")


def widening(b, name, type, depth):
    """Multiplies narrower values and adds, as mixed precision and dot products do."""
    narrower = [x for x in ELEMENTS if (x in FLOATS) == type.is_float]
    narrower = [x for x in narrower if type.of(x).bits < type.bits]
    cast = b.random.choice(["signed-", "unsigned-"]) + b.random.choice(narrower)
    total = b.operand(type, depth)
    for _ in range(b.random.choice([1, 2, 4])):
        x, y = convert(b, cast, type, 0), convert(b, cast, type, 0)
        if type.is_float:
            total = b.call(type, "fma", x, y, total)
        else:
            total = b.emit(f"add {type} {b.emit(f'mul {type} {x}, {y}')}, {total}")
    return total


def negate(b, name, type, depth):
    return b.emit(f"fneg {type} {b.operand(type, depth)}")


def copy_sign(b, name, type, depth):
    return b.call(type, name, b.operand(type, depth), b.load(type))


def scale(b, name, type, depth):
    words = type.of("i32")
    exponent = b.emit(f"sext {type.of('i8')} {b.load(type.of('i8'))} to {words}")
    arguments = f"{type} {b.operand(type, depth)}, {words} {exponent}"
    return b.emit(f"call {type} @llvm.ldexp.{type.suffix}.{words.suffix}({arguments})")


def decompose(b, name, type, depth):
    """Takes a value apart with frexp, and puts it together with its exponent halved."""
    words = type.of("i32")
    pair, suffix = f"{{{type}, {words}}}", f"{type.suffix}.{words.suffix}"
    parts = b.emit(f"call {pair} @llvm.frexp.{suffix}({type} {b.operand(type, depth)})")
    fraction, exponent = (b.emit(f"extractvalue {pair} {parts}, {i}") for i in (0, 1))
    exponent = b.emit(f"freeze {words} {exponent}")
    exponent = b.emit(f"ashr {words} {exponent}, {b.splat(words, 1)}")
    return b.emit(
        f"call {type} @llvm.ldexp.{suffix}({type} {fraction}, {words} {exponent})"
    )


def named(names, build):
    return dict.fromkeys(names.split(), build)


COMMON = named("select select-and select-or select-xor", select) | {"shuffle": shuffle}
INTEGER_OPERATIONS = (
    COMMON
    | named("add sub mul and or xor", binary)
    | named("shl lshr ashr", shift)
    | named("udiv sdiv urem srem", divide)
    | named("ctpop bitreverse", intrinsic(1))
    | named("abs ctlz cttz", intrinsic(1, ", i1 false"))
    | named("smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat", intrinsic(2))
    | named("fshl fshr", intrinsic(3))
    | named("smax-smin umax-umin", clamp)
    | named("mul+add add+add and+or or+or xor+add smin+smin umax+umax", twice)
)
FLOAT_OPERATIONS = (
    COMMON
    | named("fadd fsub fmul fdiv", binary)
    | named("fabs sqrt floor ceil trunc roundeven round", intrinsic(1))
    | named("minimum maximum minimumnum maximumnum", intrinsic(2))
    | named("maximumnum-minimumnum", clamp)
    | named("fmul+fadd minimumnum+minimumnum maximumnum+maximumnum", twice)
    | {"fma": intrinsic(3), "fneg": negate, "copysign": copy_sign}
    | {"ldexp": scale}
)


def get_operations(type):
    """Maps the name of each operation that yields `type` to its builder."""
    operations = dict(FLOAT_OPERATIONS if type.is_float else INTEGER_OPERATIONS)
    for source in map(type.of, ELEMENTS):
        if source.bits != type.bits or source.is_float != type.is_float:
            operations |= named(
                f"signed-{source.element} unsigned-{source.element}", convert
            )
    if type.bits > (16 if type.is_float else 8):
        operations["widening"] = widening
    if type.bits > 8 and not type.is_float:
        operations["bswap"] = intrinsic(1)
    # LLVM's x86 backend crashes on frexp of a vector.
    if type.is_float and type.count == 1:
        operations["frexp"] = decompose
    return operations
