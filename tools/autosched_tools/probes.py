"""Functions whose time shows a peak rate of the device."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Probe:
    name: str
    text: str
    # What one call moves or computes; `unit` is 10^9 of it per second.
    amount: int
    unit: str


def _write_map(elements: int, body: Sequence[str]) -> str:
    """Returns a function of two vectors; `body` makes %result of %x and %y."""
    tensor = f"tensor<{elements}xf32>"
    lines = "\n    ".join(body)
    return f"""func.func @probe(%xs: {tensor}, %ys: {tensor}) -> {tensor} {{
  %empty = tensor.empty() : {tensor}
  %results = linalg.map ins(%xs, %ys : {tensor}, {tensor}) outs(%empty : {tensor})
      (%x: f32, %y: f32, %unused: f32) {{
    {lines}
    linalg.yield %result : f32
  }}
  return %results : {tensor}
}}
"""


def make_bandwidth_probe(elements: int) -> Probe:
    text = _write_map(elements, ["%result = arith.addf %x, %y : f32"])
    return Probe("memory bandwidth", text, 3 * 4 * elements, "GB/s")


def make_fma_probe(elements: int, steps: int = 256) -> Probe:
    """Two independent chains of multiply-adds, which stay finite for |y| <= 1."""
    body = ["%a0 = arith.addf %x, %y : f32", "%b0 = arith.subf %x, %y : f32"]
    for step in range(steps):
        for chain in "ab":
            body.append(f"%p{chain}{step} = arith.mulf %{chain}{step}, %y : f32")
            body.append(f"%{chain}{step + 1} = arith.addf %p{chain}{step}, %x : f32")
    body.append(f"%result = arith.addf %a{steps}, %b{steps} : f32")
    text = _write_map(elements, body)
    return Probe("f32 multiply-adds", text, 4 * steps * elements, "GFLOPS")
