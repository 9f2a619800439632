# RUN: autosched-opt %S/Inputs/updates.mlir --autosched="device=gfx942 trials=0" -o %t.mlir
# RUN: autosched-run %t.mlir --save=%t.model
# RUN: %python %s %t.model | FileCheck %s
"""A saved model keeps its state, and changes an input in place or a copy of it."""

import ctypes as c
import sys

import numpy as np
from capi import DeviceArray, Model, Tensor, call, describe, library, report

model = Model(sys.argv[1]).attach(hazards=True)
# CHECK: [True, False, False, True] [('float32', [6, 4]), ('float32', [4, 4])] [0, -1, -1]
print(
    [model.is_parameter(index) for index in range(4)],
    model.get_types("Result"),
    [
        library.autoschedModelGetUpdatedInput(model.handle, c.c_size_t(n))
        for n in range(3)
    ],
)
x = np.float32([1, 2, 3, 4])


def reset():
    model.set(0, np.array(0, np.int64))
    model.set(3, np.zeros(4, np.float32))
    return np.zeros((6, 4), np.float32)


def check(log, square, rows):
    expected = np.outer([n + 1 if n < rows else 0 for n in range(6)], x)
    np.testing.assert_array_equal(log, expected)
    np.testing.assert_allclose(square, np.linalg.matrix_power(expected.T @ expected, 2))


def read_count(model):
    counts = []
    receive = c.CFUNCTYPE(None, c.POINTER(Tensor), c.c_void_p)(
        lambda value, _: counts.append(c.c_int64.from_address(value[0].data).value)
    )
    call("ModelReadParameter", model.handle, 0, receive, None)
    return counts[0]


# Tensors that stay put join the graph. Then they move, and one is misaligned.
square = np.zeros((4, 4), np.float32)
kept = []
for offset in 0, 0, 4:
    kept.append([DeviceArray(model, each, offset) for each in (reset(), x, square)])
    log, row, result = kept[-1]
    for rows in range(1, 7):
        model.call([log, row], [log, result])
        check(log.read(), result.read(), rows)
# CHECK-NEXT: assertion: assertion failed: an index is out of range for a dimension of size 6
report(model.call, [log, row], [log, result])
check(log.read(), result.read(), 6)

# On the host, and into other memory, which leaves the input as it was.
log = reset()
model.call([log, x], [log, square])
longer, square = model(log, x)
check(longer, square, 2)
assert not log[1].any()

# An input that lies in the updated one is read as it was.
log = reset()
log[0] = x
shared, first = DeviceArray(model, log), DeviceArray(model, x)
first.address = shared.address
model.call([shared, first], [shared, square])
check(shared.read(), square, 1)
# CHECK-NEXT: argument: result 1 overlaps input 0
result = DeviceArray(model, square)
result.address = shared.address
report(model.call, [shared, x], [log, result])

# Saving keeps the state, and timing leaves it alone.
model.benchmark()
model.save(sys.argv[1] + "2")
model = Model(sys.argv[1] + "2")
assert read_count(model) == 1
log = shared.read().copy()
check(*model.attach()(log, x), 2)
assert read_count(model) == 2

# A workspace of the caller's.
size = c.c_size_t()
call("ModelInferWorkspaceSize", model.handle, describe([log, x]), 2, c.byref(size))
workspace = DeviceArray(model, np.zeros(size.value, np.int8))
log = reset()
operands = model.handle, describe([log, x]), 2, describe([log, square]), 2
call("ModelCallWithWorkspace", *operands, workspace.address, size.value, None)
check(log, square, 1)
assert workspace.read().any()
# CHECK-NEXT: argument: the workspace has 1 bytes, but the call needs
report(call, "ModelCallWithWorkspace", *operands, workspace.address, 1, None)
