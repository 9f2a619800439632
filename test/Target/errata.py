# RUN: %python %s %t %{workloads} --draws 6 --entry-prefix erratum_ | FileCheck %s
# CHECK: gfx803: {{[0-9]+}} kernels, none with an erratum
# CHECK: gfx950: {{[0-9]+}} kernels, none with an erratum
# CHECK: gfx1100: {{[0-9]+}} kernels, none with an erratum
"""No kernel of the workloads or of random schedules holds an erratum's instructions.

It reads LLVM's disassembly, and so shares nothing with the verifier or the back end.
"""

import argparse
import random
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Space/Inputs"))
from problems import draw_function

BATCH = 50
PACKED = r"v_pk_fma_f32.*op_sel:\[.,(1,.|0,1)\]|v_pk_(mul|add)_f32.*op_sel:\[0,1\]"


def has_one_parity(line):
    halves = [re.findall(r"[^\s,]+", half)[2:] for half in line.split("::")]
    return any(
        x != y and x[0] == y[0] == "v" and int(x[1:]) % 2 == int(y[1:]) % 2
        for x, y in zip(*halves, strict=False)
    )


def drops_borrow(line, later):
    """Whether this subtracts a literal, and nothing reads the borrow."""
    if not re.match(r"v_subrev_u32_e32 \w+, vcc, 0x", line):
        return False
    reader = next((x for x in later if "vcc" in x), "")
    return not re.match(r"v_subb|v_cndmask", reader)


def find_errata(chip, lines):
    for number, line in enumerate(lines):
        if chip == "gfx950":
            is_wrong = re.match(PACKED + "|v_bitop3", line) or (
                "32x32x64" in line and not lines[number + 1].startswith("s_nop")
            )
        elif chip.startswith("gfx11"):
            is_wrong = "::" in line and has_one_parity(line)
        else:
            is_wrong = drops_borrow(line, lines[number + 1 : number + 100])
        if is_wrong:
            yield line


def run(*command, given=None):
    result = subprocess.run(command, input=given, capture_output=True)
    assert result.returncode == 0, (command, result.stderr.decode()[-2000:])
    return result.stdout


def disassemble(lowered, folder):
    def unescape(escape):
        return b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    paths = []
    for text in re.findall(rb'bin = "([^"]*)"', lowered):
        paths.append(folder / f"{len(paths)}.hsaco")
        paths[-1].write_bytes(re.sub(rb"\\(\\|..)", unescape, text))
    listing = run("llvm-objdump", "-d", *paths).decode()
    return len(paths), re.findall(r"^\t(.*?) *//", listing, re.MULTILINE)


def compile_workloads(chip, folder, prefix):
    for path in sorted(folder.glob("*.mlir")):
        text = path.read_text()
        if f"func.func @{prefix}" in text:
            if prefix:
                text = re.sub(rf"(?ms)^func.func @(?!{prefix}).*?^}}", "", text)
            options = f"--autosched=device={chip} trials=0"
            yield run("autosched-opt", options, given=text.encode())


def compile_draws(chip, draws):
    limits = f"device={chip} max-scratch-bytes=65536 max-spills=65536"
    first = [f"--autosched-set-device={limits}", "--autosched-prepare"]
    last = [f"--autosched-{stage}" for stage in ("apply", "plan", "lower")]
    for start in range(0, draws, BATCH):
        generator = random.Random(f"{chip} {start}")
        numbers = range(start, min(start + BATCH, draws))
        text = "\n".join(draw_function(generator, number) for number in numbers)
        tasks = run(
            "autosched-opt", *first, "--autosched-partition", given=text.encode()
        )
        scheduled = run("autosched-test-draw", "-", str(start), given=tasks)
        yield run("autosched-opt", *last, given=scheduled)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="to work in")
parser.add_argument("workloads", type=Path)
parser.add_argument("--draws", type=int, default=1000, help="for each chip")
parser.add_argument("--entry-prefix", default="", help="of the workloads' functions")
parser.add_argument("--chips", nargs="+", default=["gfx803", "gfx950", "gfx1100"])
options = parser.parse_args()
options.folder.mkdir(exist_ok=True)

is_clear = True
for chip in options.chips:
    kernels, found = 0, []
    for source in (
        compile_workloads(chip, options.workloads, options.entry_prefix),
        compile_draws(chip, options.draws),
    ):
        for lowered in source:
            count, lines = disassemble(lowered, options.folder)
            kernels += count
            found += find_errata(chip, lines)
    verdict = f"{len(found)} such as {found[0]}" if found else "none with an erratum"
    print(f"{chip}: {kernels} kernels, {verdict}", flush=True)
    is_clear &= not found
sys.exit(not is_clear)
