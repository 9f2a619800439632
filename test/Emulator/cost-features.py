# RUN: %python %s %t gfx906
"""The cost model's features agree with what the emulator counts, on random draws.

The waves must be exact. A single count may be far off, since LLVM merges accesses and
folds addresses, so only the median ratio of each is bounded.
"""

import json
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from soak import Batch

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
batch = Batch(folder, sys.argv[2], seed=0, size=39)
batch.compile()
batch.call("autosched-run", "lowered.mlir", "--counters", "--json=run.json")
functions = json.loads((folder / "run.json").read_text())["functions"]
counted = {kernel["name"]: kernel for x in functions for kernel in x["kernels"]}

# Only the kernel of a task that has just one is named after it.
ratios = defaultdict(list)
for line in (folder / "draws.txt").read_text().splitlines():
    draw, *profiles = line.split(" | ")
    kernel = counted.get(draw.split(":")[0])
    if len(profiles) != 1 or not kernel:
        continue
    for name, expected in re.findall(r"(\w+)=(\d+)", profiles[0]):
        found = kernel[name] / kernel["launches"]
        if found and int(expected):
            ratios[name].append(int(expected) / found)

assert set(ratios.pop("waves")) == {1}
assert set(ratios) == {"barrier", "lds", "vector_memory", "vector"}
for name, values in ratios.items():
    median = statistics.median(values)
    assert 0.5 <= median <= 2, f"the model expects {median:.2f} times the {name} count"
