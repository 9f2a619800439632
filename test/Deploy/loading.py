# RUN: autosched-opt %S/Inputs/models.mlir --autosched="device=gfx1100 entry=add trials=0" \
# RUN:   | autosched-run - --save=%t.gfx1100
# RUN: autosched-opt %S/Inputs/models.mlir --autosched="device=sm_90 entry=add trials=0" \
# RUN:   | autosched-run - --save=%t.sm_90
# RUN: %python %s %t %S/Inputs/version-1.model %{lib}/mock-hip7/libamdhip64.so.7 | FileCheck %s
# RUN: llvm-readelf --needed-libs %{lib}/libAutoschedRuntime.so | not grep -E 'LLVM|MLIR'
"""A model that cannot be used says why, and one that was stored still works."""

import ctypes as c
import os
import sys
from pathlib import Path

import numpy as np
from capi import EMULATOR, HIP, Model, report

prefix, stored, mock = sys.argv[1:]
hip = {"driver": HIP, "library": os.fsencode(mock)}

# CHECK: [11. 22. 33.]
print(Model(stored).attach()(np.float32([1, 2, 3]))[0])

# Models for two chips can be emulated side by side.
first, second = Model(stored).attach(), Model(f"{prefix}.gfx1100").attach()
assert first.benchmark(np.float32([1, 2, 3])).emulated and second.benchmark().emulated

data = Path(stored).read_bytes()
# CHECK-NEXT: file: cannot read '{{.*}}.absent': No such file or directory
report(Model, f"{prefix}.absent")
# CHECK-NEXT: model: cannot load '{{.*}}loading.py': this is not a saved model
report(Model, __file__)
# CHECK-NEXT: model: the saved model is truncated
report(Model, data[:-1])
# CHECK-NEXT: model: the saved model is corrupt
report(Model, data[:-1] + b"?")
# CHECK-NEXT: model: the saved model has version 2, but this release reads up to version 1
report(Model, data[:8] + b"\2" + data[9:])
# CHECK-NEXT: file: cannot write '{{.*}}/model': No such file or directory
report(Model(data).save, f"{prefix}.absent/model")

# The mock has a gfx90a and then a gfx1100.
# CHECK-NEXT: wrong-chip: the model was compiled for gfx942, but the GPU is a gfx90a (Mock Instinct); compile it again with device=gfx90a
report(Model(stored).attach, **hip)
# CHECK-NEXT: wrong-chip: the model was compiled for gfx1100, but the GPU is a gfx90a
report(Model(f"{prefix}.gfx1100").attach, **hip, has_ordinal=True, ordinal=0)
# CHECK-NEXT: wrong-chip: the model was compiled for sm_90, but the GPU is a gfx90a
report(Model(f"{prefix}.sm_90").attach, **hip)
# CHECK-NEXT: wrong-chip: the model was compiled for sm_90, but the emulator runs only AMD chips
report(Model(f"{prefix}.sm_90").attach, EMULATOR)
# CHECK-NEXT: no-device: found no GPU for gfx1100; hip: there is no device 2 among its 2
report(Model(f"{prefix}.gfx1100").attach, **hip, has_ordinal=True, ordinal=2)
# CHECK-NEXT: no-device: found no GPU for gfx942; hip: {{.*}}.absent
report(Model(stored).attach, HIP, library=os.fsencode(f"{prefix}.absent"))

# The mock lacks our kernels. Trying GPU 1 leaves the thread's own GPU as it was.
mock_hip, current = c.CDLL(mock), c.c_int(-1)
mock_hip.hipSetDevice(0)
# CHECK-NEXT: error: cannot load kernel
report(Model(f"{prefix}.gfx1100").attach, **hip)
mock_hip.hipGetDevice(c.byref(current))
assert current.value == 0
# Nor does its error stay behind, for another user of HIP to find.
assert mock_hip.hipGetLastError() == 0
assert (
    mock_hip.hipModuleGetFunction(None, b"none", b"") == mock_hip.hipGetLastError() != 0
)
