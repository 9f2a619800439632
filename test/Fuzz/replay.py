# RUN: %python %s %S/Inputs
"""Each fuzzer's harness survives its seeds, and all that it has ever found."""

import subprocess
import sys
from pathlib import Path

folders = sorted(Path(sys.argv[1]).iterdir())
assert folders
for folder in folders:
    subprocess.run(
        [f"autosched-replay-{folder.name}", *sorted(folder.iterdir())], check=True
    )
