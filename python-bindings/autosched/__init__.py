"""Finds fast GPU kernels for PyTorch, ONNX and MLIR programs.

tuned = autosched.tune(model, (x,), device="mi300x", db="tuning.db")
y = tuned(x)

`frontends` turns a source into a `Program`. `_compiler` has `_jobs` compile that in
a child process, and gives a `Model`, which `_arrays` hands its inputs to. Only `_core`,
a thin layer over the C API, is native code.
"""

from . import _core
from ._arrays import DeviceArray, TensorType
from ._cache import CacheUsage, cache_usage, clear_cache
from ._compiler import (
    Compiled,
    Device,
    Interrupted,
    Task,
    compile,
    devices,
    tasks,
    tune,
)
from ._database import Best, CurvePoint, Database, Trial
from ._errors import (
    ArgumentError,
    AutoschedWarning,
    CompileError,
    Diagnostic,
    Error,
    NoDeviceError,
    RunError,
    WrongChipError,
)
from ._explanation import Explanation, GraphReport, explain
from ._model import Model, Timing, load
from ._program import Program
from ._session import InferenceSession, NodeArg
from .frontends import import_model
from .report import Report, TaskReport

__version__ = _core.VERSION

__all__ = [
    "ArgumentError",
    "AutoschedWarning",
    "Best",
    "CacheUsage",
    "CompileError",
    "Compiled",
    "CurvePoint",
    "Database",
    "Device",
    "DeviceArray",
    "Diagnostic",
    "Error",
    "Explanation",
    "GraphReport",
    "InferenceSession",
    "Interrupted",
    "Model",
    "NoDeviceError",
    "NodeArg",
    "Program",
    "Report",
    "RunError",
    "Task",
    "TaskReport",
    "TensorType",
    "Timing",
    "Trial",
    "WrongChipError",
    "cache_usage",
    "clear_cache",
    "compile",
    "devices",
    "explain",
    "import_model",
    "load",
    "tasks",
    "tune",
]
