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
from autosched.frontends.onnx import import_source, load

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


def unary(op, result=TensorProto.FLOAT, operands=(), opset=18, **attributes):
    weights = {f"operand{index}": value for index, value in enumerate(operands)}
    node = helper.make_node(op, ["x", *weights], ["y"], name="the node", **attributes)
    return make_model(
        [node], [("x", TensorProto.FLOAT, [4])], [("y", result, [4])], weights, opset
    )


def test_unsigned_results_stay_unsigned():
    x = np.array([0, 1, 200, 255], np.float32)
    result = build(unary("Cast", TensorProto.UINT8, to=TensorProto.UINT8))(x)
    assert (result.dtype, result.tolist()) == (np.uint8, [0, 1, 200, 255])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (unary("Unheard"), {}, r"the node 'the node' \(Unheard\): there is no kernel"),
        (unary("Relu", alpha=1.0), {}, "'the node'.*no attribute 'alpha'"),
        (unary("Softmax", axis=1), {}, "'the node'.*axis 1, but the rank is 1"),
        (unary("Softmax", axis=0.5), {}, "'axis' must be given, as int"),
        (unary("Gelu", opset=20, approximate="fast"), {}, "cannot be 'fast'"),
        (unary("Add", operands=[np.ones(4)]), {}, "cannot mix float32 with float64"),
        (unary("Add", operands=[random(3)]), {}, "4 and 3 must be equal"),
        (unary("Reshape", operands=[np.array([3, -1])]), {}, "4 and 3 must be equal"),
        (unary("NonZero"), {}, "depends on the values"),
        (unary("Relu", opset=999), {}, "has opset 999"),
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


def test_damaged_files_import_or_are_refused():
    whole = bytearray(make_classifier().SerializeToString())
    # Most of the file is weights.
    places = [*range(420), *range(len(whole) - 180, len(whole))]
    dice, refused = np.random.default_rng(0), 0
    for _ in range(400):
        data = whole.copy()
        data[dice.choice(places)] = dice.integers(256)
        try:
            import_source(load(bytes(data)), {}, {}, specializes=False)
        except autosched.CompileError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("location", ["../secret", "{folder}/secret", "link"])
def test_external_data_stays_in_the_folder(location, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (tmp_path / "secret").write_bytes(bytes(16))
    (folder / "link").symlink_to(tmp_path / "secret")
    model = unary("Add", operands=[random(4)])
    [weight] = model.graph.initializer
    onnx.external_data_helper.set_external_data(
        weight, location.format(folder=tmp_path)
    )
    weight.ClearField("raw_data")
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(autosched.CompileError, match="the weight 'operand0'"):
        autosched.import_model(folder / "net.onnx")


def test_functions_and_nodes_out_of_order():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18, "own": 1]>
        g (float[4] x) => (float[4] y) {
            y = own.Leak <slope = 0.5> (t)
            t = Neg (x)
        }
        <domain: "own", opset_import: ["": 18]>
        Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }
    """)
    assert build(model)(np.float32([1, -2, 3, 0])).tolist() == [-0.5, 2, -1.5, 0]
    model.graph.node[1].input[0] = "y"
    with pytest.raises(autosched.CompileError, match="cycle"):
        autosched.import_model(model)


def test_a_name_stays_text():
    model = unary("Relu")
    model.graph.node[0].name = 'a "b" {c}\n\\é'
    assert build(model)(np.float32([1, -2, 3, 0])).tolist() == [1, 0, 3, 0]
