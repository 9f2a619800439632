# RUN: %python %s %{inputs}/two-tasks.mlir %t
"""On a terminal the table is redrawn in place, and always fits."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import termios

PROGRAM, OUTPUT = sys.argv[1:]
OPTIONS = "--autosched=device=gfx803 on=emulator jobs=1 trials=3"
COMMAND = ["autosched-opt", PROGRAM, "-o", OUTPUT, OPTIONS]


def draw(rows: int, columns: int) -> tuple[list[list[str]], list[str]]:
    """Returns each live frame, and the lines that are left on the screen."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(COMMAND, stderr=theirs, env=environment) as process:
        os.close(theirs)
        data = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                data += chunk
    assert process.returncode == 0, data

    first, *rest = re.split(r"\x1b\[(\d+)F\x1b\[J", data.decode())
    frames, screen = [], first.splitlines()
    for count, text in zip(map(int, rest[::2]), rest[1::2], strict=True):
        frames.append(screen[-count:])
        screen = screen[:-count] + text.splitlines()
    return frames, screen


frames, screen = draw(rows=24, columns=100)
heading, product, addition, total, status = frames[0]
assert " ".join(heading.split()) == (
    "id name weight latency (us) GFLOPS roofline source trials"
), heading
assert re.fullmatch(r" +0  matmul_24x32x32 +2 .*% +emulated +1", product), product
assert addition.split()[-2:] == ["predicted", "0"], addition
assert total.split()[-2:] == ["predicted", "1"], total
assert re.fullmatch(
    rf"estimated total {total.split()[2]} us \(predicted\), 1 trials in .*, next task 1",
    status,
), status
assert sum("latency (us)" in line for line in screen) == 1, screen
assert screen[0].startswith("autosched: 2 task(s)"), screen

frames, _ = draw(rows=6, columns=40)
assert any("and 1 more" in line for line in frames[0]), frames
assert all(len(frame) < 6 and max(map(len, frame)) < 40 for frame in frames), frames

plain = subprocess.run(COMMAND, stderr=subprocess.PIPE, text=True, check=True).stderr
assert "\x1b" not in plain and plain.count("latency (us)") == 1, plain
