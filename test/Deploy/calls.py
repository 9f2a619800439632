# RUN: autosched-opt %S/Inputs/models.mlir --autosched="device=gfx942 trials=0 variants=2 sizes=16" -o %t.mlir
# RUN: autosched-run %t.mlir --entry=layers --save=%t.layers
# RUN: autosched-run %t.mlir --entry=add --save=%t.add
# RUN: autosched-run %t.mlir --entry=look_up --save=%t.look_up
# RUN: %python %s %t %{lib}/libAutoschedEmulator.so 2> %t.errors | FileCheck %s
# RUN: FileCheck %s --check-prefix=LOST < %t.errors
"""A saved model gives numpy's answers for any sizes, wherever its tensors lie."""

import ctypes as c
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from capi import DeviceArray, Model, call, library, report

prefix, hip = sys.argv[1], c.CDLL(sys.argv[2])
random = np.random.default_rng(0)


def draw(*shape):
    return random.uniform(-0.3, 0.3, shape).astype(np.float32)


def check(results, x, w):
    y = x
    for layer in range(5):
        y = y + y @ (w if layer % 2 else np.tanh(w))
    np.testing.assert_allclose(results[0], y, rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(results[1], x)


model, w, x = Model(f"{prefix}.layers"), draw(12, 12), draw(5, 12)
# CHECK: [('float32', [12, 12]), ('float32', [-1, 12])] [('float32', [-1, 12]), ('float32', [-1, 12])]
print(model.get_types("Argument"), model.get_types("Result"))
# CHECK-NEXT: argument: parameter 0 is not set
report(model, x)
model.set(0, w)
model.attach(hazards=True)

# Repeated sizes replay graphs, a larger one moves the workspace under them, and
# many push the first out of the cache.
for rows in [5, 5, 5, 0, 0, 1, 70, 70, 5, 5, 5, *range(80), 5]:
    x = draw(rows, 12)
    check(model(x), x, w)

# Device tensors are used where they are, or through a copy if misaligned.
for offset in 0, 0, 0, 16, 4:
    x = draw(5, 12)
    results = [DeviceArray(model, result, offset) for result in model.make_results([x])]
    model.call([DeviceArray(model, x, offset)], results)
    check([result.read() for result in results], x, w)

w = draw(12, 12)
model.set(0, DeviceArray(model, w))
check(model(x), x, w)
with ThreadPoolExecutor(4) as pool:
    list(
        pool.map(
            lambda x: check(model(x), x, w), [draw(1 + i % 3, 12) for i in range(24)]
        )
    )

# The work goes to the caller's stream: captured there, it runs only with the caller's graph.
stream, graph, executable = c.c_void_p(), c.c_void_p(), c.c_void_p()
inputs = [DeviceArray(model, x)]
results = [DeviceArray(model, result) for result in model.make_results([x])]
assert hip.hipStreamCreate(c.byref(stream)) == hip.hipStreamBeginCapture(stream, 1) == 0
model.call(inputs, results, stream)
# CHECK-NEXT: argument: a call that is captured into a graph needs all tensors on the device
report(model.call, [x], results, stream)
assert hip.hipStreamEndCapture(stream, c.byref(graph)) == 0
assert all((result.read() == 77).all() for result in results)
assert hip.hipGraphInstantiate(c.byref(executable), graph, None, None, None) == 0
assert hip.hipGraphLaunch(executable, stream) == 0
check([result.read() for result in results], x, w)

# Parameters and metadata survive saving and moving. The sizes last used leave no trace.
call("ModelSetMetadata", model.handle, b"names", "wé".encode())
model.save(saved := Path(f"{prefix} é.model"))
copy = Model(saved.read_bytes())
assert library.autoschedModelGetMetadata(copy.handle, b"names").decode() == "wé"
assert library.autoschedModelGetMetadata(copy.handle, None) is None
check(copy.attach().attach()(draw(0, 12)), draw(0, 12), w)
check(copy(x), x, w)
copy.save(again := Path(f"{prefix}.again"))
assert again.read_bytes() == saved.read_bytes()

timings = model.benchmark(), model.benchmark(draw(16, 12)), model.benchmark(*inputs)
assert all(timing.emulated for timing in timings)
assert timings[0].us[0] > 0 and np.isclose(
    timings[0].us[0], timings[1].us[0], rtol=1e-3
)
check(model(x), x, w)

# CHECK-NEXT: argument: got 2 inputs, but the model takes 1
report(model, x, x)
# CHECK-NEXT: argument: input 0 has type 5x11xf32, but the model takes ?x12xf32
report(model, draw(5, 11))
# CHECK-NEXT: argument: input 0 has type 5x12xf16, but the model takes ?x12xf32
report(model, x.astype(np.float16))
# CHECK-NEXT: argument: got 1 result, but the model gives 2
report(model.call, inputs, results[:1])
# CHECK-NEXT: argument: result 1 has type 6x12xf32, but the model gives 5x12xf32
report(model.call, inputs, [results[0], draw(6, 12)])
# CHECK-NEXT: argument: result 1 overlaps input 0
report(model.call, inputs, [results[0], *inputs])
# CHECK-NEXT: argument: argument 1 is not a parameter
report(model.set, 1, x)
# CHECK-NEXT: argument: parameter 0 has type 12x12xf32, not 5x12xf32
report(model.set, 0, x)
# CHECK-NEXT: argument: there is no argument 4294967296
report(model.set, 1 << 32, w)
# CHECK-NEXT: argument: the arguments' shapes do not fit the function, which needs {{.*}}1073741824
# CHECK-NEXT: argument: the sizes overflow for the extents 4611686018427387904
for rows in 1 << 27, 1 << 62:
    inputs[0].shape = (rows, 12)
    report(model.call, inputs, results)
# CHECK-NEXT: argument: a required pointer is null
report(call, "ModelCall", model.handle, None, 1, None, 2, None)
check(model(x), x, w)

# A parameter's extents may be dynamic too.
model = Model(f"{prefix}.add").attach()
for size in 3, 500, 7:
    model.set(1, bias := draw(size))
    np.testing.assert_array_equal(model(bias)[0], 2 * bias)
# CHECK-NEXT: argument: the arguments' shapes do not fit the function
report(model, draw(8))

model = Model(f"{prefix}.look_up").attach()
good, bad = (DeviceArray(model, np.int32([3, 0, last])) for last in (1, 4))
# CHECK-NEXT: assertion: assertion failed: index outside the table
report(model.call, [bad], [result := DeviceArray(model, draw(3))])
# CHECK-NEXT: [13. 10. 11.]
print(model(good)[0])

# A deferred failure is reported once, by whatever comes next.
model.attach(defers=True)
for then in (
    lambda: call("ModelSynchronize", model.handle),
    lambda: model.call([good], [result]),
    lambda: model(np.int32([0, 0, 0])),
    lambda: model.attach(defers=True),
):
    model.call([bad], [result])
    report(then)
    report(then)
# CHECK-NEXT: assertion: assertion failed: index outside the table
# CHECK-NEXT: ok
# CHECK-NEXT: assertion: an earlier call failed, so this one was not made: assertion failed: index outside
# CHECK-NEXT: ok
# CHECK-NEXT: assertion: an earlier call failed
# CHECK-NEXT: ok
# CHECK-NEXT: assertion: assertion failed: index outside the table
# CHECK-NEXT: ok

# So it is for each replay of the caller's graph. A capture leaves it pending.
model.call([bad], [result])
assert hip.hipStreamBeginCapture(stream, 1) == 0
model.call([bad], [result], stream)
assert hip.hipStreamEndCapture(stream, c.byref(graph)) == 0
assert hip.hipGraphInstantiate(c.byref(executable), graph, None, None, None) == 0
for _ in range(2):
    report(call, "ModelSynchronize", model.handle)
    report(call, "ModelSynchronize", model.handle)
    assert hip.hipGraphLaunch(executable, stream) == 0
# CHECK-NEXT: assertion: assertion failed: index outside the table
# CHECK-NEXT: ok
# CHECK-NEXT: assertion: assertion failed: index outside the table
# CHECK-NEXT: ok

# LOST: error: a call of 'look_up' gave wrong results: assertion failed: index outside the table
model = None
