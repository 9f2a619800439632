"""Reads the AMDGPU assembly that LLVM prints: resources, loops, instruction mix."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import ToolError

# Integer multiply-adds are address arithmetic, so they do not count.
MULTIPLY_ADD = re.compile(
    r"v_(dual_|pk_)?(ma[cd]|fmac?|(mad|fma)(ak|mk|_legacy|_mix(lo|hi)?))_b?f\d\d"
    r"|v_(dual_)?dot\d|v_s?(mfma|wmma)"
)
MATRIX_SHAPE = re.compile(r"v_(?:mfma|wmma)_\w+?_(\d+)x(\d+)x(\d+)(?:_(\d+)b_)?")
GLOBAL_LOAD = re.compile(r"(?:global|flat|buffer)_load_(\w+)")
LDS_READ = re.compile(r"ds_(?:read|load)(2|_2addr)?\w*?_[biu](\d+)")
NAMED_WIDTHS = {"byte": 8, "short": 16, "dword": 32}


@dataclass(frozen=True)
class InstructionMix:
    """Counts of instructions. Loads are keyed by width in bits: "128", "2x64"."""

    instructions: int
    multiply_adds: int
    multiply_add_share: float
    global_loads: dict[str, int]
    lds_reads: dict[str, int]
    matrix_instructions: int = 0
    # Of those instructions, for a whole wave.
    matrix_multiply_adds: int = 0


@dataclass(frozen=True)
class KernelCode:
    name: str
    threads: int
    vgprs: int
    sgprs: int
    lds_bytes: int
    scratch_bytes: int
    whole: InstructionMix
    # The outermost loop with the most multiply-adds, then the most instructions.
    main_loop: InstructionMix | None
    # Whether it holds other loops, whose instructions count once each.
    main_loop_is_nest: bool


@dataclass
class Block:
    opcodes: list[str] = field(default_factory=list)
    target: str | None = None
    falls_through: bool = True


def global_load_width(opcode: str) -> str | None:
    if not (load := GLOBAL_LOAD.match(opcode)):
        return None
    if named := re.search(r"(byte|short|dword)(?:x(\d))?", load[1]):
        return str(NAMED_WIDTHS[named[1]] * int(named[2] or 1))
    if bits := re.search(r"(?:^|_)[biu](\d+)", load[1]):
        return bits[1]
    raise ToolError(f"the width of {opcode} is not known")


def lds_read_width(opcode: str) -> str | None:
    if not (read := LDS_READ.match(opcode)):
        return None
    return f"2x{read[2]}" if read[1] else read[2]


def count_widths(widths: Iterable[str | None]) -> dict[str, int]:
    counts = Counter(width for width in widths if width)
    widest_first = sorted(counts, key=lambda w: (-int(w.removeprefix("2x")), w))
    return {width: counts[width] for width in widest_first}


def count_mix(blocks: Iterable[Block]) -> InstructionMix:
    opcodes = [opcode for block in blocks for opcode in block.opcodes]
    multiply_adds = sum(1 for opcode in opcodes if MULTIPLY_ADD.match(opcode))
    shapes = [shape for shape in map(MATRIX_SHAPE.match, opcodes) if shape]
    return InstructionMix(
        instructions=len(opcodes),
        multiply_adds=multiply_adds,
        multiply_add_share=multiply_adds / max(len(opcodes), 1),
        global_loads=count_widths(map(global_load_width, opcodes)),
        lds_reads=count_widths(map(lds_read_width, opcodes)),
        matrix_instructions=len(shapes),
        matrix_multiply_adds=sum(math.prod(map(int, s.groups("1"))) for s in shapes),
    )


def split_blocks(body: str) -> tuple[list[Block], dict[int, set[int]]]:
    """Returns a function's basic blocks, and the successors of each."""
    blocks = [Block()]
    labels = {}
    far_target = None
    for line in body.splitlines():
        line = line.partition(";")[0].strip()
        if line.endswith(":"):
            labels[line[:-1]] = len(blocks)
            blocks.append(Block())
            continue
        if not line or line.startswith("."):
            continue
        # Each half of a dual-issue pair is an instruction.
        blocks[-1].opcodes += [half.split()[0] for half in line.split("::")]
        opcode = line.split()[0]
        if opcode.startswith(("s_branch", "s_cbranch")):
            blocks[-1].target = line.split()[-1]
        elif opcode.startswith("s_setpc"):
            blocks[-1].target, far_target = far_target, None
        elif opcode != "s_endpgm":
            # A branch too far for its field adds a label's offset to the PC.
            if offset := re.search(r"\((\.LBB\w+)-", line):
                far_target = offset[1]
            continue
        blocks[-1].falls_through = opcode.startswith("s_cbranch")
        blocks.append(Block())

    successors: dict[int, set[int]] = {number: set() for number in range(len(blocks))}
    for number, block in enumerate(blocks):
        if block.falls_through and number + 1 < len(blocks):
            successors[number].add(number + 1)
        if block.target:
            if block.target not in labels:
                raise ToolError(f"a branch goes to the unknown label {block.target}")
            successors[number].add(labels[block.target])
    return blocks, successors


def find_loops(successors: dict[int, set[int]], within: set[int]) -> list[set[int]]:
    """Returns the outermost loops among some blocks: the sets that reach each other."""
    reachable: dict[int, set[int]] = {}
    for start in within:
        seen = reachable[start] = set()
        pending = [start]
        while pending:
            new = (successors[pending.pop()] & within) - seen
            seen |= new
            pending += new
    loops: list[set[int]] = []
    for block in sorted(within):
        if block in reachable[block] and not any(block in loop for loop in loops):
            loops.append({b for b in reachable[block] if block in reachable[b]})
    return loops


def is_nest(successors: dict[int, set[int]], loop: set[int]) -> bool:
    outside = successors.keys() - loop
    headers = loop & {to for block in outside for to in successors[block]}
    return bool(find_loops(successors, loop - headers))


def read_metadata(text: str, name: str) -> dict[str, str]:
    """Returns the scalar fields of a kernel's entry in the code object's metadata."""
    for entry in re.split(r"(?m)^  - ", text.partition(".amdgpu_metadata")[2]):
        fields = dict(re.findall(r"(?m)^    \.(\w+): +(.+)$", "    " + entry))
        if fields.get("name", "").strip("'\"") == name:
            return fields
    raise ToolError(f"the assembly has no metadata for kernel {name}")


def read_kernel(text: str, name: str) -> KernelCode:
    metadata = read_metadata(text, name)
    body = re.search(rf'(?ms)^"?{re.escape(name)}"?:(.*?)^\.Lfunc_end', text)
    if not body:
        raise ToolError(f"the assembly has no code for kernel {name}")
    blocks, successors = split_blocks(body[1])
    loops = [
        (count_mix(blocks[number] for number in loop), loop)
        for loop in find_loops(successors, set(successors))
    ]
    main = max(
        loops, key=lambda x: (x[0].multiply_adds, x[0].instructions), default=None
    )
    return KernelCode(
        name=name,
        threads=int(metadata["max_flat_workgroup_size"]),
        vgprs=int(metadata["vgpr_count"]),
        sgprs=int(metadata["sgpr_count"]),
        lds_bytes=int(metadata["group_segment_fixed_size"]),
        scratch_bytes=int(metadata["private_segment_fixed_size"]),
        whole=count_mix(blocks),
        main_loop=main[0] if main else None,
        main_loop_is_nest=main is not None and is_nest(successors, main[1]),
    )
