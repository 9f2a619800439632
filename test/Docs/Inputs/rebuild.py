"""Builds a guide's changes to the source without touching the checkout or its build."""

import json
import re
import shlex
import subprocess
from pathlib import Path


def apply_diff(diff, root, edited):
    """Adds each run of `+` lines beside the line that starts as its one line of context does."""
    for name, body in re.findall(
        r"(?m)^(?:---|\+\+\+) (\S+)\n((?:(?!--- |\+\+\+ ).*\n)*)", diff
    ):
        hunk = body.splitlines()
        added = [line[1:] for line in hunk if line.startswith("+")]
        lines, place = [], 0
        if len(added) < len(hunk):
            (context,) = (line[1:] for line in hunk if not line.startswith("+"))
            lines = (root / name).read_text().splitlines()
            found = [n for n, line in enumerate(lines) if line.startswith(context)]
            assert len(found) == 1, f"{name} has {len(found)} lines like '{context}'"
            place = found[0] + (not hunk[0].startswith("+"))
        lines[place:place] = added
        (edited / name).parent.mkdir(parents=True, exist_ok=True)
        (edited / name).write_text("\n".join(lines) + "\n")


def compile_edits(root, build, edited):
    """Compiles each edited file with the flags of its folder, and returns the objects."""
    commands = json.loads((build / "compile_commands.json").read_text())
    objects = []
    for source in edited.rglob("*.cpp"):
        folder = (root / source.relative_to(edited)).parent.resolve()
        entry = next(
            entry for entry in commands if Path(entry["file"]).parent == folder
        )
        words = shlex.split(entry["command"])
        objects.append(source.with_suffix(".o"))
        flags = ["-iquote", folder, "-c", source, "-o", objects[-1]]
        subprocess.run([*words[: words.index("-o")], *flags], cwd=build, check=True)
    return objects


def relink(program, objects, build, target):
    """Objects that come before the libraries take the place of their namesakes there."""
    query = ["ninja", "-t", "commands", "-s", f"bin/{program}"]
    command = subprocess.check_output(query, cwd=build, text=True)
    command = re.sub(
        r"\S*--dependency-file\S*", "", command.replace("-Xlinker --dep", "--dep")
    )
    target.unlink()
    output = shlex.join(map(str, [*objects, "-o", target]))
    subprocess.run(
        command.replace(f"-o bin/{program}", output), shell=True, cwd=build, check=True
    )
