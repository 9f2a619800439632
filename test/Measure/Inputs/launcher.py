"""Usage: launcher.py FAULT [ANSWER]: a launcher of autosched-worker that goes wrong.

garbage        bytes that are no frame, in place of the answer
flip           one wrong bit in the answer
huge           a header that claims 4 GB, in its place
killed-worker  the worker of the GPU is killed before the answer is passed on
stalled-worker the same, but it is suspended
killed-node    the answer is the last before the node dies
stalled-node   the same, but the node stays there in silence
down           as killed-node, and the node cannot be started again
version        another version in every header
release        another release in its description

All but the last two happen once in each working folder, by default at the twentieth
answer. The search waits for that, so it cannot end first.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
from frames import VERSION, make_frame, read_frame

fault, fatal = sys.argv[1], int((*sys.argv, 20)[2])
done = Path(f"{fault}.done")
if fault == "down" and done.exists():
    sys.exit(1)
node = psutil.Popen(["autosched-worker", "--serve"], stdout=subprocess.PIPE)
answers = 0
while message := read_frame(node.stdout):
    if fault == "release" and answers == 0:
        message = message[:9] + b"9" + message[10:]
    frame = make_frame(message, VERSION + (fault == "version"))
    # A heartbeat has one byte.
    answers += len(message) > 1
    if answers == fatal and not done.exists():
        done.touch()
        number = signal.SIGSTOP if fault.startswith("stalled") else signal.SIGKILL
        if fault.endswith("-worker"):
            node.children()[0].send_signal(number)
        elif fault.endswith("-node") or fault == "down":
            node.send_signal(number)
        frame = {
            "garbage": b"Connection to box closed.\n",
            "flip": frame[:-1] + bytes([frame[-1] ^ 1]),
            "huge": make_frame(b"", size=2**32 - 1),
        }.get(fault, frame)
    try:
        os.write(1, frame)
    except OSError:
        break
if not message and (status := node.wait()) < 0:
    os.kill(os.getpid(), -status)
