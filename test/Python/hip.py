# RUN: %pytest %s
"""A search and a model use the HIP that PyTorch brings. The emulator poses as it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import autosched

LIB = Path(autosched.__file__).parents[2] / "lib"
SCRIPT = """
import os, autosched, numpy, programs
tuned = autosched.tune(programs.add(), device="gfx906", trials=1, progress=print)
x = numpy.ones((6, 4), "f")
print(tuned(x, x).sum(), tuned.model.device, os.environ.get("AUTOSCHED_HIP_LIBRARY"))
"""


def run(script, **environment):
    """Another HIP, with other chips, is on the loader's path."""
    environment = {
        **os.environ,
        "AUTOSCHED_EMULATOR": "gfx906",
        "LD_LIBRARY_PATH": str(LIB / "mock-hip7"),
        **environment,
    }
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def install(folder, name):
    folder.mkdir(parents=True)
    return shutil.copy(LIB / "libAutoschedEmulator.so", folder / name)


def check(done):
    assert "emulated on emulated gfx906" in done.stdout
    assert done.stdout.endswith("48.0 emulated gfx906 None\n")


@pytest.mark.parametrize(
    ("package", "name"),
    [("torch", "libamdhip64.so"), ("_rocm_sdk_core", "libamdhip64.so.7")],
)
def test_in_a_package_that_is_not_imported_yet(tmp_path, package, name):
    install(tmp_path / package / "lib", name)
    (tmp_path / package / "__init__.py").touch()
    check(run(SCRIPT, PYTHONPATH=f"{tmp_path}:{os.environ['PYTHONPATH']}"))


def test_loaded_already(tmp_path):
    library = install(tmp_path / "é b", "libamdhip64.so.6")
    check(run(f"import ctypes; ctypes.CDLL({str(library)!r})\n{SCRIPT}"))


def test_the_reason_is_a_warning(tmp_path):
    script = SCRIPT.replace("progress=print", "progress=False")
    errors = run(script, AUTOSCHED_HIP_LIBRARY=str(tmp_path / "absent")).stderr
    for what in "nothing is measured", "the model runs in the slow emulator":
        (line,) = (line for line in errors.splitlines() if f"Warning: {what}" in line)
        assert "absent: cannot open" in line
