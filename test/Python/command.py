# RUN: %pytest %s
"""The `autosched` command, and its report."""

import json
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_models import make_classifier
from programs import TWO_TASKS, add, assert_close, random

import autosched

HOSTILE = "a/../\"'><script>alert(1)</script><img src=x>&amp;"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*args, status=0, stdin=""):
    result = subprocess.run(
        ["autosched", *args], input=stdin, capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr if status else result.stdout


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(markup.partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def test_tune_run_and_report_an_onnx_model():
    model, images = make_classifier(), random(2, 3, 8, 8)
    onnx.save(model, "net.onnx")
    np.save("x.npy", np.asfortranarray(images).astype(">f4"))
    said = run(
        "tune",
        "net.onnx",
        "--device=mi300x",
        "--shape=image=2,3,8,8",
        "-O",
        "measure=model",
    )
    assert "(predicted)" in said
    assert Path("net.db").exists()
    said = run(
        "run",
        "net.autosched",
        "--input=x.npy",
        "--output=y",
        "--on=emulator",
        "--benchmark",
    )
    assert "(emulated)" in said
    assert_close(
        np.load("y"), ReferenceEvaluator(model).run(None, {"image": images})[0]
    )

    page = Page(Path("net.html").read_text())
    assert page.texts[0] == "All times are predicted, not measured. "
    assert page.tags.count("svg") == 2
    assert "transform.named_sequence" in "".join(page.texts)
    for name, value in page.attributes:
        assert name != "src" and (
            name != "href" or ("id", value[1:]) in page.attributes
        )
    run("report", "net.autosched", "-o", "again.html")
    assert Path("again.html").read_text() == Path("net.html").read_text()

    np.save("x.npy", images[:1])
    assert "1x3x8x8" in run(
        "run", "net.autosched", "--input=x.npy", "--on=emulator", status=1
    )
    assert "no usable .npy" in run("run", "net.autosched", "--input=net.db", status=1)


def test_mlir_from_standard_input():
    run(
        "tune",
        "-",
        "--device=gfx942",
        "--trials=0",
        "-o",
        "low.mlir",
        "--report=r.json",
        stdin=add(),
    )
    assert run("run", "low.mlir", "--on=emulator") == "result0: float32[6, 4]\n"
    run("report", "r.json")
    assert "map_6x4_add" in Page(Path("r.html").read_text()).texts


def test_listings():
    assert ["gfx942", "mi300x"] in [
        line.split()[:2] for line in run("devices").splitlines()
    ]
    assert json.loads(run("tasks", TWO_TASKS, "--json"))[0]["weight"] == 2


def test_mistakes_are_refused_before_any_work():
    Path("m.mlir").write_text(add())
    for args, message in [
        (["tune", "missing.onnx"], "No such file"),
        (["tune", "m.mlir", "--device=mi3000x"], "mi3000x"),
        (["tune", "m.mlir", "-o", "m.mlir"], "would overwrite"),
        (["tune", "m.mlir", "-o", "no/folder"], "cannot write"),
        (["run", "m.mlir"], "lowered"),
        (["report", "m.mlir"], "cannot read the report"),
    ]:
        assert message in run(*args, status=1)
    assert [path.name for path in Path().iterdir()] == ["m.mlir"]


def make_report(sources=("measured",), **fields):
    task = {
        "name": "t",
        "weight": 1,
        "flops": 99,
        "bytes": 9,
        "latency_us": 2,
        "trials": 1,
        **fields,
    }
    return {
        "device": fields.get("name", "d"),
        "program": fields.get("name", "p"),
        "total_us": 2,
        "peak_f32_gflops": 1000,
        "bandwidth_gb_per_s": 100,
        "tasks": [{**task, "source": source} for source in sources],
    }


def test_names_stay_text():
    def render(text):
        fields = {"name": text, "schedule": text, "sketch": text, "origin": text}
        counts = {"rejected": {text: 1}, "decisions": {text: 1}}
        return autosched.Report(make_report(**fields, **counts)).html()

    hostile, tame = Page(render(HOSTILE)), Page(render("tame"))
    assert (hostile.tags, hostile.attributes) == (tame.tags, tame.attributes)
    assert hostile.texts == [text.replace("tame", HOSTILE) for text in tame.texts]
    assert "<script" not in render(HOSTILE)


def test_a_function_with_such_a_name():
    name = HOSTILE.replace('"', "\\22")
    Path("<b>.mlir").write_text(add(name=f'"{name}"'))
    run("tune", "<b>.mlir", "--device=gfx942", "--trials=0", "-o", "m")
    assert autosched.load("m", on=None).name == HOSTILE
    assert "<b>.mlir for gfx942" in Page(Path("m.html").read_text()).texts


def test_the_notice_says_which_times_were_not_measured():
    def get_top(*sources):
        return Page(autosched.Report(make_report(sources)).html()).texts[0]

    assert get_top("measured") == "p for d"
    assert get_top("emulated").startswith("All times are emulated")
    assert get_top("measured", "predicted").startswith(
        "The times of 1 of 2 tasks are predicted"
    )


def test_time_against_size():
    curve = {"function": "f", "argument": 0, "dimension": 1}
    curve |= {"sizes": [1, 64], "predicted_us": [2, 5]}
    fields = {**make_report(weight=0, variant_of="u"), "time_by_size": [curve]}
    report = autosched.Report(fields)
    assert report.time_by_size[0].predicted_us == {1: 2, 64: 5}
    texts = Page(report.html()).texts
    assert {"Dimension 1 of argument 0", "5.00 µs at 64"} <= set(texts)
    assert any("1 more task(s) serve other sizes" in text for text in texts)


@pytest.mark.parametrize(
    "fields",
    [
        [],
        {},
        {**make_report(), "version": 2},
        make_report(latency_us="x"),
        make_report(flops=-1),
        make_report(kernels=3),
    ],
)
def test_malformed_reports(fields):
    with pytest.raises(autosched.Error, match="report"):
        autosched.Report(fields)


def test_empty_reports():
    for fields in (
        make_report([]),
        {**make_report(latency_us=0, flops=0), "total_us": 0},
    ):
        assert "Where the time goes" in autosched.Report(fields).html()
