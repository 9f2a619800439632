# RUN: %pytest %s
"""The API and the command overwrite no input, and read no oversized file."""

import os
from pathlib import Path

import onnx
import pytest
from onnx_models import make_classifier
from programs import add

import autosched
from autosched import _cli, _core, _jobs

OPTIONS = {"device": "gfx942", "measure": "model", "progress": False}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(add())


def read_all():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_api():
    compiled = autosched.tune("m.mlir", db="t.db", dump="mine", **OPTIONS)
    os.link("m.mlir", "hard")
    before = read_all()
    for path in ("m.mlir", "hard", "t.db"):
        for save in (compiled.save, compiled.report.save):
            with pytest.raises(OSError, match="would overwrite"):
                save(path)
        with pytest.raises(autosched.CompileError, match="would overwrite"):
            autosched.tune("m.mlir", report=path, **OPTIONS)
    with pytest.raises(autosched.Error, match="would overwrite a database"):
        compiled.model.save("t.db")

    # A job of the C API knows its source by name alone.
    source = autosched.Program(add().encode(), "m.mlir")
    with pytest.raises(autosched.CompileError, match="would overwrite the input"):
        _jobs.list_text(_core.JobKind.COMPILE, {"report": "hard"}, source)
    assert read_all() == before


def test_command(capsys):
    autosched.tune("m.mlir", db="t.db", dump="mine", **OPTIONS).save("saved")
    [schedule] = map(str, Path("mine").glob("*.schedule.mlir"))
    external = {"save_as_external_data": True, "size_threshold": 0}
    onnx.save(make_classifier(), "net.onnx", location="weights", **external)
    os.link("m.mlir", "hard")
    os.symlink("new.db", "soft")
    before = read_all()
    for args in [
        ["tune", "m.mlir", "-o", "hard"],
        ["tune", "m.mlir", "-o", "t.db", "--db=other.db"],
        ["tune", "m.mlir", "-o", "soft", "--db=new.db"],
        ["tune", "m.mlir", "-o", "twice", "--report=./twice"],
        ["tune", "m.mlir", "-o", schedule, "-O", "schedules=mine"],
        ["tune", "net.onnx", "-o", "weights"],
        ["run", "saved", "--output=t.db"],
        ["report", "saved", "-o", "t.db"],
    ]:
        assert _cli.main(args) == 1
        assert "would overwrite" in capsys.readouterr().err, args
    assert read_all() == before


def test_temporary_folder_is_lost(monkeypatch):
    os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))

    def lose(line):
        if os.path.exists("scratch"):
            os.rename("scratch", "gone")

    options = {"device": "gfx803", "on": "emulator", "trials": 2, "progress": lose}
    with pytest.raises(autosched.CompileError, match="temporary folder has failed"):
        autosched.tune("m.mlir", db="t.db", **options)
    os.mkdir("scratch")
    trials = autosched.Database("t.db").trials()
    assert trials and not any(trial.failure for trial in trials)


@pytest.mark.parametrize("name", ["huge.mlir", "huge.onnx"])
def test_oversized_files(name, capsys):
    refusal = "it has 69793218560 bytes, but the limit is 68719476736"
    Path(name).touch()
    os.truncate(name, 65 << 30)
    try:
        for read in (autosched.tune, autosched.tasks, autosched.Report.load):
            with pytest.raises(autosched.Error, match=refusal):
                read(name)
        for command in ("tune", "tasks", "report", "run")[: 3 if "onnx" in name else 4]:
            assert _cli.main([command, name]) == 1
            assert refusal in capsys.readouterr().err
    finally:
        os.remove(name)
