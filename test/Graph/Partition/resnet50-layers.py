# RUN: autosched-opt %{workloads}/resnet50-layers.mlir --autosched-prepare --autosched-partition \
# RUN:   | %python %s %{workloads}/resnet50-tasks.tsv
"""Each layer is one task, with the name and the count that its table row gives."""

import csv
import re
import sys
from pathlib import Path

module = sys.stdin.read()
flops = dict(re.findall(r"private @(\w+)\(.*flops = (\d+)", module))
rows = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines(), delimiter="\t"))
assert len(rows) == 29

for row in rows:
    if row["op"] == "softmax":
        continue
    host = re.search(rf"@task_{row['id']}\(.*\n(.*)\n *return", module)
    assert host, f"layer {row['id']} is more than one op"
    task = re.search(r"call @(\w+)", host[1])[1]
    assert flops[task] == row["direct_flops"], task
    if row["op"] == "conv2d":
        name = "conv2d_{hw}x{hw}x{cin}_{cout}_k{kernel}s{stride}".format(**row)
        epilogue = [word for word in row["epilogue"].split("+") if word != "none"]
        assert task == "_".join([name, *epilogue]), task
