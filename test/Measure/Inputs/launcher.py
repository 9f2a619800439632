"""Usage: launcher.py FAULT: a launcher of autosched-worker whose output goes wrong.

garbage   bytes that are no frame, in place of the twentieth answer
flip      one wrong bit in that answer
huge      a header that claims 4 GB, in its place
version   another version in every header
release   another release in its description

The first three happen only once in each working folder.
"""

import os
import subprocess
import sys
from pathlib import Path

from frames import VERSION, make_frame, read_frame

fault = sys.argv[1]
worker = subprocess.Popen(["autosched-worker", "--serve"], stdout=subprocess.PIPE)
answers = 0
while message := read_frame(worker.stdout):
    if fault == "release" and answers == 0:
        message = message[:9] + b"9" + message[10:]
    frame = make_frame(message, VERSION + (fault == "version"))
    # A heartbeat has one byte.
    answers += len(message) > 1
    if answers == 20 and not Path(f"{fault}.done").exists():
        Path(f"{fault}.done").touch()
        frame = {
            "garbage": b"Connection to box closed.\n",
            "flip": frame[:-1] + bytes([frame[-1] ^ 1]),
            "huge": make_frame(b"", size=2**32 - 1),
        }.get(fault, frame)
    try:
        os.write(1, frame)
    except OSError:
        break
