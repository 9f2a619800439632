"""Holds autosched against PyTorch on the samples of its OpInfo database.

An op may be refused when it is imported. Whatever is imported must compile and give
PyTorch's result. OpInfo's numbers are small and finite, so each first sample is tried
again with NaNs and infinities, or with integers from the whole range of their type.
"""

import argparse
import faulthandler
import itertools
import math
import multiprocessing
import random
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import opinfo_table
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import autosched

DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "uint8": torch.uint8,
    "bool": torch.bool,
}
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 1.6e-2, torch.float64: 1e-7}
OPS = {op.full_name: op for op in op_db}
# Their results are whatever the memory held.
UNINITIALIZED = re.compile(r"(new_)?empty")
# Their inputs give sizes, so large ones would take all memory.
TAKES_COUNTS = {"bincount", "nn.functional.one_hot", "repeat_interleave"}
# What a NaN or an infinity becomes as an integer is undefined.
CASTS_TO_INTEGERS = {"byte", "char", "int", "long", "short"}
# In PyTorch an infinity becomes NaN or not by chance: by its place in a running mean
# or an FFT, or by whether a weight near 0 is rounded to that.
WITHOUT_INFINITIES = {
    "fft.rfft",
    "native_group_norm",
    "native_layer_norm",
    "nn.functional.interpolate.bicubic",
    "std_mean",
    "stft",
    "var_mean",
}
SECONDS_FOR_AN_OP = 600
CHIPS = ["gfx942", "gfx1100", "gfx90a", "gfx1201", "gfx803"]
# Which of equal elements these give is left open. Each has the place of its `dim`.
BREAKS_TIES = {"topk": 1, "kthvalue": 1, "mode": 0}
# Of a random op. Equal distributions are further apart once in 10^5 tries.
DRAWS, MOST_DISTANCE = 128, 0.31


class Samples(torch.nn.Module):
    """Calls an op once for each sample. Their tensors are its inputs."""

    def __init__(self, op, samples):
        super().__init__()
        self.op = op
        self.leaves, self.spec = pytree.tree_flatten(
            samples, lambda x: type(x) is torch.Size
        )

    def get_inputs(self, device="cpu"):
        return tuple(x.to(device, copy=True) for x in self.leaves if torch.is_tensor(x))

    def forward(self, *tensors):
        given = iter(tensors)
        leaves = [next(given) if torch.is_tensor(x) else x for x in self.leaves]
        samples = pytree.tree_unflatten(leaves, self.spec)
        return [
            pytree.tree_leaves(self.op(*args, **kwargs)) for args, kwargs in samples
        ]


def list_extremes(op, dtype):
    if not dtype.is_floating_point:
        whole = {torch.uint8: [255, 200, 128], torch.int64: [2**60 + 3, -(2**40) - 1]}
        return [] if op.name in TAKES_COUNTS else whole.get(dtype, [])
    values = [0.0, -0.0, 60.0, -60.0]
    if op.name not in CASTS_TO_INTEGERS:
        values += [math.nan] + [math.inf, -math.inf] * (
            op.full_name not in WITHOUT_INFINITIES
        )
    return values


def draw_samples(op, dtype, options):
    rng = random.Random(f"{options.seed} {op.full_name} {dtype}")
    found = list(itertools.islice(op.sample_inputs("cpu", dtype), 300))
    samples = [
        ((each.input, *each.args), each.kwargs)
        for each in rng.sample(found, min(options.samples, len(found)))
    ]

    def measure(sample):
        x = sample[0][0]
        is_plain = torch.is_tensor(x) and (x.dtype, x.layout) == (dtype, torch.strided)
        return x.numel() if is_plain else 0

    if (values := list_extremes(op, dtype)) and any(map(measure, samples)):
        (x, *rest), kwargs = max(samples, key=measure)
        x = x.contiguous().clone()
        for value in values:
            x.view(-1)[rng.randrange(x.numel())] = value
        samples.append(((x, *rest), kwargs))
    return samples


def run_pytorch(op, sample, dtype=None):
    """With `dtype`, tensors of floats are converted to that first."""
    module = Samples(op, [sample])
    inputs = [
        x.to(dtype) if dtype and x.is_floating_point() else x
        for x in module.get_inputs()
    ]
    # The CPU's fused attention gives zeros for a query that holds a NaN.
    with sdpa_kernel(SDPBackend.MATH):
        return module(*inputs)[0]


def describe_difference(actual, expected, tolerance):
    if not torch.is_tensor(expected):
        return None if actual == expected else f"{actual} for {expected}"
    actual, expected = torch.as_tensor(actual).cpu(), expected.cpu()
    if expected.is_floating_point() or expected.is_complex():
        # The error is that of docs/architecture.md: a small element has the same
        # absolute error as those beside it.
        finite = expected[expected.isfinite()].abs().double()
        typical = float(finite.median()) if finite.numel() else 0
        bounds = {"rtol": tolerance, "atol": tolerance * max(typical, 0.1)}
    else:
        bounds = {}
    try:
        torch.testing.assert_close(actual, expected, equal_nan=True, **bounds)
    except AssertionError as error:
        return " ".join(str(error).split())
    return None


def compare_choices(op, sample, actual, expected):
    """The values must be PyTorch's, and be found at distinct positions."""
    (x, *args), kwargs = sample
    dim = kwargs.get("dim", [*args, -1, -1][BREAKS_TIES[op.name]])
    if [(y.shape, y.dtype) for y in actual] != [(y.shape, y.dtype) for y in expected]:
        return "results of other types"
    values, positions, wanted = (
        y.cpu().unsqueeze(dim) if y.dim() < x.dim() else y.cpu()
        for y in (*actual, expected[0])
    )
    if x.dim() and (positions.sort(dim).values.diff(dim=dim) == 0).any():
        return "a position is given twice"
    problem = describe_difference(values, x.gather(dim, positions), 0)
    if op.name == "topk" and not kwargs.get("sorted", args[3:4] != [False]):
        values, wanted = values.sort(dim).values, wanted.sort(dim).values
    return problem or describe_difference(values, wanted, 0)


def is_random(draws):
    return not all(
        ((x == y) | (x.isnan() & y.isnan())).all()
        for draw in draws[1:]
        for x, y in zip(draw, draws[0], strict=True)
    )


def compare_draws(op, sample, draws):
    """By the distance of Kolmogorov and Smirnov, in the mean over the elements."""
    # OpInfo seeds each call alike.
    seeds, seed = itertools.count(), torch.manual_seed
    with mock.patch.object(torch, "manual_seed", lambda _: seed(next(seeds))):
        expected = [run_pytorch(op, sample) for _ in draws]
    for index in range(len(expected[0])):
        ours, theirs = ([draw[index] for draw in each] for each in (draws, expected))
        if (ours[0].shape, ours[0].dtype) != (theirs[0].shape, theirs[0].dtype):
            return f"{ours[0].dtype}{summarize(ours[0])} for {theirs[0].dtype}"
        both = torch.stack([x.cpu() for x in ours + theirs]).double()
        # A number that only rounds differently is the same.
        tolerance = (
            TOLERANCES.get(theirs[0].dtype, 1e-4) * theirs[0].is_floating_point()
        )
        both = both.nan_to_num(nan=1e300, posinf=1e299, neginf=-1e299).view(
            len(both), -1
        )
        points = both[::8, None]
        margin = tolerance * points.abs().clamp(min=0.1)
        first, second = both[: len(ours)], both[len(ours) :]
        for low, high in ((first, second), (second, first)):
            excess = (low <= points).double() - (high <= points + margin).double()
            distance = excess.mean(1).amax(0).mean()
            if distance > MOST_DISTANCE:
                return f"distributions that are {distance:.2f} apart"
    return None


def compare(op, sample, actual, expected):
    """Returns what is wrong, if anything is."""
    if len(actual) != len(expected):
        return f"{len(actual)} results for {len(expected)}"
    if op.name in BREAKS_TIES:
        return compare_choices(op, sample, actual, expected)
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if UNINITIALIZED.match(op.name):
            ours, theirs = (
                torch.zeros_like(torch.as_tensor(x)) for x in (ours, theirs)
            )
        tolerance = TOLERANCES.get(getattr(theirs, "dtype", None), 1e-4)
        problem = describe_difference(ours, theirs, tolerance)
        if problem and torch.is_tensor(theirs):
            # PyTorch's own rounding may be the larger error.
            try:
                exact = run_pytorch(op, sample, torch.float64)[index].to(theirs.dtype)
            except RuntimeError:
                return problem
            problem = describe_difference(ours, exact, tolerance) and problem
        if problem:
            return problem
    return None


def is_empty(sample, expected):
    """Whether it has no element to compute, and so does not show that its op works."""
    given = [x for x in pytree.tree_leaves(sample) if torch.is_tensor(x)]
    return (bool(given) and not any(x.numel() for x in given)) or not any(
        x.numel() if torch.is_tensor(x) else 1 for x in expected
    )


def try_samples(op, cases, device):
    """Returns an outcome for each case. One program holds them all, if it can."""
    module = Samples(op, [sample for sample, _ in cases])
    chip = random.Random(op.full_name).choice(CHIPS)
    target = {"device": chip, "on": "emulator"} if device == "cpu" else {}
    stage = "refused"
    try:
        program = autosched.import_model(module, module.get_inputs(device))
        stage = "FAILED"
        compiled = autosched.compile(program, jobs=1, **target)
        torch.manual_seed(0)
        draws = [
            compiled(*module.get_inputs(device))
            for _ in range(DRAWS if "seed" in program.input_names else 1)
        ]
        compiled.model.synchronize()
    except Exception as error:
        if len(cases) > 1:
            return [try_samples(op, [case], device)[0] for case in cases]
        stage = stage if isinstance(error, autosched.CompileError) else "FAILED"
        return [(stage, f"{type(error).__name__}: {error}")]
    problems = [
        compare_draws(op, sample, actual)
        if is_random(actual)
        else compare(op, sample, actual[0], expected)
        for (sample, expected), *actual in zip(cases, *draws, strict=True)
    ]
    return [
        ("WRONG", problem) if problem else ("empty" if is_empty(*case) else "right", "")
        for case, problem in zip(cases, problems, strict=True)
    ]


def summarize(value):
    return f"{list(value.shape)}" if torch.is_tensor(value) else value


def try_op(name, options):
    """Returns the outcomes in each type, and lines about those that are not right."""
    faulthandler.dump_traceback_later(SECONDS_FOR_AN_OP, exit=True)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    op, outcomes, lines = OPS[name], {}, []
    for label in options.types:
        if not op.supports_dtype(DTYPES[label], "cpu"):
            continue
        cases = []
        for sample in draw_samples(op, DTYPES[label], options):
            try:
                cases.append((sample, run_pytorch(op, sample)))
            except Exception:
                continue  # PyTorch refuses some of the extreme samples.
        found = try_samples(op, cases, options.tensors) if cases else []
        outcomes[label] = Counter(outcome for outcome, _ in found)
        for (sample, _), (outcome, detail) in zip(cases, found, strict=True):
            if outcome.isupper() or (outcome == "refused" and options.verbose):
                shapes = pytree.tree_map(summarize, sample)
                lines.append(
                    f"{outcome} {name} {label} {shapes}: {' '.join(detail.split())[:400]}"
                )
    faulthandler.cancel_dump_traceback_later()
    return outcomes, lines


def describe_types(outcomes):
    return ", ".join(
        label + "†" * bool(counts["refused"])
        for label, counts in outcomes.items()
        if counts["right"]
    )


def list_rows(outcomes):
    return {
        name: describe_types(found) or opinfo_table.REFUSED
        for name, found in outcomes.items()
        if any(each["right"] or each["refused"] for each in found.values())
    }


def find_losses(outcomes, table):
    """Lists what the table promises, and is now refused."""
    return [
        f"LOST {name} {label}"
        for name, found in outcomes.items()
        for label, counts in found.items()
        if counts["refused"] and label in table.get(name, "").split(", ")
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of ops; by default all")
    parser.add_argument("--slice", type=int, help="draw this many of them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=3, help="for each type")
    parser.add_argument("--types", nargs="+", default=list(DTYPES), choices=DTYPES)
    parser.add_argument("--tensors", default="cpu", help="cuda runs on the GPU")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show refusals")
    parser.add_argument("--check", type=Path, help="a table that must still hold")
    parser.add_argument("--write", type=Path, help="a table to renew the ops in")
    options = parser.parse_args()

    names = options.names or list(OPS)
    if options.slice:
        names = random.Random(options.seed).sample(names, options.slice)
    outcomes = {}
    # A crash or a hang ends its process, and so the run. CUDA survives no fork.
    context = multiprocessing.get_context(
        "fork" if options.tensors == "cpu" else "spawn"
    )
    with ProcessPoolExecutor(options.jobs, context) as pool:
        results = pool.map(try_op, names, itertools.repeat(options))
        for name, (found, lines) in zip(names, results, strict=True):
            outcomes[name] = found
            print(*lines, sep="\n", end="\n" * bool(lines), flush=True)
    table = list_rows(outcomes)
    if options.write:
        if len(outcomes) < len(OPS):
            table = opinfo_table.parse(options.write.read_text()) | table
        version = torch.__version__.split("+")[0]
        options.write.write_text(opinfo_table.format_table(table, version))
    promised = opinfo_table.parse(options.check.read_text()) if options.check else {}
    losses = find_losses(outcomes, promised)
    print(*losses, sep="\n")
    print(f"Without {'; '.join(opinfo_table.LEFT_OUT).lower()}:")
    print(opinfo_table.describe_share(table))

    totals = sum((c for found in outcomes.values() for c in found.values()), Counter())
    supported = sum(bool(describe_types(found)) for found in outcomes.values())
    print(
        f"{supported} of {len(names)} ops imported; samples: {totals['right']} right, "
        f"{totals['refused']} refused, {totals['WRONG']} wrong, {totals['FAILED']} failed"
    )
    return int(bool(totals["WRONG"] or totals["FAILED"] or losses))


if __name__ == "__main__":
    sys.exit(main())
