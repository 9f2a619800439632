"""Times PyTorch as autosched-run times us. docs/runtime.md has the method."""

import importlib
import os
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import ToolError
from .cases import Array, Case
from .programs import Json

Tensor = Any


@dataclass(frozen=True)
class Method:
    """As autosched-run reports it."""

    calls_per_graph: int
    parameter_copies: int
    flush_bytes: int
    samples: int
    warmup_samples: int


@dataclass(frozen=True)
class Timing:
    mean_us: float
    stddev_us: float
    median_us: float
    min_us: float

    @staticmethod
    def of(samples_us: list[float]) -> "Timing":
        return Timing(
            statistics.fmean(samples_us),
            statistics.stdev(samples_us) if len(samples_us) > 1 else 0.0,
            statistics.median(samples_us),
            min(samples_us),
        )


def to_torch_order(case: Case, inputs: list[Array]) -> list[Array]:
    """Returns the two operands, those of a convolution indexed as NCHW and FCHW."""
    if not case.convolution:
        return inputs[:2]
    image, weights = inputs[0].transpose(0, 3, 1, 2), inputs[1].transpose(3, 2, 0, 1)
    return [np.ascontiguousarray(image), np.ascontiguousarray(weights)]


def from_torch_order(case: Case, result: Tensor) -> Array:
    values: Array = result.cpu().numpy()
    return values.transpose(0, 2, 3, 1) if case.convolution else values


class Peer:
    """PyTorch on the attached GPU: cuBLAS and cuDNN, or rocBLAS and MIOpen."""

    def __init__(self) -> None:
        # Without this, PyTorch hides the channels-last layout from MIOpen.
        os.environ.setdefault("PYTORCH_MIOPEN_SUGGEST_NHWC", "1")
        try:
            torch = self.torch = importlib.import_module("torch")
        except ImportError as error:
            raise ToolError(f"the benchmark needs PyTorch: {error}") from None
        if not torch.cuda.is_available():
            raise ToolError(f"PyTorch {torch.__version__} sees no GPU")
        torch.set_grad_enabled(False)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.driver = "hip" if torch.version.hip else "cuda"
        self.stream = torch.cuda.Stream()

    def describe(self) -> Json:
        torch = self.torch
        hip, cuda = torch.version.hip, torch.version.cuda
        library = f"HIP {hip}, MIOpen" if hip else f"CUDA {cuda}, cuDNN"
        return {
            "gpu": torch.cuda.get_device_name(0),
            "pytorch": str(torch.__version__),
            "libraries": f"{library} {torch.backends.cudnn.version()}",
        }

    def compute_reference(self, case: Case, inputs: list[Array]) -> Array:
        """Returns the result before the epilogue, from the CPU in float64."""
        operands = [x.astype(np.float64) for x in to_torch_order(case, inputs)]
        result = self._call(case, *map(self.torch.from_numpy, operands))
        return from_torch_order(case, result)

    def list_layouts(self, case: Case) -> list[str]:
        return ["NCHW", "NHWC"] if case.convolution else ["row-major"]

    def time(
        self, case: Case, inputs: list[Array], layout: str, method: Method
    ) -> tuple[Timing, Array]:
        """Times the bare operation, and returns its result too."""
        torch = self.torch
        form = torch.channels_last if layout == "NHWC" else torch.contiguous_format
        operands, copies = to_torch_order(case, inputs), []
        for values, argument in zip(operands, case.function.arguments[:2], strict=True):
            tensor = torch.from_numpy(values).cuda()
            count = method.parameter_copies if argument.is_parameter else 1
            copies.append([tensor.clone(memory_format=form) for _ in range(count)])

        def call(index: int) -> Tensor:
            return self._call(case, *(x[index % len(x)] for x in copies))

        graph, result = self._capture(call, method.calls_per_graph)
        timing = Timing.of(self._take_samples(graph, method))
        return timing, from_torch_order(case, result)

    def _call(self, case: Case, first: Tensor, second: Tensor) -> Tensor:
        if conv := case.convolution:
            conv2d = self.torch.nn.functional.conv2d
            return conv2d(first, second, stride=conv.stride, padding=conv.padding)
        return self.torch.matmul(first, second)

    def _capture(self, call: Callable[[int], Tensor], count: int) -> tuple[Any, Tensor]:
        cuda = self.torch.cuda
        # The libraries choose their algorithms and allocate in the first calls,
        # which they cannot do during a capture.
        cuda.synchronize()
        with cuda.stream(self.stream):
            for index in range(3):
                call(index)
        cuda.synchronize()

        graph = cuda.CUDAGraph()
        with cuda.graph(graph, stream=self.stream):
            # Dropping a result frees its buffer for the next, so that all the
            # calls write to one place, as ours do.
            for index in range(count - 1):
                call(index)
            result = call(count - 1)
        return graph, result

    def _take_samples(self, graph: Any, method: Method) -> list[float]:
        torch = self.torch
        scratch = torch.empty(method.flush_bytes, dtype=torch.uint8, device="cuda")
        events = [
            (torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True))
            for _ in range(method.warmup_samples + method.samples)
        ]
        torch.cuda.synchronize()
        # Nothing is awaited until all is queued, so the GPU never waits for Python.
        with torch.cuda.stream(self.stream):
            for start, end in events:
                if method.flush_bytes:
                    scratch.zero_()
                start.record()
                graph.replay()
                end.record()
        torch.cuda.synchronize()
        return [
            1000 * start.elapsed_time(end) / method.calls_per_graph
            for start, end in events[method.warmup_samples :]
        ]
