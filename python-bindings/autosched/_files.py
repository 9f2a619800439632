"""Writes files whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Follows links. A pipe or device, such as /dev/stdout, is written as it is."""
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".autosched-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
