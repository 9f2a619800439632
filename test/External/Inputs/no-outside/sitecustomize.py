"""Refuses, and notes in OUTSIDE_LOG, any connection or look-up that leaves loopback."""

import os
import socket
import sys

LOCAL = {
    None,
    "",
    "localhost",
    "127.0.0.1",
    "::1",
    "0.0.0.0",
    "::",
    socket.gethostname(),
}


def refuse_outside(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(
        arguments[1], tuple
    ):
        host = arguments[1][0]
    else:
        return
    if host not in LOCAL:
        with open(os.environ["OUTSIDE_LOG"], "a") as log:
            print(sys.argv[0], event, host, file=log)
        raise OSError(f"{host} is outside the test")


sys.addaudithook(refuse_outside)
