# RUN: %python %s %t "gfx942 compute-units=6" 1 stream_k
# RUN: %python %s %t "gfx950 compute-units=6" 2 stream_k
# RUN: %python %s %t "gfx1201 compute-units=10" 3 stream_k
# RUN: %python %s %t "gfx950 compute-units=2" 4 persist
# RUN: %python %s %t "gfx1100 compute-units=2" 5 persist
"""Random matrix schedules are right with Stream-K, and with persistent workgroups.

Arguments: a folder to work in, a device, a seed, and the knob.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import Function, contraction

folder, device, seed, knob = sys.argv[1:]
generator = random.Random(seed)
functions = []
for number in range(3):
    function = Function(generator)
    function.product_types = [("f16", "f32")]
    sizes = ([200, 328], [1096, 2048]) if knob == "stream_k" else ([520, 776], [136])
    functions.append(function.finish(f"f{number}", *contraction(function, *sizes)))

draws = check_random_schedules(Path(folder), functions, device, seed, f"matrix:{knob}")
# Some grids leave no round to share.
assert sum(f" {knob}=1" in line for line in draws) >= 2, draws
