# RUN: %python %s %t
"""After a search, times say at which sizes one variant gives way to the next."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

PRODUCT = """
func.func @f(%a: tensor<?x64xf16>, %b: tensor<64x64xf16>, %c: tensor<?x64xf32>)
    -> tensor<?x64xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x64xf16>, tensor<64x64xf16>)
      outs(%c : tensor<?x64xf32>) -> tensor<?x64xf32>
  return %0 : tensor<?x64xf32>
}"""
OPTIONS = "device=gfx942 compute-units=2 variants=2"

folder = Path(sys.argv[1])
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir()
(folder / "f.mlir").write_text(PRODUCT)


def run(*command, text=None):
    result = subprocess.run(
        command, cwd=folder, input=text, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def find_threshold(options):
    """Returns the most rows that the variant for few of them takes."""
    flag = f"--autosched-search={OPTIONS} {options}"
    module = run("autosched-opt", "tasks.mlir", flag, "--mlir-print-local-scope")
    found = re.search(r"autosched.conditions = [^,]*-s0 \+ (\d+)", module)
    return int(found[1]) if found else 0


prepare = "--autosched-prepare=sizes=256 max-sizes=256"
run("autosched-opt", "f.mlir", prepare, "--autosched-partition", "-o", "tasks.mlir")
searched = find_threshold("on=emulator trials=4 db=searched.db")
assert find_threshold("trials=0 db=searched.db") == searched

# Each winner has been timed at the other's size.
lines = run("autosched-db", "export", "searched.db").splitlines()
rows = [json.loads(line) for line in lines]
winners = {"_at_" in row["task_name"]: row for row in rows if row.get("winner")}
small, large = winners[True], winners[False]


def pretend(small_at_large, large_at_small):
    """Has each take so many times as long as the winner there."""
    times = {
        (large["task"], small["sequence"]): small_at_large * large["latency_us"],
        (small["task"], large["sequence"]): large_at_small * small["latency_us"],
    }
    changed = []
    for row in rows:
        time = times.get((row.get("task"), row.get("sequence")))
        changed.append(json.dumps(row | {"latency_us": time} if time else row))
    name = f"{small_at_large}-{large_at_small}.db"
    run("autosched-db", "import", name, "-", text="\n".join(changed))
    return find_threshold(f"trials=0 db={name}")


assert small["sequence"] != large["sequence"]
early, late = pretend(8, 1.2), pretend(1.2, 8)
assert 16 <= early < 64 < late < 256, (early, late)
assert pretend(2, 0.1) == 0
