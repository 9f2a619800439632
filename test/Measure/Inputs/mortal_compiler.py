"""Usage: mortal_compiler.py COMPILER: relays to it, but dies at its third compilation.

The first to run in a working folder is killed, the second aborts, and others live.
"""

import os
import signal
import sys
from pathlib import Path

from frames import read_frame, stand_before, write_frame

search, compiler = stand_before(sys.argv[1])
compilations = 0
for request in iter(lambda: read_frame(search), None):
    # The others ask only for a profile, and are no trials.
    compilations += request.rpartition(b"\0")[2].startswith(b"C")
    for number in (signal.SIGKILL, signal.SIGABRT):
        if compilations == 3 and not (done := Path(f"{number.name}.done")).exists():
            done.touch()
            os.kill(os.getpid(), number)
    write_frame(compiler, request)
    write_frame(search, read_frame(compiler))
