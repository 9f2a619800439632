"""Exceptions, and the diagnostics that they carry."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnostic:
    """One message of the compiler."""

    severity: Literal["error", "warning", "remark", "note"]
    message: str
    location: str = ""
    """`file:line:column`, if it is known."""
    text: str = ""
    """As a terminal would show it, with the source line and any notes."""

    def __str__(self) -> str:
        return self.text or self.message


class Error(Exception):
    """The base of autosched's exceptions."""


class CompileError(Error):
    """A program, option, schedule or database was refused."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class RunError(Error):
    """A model could not be loaded, saved or called."""


class ArgumentError(RunError, ValueError):
    """The number, type or shape of arrays is wrong, or a parameter is not set."""


class NoDeviceError(RunError):
    """There is no GPU, or no driver for it."""


class WrongChipError(RunError):
    """The model was compiled for another chip than the GPU's."""


class AutoschedWarning(UserWarning):
    """A warning of the compiler, or a notice of a slower path."""
