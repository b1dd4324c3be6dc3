"""How results and models show themselves: as text, or in a notebook as HTML.

All that is given stays text. Styles are inline and inherit their colours, so that they suit a dark
theme and touch no other cell.
"""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

_MOST_ROWS = 40
_MOST_ITEMS = 8
_MOST_CHARACTERS = 300
_LONGEST_WORD = 40  # characters; a longer one may break anywhere
# A notebook would set text between two dollars as a formula, unless its element has this class.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
_CELL = "padding:0.1em 0.6em;white-space:pre-wrap;overflow-wrap:normal;max-width:none"


class Printout(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    notes: Sequence[str] = ()
    most_rows: int | None = None
    alignments: str = ""  # "<" or ">" for each column; by default only the first is to the left

    def cells(self, most_rows: int | None) -> tuple[list[list[str]], list[str]]:
        """Give the header and the rows as text, and the notes."""
        rows, notes = list(self.rows), [note for note in self.notes if note]
        if most_rows is not None and len(rows) > most_rows:
            rows, notes = rows[:most_rows], [f"and {len(rows) - most_rows:,} more rows", *notes]
        return [list(self.header), *([_cell(value) for value in row] for row in rows)], notes


class Result(ABC):
    """A result that shows itself as one table."""

    @abstractmethod
    def _printout(self) -> Printout: ...

    def __repr__(self) -> str:
        shown = self._printout()
        cells, notes = shown.cells(shown.most_rows)
        lines = aligned(cells, shown.alignments or "<" + ">" * (len(cells[0]) - 1))
        return "\n".join([shown.title, *(f"  {line}" for line in [*lines, *notes] if line)])

    def _repr_html_(self) -> str:
        return table(self._printout())


def aligned(cells: Sequence[Sequence[str]], alignments: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, alignments, widths)).rstrip() for row in cells]


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_cell, value))}]"
    if isinstance(value, float):
        if 1e5 <= abs(value) < 1e15:  # 1114053 is easier to read than 1.11405e+06
            return f"{value:.0f}"
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.6g}"
    return str(value)


def printable(text: object) -> str:
    """Make one line that cannot steer a terminal, from a name that may hold anything."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def card(title: str, facts: Mapping[str, object], *, is_fitted: bool | None = None) -> str:
    """Give a fact a line. A fitted model has a solid, tinted frame, and an unfitted one dashes."""
    rows = [_row([name, value], "left") for name, value in facts.items()]
    heading = f"<strong>{_text(title)}</strong>"
    if is_fitted is None:
        return _framed(heading, _table(rows), "1px solid #888")
    if is_fitted:
        return _framed(f"{heading} &#10003; fitted", _table(rows), "2px solid #0072b2", "#0072b21a")
    return _framed(f"{heading} <em>not fitted</em>", _table(rows), "2px dashed #888")


def table(shown: Printout) -> str:
    (header, *rows), notes = shown.cells(shown.most_rows or _MOST_ROWS)
    lines = [_row(header, "right", "th"), *(_row(row, "right") for row in rows)]
    below = "".join(f"<div>{_text(note)}</div>" for note in notes)
    return _framed(
        f"<strong>{_text(shown.title)}</strong>", _table(lines) + below, "1px solid #888"
    )


def preformatted(title: str, text: str) -> str:
    """Frame text whose lines and spaces matter."""
    style = "margin:0;white-space:pre-wrap;word-break:normal;overflow-wrap:normal"
    body = f'<pre style="{style}">{_words(text)}</pre>'
    return _framed(f"<strong>{_text(title)}</strong>", body, "1px solid #888")


def some(items: Iterable[object]) -> str:
    """Return the first few items, as text for a cell."""
    shown = [str(item) for item in islice(items, _MOST_ITEMS + 1)]
    if len(shown) > _MOST_ITEMS:
        shown[-1] = "..."
    return ", ".join(shown)


def _framed(heading: str, body: str, border: str, fill: str = "none") -> str:
    style = (
        "display:inline-block;box-sizing:border-box;max-width:100%;overflow-x:auto;"
        f"padding:0.4em 0.7em;border:{border};border-radius:0.4em;background:{fill}"
    )
    return f'<div class="{_NO_FORMULAS}" style="{style}"><div>{heading}</div>{body}</div>'


def _table(rows: list[str]) -> str:
    if not rows:
        return ""
    return f'<table style="margin:0.3em 0;table-layout:auto">{"".join(rows)}</table>'


def _row(values: Sequence[object], align: str, tag: str = "td") -> str:
    first, *others = map(_text, values)
    cells = [f'<th style="{_CELL};text-align:left">{first}</th>']
    cells += [f'<{tag} style="{_CELL};text-align:{align}">{text}</{tag}>' for text in others]
    return f"<tr>{''.join(cells)}</tr>"


def _text(value: object) -> str:
    text = str(value)
    if len(text) > _MOST_CHARACTERS:
        half = _MOST_CHARACTERS // 2
        text = f"{text[:half]} ... {text[-half:]}"
    return _words(text)


def _words(text: str) -> str:
    return re.sub(r"\S+", lambda word: _word(word[0]), text)


def _word(word: str) -> str:
    """Keep a number on one line. A browser would break it after the minus of 1e-08."""
    if len(word) > _LONGEST_WORD:
        return f'<span style="overflow-wrap:anywhere">{_escaped(word)}</span>'
    if re.search(r".[-–/]\d", word):
        return f'<span style="white-space:nowrap">{_escaped(word)}</span>'
    return _escaped(word)


def _escaped(text: str) -> str:
    from html import escape  # only a notebook pays for its table of entities

    return escape(text)


def as_json(value: Any) -> Any:
    """Return a copy with None for each number that JSON lacks."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
