"""The matrix builtins of each chip, their element types and their layouts."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

# Exponent bits, fraction bits and bias.
FLOATS = {
    "f16": (5, 10, 15),
    "bf16": (8, 7, 127),
    "f32": (8, 23, 127),
    "xf32": (8, 23, 127),
    "f64": (11, 52, 1023),
    "fp8": (4, 3, 7),
    "bf8": (5, 2, 15),
    "fp8fnuz": (4, 3, 8),
    "bf8fnuz": (5, 2, 16),
    "fp6": (2, 3, 1),
    "bf6": (3, 2, 3),
    "fp4": (2, 1, 1),
}
SCALABLE = ["fp8", "bf8", "fp6", "bf6", "fp4"]


def get_bits(element):
    return 1 + sum(FLOATS[element][:2]) if element in FLOATS else int(element[1:])


def encode(values, element):
    """Returns the bit patterns of whole numbers that `element` holds exactly."""
    if element not in FLOATS:
        return (values.astype(np.int64) % 2 ** get_bits(element)).astype(np.uint64)
    exponent_bits, fraction_bits, bias = FLOATS[element]
    fraction, exponent = np.frexp(abs(values.astype(float)))
    fields = [
        values < 0,
        exponent - 1 + bias,
        np.ldexp(2 * fraction - 1, fraction_bits),
    ]
    sign, biased, low = (np.where(values, x, 0).astype(np.uint64) for x in fields)
    return (sign << exponent_bits | biased) << fraction_bits | low


def pack(lanes, element):
    """Turns a row of values for each lane into its registers."""
    shifts = np.arange(get_bits(element), dtype=np.uint64)
    bits = (encode(lanes, element)[..., None] >> shifts & 1).astype(np.uint8)
    return np.packbits(bits.reshape(len(lanes), -1), 1, "little").view(np.uint32)


@dataclass(frozen=True)
class Form:
    builtin: str
    arguments: str
    result: str
    a: str
    b: str
    size: int
    depth: int
    blocks: int = 1
    # Results that take a register each lie in this half of it.
    half: int = 0
    # Each block takes A from this one, and B's lanes are rotated by that many.
    broadcast: int | None = None
    rotation: int = 0

    def lay_out_factor(self, target, element, rows):
        """Spreads `rows[block, row of A or column of B, k]` over the lanes."""
        bits = get_bits(element)
        if self.builtin.startswith("mfma"):
            groups = 64 // (self.size * self.blocks)
            runs = 2 if bits == 8 and self.depth // groups == 32 else 1
            split = rows.reshape(self.blocks, self.size, runs, groups, -1)
            return split.transpose(3, 0, 1, 2, 4).reshape(64, -1)
        if target.chip.startswith("gfx11"):
            return np.tile(rows[0], (target.lanes // 16, 1))
        split = rows.reshape(16, 2 if bits == 16 else 1, 2, -1)
        narrow = split.transpose(2, 0, 1, 3).reshape(32, -1)
        if target.lanes == 32:
            return narrow
        fills_one_register = narrow.shape[1] * bits == 32
        return np.vstack(
            [narrow, 0 * narrow] if fills_one_register else np.hsplit(narrow, 2)
        )

    def lay_out_result(self, target, matrices):
        """Spreads `matrices[block, row, column]` over the lanes."""
        if self.builtin.startswith("mfma"):
            if self.size == 4:
                order = (1, 0, 2) if self.result == "f64" else (0, 2, 1)
                return matrices.transpose(order).reshape(64, -1)
            run = 1 if self.result == "f64" else 4
            split = matrices.reshape(self.blocks, -1, 64 // self.size, run, self.size)
            return split.transpose(2, 4, 0, 1, 3).reshape(64, -1)
        if target.chip.startswith("gfx11"):
            lanes = matrices.reshape(-1, target.lanes).T
            if get_bits(self.result) == 32:
                return lanes
            halves = np.roll([lanes, np.ones_like(lanes)], self.half, 0)
            return halves.transpose(1, 2, 0).reshape(target.lanes, -1)
        narrow = matrices.reshape(2, 8, 16).transpose(0, 2, 1).reshape(32, 8)
        return narrow if target.lanes == 32 else np.vstack(np.hsplit(narrow, 2))


def get_mfma_forms(chip):
    def family(suffix, count, a, b=None, all_shapes=True):
        result = {"f64": "f64", "i8": "i32"}.get(a, "f32")
        shapes = [(32, 1), (16, 1), *[(32, 2), (16, 4), (4, 16)] * all_shapes]
        for size, blocks in [(16, 1), (4, 4)] if a == "f64" else shapes:
            depth = count * 64 // (size * blocks)
            name = f"mfma_{result}_{size}x{size}x{depth}{suffix}"
            yield Form(name, "a, b, c, 0, 0, 0", result, a, b or a, size, depth, blocks)

    forms = [*family("f32", 1, "f32"), *family("f16", 4, "f16")]
    arguments = "a, b, c, 2, 3, 3"
    forms.append(replace(forms[3], arguments=arguments, broadcast=3, rotation=16))
    is_old = chip in ("gfx908", "gfx90a")
    forms += (x for x in family("i8", 4, "i8") if is_old or x.blocks > 1)
    if is_old:
        forms += family("bf16", 2, "bf16")
    if chip != "gfx908":
        forms += [*family("bf16_1k", 4, "bf16"), *family("f64", 1, "f64")]
    if not is_old:
        forms += family("_i8", 8, "i8", all_shapes=False)
        kind = "fnuz" if chip == "gfx942" else ""
        for a, b in product(["fp8", "bf8"], repeat=2):
            forms += family(f"_{a}_{b}", 8, a + kind, b + kind, all_shapes=False)
    if chip == "gfx942":
        forms += family("_xf32", 2, "xf32", all_shapes=False)
    if chip == "gfx950":
        for element, count in ("f16", 8), ("bf16", 8), ("i8", 16):
            forms += family(f"_{element}", count, element, all_shapes=False)
        for size, i in product([16, 32], range(5)):
            name = f"mfma_scale_f32_{size}x{size}x{2048 // size}_f8f6f4"
            for j, scales in (i, "0, 0, 0, 0"), ((i + 2) % 5, "1, s, 2, s"):
                types = SCALABLE[i], SCALABLE[j]
                arguments = f"a, b, c, {i}, {j}, {scales}"
                forms.append(Form(name, arguments, "f32", *types, size, 2048 // size))
    return forms


def get_wmma_forms(target):
    is_gfx12 = target.chip.startswith("gfx12")

    def form(result, types, a, b, arguments="a, b, c", depth=16, half=0):
        name = f"wmma_{result}_16x16x{depth}_{types}_w{target.lanes}"
        name += "_gfx12" * is_gfx12
        return Form(name, arguments, result, a, b, 16, depth, half=half)

    for x in "f16", "bf16":
        yield form("f32", x, x, x)
        if is_gfx12:
            yield form(x, x, x, x)
        for half in [] if is_gfx12 else [0, 1]:
            yield form(x, f"{x}_tied", x, x, f"a, b, c, {half}", half=half)
    for bits, depth in [(8, 16), (4, 16), *[(4, 32)] * is_gfx12]:
        for a, b in product("iu", repeat=2):
            arguments = f"{int(a == 'i')}, a, {int(b == 'i')}, b, c, 0"
            yield form("i32", f"iu{bits}", f"{a}{bits}", f"{b}{bits}", arguments, depth)
    for a, b in product(["fp8", "bf8"] * is_gfx12, repeat=2):
        yield form("f32", f"{a}_{b}", a, b)


def get_forms(target):
    if target.chip.startswith(("gfx11", "gfx12")):
        return list(get_wmma_forms(target))
    has_mfma = target.chip in ("gfx908", "gfx90a", "gfx942", "gfx950")
    return get_mfma_forms(target.chip) if has_mfma else []
