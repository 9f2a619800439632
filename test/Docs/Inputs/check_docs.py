"""Checks Markdown pages: `check_docs.py links|commands|builds ROOT ...`."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
import rebuild  # noqa: E402

FENCE = re.compile(r"(?ms)^( *)```([^\n]*)\n(.*?)^\1```$")

# These install, build or run the tests, so a test cannot run them.
SETUP_PROGRAMS = {
    ".ci/run",
    "cmake",
    "ninja",
    "pip",
    "tools/build-wheel.sh",
    "tools/demo.sh",
    "tools/dev/fuzz.sh",
    "tools/dev/lint.sh",
    "tools/setup.sh",
    "tools/dev/test-external.sh",
    "tools/test.sh",
}


def find_anchors(page):
    """Returns the anchors that GitHub gives a page's headings."""
    anchors = set()
    for heading in re.findall(r"(?m)^#+ (.+)$", FENCE.sub("", page.read_text())):
        anchor = base = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{base}-{repeats}"
        anchors.add(anchor)
    return anchors


def check_links(page):
    prose = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if re.match(r"\w+:", link):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"the link {link} leads to no file"
        elif anchor and target.suffix == ".md" and anchor not in find_anchors(target):
            yield f"the link {link} leads to no heading"


def split_command(line):
    """Returns the words of a line, without leading variable assignments."""
    words = shlex.split(line, comments=True)
    while words and re.match(r"\w+=", words[0]):
        words.pop(0)
    return words


def is_setup(line):
    program = re.match(r"\s*(?:\w+=\S*\s+)*(\S*)", line)[1]
    return program in SETUP_PROGRAMS


def inspect_command(line, folder, environment):
    """Checks without running it that a command's program, options and files exist."""
    words = split_command(line)
    if not words:
        return
    if words[0] in ("python", "python3") and len(words) > 1:
        words.pop(0)
    program, *arguments = words
    name = str(folder / program) if "/" in program else program
    if not (path := shutil.which(name, path=environment["PATH"])):
        yield f"there is no program {program}"
        return
    usage = subprocess.run(
        [path, "--help"], env=environment, capture_output=True, text=True
    )
    known = set(re.findall(r"[\w-]+", usage.stdout + usage.stderr))
    for argument in arguments:
        if argument in ("|", "&&", "||"):
            break
        name, _, value = argument.partition("=")
        if name.startswith("--") and name not in known:
            yield f"{program} has no option {name}"
        if name.startswith("--autosched"):
            for option in re.findall(r"([\w-]+)=", value):
                if f"--{option}" not in known:
                    yield f"{name} has no option {option}"
        file = value or name
        if re.match(r"(docs|test|tools)/", file) and not (folder / file).exists():
            yield f"there is no file {file}"


def make_checkout(root, build, folder):
    """Mirrors the checkout with a build folder that holds no earlier outputs."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "build").mkdir(parents=True)
    for entry in root.iterdir():
        if entry.name != "build":
            (folder / entry.name).symlink_to(entry)
    for name in ("cmake_install.cmake", "include", "lib", "python"):
        (folder / "build" / name).symlink_to(build / name)
    (folder / "build/bin").mkdir()
    for program in build.glob("bin/*"):
        (folder / "build/bin" / program.name).symlink_to(program)


def build_edits(programs, folder, build):
    """Does what `ninja -C build PROGRAMS` would after the page's diffs."""
    objects = rebuild.compile_edits(folder, build, folder / "build/edited")
    for program in programs:
        rebuild.relink(program, objects, build, folder / "build/bin" / program)


def check_commands(page, folder, build):
    """Runs a page's blocks in order, each in a shell of its own."""
    path = [str(folder / "build/bin"), os.path.dirname(sys.executable)]
    environment = {**os.environ, "PATH": os.pathsep.join([*path, os.environ["PATH"]])}
    for indent, info, block in FENCE.findall(page.read_text()):
        language, *marks = info.split() or [""]
        if language in ("bash", "console", "shell"):
            yield f"a {language} block would not be tested; mark it sh"
        if language == "diff":
            rebuild.apply_diff(block, folder, folder / "build/edited")
        if language != "sh":
            continue
        if marks not in ([], ["needs-gpu"], ["builds"]):
            yield f"unknown mark in ```{info}"
        script = []
        for line in block.replace("\\\n", "").splitlines():
            if marks == ["builds"] and line.startswith("ninja -C build "):
                build_edits(line.split()[3:], folder, build)
            elif marks != ["builds"] and (marks or is_setup(line)):
                for command in line.split("&&"):
                    yield from inspect_command(command, folder, environment)
            else:
                script.append(line.removeprefix(indent))
        result = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", "\n".join(script)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if result.returncode != 0:
            yield f"a block exits with {result.returncode}:\n{result.stderr[-4000:]}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("check", choices=["links", "commands", "builds"])
    parser.add_argument("root", type=Path)
    parser.add_argument("--build", type=Path)
    parser.add_argument("--scratch", type=Path)
    args = parser.parse_args()

    pages = sorted([*args.root.glob("*.md"), *args.root.glob("docs/**/*.md")])
    assert pages, f"{args.root} has no pages"
    status = 0
    for page in pages:
        if args.check == "links":
            problems = check_links(page)
        elif ("```sh builds" in page.read_text()) != (args.check == "builds"):
            continue
        else:
            make_checkout(args.root, args.build.resolve(), args.scratch)
            problems = check_commands(page, args.scratch, args.build.resolve())
        for problem in problems:
            print(f"{page.relative_to(args.root)}: {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
