"""A small convolutional classifier in ONNX: `onnx_models.py FILE` writes it."""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def make_model(nodes, inputs, outputs, weights=None, opset=18):
    graph = helper.make_graph(
        nodes,
        "a graph",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [helper.make_tensor_value_info(*each) for each in outputs],
        [
            numpy_helper.from_array(array, name)
            for name, array in (weights or {}).items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def make_classifier(opset=18):
    random = np.random.default_rng(0)
    shapes = {"filter": (8, 3, 3, 3), "bias": (8,), "dense": (10, 8 * 4 * 4)}
    weights = {k: random.standard_normal(s, np.float32) / 4 for k, s in shapes.items()}
    node = helper.make_node
    nodes = [
        node("Conv", ["image", "filter", "bias"], ["conv"], pads=[1] * 4),
        node("Relu", ["conv"], ["relu"]),
        node("MaxPool", ["relu"], ["pool"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Reshape", ["pool", "flat_shape"], ["flat"]),
        node("Gemm", ["flat", "dense"], ["scores"], transB=1),
    ]
    return make_model(
        nodes,
        [("image", TensorProto.FLOAT, ["batch", 3, 8, 8])],
        [("scores", TensorProto.FLOAT, ["batch", 10])],
        {**weights, "flat_shape": np.array([-1, 128])},
        opset,
    )


if __name__ == "__main__":
    onnx.save(make_classifier(), sys.argv[1])
