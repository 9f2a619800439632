"""Holds autosched against ONNX's own tests of its ops.

A test may be refused. Whatever compiles must give the expected outputs.
"""

import argparse
import copy
import faulthandler
import multiprocessing
import random
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case import node
from onnx.reference import ReferenceEvaluator

import autosched

CHIPS = ["gfx942", "gfx1100", "gfx90a", "gfx1201", "gfx803"]
SECONDS_FOR_A_TEST = 300
# What they expect follows from NumPy's random numbers.
RANDOM = re.compile(r"bernoulli|training_dropout(?!_zero_ratio)")


def to_array(data):
    if isinstance(data, onnx.TensorProto):
        return onnx.numpy_helper.to_array(data)
    return np.asarray(data) if isinstance(data, (np.generic, int, float)) else data


def collect():
    """The tests that have numeric tensors and repeatable results."""
    with warnings.catch_warnings(action="ignore"):
        cases = node.collect_testcases(None)
    kept = {}
    for case in cases:
        inputs, outputs = ([*map(to_array, each)] for each in case.data_sets[0])
        graph = case.model.graph
        if (
            not RANDOM.search(case.name)
            and all(
                x.type.HasField("tensor_type") for x in [*graph.input, *graph.output]
            )
            and not any(x.dtype.kind in "OSU" for x in inputs + outputs)
        ):
            kept[case.name] = case, inputs, outputs
    return kept


def compare(actual, expected, case):
    """By the test's tolerances. The expected values have NumPy's roundings, so the
    absolute one grows with large tensors, and a 16-bit float may be two steps off."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"got {actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
    )
    if "float" not in actual.dtype.name:
        return np.testing.assert_array_equal(actual, expected)
    relative = case.rtol
    if actual.itemsize == 2:
        relative = max(relative, 2 * float(ml_dtypes.finfo(actual.dtype).eps))
    actual, expected = actual.astype(float), expected.astype(float)
    typical = np.sqrt(np.mean(np.nan_to_num(expected, posinf=0, neginf=0) ** 2))
    absolute = case.atol * np.clip(np.nan_to_num(typical), 1, 100)
    return np.testing.assert_allclose(actual, expected, relative, absolute)


def find_difference(results, outputs, case):
    try:
        for actual, expected in zip(results, outputs, strict=True):
            compare(actual, expected, case)
    except AssertionError as error:
        return str(error)
    return None


def build_in(model, inputs):
    """Makes all inputs but the first initializers, as real files have them."""
    model = copy.deepcopy(model)
    for value, array in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
    del model.graph.input[1:]
    return model, inputs[:1]


def run(name, has_weights):
    case, inputs, outputs = CASES[name]
    model, inputs = (
        build_in(case.model, inputs) if has_weights else (case.model, inputs)
    )
    faulthandler.dump_traceback_later(SECONDS_FOR_A_TEST, exit=True)
    warnings.simplefilter("ignore")
    try:
        program = autosched.import_model(model, inputs)
    except autosched.CompileError as error:
        return "refused", str(error)
    try:
        chip = random.Random(name).choice(CHIPS)
        results = autosched.compile(program, device=chip, on="emulator")(*inputs)
        results = results if isinstance(results, tuple) else [results]
    except autosched.Error as error:
        return "failed", str(error)
    if not (problem := find_difference(results, outputs, case)):
        return "right", ""
    # Some expansions of an op expect what only the op itself can give.
    names = [value.name for value in model.graph.input]
    own = ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))
    if find_difference(own, outputs, case) and not find_difference(results, own, case):
        return "unsound", "ONNX's evaluator fails it too, and gives our result"
    return "wrong", problem


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the tests' names")
    parser.add_argument(
        "--sample", type=int, help="run only so many, the same each time"
    )
    parser.add_argument("--weights", action="store_true", help=build_in.__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--least", type=float, default=0, help="the percentage right")
    args = parser.parse_args()
    names = [name for name in sorted(CASES) if re.search(args.pattern, name)]
    if args.sample:
        names = sorted(random.Random(0).sample(names, args.sample))
    counts = Counter()
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("fork")) as pool:
        outcomes = pool.map(run, names, [args.weights] * len(names))
        for name, (outcome, why) in zip(names, outcomes, strict=True):
            counts[outcome] += 1
            if outcome != "right":
                print(f"{outcome} {name}: {' '.join(why.split())[:400]}", flush=True)
    share = 100 * counts["right"] / len(names)
    print(f"{len(names)} tests, {share:.1f}% right: {dict(counts)}")
    sys.exit(bool(counts["wrong"] or counts["failed"] or share < args.least))


if __name__ == "__main__":
    CASES = collect()
    main()
