"""Counts what one workgroup of any AMD kernel does, in the project's emulator."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

from . import ToolError

RECEIVER = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, POINTER(c_uint64))
# Positions in `Counter`, of include/autosched/Emulator/Counters.h.
INSTRUCTIONS, MATRIX, LDS_CYCLES, LDS_CONFLICT_CYCLES = 2, 4, 18, 19


@dataclass(frozen=True)
class Counts:
    instructions: int
    matrix_instructions: int
    lds_cycles: int
    lds_conflict_cycles: int


class Emulator:
    """Every pointer that a kernel takes is one buffer of zeros."""

    def __init__(self, library: Path, chip: str, buffer_bytes: int) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.autoschedEmulatorGetLastError.restype = c_char_p
        self._call("autoschedEmulatorSelectChip", chip.encode())
        self.library.autoschedEmulatorCountEvents(True)
        self.buffer = c_void_p()
        self._call("hipMalloc", byref(self.buffer), c_size_t(buffer_bytes))
        self._call("hipMemset", self.buffer, 0, c_size_t(buffer_bytes))

    def close(self) -> None:
        self._call("hipFree", self.buffer)

    def count(self, code: bytes, kernel: str, threads: int, pointers: int) -> Counts:
        """Runs the first workgroup alone."""
        module, function = c_void_p(), c_void_p()
        self._call("hipModuleLoadData", byref(module), code)
        self._call("hipModuleGetFunction", byref(function), module, kernel.encode())
        arguments = (c_void_p * pointers)(*[ctypes.addressof(self.buffer)] * pointers)
        shape = (1, 1, 1, threads, 1, 1)
        self._call("hipModuleLaunchKernel", function, *shape, 0, None, arguments, None)
        self._call("hipModuleUnload", module)

        taken = []
        wanted = (INSTRUCTIONS, MATRIX, LDS_CYCLES, LDS_CONFLICT_CYCLES)
        receive = RECEIVER(
            lambda _, name, values: taken.append(Counts(*(values[i] for i in wanted)))
        )
        self.library.autoschedEmulatorTakeCounters(receive, None)
        return taken[-1]

    def _call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, name)(*arguments):
            reason = self.library.autoschedEmulatorGetLastError()
            raise ToolError(f"{name}: {reason.decode(errors='replace')}")
