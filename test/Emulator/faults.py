# RUN: %python %s %{emulator} gfx803 | FileCheck %s --check-prefixes=CHECK,GFX803
# RUN: %python %s %{emulator} gfx942 | FileCheck %s
# RUN: %python %s %{emulator} gfx1030 | FileCheck %s
"""Each fault is an error that says where it happened, and spoils nothing after it."""

import ctypes
import sys
from functools import partial

import numpy as np
from hip import INPUTS, Device, compile_hsaco, report

POISON = 0x7FFB7FFB

emulator, chip = sys.argv[1:]
device = Device(emulator, chip, hazards=False)
module = device.load(compile_hsaco(INPUTS / "faults.cl", chip))
run = partial(device.run, module)
out = np.zeros(256, np.int32)

# CHECK: 700 hipErrorIllegalAddress: kernel 'write_global', instruction '{{flat|global}}_store_dword {{.*}}' at byte {{[0-9]+}},
# CHECK-SAME: workgroup (1, 0, 0), thread (127, 0, 0), wave {{1: lane 63|3: lane 31}} writes 4 bytes at global address 0x{{[0-9a-f]+}}, offset 1024 of an allocation of 1024 bytes
report(run, "write_global", [2], [128], out, 1)
# CHECK: workgroup (0, 0, 0), thread (0, 0, 0), wave 0: lane 0 writes {{.*}} offset -4 of an allocation of 1024 bytes
report(run, "write_global", [2], [128], out, -1)
# Of many faults, the first workgroup's is reported.
# CHECK: workgroup (2, 0, 0), thread (0, 0, 0), wave 0: lane 0 writes
report(run, "write_global", [1000], [128], out, 0)
assert run("write_global", [2], [128], out, 0).all()

freed = device.allocate(1024)
device.hipFree(freed)
# CHECK-COUNT-3: 700 {{.*}} lane 0 writes 4 bytes at global address 0x{{[0-9a-f]+}}, outside every allocation
for pointer in freed, ctypes.c_void_p(out.ctypes.data), ctypes.c_void_p():
    report(device.launch, module, "write_global", [1], [128], [pointer, ctypes.c_int()])

# CHECK: 700 {{.*}} 's_load_dword {{.*}} the wave reads 4 bytes {{.*}} offset 1024 of an allocation of 1024 bytes
report(run, "read_scalar", [1], [64], out, out, 256)
# CHECK: 700 {{.*}} 'ds_read_b32 {{.*}} lane {{62|30}} reads 4 bytes at LDS address 0x100, but the workgroup has 256 bytes
report(run, "read_lds", [1], [64], out, 2)
# CHECK: 700 {{.*}} lane 0 reads 4 bytes at scratch address 0x{{[0-9a-f]+}}, but a lane has {{[0-9]+}} bytes
report(run, "read_scratch", [1], [64], out, 100)

# GFX803: 700 {{.*}} lane 0 reads 16 bytes at LDS address 0x4, but gfx803 needs a multiple of 16
if chip == "gfx803":
    report(run, "read_lds_vector", [1], [64], out, 4)
else:
    assert list(run("read_lds_vector", [1], [64], out, 4)[:4]) == [0, 0, 0, 1]

# What nothing wrote is poison. Dynamic LDS makes room for the read that failed.
assert (run("read_lds", [1], [64], out, 2, lds=8)[:64] == POISON).all()
assert (run("read_scratch", [1], [64], out, 0)[:64] == POISON).all()
assert (run("read_register", [1], [64], out)[:64] == POISON).all()
assert (device.download(device.allocate(1024), out.copy()) == POISON).all()

# CHECK: 719 hipErrorLaunchFailure: {{.*}} 's_barrier' {{.*}} wave {{1|2}}: wave 0 ended without reaching this barrier
report(run, "skip_barrier", [1], [128], out, 64)
run("skip_barrier", [1], [128], out, 0)

# CHECK: 702 hipErrorLaunchTimeOut: kernel 'spin', {{.*}} still running after 10000 instructions
device.library.autoschedEmulatorSetInstructionLimit(ctypes.c_uint64(10000))
report(run, "spin", [1], [64], out, 1)
run("spin", [1], [64], out, 0)

# CHECK: 719 {{.*}} 's_trap 2' {{.*}} the kernel trapped
# CHECK: 719 {{.*}} 'v_cubeid_f32 v0, v0, v0, v0' {{.*}} unsupported opcode
# CHECK: 719 {{.*}} unsupported modifier 'mul:2'
# CHECK: 719 {{.*}} unsupported operand 'ttmp0'
# CHECK: 719 {{.*}} '.long 0xffffffff' {{.*}} unsupported opcode
# CHECK: 719 {{.*}} unsupported float mode 0x{{.}}1
# CHECK: 700 {{.*}} no instruction starts at 0xffffffff{{(ffffffff)?$}}
unknown = [f"unknown_{part}" for part in ("opcode", "modifier", "operand", "encoding")]
for name in "trap", *unknown, "round_upwards", "jump_away":
    report(run, name, [1], [64], out)
