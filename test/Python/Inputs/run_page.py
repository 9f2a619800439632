"""Runs the Python blocks of a Markdown page as one script: `run_page.py PAGE`."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1])
text = page.read_text()
blocks = list(re.finditer(r"(?ms)^```python\n(.*?)^```$", text))
assert blocks, f"{page} has no Python"
scope = {}
for block in blocks:
    # Blank lines keep the page's line numbers in a traceback.
    padding = "\n" * text.count("\n", 0, block.start(1))
    exec(compile(padding + block[1], page, "exec"), scope)
