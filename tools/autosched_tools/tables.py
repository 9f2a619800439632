"""Writes the scripts' figures as Markdown and as JSON."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path


def format_table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Returns Markdown that also reads well as text; `align` has < or > per column."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = list(zip(align, widths, strict=True))
    rule = ["-" * (width - 1) + (":" if a == ">" else "-") for a, width in columns]
    lines = []
    for row in [rows[0], rule, *rows[1:]]:
        cells = (f"{x:{a}{w}}" for x, (a, w) in zip(row, columns, strict=True))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def write_json(path: Path | None, figures: Mapping[str, object]) -> None:
    """Answers the option --json, which may have been left out."""
    if path:
        path.write_text(json.dumps(figures, indent=2) + "\n")
