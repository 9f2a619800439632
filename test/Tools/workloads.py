# RUN: env PYTHONPATH=%{root}/tools %python %s
"""Tests that the benchmark understands its workloads, and that its check can fail."""

import math
import unittest

from autosched_tools import ROOT
from autosched_tools.cases import make_cases, measure_error
from autosched_tools.comparison import TOLERANCES
from autosched_tools.workloads import read_functions


def read_cases(workload, table=None):
    folder = ROOT / "tools/workloads"
    return make_cases(read_functions(folder / workload, ""), table and folder / table)


class WorkloadTest(unittest.TestCase):
    def test_the_table_agrees_with_the_convolutions(self):
        cases = read_cases("resnet50-layers.mlir", "resnet50-tasks.tsv")
        self.assertEqual((len(cases), sum(case.weight for case in cases)), (25, 53))
        for case in cases:
            image, weights = case.function.arguments[:2]
            self.assertEqual((image.is_parameter, weights.is_parameter), (False, True))
            padded = image.shape[1] + 2 * case.convolution.padding
            side = (padded - weights.shape[0]) // case.convolution.stride + 1
            self.assertIn(f"-> tensor<1x{side}x{side}x", case.function.body)
            self.assertEqual(case.flops, 2 * side * side * math.prod(weights.shape))

    def test_every_product_is_a_case(self):
        cases = read_cases("gemms.mlir")
        self.assertEqual(len(cases), 16)
        for case in cases:
            sizes = case.function.name.split("_")[1].split("x")
            self.assertEqual(case.flops, 2 * math.prod(map(int, sizes)))

    def test_the_tolerance_tells_f32_from_its_faults(self):
        case = max(
            read_cases("gemms.mlir"), key=lambda c: c.function.arguments[0].shape[1]
        )
        a, b = case.make_inputs(seed=0)
        reference = a.astype("float64") @ b.astype("float64")

        def passes(result):
            return measure_error(result, reference) <= TOLERANCES["float32"]

        def to_tf32(x):
            return ((x.view("uint32") + 0x1000) & 0xFFFFE000).view("float32")

        self.assertTrue(passes(a @ b))
        self.assertFalse(passes(a[:, 1:] @ b[1:]))
        self.assertFalse(passes(to_tf32(a) @ to_tf32(b)))
        poisoned = a @ b
        poisoned[-1, -1] = math.nan
        self.assertFalse(passes(poisoned))


unittest.main()
