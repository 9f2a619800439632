"""The parts of the Python scripts under tools/."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]


class ToolError(Exception):
    """A failure that the user can act on, so it is shown without a traceback."""


def run_main(main: Callable[[], int]) -> NoReturn:
    """Runs a script's `main` and exits with its status."""
    try:
        sys.exit(main())
    except (ToolError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
