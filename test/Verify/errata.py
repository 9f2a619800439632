# RUN: %python %s %t %{lib}
"""The verifier and the runtime refuse stored code that holds an erratum, and no other.

Each case is assembled into the padding that follows a kernel.
"""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

PROGRAM = """func.func @f(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = arith.addf %x, %x : tensor<64xf32>
  return %y : tensor<64xf32>
}"""
PAIR, HALF, EARLY, CLAMP = "dual-issue pair", "low half", "cycle early", "its clamp"
BAD_PAIR = "v_dual_mul_f32 v0, v1, v2 :: v_dual_add_f32 v1, v3, v5"
MATRIX = "v_mfma_f32_32x32x64_f8f6f4 v[0:15], v[16:23], v[24:31], v[0:15]"
# The first dword of a pair of one parity, whatever VOP1 or VOP2 on v3 follows.
LIKE_A_PAIR = "0xc8c80501"
CASES = [
    ("gfx1100", BAD_PAIR, PAIR),
    ("gfx1151", "v_dual_fmac_f32 v0, s1, v2 :: v_dual_add_f32 v1, v3, v4", PAIR),
    ("gfx1100", "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v4", PAIR),
    ("gfx1100", "v_dual_mul_f32 v0, v1, v2 :: v_dual_add_f32 v1, v4, v5", None),
    ("gfx1100", "v_dual_mov_b32 v0, s2 :: v_dual_add_f32 v1, s4, v2", None),
    ("gfx1201", BAD_PAIR, None),
    ("gfx950", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[0,1,0]", HALF),
    ("gfx950", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[1,0,1]", HALF),
    ("gfx950", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[0:1] op_sel:[1,0,0]", None),
    ("gfx950", "v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]", HALF),
    ("gfx950", "v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel:[1,1]", None),
    ("gfx942", "v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel:[0,1]", None),
    ("gfx950", f"{MATRIX}\nv_mov_b32 v40, 0", EARLY),
    ("gfx950", f"{MATRIX}\ns_nop 0", None),
    ("gfx950", "v_fmaak_f32 v0, v1, v2, 0xd3b01000\ns_mov_b32 s0, 0xd3b01000", None),
    ("gfx803", "v_subrev_u32 v0, vcc, 0x18c, v0", CLAMP),
    ("gfx803", "v_subrev_u32 v0, vcc, 4, v0", None),
    # Literals are not instructions.
    (
        "gfx1151",
        "\nv_mov_b32 v0, v3\n".join(
            f"{instruction} {LIKE_A_PAIR}"
            for instruction in (
                "s_mov_b32 s0,",
                "s_add_u32 s0, s0,",
                "s_cmp_eq_u32 s0,",
                "s_fmaak_f32 s0, s1, s2,",
                "v_mov_b32 v0,",
                "v_fmaak_f32 v0, v1, v2,",
                "v_fma_f32 v0, v1, v2,",
                "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1,",
                "v_dual_mov_b32 v0, 0 :: v_dual_fmaak_f32 v1, v2, v3,",
                "s_mov_b32 s0,",
            )
        ),
        None,
    ),
]


def run(*command, given=None, **variables):
    return subprocess.run(
        command, input=given, capture_output=True, text=True, env=os.environ | variables
    )


def assemble(chip, code):
    target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    # Where there is no padding, these end the instruction that is cut.
    code = f"s_nop 0\ns_nop 0\n{code}"
    result = run("llvm-mc", *target, "-show-encoding", given=code)
    assert result.returncode == 0, result.stderr
    encodings = re.findall(r"encoding: \[(.*)\]", result.stdout)
    return bytes(int(byte, 16) for byte in ",".join(encodings).split(","))


def plant(lowered, code):
    """Returns the module with `code` at the end of its instructions."""
    text = re.search(r'bin = "([^"]*)"', lowered)[1]
    pieces = re.findall(r"\\..(?<!\\\\.)|\\\\|.", text)
    image = bytearray(
        int(piece[1:], 16) if len(piece) == 3 else ord(piece[-1]) for piece in pieces
    )
    (table,) = struct.unpack_from("<Q", image, 40)
    for header in range(table, len(image), 64):
        flags, _, offset, size = struct.unpack_from("<4Q", image, header + 8)
        if flags & 4:
            image[offset + size - len(code) : offset + size] = code
    # As a release before the mark would have stored it.
    image = image.replace(b"keeps clamps", b" " * 12)
    return lowered.replace(text, "".join(f"\\{byte:02X}" for byte in image))


folder, libraries = Path(sys.argv[1]), sys.argv[2]
folder.mkdir(exist_ok=True)
path = folder / "stored.mlir"
modules = {
    chip: run("autosched-opt", f"--autosched=device={chip} trials=0", given=PROGRAM)
    for chip in {case[0] for case in CASES}
}
for chip, code, erratum in CASES:
    path.write_text(plant(modules[chip].stdout, assemble(chip, code)))
    verifier = run("autosched-opt", path, f"--autosched-verify=device={chip}")
    assert (verifier.returncode != 0) == bool(erratum), (code, verifier.stderr)
    assert not erratum or erratum in verifier.stderr, (code, verifier.stderr)

path.write_text(plant(modules["gfx1100"].stdout, assemble("gfx1100", BAD_PAIR)))
emulated = run("autosched-run", path, "--on=emulator")
assert emulated.returncode == 0, emulated.stderr
assert re.search("warning: .*pair.*compile the model again", emulated.stderr)
attached = run(
    *("autosched-run", path, "--on=hip"),
    LD_LIBRARY_PATH=f"{libraries}/emulated-rocm6",
    AUTOSCHED_EMULATOR="gfx1100",
)
assert attached.returncode != 0
assert re.search("error: .*pair.*compile the model again", attached.stderr)
