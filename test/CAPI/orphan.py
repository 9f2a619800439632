# RUN: rm -rf %t && mkdir %t && %python %s %t
"""A job whose caller dies removes its folder, with the schedules that it was given."""

import os
import subprocess
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
(folder / "schedule-0").touch()
# Nobody writes to this source, so the job waits for it.
os.mkfifo(folder / "source")
command = ["autosched-job", "compile", folder, "model.mlir", "schedule=task"]
with subprocess.Popen(command, stdin=subprocess.PIPE) as job:
    while not (folder / "schedules/task.schedule.mlir").exists():
        assert job.poll() is None
        time.sleep(0.01)
assert not folder.exists(), list(folder.rglob("*"))
