# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir %{lib}
"""No output replaces an input or a database, however the two are spelled or linked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

OPTIONS = "device=gfx942 entry=sum measure=model"
PLUGIN = f"--load-pass-plugin={sys.argv[2]}/AutoschedPlugin.so"
SCHEDULE = "mine/map_1000_add.schedule.mlir"


def ours(output, options="", source="in.mlir"):
    return ["autosched-opt", source, "-o", output, f"--autosched={OPTIONS} {options}"]


def stock(output, options="", source="in.mlir"):
    pipeline = f"--pass-pipeline=builtin.module(autosched{{{OPTIONS} {options}}})"
    return ["mlir-opt", source, "-o", output, PLUGIN, pipeline]


def read_all():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(command, reason="would overwrite", **streams):
    before = read_all()
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)
    assert result.returncode == 1 and reason in result.stderr, result
    assert "task(s) for" not in result.stderr, result
    assert read_all() == before, command


def spell(path):
    yield from (path, os.path.abspath(path), f"here/mine/../{path}")
    for link in (os.symlink, os.link) if os.path.exists(path) else (os.symlink,):
        link(path, "link")
        yield "link"
        os.remove("link")


shutil.copy(sys.argv[1], "in.mlir")
os.symlink(".", "here")
subprocess.run(ours("/dev/null", "db=t.db dump=mine report=/dev/null"), check=True)
subprocess.run(["mlir-opt", "in.mlir", "--emit-bytecode", "-o", "in.bc"], check=True)

for path, options in [
    ("in.mlir", ""),
    ("t.db", "db=t.db"),
    ("t.db", ""),
    ("new.db", "db=new.db"),
    (SCHEDULE, "schedules=mine"),
    (SCHEDULE, "dump=mine"),
]:
    for name in spell(path):
        refused(ours(name, options))
        refused(ours("out", f"{options} report={name}"))
    refused(stock("out", f"{options} report={path}"))
    if not path.startswith("mine"):
        refused(stock(path, options))

refused(ours("out", "report=./out"))
refused(ours("absent/../in.mlir"), "No such file")
refused(stock("out", "report=in.bc", "in.bc"))
refused(["mlir-opt", PLUGIN, "in.mlir", "-o=t.db"])
with open("in.mlir") as source:
    refused(ours("in.mlir", source="-"), stdin=source)
    refused(ours("out", "report=in.mlir", source="-"), stdin=source)
with open("t.db", "a") as database:
    refused(ours("-", "db=t.db"), stdout=database)
    refused(["autosched-db", "export", "t.db"], "is read", stdout=database)

# The names of the kernels' files are known only after the search.
for target in ("in.mlir", "t.db"):
    Path("mine/map_1000_add.s").unlink()
    Path("mine/map_1000_add.s").symlink_to(f"../{target}")
    before = Path(target).read_bytes()
    result = subprocess.run(ours("out", "dump=mine"), capture_output=True, text=True)
    assert result.returncode == 1 and "would overwrite" in result.stderr, result
    assert Path(target).read_bytes() == before
