"""Copies the object of the first gpu.binary on stdin to stdout."""

import re
import sys

text = re.search(rb'(?:bin|assembly) = "((?:[^"\\]|\\.)*)"', sys.stdin.buffer.read())
if not text:
    sys.exit("no object in the input")
sys.stdout.buffer.write(
    re.sub(
        rb"\\(\\|[0-9A-F]{2})",
        lambda escape: (
            b"\\" if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())
        ),
        text[1],
    )
)
