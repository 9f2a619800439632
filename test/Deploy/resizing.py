# RUN: %python %s %t %S/../Graph/Dynamic/ops.mlir
# RUN: %python %s %t %S/../Graph/Dynamic/kinds.mlir
"""A model's size expressions give what the lowered module's own arithmetic gives."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from capi import Model

prefix, original = sys.argv[1:]
lowered, saved = f"{prefix}.mlir", f"{prefix}.model"
options = "--autosched=device=gfx942 trials=0 sizes=32"
subprocess.run(["autosched-opt", original, options, "-o", lowered], check=True)
names = re.findall(
    r"func\.func @(\w+)\(.*autosched\.size_function", Path(lowered).read_text()
)
assert len(names) > 3
random = np.random.default_rng(0)
for name in names:
    run = ["autosched-run", lowered, f"--entry={name}", "--on=emulator"]
    subprocess.run([*run, f"--save={saved}"], check=True)
    model = Model(saved).attach(hazards=True)
    inputs = []
    for index, (dtype, shape) in enumerate(model.get_types("Argument")):
        array = random.uniform(0, 3, [37 if extent < 0 else extent for extent in shape])
        np.save(f"{prefix}.in{index}.npy", array := array.astype(dtype))
        run.append(f"--input={prefix}.in{index}.npy")
        if model.is_parameter(index):
            model.set(index, array)
        else:
            inputs.append(array)
    results = model(*inputs)
    outputs = [f"{prefix}.out{index}.npy" for index in range(len(results))]
    subprocess.run([*run, *(f"--output={path}" for path in outputs)], check=True)
    for result, path in zip(results, outputs, strict=True):
        np.testing.assert_array_equal(result, np.load(path), name, strict=True)
