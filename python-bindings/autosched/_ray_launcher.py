"""Usage: _ray_launcher.py SOCKET RESOURCE=COUNT...

The launcher of one Ray actor. It hands its channel to the process that is connected
to the cluster, and ends with the reason for which the actor did. It runs as a script
with the standard library alone, so that many of them cost little.
"""

import json
import socket
import sys


def main(address: str, *needs: str) -> str:
    request = {name: int(count) for name, count in (need.split("=") for need in needs)}
    with socket.socket(socket.AF_UNIX) as dispatcher:
        try:
            dispatcher.connect(address)
        except OSError:
            return "these options work only inside their `with autosched.ray.actors()`"
        socket.send_fds(
            dispatcher, [json.dumps(request).encode()], [sys.stdin.fileno()]
        )
        return dispatcher.makefile(errors="replace").read()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
