# RUN: %python %s %{emulator} %t --targets gfx803 gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100/64 gfx1151 gfx1201
"""Random expressions give the same bits in the emulator as on the host.

Every operation is drawn for every element type. For a longer hunt, pass other seeds.
"""

import argparse
import ctypes
import sys
from pathlib import Path
from random import Random

import numpy as np
from expressions import ELEMENTS, LANES, SLOT, Builder, Type, draw_pool, get_operations
from hip import INPUTS, TARGETS, Device, HipError, Target, compile_for_host

PARAMETERS = ", ".join(f"GLOBAL noalias %{name}" for name in ["out", *ELEMENTS])
GPU_FUNCTION = """define amdgpu_kernel void @case{index}({parameters}) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
{body}
  ret void
}}
"""
HOST_FUNCTION = """define void @case{index}({parameters}, i32 %lane) {{
{body}
  ret void
}}
"""


def draw_case(random, name, element):
    """Returns the type of an expression, and IR that stores it in the lane's slot."""
    types = [Type(element, count) for count in (1, 1, 2, 2, 4)]
    type = random.choice([x for x in types if name in get_operations(x)])
    builder = Builder(random)
    builder.uniform_share = random.choice([0, 0, 0.4, 1])
    value = builder.apply(name, type, random.choice([0, 1, 1, 2]))
    slot = builder.emit(f"getelementptr [{SLOT} x i8], GLOBAL %out, i32 %lane")
    return type, "\n".join([*builder.lines, f"  store {type} {value}, GLOBAL {slot}"])


def write_module(path, template, pointer, cases):
    functions = (
        template.format(index=index, parameters=PARAMETERS, body=body)
        for index, (_, body) in enumerate(cases)
    )
    path.write_text("".join(functions).replace("GLOBAL", pointer))
    return path


def get_bits(type, slots):
    """Returns each lane's elements as integers, with one pattern for all NaNs."""
    bits = slots.view(f"u{type.bits // 8}")[:, : type.count].copy()
    if type.element == "bfloat":
        bits[bits & 0x7FFF > 0x7F80] = 0x7FFF
    elif type.is_float:
        bits[np.isnan(bits.view(ELEMENTS[type.element]))] = 0x7FFF << type.bits - 16
    return bits


def run_on_host(function, pools):
    slots = np.zeros((LANES, SLOT), np.uint8)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in [slots, *pools]]
    for lane in range(LANES):
        function(*pointers, lane)
    return slots


def find_difference(type, found, expected):
    found, expected = get_bits(type, found), get_bits(type, expected)
    for place in map(tuple, np.argwhere(found != expected)):
        return f"lane {place[0]} has {found[place]:#x}, not {expected[place]:#x}"
    return None


def check(emulator, folder, seed, targets):
    """Prints each case that fails, and returns how many did."""
    random, rng = Random(seed), np.random.default_rng(seed)
    pools = [draw_pool(rng, element) for element in ELEMENTS]
    cases = [
        draw_case(random, name, element)
        for element in ELEMENTS
        for name in get_operations(Type(element, 1))
    ]
    host_source = write_module(folder / "host.ll", HOST_FUNCTION, "ptr", cases)
    host = compile_for_host(host_source, INPUTS / "host-support.c")
    expected = [run_on_host(host[f"case{i}"], pools) for i in range(len(cases))]
    source = write_module(folder / "gpu.ll", GPU_FUNCTION, "ptr addrspace(1)", cases)

    failures = 0
    for target in targets:
        device = Device(emulator, target.chip)
        module = device.load(target.compile(source))
        for index, (type, body) in enumerate(cases):
            slots = np.zeros((LANES, SLOT), np.uint8)
            try:
                slots = device.run(module, f"case{index}", [1], [LANES], slots, *pools)
                problem = find_difference(type, slots, expected[index])
            except HipError as error:
                problem = error
            if problem:
                print(f"seed {seed}, {target}, case{index}: {problem}\n{body}")
                failures += 1
        device.hipModuleUnload(module)
    return failures


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("emulator")
parser.add_argument("folder", type=Path, help="where the generated IR is left")
parser.add_argument("seeds", type=int, nargs="*", default=[0])
parser.add_argument("--targets", type=Target.parse, nargs="+", default=TARGETS)
arguments = parser.parse_args()
arguments.folder.mkdir(exist_ok=True)
total = sum(
    check(arguments.emulator, arguments.folder, x, arguments.targets)
    for x in arguments.seeds
)
sys.exit(f"{total} cases differ" if total else 0)
