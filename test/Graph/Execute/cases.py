# RUN: %python %s %{cases} %t
"""Inputs of the kinds that broke other compilers agree with the CPU."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "Inputs"))
from programs import check_program, compile_program, shrink

SMALLER = {"huge_transpose": {40960: 160, 65600: 257}}

small, compiled = Path(f"{sys.argv[2]}.mlir"), Path(f"{sys.argv[2]}.compiled.mlir")
paths = sorted(Path(sys.argv[1]).glob("*.mlir"))
assert paths
for path in paths:
    print(path.name, flush=True)
    compile_program(path, compiled)
    if path.stem in SMALLER:
        small.write_text(shrink(path.read_text(), SMALLER[path.stem]))
        compile_program(small, compiled)
    check_program(small if path.stem in SMALLER else path, compiled)
