"""What writing source code takes in either language: templates, and lines of a readable width."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.resources import files
from string import Template

WIDTH = 96


def filled(templates: Iterable[str], **values: object) -> str:
    """The templates in a row. It takes one pass, so a `$` in a value is never a placeholder."""
    folder = files(__package__) / "templates"
    text = "".join((folder / f"{name}.in").read_text("utf-8") for name in templates)
    return Template(text).substitute(values)


def lines_of(items: Iterable[str]) -> str:
    """The items, each with a comma, in indented lines."""
    lines, line = [], "   "
    for item in items:
        if len(line) + len(item) > WIDTH and line.strip():
            lines.append(line)
            line = "   "
        line += f" {item},"
    return "\n".join([*lines, line]).rstrip()
