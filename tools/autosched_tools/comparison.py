"""Checks and times one function on both sides, and lays out the results."""

import dataclasses
import math
import statistics
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from . import ToolError
from .cases import Array, Case, measure_error
from .peer import Method, Peer, Timing
from .programs import Json, Programs
from .tables import format_table

T = TypeVar("T", Method, Timing)

# By the type of the result. Sums in f32 stay under 5e-5, and TF32 reaches 1e-3.
TOLERANCES = {"float32": 2e-4, "float16": 2e-3}

METHOD = """\
Method, the same on both sides: random inputs; a sample is one replay of a graph
of `Calls` calls between two device events; times are medians per call, with the
standard deviation. Calls take `Copies` copies of the weights in turn, and where
there are weights, the cache is flushed before each sample. Ours includes the
epilogue. PyTorch's is the bare operation with TF32 off and cudnn.benchmark on,
in its faster layout; from f16 inputs it writes f16, and we write f32.
Speedup is PyTorch's time over ours. Error is our largest, relative to float64."""


@dataclass(frozen=True)
class Side:
    """One implementation's time, and its error against float64."""

    timing: Timing
    error: float
    is_accurate: bool

    @staticmethod
    def of(timing: Timing, result: Array, reference: Array) -> "Side":
        error = measure_error(result, reference)
        return Side(timing, error, error <= TOLERANCES[result.dtype.name])

    def to_json(self) -> Json:
        error = self.error if math.isfinite(self.error) else None
        accuracy = {"error": error, "accurate": self.is_accurate}
        return dataclasses.asdict(self.timing) | accuracy


@dataclass(frozen=True)
class Comparison:
    case: Case
    method: Method
    ours: Side
    peers: dict[str, Side]
    device: Json

    @property
    def layout(self) -> str:
        """PyTorch's fastest layout. An inaccurate one counts too: it only helps it."""
        return min(self.peers, key=lambda name: self.peers[name].timing.median_us)

    @property
    def ours_us(self) -> float:
        return self.ours.timing.median_us

    @property
    def peer_us(self) -> float:
        return self.peers[self.layout].timing.median_us

    def to_json(self) -> Json:
        return {
            "name": self.case.function.name,
            "weight": self.case.weight,
            "flops": self.case.flops,
            "speedup": self.peer_us / self.ours_us,
            "method": dataclasses.asdict(self.method),
            "ours": self.ours.to_json(),
            "peer_layout": self.layout,
            "peer": {name: side.to_json() for name, side in self.peers.items()},
        }


def pick_fields(kind: type[T], values: Json) -> T:
    return kind(**{f.name: values[f.name] for f in dataclasses.fields(kind)})


@dataclass(frozen=True)
class Run:
    timing: Timing
    method: Method
    result: Array
    device: Json


def time_ours(
    entry: str, inputs: list[Array], programs: Programs, peer: Peer, budget_ms: float
) -> Run:
    output = programs.scratch / "result.npy"
    output.unlink(missing_ok=True)
    arguments = [f"--entry={entry}", f"--on={peer.driver}"]
    for index, values in enumerate(inputs):
        path = programs.scratch / f"argument{index}.npy"
        np.save(path, values)
        arguments.append(f"--input={path}")
    arguments += [f"--output={output}", "--benchmark", "--rotate-parameters"]
    device = programs.run([*arguments, f"--budget-ms={budget_ms}"])
    (run,) = device.pop("functions")
    if run["source"] != "measured":
        raise ToolError(f"our time is {run['source']}, not measured")
    if not run["used_graph"]:
        raise ToolError("the driver captured no graph, so the methods would differ")
    return Run(
        pick_fields(Timing, run), pick_fields(Method, run), np.load(output), device
    )


def compare(
    case: Case, programs: Programs, peer: Peer, *, seed: int, budget_ms: float
) -> Comparison:
    """Times ours, then PyTorch's by the method that autosched-run chose."""
    inputs = case.make_inputs(seed)
    bare = peer.compute_reference(case, inputs)

    run = time_ours(case.function.name, inputs, programs, peer, budget_ms)
    timed = {
        layout: peer.time(case, inputs, layout, run.method)
        for layout in peer.list_layouts(case)
    }

    reference = case.apply_epilogue(bare, inputs)
    ours = Side.of(run.timing, run.result, reference)
    peers = {layout: Side.of(*timed[layout], bare) for layout in timed}
    return Comparison(case, run.method, ours, peers, run.device)


def sum_by_weight(comparisons: list[Comparison]) -> Json:
    ours_us = sum(c.case.weight * c.ours_us for c in comparisons)
    peer_us = sum(c.case.weight * c.peer_us for c in comparisons)
    return {
        "weight": sum(c.case.weight for c in comparisons),
        "flops": sum(c.case.weight * c.case.flops for c in comparisons),
        "ours_us": ours_us,
        "peer_us": peer_us,
        "speedup": peer_us / ours_us,
        "geometric_mean": find_mean_speedup(comparisons),
    }


def find_mean_speedup(comparisons: list[Comparison]) -> float:
    return statistics.geometric_mean(c.peer_us / c.ours_us for c in comparisons)


def format_row(comparison: Comparison) -> list[str]:
    case, ours = comparison.case, comparison.ours
    peer = comparison.peers[comparison.layout]
    speedup = f"{comparison.peer_us / comparison.ours_us:.3f}"
    return [
        case.function.name,
        str(case.weight),
        *(f"{s.timing.median_us:.2f} ±{s.timing.stddev_us:.2f}" for s in (ours, peer)),
        comparison.layout,
        speedup if ours.is_accurate else "WRONG",
        f"{case.flops / comparison.ours_us / 1e3:.0f}",
        f"{ours.error:.0e}",
        str(comparison.method.calls_per_graph),
        str(comparison.method.parameter_copies),
    ]


def format_comparisons(comparisons: list[Comparison], total: Json | None) -> str:
    rows = [
        [
            *("Function", "Weight", "Ours (us)", "PyTorch (us)", "Layout"),
            *("Speedup", "GFLOPS", "Error", "Calls", "Copies"),
        ],
        *map(format_row, comparisons),
    ]
    if total:
        times = [f"{total[key]:.2f}" for key in ("ours_us", "peer_us")]
        gflops = total["flops"] / total["ours_us"] / 1e3
        figures = [*times, "", f"{total['speedup']:.3f}", f"{gflops:.0f}"]
        rows.append(["weighted sum", str(total["weight"]), *figures, "", "", ""])
        rows.append(
            ["geometric mean", *[""] * 4, f"{total['geometric_mean']:.3f}", *[""] * 4]
        )
    return format_table(rows, "<>>><>>>>>")
