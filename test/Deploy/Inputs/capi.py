"""autosched-c/Runtime.h through ctypes, as any foreign caller would reach it."""

import ctypes as c
import os

import numpy as np

library = c.CDLL(os.environ["RUNTIME_LIBRARY"])
for name in "GetLastError", "ModelGetName", "ModelGetChip", "ModelGetMetadata":
    getattr(library, f"autosched{name}").restype = c.c_char_p
library.autoschedBufferGetData.restype = c.c_void_p
library.autoschedModelIsParameter.restype = c.c_bool

AUTO, HIP, CUDA, EMULATOR = range(4)
STATUSES = [
    "ok",
    "argument",
    "file",
    "model",
    "no-device",
    "wrong-chip",
    "assertion",
    "error",
]
DTYPES = {0: "bool", 1: "int8", 3: "int32", 4: "int64", 6: "float16", 8: "float32"}


def structure(**fields):
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


Type = structure(element=c.c_int, rank=c.c_size_t, shape=c.POINTER(c.c_int64))
Tensor = structure(type=Type, data=c.c_void_p, on_device=c.c_bool)
DeviceOptions = structure(
    driver=c.c_int, has_ordinal=c.c_bool, ordinal=c.c_int32, library=c.c_char_p,
    hazards=c.c_bool, defers=c.c_bool,
)  # fmt: skip
DeviceInfo = structure(
    driver=c.c_int,
    ordinal=c.c_int32,
    name=c.c_char_p,
    chip=c.c_char_p,
    version=c.c_char_p,
)
Timing = structure(
    emulated=c.c_bool, us=c.c_double * 4, counts=c.c_uint32 * 3, graph=c.c_bool
)


class Error(Exception):
    pass


def call(name, *arguments):
    arguments = [c.c_size_t(a) if isinstance(a, int) else a for a in arguments]
    if status := getattr(library, f"autosched{name}")(*arguments):
        message = library.autoschedGetLastError().decode(errors="replace")
        raise Error(f"{STATUSES[status]}: {message}")


def report(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
        print("ok")
    except Error as error:
        print(error)


class DeviceArray:
    """A copy of `array` that starts `offset` bytes into a buffer."""

    def __init__(self, model, array, offset=0):
        self.shape, self.dtype, self.offset = array.shape, array.dtype, offset
        self.buffer, data = c.c_void_p(), bytes(offset) + array.tobytes()
        self.size = len(data)
        call("BufferCreate", model.handle, self.size, c.byref(self.buffer))
        call("BufferWrite", self.buffer, data, self.size, None)
        self.address = library.autoschedBufferGetData(self.buffer) + offset

    def read(self):
        data = c.create_string_buffer(self.size)
        call("BufferRead", self.buffer, data, self.size, None)
        return np.frombuffer(data.raw[self.offset :], self.dtype).reshape(self.shape)

    def __del__(self, destroy=library.autoschedBufferDestroy):
        destroy(self.buffer)


def describe(arrays):
    tensors = (Tensor * len(arrays))()
    for tensor, array in zip(tensors, arrays, strict=True):
        element = next(number for number, name in DTYPES.items() if name == array.dtype)
        tensor.type = Type(
            element, len(array.shape), (c.c_int64 * len(array.shape))(*array.shape)
        )
        tensor.on_device = isinstance(array, DeviceArray)
        tensor.data = array.address if tensor.on_device else array.ctypes.data
    return tensors


class Model:
    def __init__(self, source):
        self.handle = c.c_void_p()
        if isinstance(source, bytes):
            call("ModelLoadBytes", source, len(source), c.byref(self.handle))
        else:
            call("ModelLoadFile", os.fsencode(source), c.byref(self.handle))

    def __del__(self, destroy=library.autoschedModelDestroy):
        destroy(self.handle)

    def get_types(self, kind):
        types = []
        for index in range(
            getattr(library, f"autoschedModelGetNum{kind}s")(self.handle)
        ):
            call(f"ModelGet{kind}Type", self.handle, index, c.byref(found := Type()))
            types.append(
                (DTYPES[found.element], found.shape[: found.rank] if found.rank else [])
            )
        return types

    def is_parameter(self, index):
        return library.autoschedModelIsParameter(self.handle, c.c_size_t(index))

    def attach(self, driver=EMULATOR, **options):
        call("ModelAttach", self.handle, c.byref(DeviceOptions(driver, **options)))
        return self

    def get_device(self):
        call("ModelGetDevice", self.handle, c.byref(info := DeviceInfo()))
        return info

    def set(self, index, array):
        call("ModelSetParameter", self.handle, index, describe([array]), None)

    def save(self, path):
        call("ModelSaveFile", self.handle, os.fsencode(path))

    def make_results(self, inputs):
        results = []
        for index, (dtype, shape) in enumerate(self.get_types("Result")):
            extents = (c.c_int64 * len(shape))()
            call(
                "ModelInferResultShape",
                self.handle,
                describe(inputs),
                len(inputs),
                index,
                extents,
            )
            results.append(np.full(list(extents), 77, dtype))
        return results

    def call(self, inputs, results, stream=None):
        operands = describe(inputs), len(inputs), describe(results), len(results)
        call("ModelCall", self.handle, *operands, stream)

    def __call__(self, *inputs):
        results = self.make_results(inputs)
        self.call(inputs, results)
        return results

    def benchmark(self, *inputs):
        given = describe(inputs) if inputs else None
        call(
            "ModelBenchmark",
            self.handle,
            given,
            len(inputs),
            None,
            None,
            c.byref(t := Timing()),
        )
        return t
