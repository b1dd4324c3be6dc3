"""What the targets share in writing: their result, templates, and lines of a readable width."""

from __future__ import annotations

import json
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import NamedTuple

from ..base.checks import LIMIT
from ..data.text import MISSING_AMONG_NUMBERS
from .tables import FlatForest

WIDTH = 96


class Exported(NamedTuple):
    tables: FlatForest
    content: bytes
    table_bytes: int  # what the arrays of numbers take once loaded
    max_error: float = 0.0  # of a share or a predicted number, beside the library's


def shared_values(tables: FlatForest) -> dict[str, object]:
    """For templates: what Python and JavaScript spell alike."""
    schema = tables.model.schema
    values: dict[str, object] = {
        "method": tables.method,
        "n_features": schema.n_features,
        "n_trees": tables.model.size,
        "alpha": tables.alpha,
        "limit": LIMIT,
        "missing_numbers": json.dumps(schema.missing_numbers),
        "missing_words": json.dumps(sorted(MISSING_AMONG_NUMBERS)),
        "zoned": json.dumps(schema.zoned),
        "unzoned": json.dumps(schema.unzoned),
        "ignores_case": int(schema.ignores_case),
    }
    if tables.outliers is not None:
        values["typical_length"], values["normal_length"] = tables.outliers
    return values


def filled(language: str, templates: Iterable[str], **values: object) -> bytes:
    """The templates in a row. It takes one pass, so a `$` in a value is never a placeholder."""
    folder = files(__package__) / "templates" / language
    text = "".join((folder / f"{name}.in").read_text("utf-8") for name in templates)
    return Template(text).substitute(values).encode("ascii")


def lines_of(items: Iterable[str], indent: int = 4) -> str:
    """The items, each with a comma, in indented lines."""
    margin = " " * (indent - 1)
    lines, line = [], margin
    for item in items:
        if len(line) + len(item) > WIDTH and line.strip():
            lines.append(line)
            line = margin
        line += f" {item},"
    return "\n".join([*lines, line]).rstrip()
