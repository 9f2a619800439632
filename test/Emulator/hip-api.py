# RUN: %python %s %{emulator} | FileCheck %s
"""The emulator answers HIP's calls, and refuses wrong ones, as HIP does."""

import ctypes
import struct
import sys
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np
from hip import CHIPS, INPUTS, Device, compile_hsaco, report
from numpy.testing import assert_array_equal

SOURCE = INPUTS / "launches.cl"
device = Device(sys.argv[1])

# CHECK: 100 hipErrorNoDevice: no chip has been selected
report(device.hipGetDeviceCount, byref(c_int()))
# CHECK: 101 hipErrorInvalidDevice: the emulator does not support 'gfx600'; it supports gfx803, gfx900, {{.*}}, gfx1201
report(device.autoschedEmulatorSelectChip, b"gfx600")

# Version 4 takes the sizes from the dispatch packet, version 5 from hidden arguments.
z, y, x = np.indices((6, 10, 21), np.int32)
for chip in [*CHIPS, "gfx942"]:
    device.autoschedEmulatorSelectChip(chip.encode())
    for version in 4, 5:
        image = compile_hsaco(SOURCE, chip, f"-mcode-object-version={version}")
        module = device.load(image)
        found = device.run(module, "identify", [3, 2, 2], [7, 5, 3], np.zeros_like(x))
        assert_array_equal(found, z * 10000 + y * 100 + x)

# CHECK-COUNT-2: emulated gfx942, gfx942:sramecc+:xnack-, 304
for name, target, units in [("", 396, 336), ("R0600", 1160, 388)]:
    raw = ctypes.create_string_buffer(4096)
    getattr(device, "hipGetDeviceProperties" + name)(raw, 0)
    strings = [raw.raw[offset:].split(b"\0")[0].decode() for offset in (0, target)]
    print(*strings, *struct.unpack_from("i", raw, units), sep=", ")

# CHECK: 209 hipErrorNoBinaryForGpu: the code object is for gfx803, but the device is gfx942
report(device.load, compile_hsaco(SOURCE, "gfx803"))
# CHECK: 209 {{.*}} the code object is for gfx942:xnack+, but the device is gfx942:sramecc+:xnack-
report(device.load, compile_hsaco(SOURCE, "gfx942:xnack+"))
# CHECK: 209 {{.*}} needs the undefined symbol 'libraryTable'
report(device.load, compile_hsaco(SOURCE, "gfx942", "-DNEEDS_LIBRARY"))
# CHECK: 200 hipErrorInvalidImage: the image is not an ELF file
report(device.load, b"text")
# CHECK: 200 {{.*}} the image is not a linked AMDGPU code object
report(device.load, image[:16] + struct.pack("H", 1) + image[18:])
# CHECK: 200 {{.*}} malformed code object
report(device.load, image[:32] + struct.pack("Q", 1 << 40) + image[40:])

counts = np.zeros(64, np.int32)
pointer = device.upload(counts)
values = [pointer, c_int(1)]
# CHECK: 500 hipErrorNotFound: the code object has no kernel 'missing'
report(device.launch, module, "missing", [1], [64], values)
# CHECK: 9 hipErrorInvalidConfiguration: cannot launch kernel 'increase': an axis has 0 threads
report(device.launch, module, "increase", [0], [64], values)
# CHECK: 1 hipErrorInvalidValue: {{.*}} 2048 threads, but the limit is 1024
report(device.launch, module, "increase", [1], [64, 32], values)
# CHECK: 719 {{.*}} 128 threads, but it was compiled for at most 64
report(device.launch, module, "increase", [1], [128], values)
# CHECK: 719 {{.*}} the workgroup size is (32, 2, 1), but it was compiled for (64, 1, 1)
report(device.launch, module, "increase", [1], [32, 2], values)
# CHECK: 1 {{.*}} needs 65537 bytes of LDS, but gfx942 has 65536
report(device.launch, module, "increase", [1], [64], values, lds=65537)
# CHECK: 1 {{.*}} cannot access 260 bytes at device address {{.*}} offset 0 of an allocation of 256 bytes
report(device.download, pointer, np.zeros(65, np.int32))
# CHECK: 1 {{.*}} no allocation starts at
report(device.hipFree, c_void_p(pointer.value + 4))
# CHECK: 2 hipErrorOutOfMemory: cannot allocate
report(device.allocate, 1 << 60)

# The arguments may also come as one buffer.
function = device.create("hipModuleGetFunction", module, b"increase")
packed = ctypes.create_string_buffer(struct.pack("Qi", pointer.value, 100))
size = c_size_t(12)
extra = (c_void_p * 5)(1, ctypes.addressof(packed), 2, ctypes.addressof(size), 3)
buffer_launch = (function, 1, 1, 1, 64, 1, 1, 0, None, None, extra)
device.hipModuleLaunchKernel(*buffer_launch)
# CHECK: 1 {{.*}} argument 1 of kernel 'increase' is missing
size.value = 8
report(device.hipModuleLaunchKernel, *buffer_launch)

# A graph keeps the arguments that it captured, and runs only when launched.
stream = device.create("hipStreamCreate")
device.hipStreamBeginCapture(stream, 1)
device.launch(module, "increase", [1], [64], values, stream=stream)
values[1].value = 1000
graph = c_void_p()
device.hipStreamEndCapture(stream, byref(graph))
executable = device.create("hipGraphInstantiate", graph, None, None, c_size_t(0))
device.hipGraphDestroy(graph)
assert (device.download(pointer, counts) == 100).all()

events = [device.create("hipEventCreate") for _ in range(3)]
# CHECK: 400 hipErrorInvalidHandle: {{.*}} event that was recorded
report(device.hipEventElapsedTime, byref(ctypes.c_float()), events[0], events[1])
instructions = []
for event in events:
    device.hipEventRecord(event, stream)
    instructions.append(device.library.autoschedEmulatorGetInstructionCount())
    device.hipGraphLaunch(executable, stream)
assert (device.download(pointer, counts) == 103).all()

# The emulated clock and the instruction count advance alike for equal work.
once, twice = ctypes.c_float(), ctypes.c_float()
device.hipEventElapsedTime(byref(once), events[0], events[1])
device.hipEventElapsedTime(byref(twice), events[0], events[2])
assert once.value > 0 and np.isclose(twice.value, 2 * once.value)
assert instructions[2] - instructions[1] == instructions[1] - instructions[0] > 0

device.hipModuleUnload(module)
# CHECK: 400 {{.*}} not that of a live function
report(device.hipModuleLaunchKernel, *buffer_launch)
# CHECK: 400 {{.*}} not that of a live stream
report(device.hipStreamSynchronize, events[0])
