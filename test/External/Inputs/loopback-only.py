"""Usage: unshare --map-root-user --net loopback-only.py COMMAND...

Brings up the new network's only interface, and runs the command. Nothing that it starts
can then reach, or be reached from, anything else.
"""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
assert [name for _, name in socket.if_nameindex()] == ["lo"]
with socket.socket() as handle:
    fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execvp(sys.argv[1], sys.argv[1:])
