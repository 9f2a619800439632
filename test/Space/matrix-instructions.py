# RUN: %python %s %t
"""Each chip's model picks its instruction for a type, or a remark says why not."""

import re
import subprocess
import sys
from pathlib import Path

CASES = [
    ("gfx908", "bf16", "f32", r"v_mfma_f32_\w+bf16"),
    ("gfx90a", "f16", "f32", r"v_mfma_f32_\w+f16"),
    ("gfx90a", "f64", "f64", r"v_mfma_f64_16x16x4f64"),
    ("gfx942", "f16", "f32", r"v_mfma_f32_\w+_f16"),
    ("gfx942", "f32", "f32", r"v_mfma_f32_\w+_f32"),
    ("gfx942 tf32=true", "f32", "f32", r"v_mfma_f32_\w+_xf32"),
    ("gfx942", "f8E4M3FNUZ", "f32", r"v_mfma_f32_\w+_fp8_fp8"),
    ("gfx950", "f8E5M2", "f32", r"v_mfma_f32_\w+_f8f6f4"),
    ("gfx1100", "i8", "i32", r"v_wmma_i32_16x16x16_iu8"),
    ("gfx1201", "f8E4M3FN", "f32", r"v_wmma_f32_16x16x16_fp8_fp8"),
    ("gfx906", "f16", "f32", r"v_dot2_f32_f16"),
    ("gfx1030", "i8", "i32", r"v_dot4c?_i32_i8"),
    ("gfx900 reorder=false", "f16", "f16", r"v_pk_fma_f16"),
    ("sm_80", "f16", "f32", r"(?s)cp\.async.*ldmatrix.*\.trans.*mma\.sync"),
    ("sm_90 tf32=true", "f32", "f32", r"mma\.sync.*tf32"),
    ("sm_90", "f8E4M3FN", "f32", r"(?s)\.version 8\.4.*mma\.sync.*e4m3"),
]
REASONS = [
    ("gfx906", "f16", "f32", "gfx906 has none"),
    ("gfx942", "f8E4M3FN", "f32", "its 8-bit floats are f8E4M3FNUZ and f8E5M2FNUZ"),
    ("gfx950", "f8E5M2FNUZ", "f32", "its 8-bit floats are f8E4M3FN and f8E5M2"),
    ("gfx1100", "f32", "f32", "f32 times f32 to f32; precision=f16 would allow"),
    ("sm_90", "f32", "f32", "tf32=true or precision=f16 would allow them"),
    ("gfx942 reorder=false", "f16", "f32", "reorder=false forbids"),
    ("gfx942", "i16", "i32", "has none that adds i16 times i16 to i32"),
]


def compile_product(folder, device, factor, total):
    text = (Path(__file__).parent / "Inputs/product.mlir").read_text()
    result = subprocess.run(
        ["autosched-opt", f"--autosched=device={device} trials=0 dump={folder}"],
        input=text.replace("TYPE", factor).replace("SUM", total),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    files = [path for path in folder.iterdir() if path.suffix in (".s", ".ptx")]
    return "".join(path.read_text() for path in files), result.stderr


for number, (*problem, expected) in enumerate(CASES + REASONS):
    code, said = compile_product(Path(sys.argv[1]) / str(number), *problem)
    remark = re.search("remark: no matrix instructions for @matmul.*", said)
    has_instructions = bool(re.search(r"v_mfma|v_wmma|mma\.sync", code))
    assert has_instructions == (not remark), (problem, said)
    if number < len(CASES):
        assert re.search(expected, code), (problem, said)
    else:
        assert remark and expected in remark[0], (problem, said)
