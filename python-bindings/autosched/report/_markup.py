"""Builds pages as trees, so that no name or message can become markup."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias
from xml.etree.ElementTree import Element

Child: TypeAlias = "Element | str | None"


def tag(name: str, /, *children: Child, **attributes: str | float) -> Element:
    """In attribute names, `_` stands for `-`, or at the end for nothing."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        element.set(key.rstrip("_").replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def table(heads: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    """A head that starts with `>` is over numbers, which are aligned right."""

    def make_row(name: str, cells: Sequence[Child]) -> Element:
        return tag(
            "tr",
            *(
                tag(name, cell, class_="number") if head[:1] == ">" else tag(name, cell)
                for head, cell in zip(heads, cells, strict=True)
            ),
        )

    head = tag("thead", make_row("th", [head.lstrip(">") for head in heads]))
    body = tag("tbody", *(make_row("td", row) for row in rows))
    return tag("div", tag("table", head, body), class_="scroll")


def bar(share: float) -> Element:
    return tag("div", class_="bar", style=f"width:{100 * min(max(share, 0), 1):.1f}%")
