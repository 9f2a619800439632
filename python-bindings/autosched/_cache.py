"""The folder that keeps the default tuning database and compiled graphs.

It is `$AUTOSCHED_CACHE`, or else `autosched` in the user's cache folder. With
`AUTOSCHED_CACHE=off` nothing is kept.
"""

from __future__ import annotations

import functools
import hashlib
import io
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _core, _files

_DATABASE = "tuning.db"
_SUFFIX = ".graph"
_LIMIT_BYTES = 4 << 30
# These read or write files, so a stored graph would not do.
_UNCACHED_OPTIONS = ("dump", "report", "schedules")


@dataclass(frozen=True)
class CacheUsage:
    folder: Path | None
    """None if the cache is off."""
    graphs: int
    graph_bytes: int
    database_bytes: int
    limit_bytes: int

    def __str__(self) -> str:
        if self.folder is None:
            return "the cache is off"
        return (
            f"{self.folder}: {self.graphs} graph(s) in {self.graph_bytes / 2**20:.1f} "
            f"MiB, and a database of {self.database_bytes / 2**20:.1f} MiB; at most "
            f"{self.limit_bytes / 2**20:.0f} MiB are kept"
        )


def _get_folder() -> Path | None:
    if (named := os.environ.get("AUTOSCHED_CACHE")) == "off":
        return None
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(named or Path(home, "autosched")).absolute()


def _list_files() -> dict[Path, os.stat_result]:
    """Only our own, since the user may have named a folder that holds others."""
    files = {}
    if folder := _get_folder():
        for path in [*folder.glob("[0-9a-f]" * 64 + _SUFFIX), folder / _DATABASE]:
            # Another process may have removed it.
            with suppress(OSError):
                files[path] = path.stat()
    return files


def _open_folder() -> Path | None:
    """Makes the folder, and room in it. Returns None if it cannot be written."""
    if (folder := _get_folder()) is None:
        return None
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = _list_files()
        total = sum(status.st_size for status in files.values())
        # A search costs more than a compilation, so the database goes last.
        for path in sorted(
            files, key=lambda x: (x.name == _DATABASE, files[x].st_mtime)
        ):
            if total > _LIMIT_BYTES:
                path.unlink(missing_ok=True)
                total -= files[path].st_size
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def cache_usage() -> CacheUsage:
    """Says where the cache is, and what it holds."""
    sizes = {path.name: status.st_size for path, status in _list_files().items()}
    database = sizes.pop(_DATABASE, 0)
    return CacheUsage(
        _get_folder(), len(sizes), sum(sizes.values()), database, _LIMIT_BYTES
    )


def clear_cache() -> None:
    """Removes the compiled graphs and the database."""
    for path in _list_files():
        path.unlink(missing_ok=True)


def find_database(searches: bool) -> Path | None:
    """The default one. Only a search creates it."""
    folder = _open_folder() if searches else _get_folder()
    if folder and (searches or os.path.isfile(folder / _DATABASE)):
        return folder / _DATABASE
    return None


def stamp(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """What changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def describe_options(options: Mapping[str, Any]) -> object:
    """Their part of a key, or None if a compilation with them must not be kept."""
    if any(options.get(name) is not None for name in _UNCACHED_OPTIONS):
        return None
    # A later search may have done better, unless this one writes the database.
    db: Any = options.get("db") if options.get("trials") == 0 else False
    if db is None:
        db = find_database(searches=False)
    kept = sorted(each for each in options.items() if each[0] != "progress")
    return kept, db and (os.path.abspath(db), stamp(db))


@functools.cache
def _describe_installation() -> object:
    """The package's sources and programs, in a wheel or in a build folder."""
    package = Path(_core.__file__).parent
    files = [*Path(__file__).resolve().parent.rglob("*.py"), Path(_core.__file__)]
    for root in (package, package.parents[1]):
        files += [root / "bin" / f"autosched-{name}" for name in ("job", "compiler")]
    return _core.VERSION, [stamp(path) for path in sorted(files)]


def _make_name(key: object) -> str:
    text = repr((_describe_installation(), key))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest() + _SUFFIX


def read(key: object) -> dict[str, bytes] | None:
    """Returns what `write` stored under the same `repr`, unless it is damaged."""
    if (folder := _get_folder()) is None:
        return None
    path = folder / _make_name(key)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    except Exception:  # Damage shows as any of six kinds of error.
        return None
    with suppress(OSError):
        path.touch()
    return members


def write(key: object, members: Mapping[str, bytes]) -> None:
    """Others see the whole entry or none. A failure only costs the entry."""
    if (folder := _open_folder()) is None:
        return
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    with suppress(OSError):
        _files.replace_file(folder / _make_name(key), stream.getvalue())
