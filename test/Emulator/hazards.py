# RUN: %python %s %{emulator} gfx803 | FileCheck %s
# RUN: %python %s %{emulator} gfx942 | FileCheck %s --check-prefixes=CHECK,GFX942
# RUN: %python %s %{emulator} gfx1030 | FileCheck %s
# RUN: %python %s %{emulator} gfx1100 | FileCheck %s --check-prefixes=CHECK,GFX11
# RUN: %python %s %{emulator} gfx1201 | FileCheck %s --check-prefixes=CHECK,GFX12
"""Each planted hazard is found and located, and its mended twin passes."""

import sys
from ctypes import c_int, c_size_t, c_void_p

import numpy as np
from hip import INPUTS, Device, Target, report

emulator, chip = sys.argv[1:]
device = Device(emulator, chip)
image = Target.parse(chip).compile(INPUTS / "hazards.cl")
module = device.load(image)
out = np.zeros(128, np.int32)


def check(name):
    device.run(module, name, [2], [128], out, 0)
    report(device.run, module, name, [2], [128], out, 1)


# CHECK: 719 {{.*}} kernel 'read_after_write', instruction 'ds_{{read|load}}_b32 {{.*}}' at byte {{[0-9]+}},
# CHECK-SAME: workgroup (0, 0, 0), thread (70, 0, 0), {{.*}} LDS race: lane 6 reads address 0x14, which wave 0 wrote with no barrier in between
check("read_after_write")
# CHECK-NEXT: thread (70, 0, 0), {{.*}} LDS race: lane 6 writes address 0x118, which wave 0 read with
check("write_after_read")
# CHECK-NEXT: thread (64, 0, 0), {{.*}} LDS race: lane 0 writes address 0x2, which wave {{0|1}} wrote with
check("write_after_write")
# CHECK-NEXT: 'ds_add_u32 {{.*}} LDS race: lane 0 updates address 0x0, which wave 0 wrote with
check("atomic_after_write")
# CHECK-NEXT: thread (0, 0, 0), wave 0: unwritten memory: lane 0 reads LDS address 0x1fc, which nothing has written
check("unwritten_lds")

# CHECK-NEXT: global race: lane 0 writes address {{.*}}, offset 4 of {{.*}}, which another workgroup wrote
check("groups_write")
# CHECK-NEXT: global race: lane 0 {{reads|writes}} address {{.*}}, offset {{4|8}} of {{.*}}, which another workgroup {{wrote|read}}
check("groups_read")

# CHECK-NEXT: 'v_mov_b32_e32 v{{[0-9]+}}, [[V:v[0-9]+]]' {{.*}} missing wait: [[V]] is used while 'flat_load_{{dword|b32}} [[V]], {{.*}}' may still be loading it
# CHECK-NEXT: missing wait: v{{[0-9]+}} is used while 'ds_{{read|load}}_b32
# CHECK-NEXT: missing wait: s{{[0-9]+}} is used while 's_load_{{dword|b32}}
for kind in "global", "lds", "scalar":
    check(f"wait_{kind}")

# One load fewer than fills the counter proves nothing.
# CHECK-NEXT: missing wait: v{{[0-9]+}} is used while 'flat_load_{{dword|b32}}
# CHECK-NEXT: missing wait: v{{[0-9]+}} is used while 'ds_{{read|load}}_b32
check("fill_global")
check("fill_lds")

# GFX942-NEXT: wave 0: missing wait: lane 0 reads LDS address 0x0 while 'global_load_lds_dword {{.*}}' of wave 0 may still be loading it
# GFX942-NEXT: wave 0: missing wait: lane 0 writes LDS address 0x0 while {{.*}} of wave 0
# GFX942-NEXT: wave 0: missing wait: lane 0 reads LDS address 0x1fc while {{.*}} of wave 1
if chip == "gfx942":
    for name in "read_own_load", "write_own_load", "read_other_load":
        check(name)

# The last word is unwritten, and so is its copy.
written, partial, copy = device.upload(out), device.allocate(512), device.allocate(512)
device.hipMemset(partial, 0, c_size_t(508))
device.hipMemcpy(copy, partial, c_size_t(512), 3)
# CHECK-NEXT: thread (127, 0, 0), {{.*}} reads global address {{.*}}, offset 508 of an allocation of 512 bytes, which nothing has written
# CHECK-NEXT: 's_load_{{.*}} offset 508 of an allocation of 512 bytes, which nothing has written
for name in "copy", "spread":
    report(device.launch, module, name, [1], [128], [written, copy])
device.launch(module, "copy", [1], [128], [copy, written])
device.launch(module, "copy", [1], [128], [written, copy])
# CHECK-NEXT: thread (2, 0, 0), {{.*}} offset 8 of an allocation of 512 bytes, which nothing has written
device.library.autoschedEmulatorMarkUnwritten(c_void_p(copy.value + 8), c_size_t(4))
report(device.launch, module, "copy", [1], [128], [written, copy])

# A load may be widened over unwritten words, as long as nothing depends on them.
one = device.allocate(16)
device.hipMemset(one, 0, c_size_t(4))
# CHECK-NEXT: '{{global|flat}}_store{{.*}} depends on what '{{global|flat}}_load_{{dwordx4|b128}} {{.*}} offset 12 of an allocation of 16 bytes, which nothing has written
# CHECK-NEXT: '{{global|flat}}_store{{.*}} depends on what
# CHECK-NEXT: '{{global|flat}}_store{{.*}} depends on what
# CHECK-NEXT: 'v_cmp{{.*}} depends on what
# CHECK-NEXT: '{{global|flat}}_store{{.*}} depends on what 's_load_{{dwordx4|b128}}
for name in [
    "store_last",
    "add_last",
    "bound_by_last",
    "branch_on_last",
    "store_last_scalar",
]:
    device.launch(module, name, [1], [1], [written, one, c_int(0)])
    report(device.launch, module, name, [1], [1], [written, one, c_int(1)])
# CHECK-NEXT: depends on what {{.*}} offset 0 of an allocation of 16 bytes, which nothing
report(
    device.launch,
    module,
    "store_last",
    [1],
    [1],
    [written, device.allocate(16), c_int(0)],
)

# Less than half of an aligned load may lie beyond its allocation, if unused.
device.run(module, "store_last", [1], [1], out, out[:3], 0)
# CHECK-NEXT: depends on what {{.*}} offset 12 of an allocation of 12 bytes
report(device.run, module, "store_last", [1], [1], out, out[:3], 1)
# CHECK-NEXT: 700 {{.*}} reads 16 bytes {{.*}} of an allocation of 8 bytes
report(device.run, module, "store_last", [1], [1], out, out[:2], 0)
# At a multiple of 8, it may have been widened from 10 bytes.
ten = device.upload(np.zeros(18, np.int8))
device.launch(
    module, "store_last", [1], [1], [written, c_void_p(ten.value + 8), c_int(0)]
)

# GFX11-NEXT: 'v_wmma{{.*}} on gfx1100, lane 16 must repeat lane 0's part of A
if chip == "gfx1100":
    check("wmma_halves_differ")
# GFX12-NEXT: LDS race: lane 0 reads address 0x1fc, which wave 3 wrote with
# GFX12-NEXT: 702 {{.*}} waits for a barrier that it has not signalled
if chip == "gfx1201":
    check("write_after_signal")
    check("wait_without_signal")

# Unchecked, the emulator's order of waves hides the same faults.
device.library.autoschedEmulatorCheckHazards(False)
for name in "write_after_read", "wait_global", "unwritten_lds":
    device.run(module, name, [2], [128], out, 1)
