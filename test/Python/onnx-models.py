# RUN: %pytest %s
"""ONNX models give what ONNX's reference evaluator does."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_models import make_classifier, make_model
from programs import assert_close, build, random

import autosched

IMAGES = random(2, 3, 8, 8)


def evaluate(model, **inputs):
    return ReferenceEvaluator(model).run(None, inputs)[0]


def test_weights_become_parameters():
    model = make_classifier()
    program = autosched.import_model(model, IMAGES)
    assert list(program.parameters) == ["filter", "bias", "dense"]
    assert program.mlir.count(b"autosched.parameter") == 3
    assert b"dense_resource" not in program.mlir
    assert model == make_classifier()


def test_a_file_with_external_data(tmp_path):
    path = tmp_path / "é b.onnx"
    onnx.save(make_classifier(), path, save_as_external_data=True)
    compiled = build(path, shapes={"image": IMAGES.shape})
    assert_close(compiled(image=IMAGES), evaluate(make_classifier(), image=IMAGES))
    assert str(compiled.model.inputs[0]) == "image: float32[2, 3, 8, 8]"


def test_an_old_exporters_habits():
    model = make_classifier(opset=11)
    bias = model.graph.initializer.pop(1)
    model.graph.node.insert(0, helper.make_node("Constant", [], ["bias"], value=bias))
    for tensor in model.graph.initializer:
        model.graph.input.append(
            helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        )
    compiled = build(model, IMAGES)
    assert {each.name for each in compiled.model.parameters} == {
        "filter",
        "bias",
        "dense",
    }
    assert_close(compiled(IMAGES), evaluate(make_classifier(), image=IMAGES))


def test_an_open_batch_takes_any_size():
    model = make_classifier()
    with pytest.warns(autosched.AutoschedWarning, match="shape of image is open"):
        compiled = build(model)
    for images in (IMAGES, random(5, 3, 8, 8)):
        assert_close(compiled(images), evaluate(model, image=images))


def unary(op, result=TensorProto.FLOAT, operands=(), **attributes):
    weights = {f"operand{index}": value for index, value in enumerate(operands)}
    node = helper.make_node(op, ["x", *weights], ["y"], name="the node", **attributes)
    return make_model(
        [node], [("x", TensorProto.FLOAT, [4])], [("y", result, [4])], weights
    )


def test_unsigned_results_stay_unsigned():
    x = np.array([0, 1, 200, 255], np.float32)
    result = build(unary("Cast", TensorProto.UINT8, to=TensorProto.UINT8))(x)
    assert (result.dtype, result.tolist()) == (np.uint8, [0, 1, 200, 255])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (
            unary("CumSum", operands=[np.array(0)]),
            {},
            "the node: error: a cumulative op",
        ),
        (unary("Unheard"), {}, "the node: error: torch-mlir: .*Unheard"),
        (make_classifier(), {"shapes": {"x": [1]}}, "no input 'x', only image"),
        (make_classifier(), {"shapes": {"image": [1, 4, 8, 8]}}, "does not fit"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(autosched.CompileError, match=message):
        autosched.import_model(model, **options)


@pytest.mark.parametrize(
    "data", [b"", b"not a model", make_classifier().SerializeToString()[:999]], ids=len
)
def test_broken_files(data, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(data)
    with pytest.raises(autosched.CompileError, match=r"broken\.onnx"):
        autosched.import_model(tmp_path / "broken.onnx")
