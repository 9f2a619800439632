#!/usr/bin/env python3
"""Runs clang-tidy in parallel on the files that have not passed it before.

A pass is remembered under a hash of all that could change it: the file, every
header it includes, its flags, and clang-tidy's configuration, version and
plugin. The hash leaves out where the checkout lies, so that clones share one
cache. The build must be up to date: it supplies the list of headers, the
precompiled header, and the plugin.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from autosched_tools import ROOT, ToolError, run_main

CLANG_TIDY = "clang-tidy-22"
PLUGIN = "lib/AutoschedTidyPlugin.so"
PLUGIN_SOURCE = ROOT / "tools/dev/tidy-plugin/OwnCodeOnly.cpp"


@dataclass(frozen=True)
class Unit:
    """A source file as the build compiled it."""

    source: Path
    command: str
    inputs: list[Path]


def read_inputs(build: Path) -> dict[Path, list[Path]]:
    """Returns the files that the compiler read for each up-to-date object."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    resolve = functools.cache(lambda name: (build / name).resolve())
    inputs = {}
    for record in listing.strip().split("\n\n"):
        heading, *names = record.split("\n")
        if heading.endswith("(VALID)"):
            output = resolve(heading.partition(": #deps")[0])
            inputs[output] = [resolve(name.strip()) for name in names]
    return inputs


def read_units(build: Path, files: list[Path]) -> list[Unit]:
    inputs = read_inputs(build)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    units = []
    for source in (file.resolve() for file in files if file.suffix != ".h"):
        if source not in commands:
            raise ToolError(f"no CMake target compiles {source}")
        words = shlex.split(commands[source])
        output = (build / words[words.index("-o") + 1]).resolve()
        if output not in inputs:
            raise ToolError(f"{source} has not been built; run tools/setup.sh")
        units.append(Unit(source, commands[source], inputs[output]))
    return units


@functools.cache
def hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def hash_unit(unit: Unit, version: str) -> str:
    configurations = [folder / ".clang-tidy" for folder in unit.source.parents]
    files = [PLUGIN_SOURCE, *(file for file in configurations if file.exists())]
    # A precompiled header, and the wrapper that CMake writes for it, hold
    # absolute paths. The headers inside it are listed by themselves.
    files += [file for file in unit.inputs if not file.name.startswith("cmake_pch")]
    lines = [version, unit.command, *(f"{file} {hash_file(file)}" for file in files)]
    return hashlib.sha256("\n".join(lines).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, build: Path, stamp: Path) -> str | None:
    """Returns clang-tidy's findings, or None after recording a pass."""
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", "--load", build / PLUGIN, "-p", build, unit.source],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode != 0:
        return f"{unit.source} fails clang-tidy:\n{result.stdout}"
    stamp.touch()
    return None


def parse_arguments() -> argparse.Namespace:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        help="C++ files; a header is checked with the sources that include it",
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--cache", type=Path, default=user_cache / "autosched/tidy")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    if not (args.build / PLUGIN).exists():
        raise ToolError(f"{args.build / PLUGIN} is missing; run tools/setup.sh")
    start = time.monotonic()
    args.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    units = read_units(args.build, args.files)
    stamps = [(unit, args.cache / hash_unit(unit, version)) for unit in units]
    pending = [(unit, stamp) for unit, stamp in stamps if not stamp.exists()]

    failures = 0
    pool = ThreadPoolExecutor(max(args.jobs, 1))
    try:
        jobs = [pool.submit(check, unit, args.build, stamp) for unit, stamp in pending]
        for job in as_completed(jobs):
            if findings := job.result():
                failures += 1
                print(findings, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(
        f"clang-tidy: {len(pending)} checked, {len(units) - len(pending)} cached, "
        f"{failures} failed, in {time.monotonic() - start:.0f} s"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    run_main(main)
