# RUN: %python %s %t gfx803 1 | FileCheck %s -DMATRIX=
# RUN: %python %s %t gfx942 3 | FileCheck %s -DMATRIX=' matrix'
# CHECK: right: contraction map[[MATRIX]] plain reduction rows transpose winograd2 winograd4
"""Random ops under random schedules agree with the CPU reference.

Arguments: a folder to work in, a device, a seed, and optionally the number of
functions.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "Inputs"))
from harness import check_random_schedules
from problems import KINDS, draw_function

folder, device, seed = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
count = int(sys.argv[4]) if len(sys.argv) > 4 else 8 * len(KINDS)
generator = random.Random(seed)
functions = [draw_function(generator, number) for number in range(count)]
draws = check_random_schedules(folder, functions, device, seed)
print("right:", *sorted({line.split()[1] for line in draws}))
