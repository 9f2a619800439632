# RUN: %python %s %t
"""What upstream's bufferization makes of a network compiles to the same values."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "Inputs"))
from networks import Network

BUFFERIZE = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--canonicalize",
]

original, compiled = f"{sys.argv[1]}.mlir", f"{sys.argv[1]}.compiled.mlir"
text = "".join(
    Network(seed, axes).draw(f"seed{seed}", depth=4)
    for seed, axes in enumerate(["nchw", "nhwc", "nchw"])
)
subprocess.run(
    ["mlir-opt", *BUFFERIZE, "-o", original], input=text.encode(), check=True
)
assert "tensor." not in Path(original).read_text()
options = "--autosched=device=gfx942 trials=0"
subprocess.run(["autosched-opt", original, options, "-o", compiled], check=True)
assert "autosched.host_op" not in Path(compiled).read_text()
subprocess.run(
    ["autosched-run", compiled, "--on=emulator", f"--check={original}"], check=True
)
