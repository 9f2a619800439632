"""Compares a kernel table with what LLVM's tools read from the code objects."""

import json
import re
import subprocess
import sys
from pathlib import Path

table, dump = map(Path, sys.argv[1:])
for device in json.loads(table.read_text())["devices"]:
    folder = dump / device["device"]
    kernels = {k["name"]: k for task in device["tasks"] for k in task["kernels"]}
    assert kernels and set(kernels) == {path.stem for path in folder.glob("*.hsaco")}
    for name, kernel in kernels.items():
        path = folder / f"{name}.hsaco"
        notes = subprocess.check_output(["llvm-readelf", "--notes", path], text=True)
        for key, field in [
            ("vgprs", "vgpr_count"),
            ("lds_bytes", "group_segment_fixed_size"),
            ("scratch_bytes", "private_segment_fixed_size"),
        ]:
            assert re.search(rf"\.{field}: +{kernel[key]}$", notes, re.M), (name, key)
        code = subprocess.check_output(["llvm-objdump", "-d", path], text=True)
        multiply_adds = re.findall(r"v_(?:dual_)?(?:mac|mad|fmac|fma)_f32", code)
        assert kernel["whole"]["multiply_adds"] == len(multiply_adds), name
