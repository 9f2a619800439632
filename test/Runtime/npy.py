# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Checks .npy files against NumPy."""

import subprocess
from pathlib import Path

import numpy as np

TYPES = {
    "i1": "?",
    "i8": "i1",
    "i16": "i2",
    "i32": "i4",
    "index": "i8",
    "f16": "f2",
    "f32": "f4",
    "f64": "f8",
    "complex<f32>": "c8",
    "complex<f64>": "c16",
}


def copy(name, shape, source="in.npy", target="out.npy"):
    command = ["autosched-runtime-test", "copy-npy", source, target, name]
    return subprocess.run(
        [*command, *map(str, shape)], capture_output=True, text=True, check=False
    ).stdout


def round_trip(name, array, version=(1, 0)):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    assert copy(name, array.shape) == ""
    result = np.load("out.npy")
    assert result.shape == array.shape and result.flags.c_contiguous
    return result


def refuses(contents, message):
    Path("in.npy").write_bytes(contents)
    output = copy("f32", (2, 3))
    assert f"cannot read 'in.npy': {message}" in output, output


rng = np.random.default_rng(0)
for name, code in TYPES.items():
    values = rng.integers(0, 4, (2, 3, 5)) * 37.5
    values = values + 1j * values[::-1] if code[0] == "c" else values
    for byte_order, order, major in [("<", "C", 1), (">", "F", 2), ("<", "F", 3)]:
        array = values.astype(byte_order + code, order=order)
        result = round_trip(name, array, (major, 0))
        assert result.dtype == code and np.array_equal(result, array), name

for shape in [(), (7,), (0, 3)]:
    array = np.full(shape, 1.5, "f4")
    assert np.array_equal(round_trip("f32", array), array)

bits = np.array([0x3F80, 0xC049], "u2")
for name, array in [("bf16", bits), ("bf16", bits.view("V2")), ("i16", bits)]:
    assert round_trip(name, array).tobytes() == bits.tobytes()

np.save("good.npy", np.ones((2, 3), "f4"))
good = Path("good.npy").read_bytes()
refuses(b"", "this is not a .npy file")
refuses(b"PK\3\4 an archive", "this is not a .npy file")
refuses(good[:40], "the file is truncated: its header has 30 of 118 bytes")
refuses(good[:-1], "the file is truncated: its data has 23 of 24 bytes")
refuses(good.replace(b"NUMPY\1", b"NUMPY\4"), "the .npy version is 4")
refuses(good.replace(b"False", b"Maybe"), "the header is malformed")
refuses(good.replace(b"3)", b"3 "), "the header is malformed")
refuses(good.replace(b"'<f4'", b"[()] "), "arrays of records are not supported")
refuses(good.replace(b"<f4", b"<f8"), "it holds '<f8' in the shape (2, 3), but 2x3xf32")
refuses(good.replace(b"2, 3", b"3, 2"), "it holds '<f4' in the shape (3, 2), but")
assert "No such file" in copy("f32", (2, 3), source="absent.npy")
assert "Is a directory" in copy("f32", (2, 3), source=".")
assert "cannot write '/dev/full'" in copy("f32", (2, 3), "good.npy", "/dev/full")
