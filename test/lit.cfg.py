# ruff: noqa: F821
"""Configures lit, which supplies `config` and `lit_config`."""

import os
import sys

import lit.formats

config.name = "autosched"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test", ".py"]
config.excludes = ["Inputs", "lit.cfg.py"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["AUTOSCHED_CACHE"] = "off"
config.substitutions += [
    ("%python", f'"{sys.executable}"'),
    ("%{bin}", os.path.join(config.build_dir, "bin")),
    ("%{lib}", os.path.join(config.build_dir, "lib")),
    ("%{llvm-lib}", config.llvm_lib_dir),
    ("%{root}", config.source_dir),
    ("%{workloads}", os.path.join(config.source_dir, "tools", "workloads")),
    ("%{cases}", os.path.join(config.test_source_root, "Inputs", "cases")),
    ("%{inputs}", os.path.join(config.test_source_root, "Inputs")),
]

# Folders that are not shipped, as in `--param corpus=DIR`: other projects' programs and
# timings, and the files that a release has stored.
for name in ("corpus", "amd-measurements", "stored"):
    if folder := lit_config.params.get(name):
        config.available_features.add(name)
        config.substitutions.append((f"%{{{name}}}", os.path.abspath(folder)))

# Tests that take minutes or a GPU run only when asked for: `--param endurance=1`.
config.available_features |= {"endurance", "nvidia-gpu"} & lit_config.params.keys()
