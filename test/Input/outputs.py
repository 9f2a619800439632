# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""An output that cannot be finished leaves the last good one, and nothing else."""

import resource
import signal
import subprocess
import sys
from pathlib import Path


def limit_files():
    """Writing fails after 100 bytes, as it would on a full disk."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def fails(command, reason, **options):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 1 and reason in result.stderr, result
    assert before == {path: path.read_bytes() for path in Path().iterdir()}, command


tune = ["autosched-opt", sys.argv[1], "--autosched=device=gfx942 entry=sum trials=0"]
run = ["autosched-run", "tuned.mlir"]
for command in (
    [*tune, "-o", "tuned.mlir"],
    [*run, "--output=y.npy"],
    [*run, "--json=run.json"],
    [*run, "--save=sum.model"],
):
    subprocess.run(command, check=True)
    copy = [*tune[:2], "-o", "tuned.mlir"] if "-o" in command else command
    fails(copy, "File too large", preexec_fn=limit_files)

fails(
    [*tune[:2], "--autosched=device=gfx9420", "-o", "tuned.mlir"],
    "did you mean 'gfx942'",
)
fails([*tune, "-o", "absent/tuned.mlir"], "cannot write 'absent/tuned.mlir'")
fails([*tune, "-o", "/dev/full"], "No space left on device")

# A link stays a link, and its target keeps its permissions.
Path("link").symlink_to("y.npy")
Path("y.npy").chmod(0o600)
old = Path("y.npy").read_bytes()
subprocess.run([*run, "--seed=1", "--output=link"], check=True)
assert Path("link").is_symlink() and Path("y.npy").stat().st_mode & 0o777 == 0o600
assert Path("y.npy").read_bytes() != old
