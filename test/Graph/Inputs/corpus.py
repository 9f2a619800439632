"""Compiles programs of other projects, and checks them in the emulator.

Arguments: the corpus, a path for scratch files, and a pattern for file names.
"""

import re
import sys
from pathlib import Path

from programs import check_program, compile_program, shrink

SMALLER_PRODUCTS = {1000: 100, 654: 78, 540: 60, 516: 68, 514: 66, 512: 64, 500: 52}
SMALLER = {
    "block_llama2_mlp_bf16": {4096: 128, 11008: 344},
    "block_mlp_contract": {4096: 96, 2048: 80, 1024: 64, 512: 48},
    "conv2d_nchw_stride2": {48: 2, 512: 48},
    "conv2d_nhwc_quantized_stride2": {16: 2, 128: 32},
    "matmul_f16_8192": {8192: 192},
    "matmul_f8_static_dynamic": SMALLER_PRODUCTS,
    "matmul_i8_static_dynamic": SMALLER_PRODUCTS,
    "matmul_transpose_a_bf16_skinny": {5120: 160, 32000: 1000},
    "matmul_transpose_b_f16_tuner": {1280: 160, 1024: 128},
    "model_bert_torch": {30522: 100},
    "model_deepseek_r1_decode": {151936: 96, 8960: 80},
}
# Weights that are missing, or all equal, which would hide a wrong index.
WEIGHTS = re.compile(
    r"(%\w+) = arith\.constant (?:dense_resource<__elided__> : (tensor<.*f32>)"
    r"|dense<(?!0\.0+e)[^\"\[>]*> : (tensor<\d+x\d+x.*f32>))\n"
)
PRINTS = re.compile(
    r"(func\.func @kernel\([^)]*\))(.*?)%\w+ = tensor\.cast (%\w+) : (\S+) to.*?return",
    re.DOTALL,
)


def draw_weights(text: str) -> str:
    """Turns the weights of the one function into parameters, which are random."""
    parameters = "".join(
        f"{name}: {elided or splat} {{autosched.parameter}}, "
        for name, elided, splat in WEIGHTS.findall(text)
    )
    text = re.sub(r"dense_resource<__elided__>(?= : .*i64>)", "dense<1>", text)
    return WEIGHTS.sub("\n", text).replace("@forward(", f"@forward({parameters}")


def return_what_is_printed(text: str) -> str:
    text = PRINTS.sub(r"\1 -> \4\2return \3 : \4", text)
    return re.sub(r"call @kernel.*", "", text)


def make_runnable(name: str, text: str) -> str:
    if name.startswith("model_") and name.endswith("_torch"):
        text = draw_weights(text)
    if name == "block_attention_tosa":
        text = return_what_is_printed(text)
    return shrink(text, SMALLER.get(name, {})) if name in SMALLER else text


def main(corpus: Path, scratch: str, pattern: str) -> None:
    runnable, compiled = Path(f"{scratch}.mlir"), Path(f"{scratch}.compiled.mlir")
    paths = [path for path in corpus.glob("*.mlir") if re.match(pattern, path.stem)]
    assert paths
    for path in sorted(paths):
        text = path.read_text()
        print(path.name, flush=True)
        compile_program(path, compiled)
        runnable.write_text(make_runnable(path.stem, text))
        if runnable.read_text() != text:
            compile_program(runnable, compiled)
        # Dynamic extents get a size that fills no tile, and not the tuned one.
        check_program(runnable, compiled, "--sizes=37")


main(Path(sys.argv[1]), sys.argv[2], sys.argv[3])
