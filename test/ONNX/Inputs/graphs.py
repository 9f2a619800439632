"""Builds ONNX models by calls, and holds them against onnxruntime."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import autosched

OPTIONS = {"device": "gfx942", "on": "emulator", "variants": 1}
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)


class Graph:
    """`g.Relu(x)` adds a node, and `g.ms_Gelu(x)` one of ONNX Runtime's.

    An input is a name, None, or an array or list for an initializer.
    """

    def __init__(self, opset=21, prefix=""):
        self.opset, self.prefix = opset, prefix
        self.nodes, self.inputs, self.weights = [], [], []

    def input(self, name, shape, dtype=np.float32):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        return name

    def name(self, x):
        if x is None or isinstance(x, str):
            return x or ""
        array = np.asarray(x)
        if not hasattr(x, "dtype") and array.dtype == float:
            array = array.astype(np.float32)
        name = f"{self.prefix}w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(array, name))
        return name

    def __getattr__(self, op):
        def add(*inputs, outputs=1, **attributes):
            name = f"{self.prefix}{op}{len(self.nodes)}"
            results = [f"{name}:{n}" for n in range(outputs)]
            domain = "com.microsoft" if op.startswith("ms_") else ""
            inputs = [*map(self.name, inputs)]
            self.nodes.append(
                helper.make_node(
                    op.removeprefix("ms_"),
                    inputs,
                    results,
                    name,
                    None,
                    domain,
                    **attributes,
                )
            )
            return results if outputs > 1 else results[0]

        return add

    def graph(self, *outputs):
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return helper.make_graph(self.nodes, "g", self.inputs, results, self.weights)

    def model(self, *outputs):
        opsets = [("", self.opset), ("com.microsoft", 1)]
        return helper.make_model(
            self.graph(*outputs),
            opset_imports=[helper.make_opsetid(*each) for each in opsets],
            ir_version=11,
        )


def run_reference(model, feed):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(
        None, feed
    )


def compare(model, results, expected, steps=0):
    """Integers may be `steps` apart."""
    for output, actual, wanted in zip(
        model.graph.output, results, expected, strict=True
    ):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), output.name
        limit = {"float32": 1e-4, "float16": 1e-2}.get(actual.dtype.name)
        np.testing.assert_allclose(
            actual.astype(float),
            wanted,
            limit or 0,
            limit or steps,
            err_msg=output.name,
        )


def check(model, *feeds, steps=0, compilations=1):
    """One session must give onnxruntime's results for all the feeds."""
    session = autosched.InferenceSession(model, **OPTIONS)
    for feed in feeds:
        compare(model, session.run(None, feed), run_reference(model, feed), steps)
    assert len(session._models) == compilations
    return session
