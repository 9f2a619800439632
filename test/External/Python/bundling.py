# RUN: %pytest %s
"""The wheel loads no library from this machine but the C and C++ runtimes, and zlib."""

import re
import subprocess
import sys
from pathlib import Path

import autosched

SYSTEM = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z))\.so")


def test_the_wheel_brings_its_libraries():
    package = Path(autosched.__file__).parent
    files = [*package.glob("bin/*"), *package.glob("**/*.so")]
    listing = subprocess.run(
        ["ldd", *files], check=True, capture_output=True, text=True
    ).stdout
    assert "libMLIR" in listing and "not found" not in listing
    for name, path in re.findall(r"(\S+) => (\S+)", listing):
        assert SYSTEM.match(name) or Path(path).resolve().is_relative_to(
            Path(sys.prefix).resolve()
        ), path
