"""Compiles programs and checks each public function in the emulator.

Arguments: a path for the compiled program, then the programs.
"""

import re
import subprocess
import sys
from pathlib import Path

compiled, *programs = sys.argv[1:]
for program in programs:
    options = "--autosched=device=gfx942 trials=0"
    subprocess.run(["autosched-opt", program, options, "-o", compiled], check=True)
    entries = re.findall(r"func\.func @(\w+)", Path(program).read_text())
    assert entries, program
    for entry in entries:
        print(program, entry, flush=True)
        check = [f"--entry={entry}", "--on=emulator", f"--check={program}"]
        subprocess.run(["autosched-run", compiled, *check], check=True)
