"""Compiles kernels with clang and runs them in the emulator through its HIP API."""

import ctypes
import subprocess
import tempfile
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

import numpy as np

CHIPS = [
    *("gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"),
    *("gfx1030", "gfx1032", "gfx1100", "gfx1151", "gfx1201"),
]
INPUTS = Path(__file__).parent
OPENCL = ["-cl-std=CL2.0", "-cl-fp32-correctly-rounded-divide-sqrt"]


def is_rdna(chip):
    return chip.startswith("gfx1")


class Target(NamedTuple):
    """A chip and a wave size."""

    chip: str
    lanes: int

    @staticmethod
    def parse(text):
        """Reads `gfx1100`, or `gfx1100/64` for the wave size that is not the default."""
        chip, _, lanes = text.partition("/")
        return Target(chip, int(lanes or (32 if is_rdna(chip) else 64)))

    def compile(self, source, *flags):
        wave = "-mwavefrontsize64" if self.lanes == 64 else "-mno-wavefrontsize64"
        return compile_hsaco(source, self.chip, wave, f"-DWAVE={self.lanes}", *flags)


TARGETS = [Target.parse(x) for x in (*CHIPS, "gfx1030/64", "gfx1100/64", "gfx1201/64")]


def compile_hsaco(source, chip, *flags):
    """Returns the linked code object of an OpenCL, C, LLVM IR or assembly file."""
    language = OPENCL if source.suffix == ".cl" else ["-nostdlibinc"]
    with tempfile.TemporaryDirectory() as folder:
        unlinked, linked = Path(folder, "kernels.o"), Path(folder, "kernels.hsaco")
        target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib"]
        options = ["-O3", "-w", *target, *language, *flags]
        subprocess.run(["clang", *options, "-c", source, "-o", unlinked], check=True)
        subprocess.run(["ld.lld", "-shared", unlinked, "-o", linked], check=True)
        return linked.read_bytes()


def compile_for_host(*sources):
    """Returns the same sources as a library loaded into this process."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "host.so")
        options = [
            "-O0",
            "-w",
            "-fno-crash-diagnostics",
            "-ffp-contract=off",
            "-fPIC",
            "-shared",
        ]
        subprocess.run(["clang", *options, *sources, "-lm", "-o", library], check=True)
        return ctypes.CDLL(str(library))


class HipError(Exception):
    pass


class Device:
    """The emulator as one chip, by default with the hazard checks on.

    `device.hipName(...)` raises if the call fails.
    """

    def __init__(self, path, chip=None, hazards=True):
        self.library = ctypes.CDLL(path)
        self.library.autoschedEmulatorGetLastError.restype = ctypes.c_char_p
        self.library.hipGetErrorName.restype = ctypes.c_char_p
        if chip:
            self.autoschedEmulatorSelectChip(chip.encode())
        self.library.autoschedEmulatorCheckHazards(hazards)

    def __getattr__(self, name):
        def call(*arguments):
            if code := getattr(self.library, name)(*arguments):
                kind = self.library.hipGetErrorName(code).decode()
                message = self.library.autoschedEmulatorGetLastError().decode()
                raise HipError(f"{code} {kind}: {message}")

        return call

    def create(self, name, *arguments):
        """Calls a function whose first parameter receives a handle."""
        handle = c_void_p()
        getattr(self, name)(byref(handle), *arguments)
        return handle

    def load(self, image):
        return self.create("hipModuleLoadData", image)

    def allocate(self, size):
        return self.create("hipMalloc", c_size_t(size))

    def upload(self, array):
        pointer = self.allocate(array.nbytes)
        self.hipMemcpy(pointer, c_void_p(array.ctypes.data), c_size_t(array.nbytes), 1)
        return pointer

    def download(self, pointer, array):
        self.hipMemcpy(c_void_p(array.ctypes.data), pointer, c_size_t(array.nbytes), 2)
        return array

    def launch(self, module, name, grid, block, values, lds=0, stream=None):
        function = self.create("hipModuleGetFunction", module, name.encode())
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        sizes = [*(*grid, 1, 1)[:3], *(*block, 1, 1)[:3]]
        self.hipModuleLaunchKernel(function, *sizes, lds, stream, pointers, None)

    def run(self, module, name, grid, block, *arguments, lds=0):
        """Runs a kernel on arrays, ints and C values, and returns the first array."""
        converters = {np.ndarray: self.upload, int: ctypes.c_int}
        values = [converters.get(type(x), lambda x: x)(x) for x in arguments]
        try:
            self.launch(module, name, grid, block, values, lds)
            return self.download(values[0], np.empty_like(arguments[0]))
        finally:
            for value in values:
                if isinstance(value, c_void_p):
                    self.hipFree(value)


def report(action, *arguments, **keywords):
    """Prints the error that `action` must raise."""
    try:
        action(*arguments, **keywords)
    except HipError as error:
        print(error)
    else:
        raise AssertionError("the call succeeded")
