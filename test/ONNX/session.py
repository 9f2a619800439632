# RUN: %pytest %s
"""`InferenceSession` is called as onnxruntime's is."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import OPTIONS, Graph, floats
from onnx_models import make_classifier
from programs import assert_close

import autosched


def describe(values):
    return [(each.name, each.type, each.shape) for each in values]


def test_a_script_changes_one_line(tmp_path):
    model = make_classifier()
    model.ir_version = 10
    onnx.save(model, path := str(tmp_path / "net.onnx"))
    theirs = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    ours = autosched.InferenceSession(
        path, providers=["CPUExecutionProvider"], **OPTIONS
    )
    assert describe(ours.get_inputs()) == describe(theirs.get_inputs())
    assert describe(ours.get_outputs()) == describe(theirs.get_outputs())
    feeds = [{"image": floats(n, 3, 8, 8)} for n in (1, 2, 5, 2)]
    feeds.append({"image": floats(1, 3, 8, 8).tolist()})
    with ThreadPoolExecutor(3) as pool:
        for feed, [y] in zip(
            feeds, pool.map(lambda x: ours.run(["scores"], x), feeds), strict=True
        ):
            assert_close(y, theirs.run(None, feed)[0])
    assert len(ours._models) == 1


@pytest.fixture
def model():
    g = Graph()
    x = g.input("x", ["n", 2])
    return g.model(g.Add(x, floats(2)), g.Neg(x))


def test_outputs_by_name(model):
    session = autosched.InferenceSession(model.SerializeToString(), **OPTIONS)
    x = floats(3, 2)
    [negative] = session.run(["Neg1:0"], {"x": x})
    assert (negative == -x).all()
    assert (session.run(["Neg1:0", "Add0:0"], {"x": x})[0] == -x).all()


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (["y"], {"x": floats(1, 2)}, "no output 'y'"),
        (None, {}, "'x' is missing"),
        (None, {"x": floats(1, 2), "z": 1}, "'z' is no input"),
        (None, {"x": floats(1, 3)}, r"float32\['n', 2\], but got float32\[1, 3\]"),
        (None, {"x": np.ones((1, 2))}, "but got float64"),
    ],
)
def test_wrong_calls(model, names, feed, message):
    with pytest.raises(autosched.ArgumentError, match=message):
        autosched.InferenceSession(model, **OPTIONS).run(names, feed)


def test_a_second_session_compiles_nothing(model, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSCHED_CACHE", str(tmp_path))
    autosched.InferenceSession(model, **OPTIONS).run(None, {"x": floats(3, 2)})
    assert autosched.cache_usage().graphs == 1
    # The entry holds no weights, so it suits other ones.
    weights, x = floats(2), floats(4, 2)
    model.graph.initializer[0].raw_data = weights.tobytes()
    with mock.patch("autosched._jobs.create", side_effect=AssertionError):
        y, _ = autosched.InferenceSession(model, **OPTIONS).run(None, {"x": x})
    assert (y == x + weights).all()


def test_pytorch_is_not_needed(model, tmp_path):
    onnx.save(model, tmp_path / "net.onnx")
    script = f"""if True:
        import sys
        sys.modules["torch"] = None
        import autosched
        session = autosched.InferenceSession("net.onnx", **{OPTIONS})
        assert session.run(None, {{"x": [[1, 2]]}})[1].tolist() == [[-1, -2]]"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
