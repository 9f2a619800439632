# RUN: %python %s %{root}/tools %{lib}/../bin %t.json
"""The model's choices for AMD chips have the shape of fast kernels."""

import json
import subprocess
import sys
from pathlib import Path

tools, programs, scratch = map(Path, sys.argv[1:])


def tabulate(workload, *options):
    command = [
        sys.executable,
        tools / "benchmarks/kernel-table.py",
        tools / "workloads" / workload,
    ]
    subprocess.run(
        [*command, *options, "--bin", programs, "--json", scratch], check=True
    )
    return json.loads(scratch.read_text())["devices"]


def get_loop(kernel):
    return kernel["main_loop"] or kernel["whole"]


def get_main_kernel(task):
    return max(task["kernels"], key=lambda kernel: get_loop(kernel)["multiply_adds"])


(device,) = tabulate("gemms.mlir", "--device=gfx803", "--filter=4096x4096x4096_f32")
kernel = get_main_kernel(*device["tasks"])
assert kernel["main_loop"]["multiply_add_share"] >= 0.8, kernel
assert list(kernel["main_loop"]["lds_reads"]) == ["128"], kernel
assert kernel["scratch_bytes"] == 0, kernel

(device,) = tabulate("transformer.mlir", "--device=gfx942", "--filter=attention_1024")
kernel = get_main_kernel(*device["tasks"])
loop = kernel["main_loop"]
assert loop["matrix_multiply_adds"] >= 512 * loop["instructions"], kernel
assert kernel["scratch_bytes"] == 0, kernel

devices = tabulate("resnet50-layers.mlir")
assert [device["chip"] for device in devices] == ["gfx803", "gfx942", "gfx1100"]
for device in devices:
    tasks = [task for task in device["tasks"] if task["name"].startswith("conv2d")]
    assert len(tasks) == 25
    for task in tasks:
        assert all(kernel["scratch_bytes"] == 0 for kernel in task["kernels"]), task
        kernel = get_main_kernel(task)
        # The pixels of an image with three channels are not aligned.
        if "224x224x3" not in task["name"]:
            assert list(get_loop(kernel)["global_loads"]) in (["128"], []), task
        if device["chip"] == "gfx803":
            assert kernel["workgroups_per_cu"] >= 1, task
            assert get_loop(kernel)["multiply_add_share"] >= 0.65, task
