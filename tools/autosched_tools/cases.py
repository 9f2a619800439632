"""What the benchmark compares: each function, its inputs and PyTorch's equivalent."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from . import ToolError
from .workloads import Function

Array = npt.NDArray[np.floating]

ELEMENT_TYPES = {"f16": np.float16, "f32": np.float32}
# The steps of an epilogue that take an argument each, after the filter.
BINARY_STEPS = {"bias": np.add, "residual": np.add, "scale": np.multiply}


@dataclass(frozen=True)
class Convolution:
    """NHWC input and HWCF filter, padded alike on all sides."""

    stride: int
    padding: int


@dataclass(frozen=True)
class Case:
    """A matrix product or convolution of the first two arguments, then an epilogue."""

    function: Function
    flops: int
    weight: int = 1
    convolution: Convolution | None = None
    epilogue: tuple[str, ...] = ()

    def make_inputs(self, seed: int) -> list[Array]:
        generator = np.random.default_rng(seed)
        arguments = self.function.arguments
        inputs = [generator.standard_normal(a.shape, np.float32) for a in arguments]
        # Sums near 1, so that no term of the epilogue is too small to check.
        inputs[1] /= math.sqrt(math.prod(arguments[1].shape[:-1]))
        return [
            values.astype(ELEMENT_TYPES[argument.element_type], copy=False)
            for values, argument in zip(inputs, arguments, strict=True)
        ]

    def apply_epilogue(self, bare: Array, inputs: list[Array]) -> Array:
        operands = iter(inputs[2:])
        for step in self.epilogue:
            if step == "relu":
                bare = np.maximum(bare, 0)
            else:
                bare = BINARY_STEPS[step](bare, next(operands))
        return bare


def measure_error(actual: Array, reference: Array) -> float:
    """Returns the largest error, relative to the element plus the typical element."""
    if actual.shape != reference.shape:
        raise ToolError(f"the result's shape is {actual.shape}, not {reference.shape}")
    typical = math.sqrt(np.mean(np.square(reference)))
    error = float(np.max(np.abs(actual - reference) / (np.abs(reference) + typical)))
    return math.inf if math.isnan(error) else error


def make_convolution(function: Function, layer: dict[str, str]) -> Case:
    steps = tuple(step for step in layer["epilogue"].split("+") if step != "none")
    if unknown := set(steps) - {"relu", *BINARY_STEPS}:
        raise ToolError(f"{function.name} has the unknown epilogue {min(unknown)}")
    count = 2 + sum(step in BINARY_STEPS for step in steps)
    if len(function.arguments) != count:
        raise ToolError(f"by the table, {function.name} takes {count} tensors")
    convolution = Convolution(int(layer["stride"]), int(layer["pad"]))
    flops, weight = int(layer["direct_flops"]), int(layer["weight"])
    return Case(function, flops, weight, convolution, steps)


def make_case(function: Function, layers: dict[str, dict[str, str]]) -> Case | None:
    if any(a.element_type not in ELEMENT_TYPES for a in function.arguments):
        return None
    if layer := layers.get(function.name):
        return make_convolution(function, layer) if layer["op"] == "conv2d" else None
    shapes = [argument.shape for argument in function.arguments]
    if "linalg.matmul" in function.body and list(map(len, shapes)) == [2, 2]:
        return Case(function, 2 * math.prod(shapes[0]) * shapes[1][1])
    return None


def make_cases(functions: list[Function], table: Path | None) -> list[Case]:
    """Returns the functions that PyTorch has an equivalent for.

    The row of `table` with id N describes the function task_N.
    """
    try:
        lines = table.read_text().splitlines() if table else []
        rows = csv.DictReader(lines, delimiter="\t", restval="")
        layers = {f"task_{row['id']}": row for row in rows}
        cases = [make_case(function, layers) for function in functions]
    except KeyError as column:
        raise ToolError(f"{table} has no column {column}") from None
    except ValueError as error:
        raise ToolError(f"{table}: {error}") from None
    return [case for case in cases if case]
