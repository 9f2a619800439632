# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %{inputs}/two-tasks.mlir
"""Exports that were joined, edited or cut off are read rightly, or refused at their line."""

import json
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

options = "--autosched=device=gfx803 measure=model db=source.db"
subprocess.run(["autosched-opt", sys.argv[1], options, "-o", "out"], check=True)
export = subprocess.check_output(["autosched-db", "export", "source.db"])
lines = export.splitlines()


def load(data):
    """Returns the export of what was imported, or else the error."""
    Path("copy.db").unlink(missing_ok=True)
    Path("é dited.jsonl").write_bytes(data)
    run = subprocess.run(
        ["autosched-db", "import", "copy.db", "é dited.jsonl"], capture_output=True
    )
    if run.returncode == 0:
        return subprocess.check_output(["autosched-db", "export", "copy.db"])
    assert run.returncode == 1 and not Path("copy.db").exists(), run
    return run.stderr.decode()


def rewrite(edit):
    return b"\n".join(
        json.dumps(edit(json.loads(line)), sort_keys=True).encode() for line in lines
    )


def to_local_time(row):
    zone = timezone(-timedelta(hours=9, minutes=30))
    return {
        key: str(datetime.fromisoformat(value).astimezone(zone))
        if key.endswith("_at")
        else value
        for key, value in row.items()
    }


MARK = b"\xef\xbb\xbf"
for name, data in {
    "joined": export + export,
    "joined with no line break": export.rstrip() + export,
    "joined with marks": MARK + export.rstrip() + MARK + export,
    "UTF-16": export.decode().replace("\n", "\r\n").encode("utf-16"),
    "annotated": rewrite(lambda row: {**row, "note": ['{"type":"header"']}),
    "in local time": rewrite(to_local_time),
    "with no colon in the zone": export.replace(b'Z"', b'+0000"'),
}.items():
    assert load(data) == export, name

last = f"é dited.jsonl:{len(lines)}: "
for data, error in [
    (export[:-20], "if the row was cut off, delete it"),
    (export[:-20] + export, "if the row was cut off, delete it"),
    (export[:-2] + b',"x":' + b"[" * 100_000, "deeper than the limit of 64"),
    (export[:-2] + b" " * (64 << 20) + b"}", "is over the limit of 67108864"),
    (export.rstrip() + lines[-1], "not one JSON object"),
]:
    message = load(data)
    assert last in message and error in message, message
assert load(b"\n".join(lines[:-1])) == b"\n".join(lines[:-1]) + b"\n"
assert "at line.started_at" in load(export.replace(b'Z"}', b'"}'))
assert "no negative weight" in load(export.replace(b'":2', b'":-2'))
assert "starts as UTF-16" in load(export.decode().encode("utf-16")[:-1])


def end_trials_at(moment):
    return load(rewrite(lambda row: {**row, "ended_at": moment}))


for day in ["2026-13-01", "2026-00-10", "2026-02-29"]:
    assert "at line.ended_at" in end_trials_at(day + "T00:00:00Z"), day
for time in ["24:00:00", "23:60:00", "23:59:61"]:
    assert "at line.ended_at" in end_trials_at(f"2026-01-31T{time}Z"), time
assert b"2028-02-29T23:59:59.000Z" in end_trials_at("2028-02-29T23:59:59Z")
assert b"2017-01-01T00:00:00.500Z" in end_trials_at("2016-12-31T23:59:60.5Z")
