# RUN: %python %s %t 0 6
# RUN: %python %s %t 6 3 precision=f16
"""Random networks keep their values in every layout.

Arguments: a path for scratch files, the first seed, a count, and more options.
"""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from networks import Network


def main(scratch: str, first: int, count: int, more: str) -> None:
    original, compiled = Path(f"{scratch}.mlir"), f"{scratch}.compiled.mlir"
    for seed in range(first, first + count):
        axes, other = [("nchw", "nhwc"), ("nhwc", "nchw")][seed % 2]
        layout = "auto" if seed % 3 == 2 else other
        original.write_text(Network(seed, axes).draw(f"seed{seed}", depth=5))
        options = f"--autosched=device=gfx942 trials=0 layout={layout} {more}"
        subprocess.run(["autosched-opt", original, options, "-o", compiled], check=True)
        check = ["--on=emulator", f"--check={original}"]
        subprocess.run(["autosched-run", compiled, *check], check=True)


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), " ".join(sys.argv[4:]))
