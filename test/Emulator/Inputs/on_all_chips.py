"""Usage: on_all_chips.py PREFIX FILE...

Joins files whose function is @main, and checks them on each chip."""

import subprocess
import sys
from pathlib import Path

from hip import CHIPS

prefix, *files = map(Path, sys.argv[1:])
original, lowered = f"{prefix}.original.mlir", f"{prefix}.mlir"
texts = [file.read_text().replace("@main", f"@{file.stem}") for file in files]
Path(original).write_text("\n".join(texts))
for chip in CHIPS:
    options = f"--autosched=device={chip} trials=0"
    subprocess.run(["autosched-opt", original, options, "-o", lowered], check=True)
    flags = ["--on=emulator", f"--check={original}"]
    said = subprocess.check_output(["autosched-run", lowered, *flags], text=True)
    print(f"{chip}: {said.count('check passed')} functions passed")
