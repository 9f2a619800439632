# RUN: %pytest %s
"""Sources, options, schedules, databases, diagnostics and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from unittest import mock

import psutil
import pytest
from programs import TWO_TASKS, add, build

import autosched

ENDLESS = {
    "device": "gfx942",
    "on": "emulator",
    "entry": "layers",
    "strategy": "random",
    "trials": 10**6,
}


def test_every_form_of_mlir_gives_the_same_tasks(tmp_path):
    bytecode = tmp_path / "a b.mlirbc"
    subprocess.run(
        ["mlir-opt", TWO_TASKS, "--emit-bytecode", "-o", bytecode], check=True
    )
    text = TWO_TASKS.read_text()
    expected = autosched.tasks(TWO_TASKS)
    assert [(task.name, task.weight, task.flops) for task in expected] == [
        ("matmul_24x32x32", 2, 2 * 24 * 32 * 32),
        ("map_1000_add", 1, 1000),
    ]
    # As bindings of another version of MLIR give a module.
    foreign = mock.Mock()
    foreign.operation.get_asm.return_value = text.encode()
    for source in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        str(bytecode),
        bytecode.read_bytes(),
        foreign,
    ):
        assert autosched.tasks(source) == expected


def test_the_output_is_that_of_autosched_opt():
    command = [
        "autosched-opt",
        TWO_TASKS,
        "--autosched=device=gfx942 trials=0 fma=false",
    ]
    expected = subprocess.run(command, check=True, capture_output=True, text=True)
    assert build(TWO_TASKS, fma=False).mlir.strip() == expected.stdout.strip()


def test_devices():
    (mi300x,) = (device for device in autosched.devices() if device.product == "mi300x")
    assert (mi300x.chip, mi300x.compute_units) == ("gfx942", 304)


def test_errors_carry_diagnostics():
    with pytest.raises(autosched.CompileError, match="return %1") as caught:
        build(add().replace("return %0", "return %1"))
    (diagnostic,) = caught.value.diagnostics
    assert (diagnostic.severity, diagnostic.location) == ("error", "<source>:4:14")
    assert "undeclared SSA value" in diagnostic.message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trails": 3}, "there is no option 'trails'"),
        ({"a=b c": 3}, "there is no option 'a=b c'"),
        ({"seed": "many"}, "seed cannot be 'many'"),
        ({"device": "gfx942 trials=5"}, "gfx942 trials=5"),
        ({"entry": "missing"}, "missing"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(autosched.CompileError, match=message):
        build(add(), **options)


def test_bad_sources():
    with pytest.raises(FileNotFoundError):
        build("missing.mlir")
    with pytest.raises(TypeError, match="but got a int"):
        build(3)
    with pytest.raises(autosched.CompileError, match="'args' does not apply"):
        build(add(), (1, 2))


def test_warnings_blame_the_caller():
    with pytest.warns(autosched.AutoschedWarning, match="not tuned") as caught:
        autosched.compile(add(), device="gfx942")
    assert caught[0].filename == __file__


def test_schedules_can_be_got_and_set():
    first = build(TWO_TASKS)
    again = build(TWO_TASKS, schedules=first.schedules)
    assert {task.origin for task in again.report.tasks} == {"user"}
    assert again.mlir == first.mlir
    assert build(TWO_TASKS, schedules=again.schedules).mlir == first.mlir
    with pytest.raises(autosched.CompileError) as caught:
        build(TWO_TASKS, schedules={"map_1000_add": "\nnonsense"})
    assert caught.value.diagnostics[0].location.startswith(
        "schedules/map_1000_add.schedule.mlir:2:"
    )


def test_tuning_fills_a_database(tmp_path):
    path, lines = tmp_path / "it's {é} b.db", []
    options = {"device": "gfx942", "on": "emulator", "entry": "layers", "db": path}
    tuned = autosched.tune(TWO_TASKS, trials=4, progress=lines.append, **options)
    assert any("stopped after 4 trials" in line for line in lines)
    assert (tuned.report.source, tuned.report.new_trials) == ("emulated", 4)

    database = autosched.Database(path)
    assert sum(not trial.retiming for trial in database.trials("matmul_24x32x32")) == 4
    assert database.trials("another") == []
    (best,) = database.best()
    assert best.schedule == tuned.schedules[best.name]
    assert database.curve() == tuned.report.curve
    assert tuned.report.curve[-1].trials == 4
    assert build(TWO_TASKS, **options).report.tasks[0].origin == "database"


def test_lists_of_commands_and_paths_as_bytes(tmp_path):
    path = tmp_path / "tuning.db"
    tuned = autosched.tune(
        add(),
        device="gfx942",
        on="emulator",
        trials=1,
        db=bytes(path),
        workers=["env A=1,2 autosched-worker --serve", "local"],
        compilers=("autosched-worker --serve --jobs=1", "local"),
    )
    assert tuned.report.new_trials == 1
    assert autosched.Database(path).trials()


def test_another_file_is_no_database():
    for method in ("best", "trials", "curve"):
        with pytest.raises(autosched.CompileError, match="database"):
            getattr(autosched.Database(TWO_TASKS), method)()


def when_searching(action):
    """A progress function that acts once, when the search is under way."""
    done = []

    def watch(line):
        if "estimated total" in line and not done:
            done.append(threading.Thread(target=action))
            done[0].start()

    return watch


def test_ctrl_c_keeps_the_best_so_far():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt = when_searching(lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(autosched.Interrupted) as caught:
        autosched.tune(TWO_TASKS, progress=interrupt, **ENDLESS)
    assert caught.value.best.report.stopped == "interrupted"
    assert caught.value.best.report.new_trials > 0


def test_a_dying_compiler_is_an_exception():
    kill = when_searching(lambda: psutil.Process().children()[0].kill())
    with pytest.raises(autosched.CompileError, match="killed by signal 9"):
        autosched.tune(TWO_TASKS, progress=kill, **ENDLESS)


def test_a_job_ends_with_its_caller(tmp_path):
    script = f"import autosched; autosched.tune({str(TWO_TASKS)!r}, **{ENDLESS})"
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with psutil.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE, env=environment
    ) as caller:
        assert b"task(s)" in caller.stderr.readline()
        children = caller.children(recursive=True)
        caller.kill()

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert children
    while any(map(is_alive, children)):
        time.sleep(0.05)
    assert not list(tmp_path.glob("*/source"))


def test_llvm_stays_out_of_the_process():
    script = (
        f"import autosched; autosched.compile({add()!r}, device='gfx942').model;"
        "assert 'LLVM' not in open('/proc/self/maps').read()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
