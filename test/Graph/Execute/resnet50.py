# RUN: %python %s %{workloads}/resnet50.mlir %t
"""ResNet-50 agrees with the CPU on gfx803, with its intermediates in 24 MB."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "Inputs"))
from programs import check_program, compile_program

original, compiled = Path(sys.argv[1]), Path(sys.argv[2])
compile_program(original, compiled, device="gfx803")
signature = re.search(r"func\.func @main_run\(.*", compiled.read_text())
assert signature
workspace = int(re.findall(r"memref<(\d+)xi8>", signature[0])[-1])
print(f"workspace: {workspace} bytes")
assert 0 < workspace < 24_000_000
check_program(original, compiled)
