"""How a report shows itself: some lines under headings, and perhaps a table below them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from ..base import printing
from .scoring import Line


class Appendix(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]] = ()
    alignments: str = ""  # "<" or ">" for each column
    remark: str = ""  # below the rows

    def lines(self) -> list[str]:
        return _aligned(self.rows, self.alignments) + [self.remark] * bool(self.remark)


class Report(ABC):
    """It prints as the shell shows it, and in a notebook as a card."""

    @abstractmethod
    def _lines(self) -> list[Line]: ...

    @abstractmethod
    def _appendix(self) -> Appendix | None: ...

    def __repr__(self) -> str:
        text, appendix = _aligned(self._lines(), "<<"), self._appendix()
        if appendix is not None:
            text += ["", appendix.title, *appendix.lines()]
        return "\n".join(text)

    def _repr_html_(self) -> str:
        facts: dict[str, str] = {}
        for heading, text in self._lines():
            if heading:
                facts[heading] = text
            else:
                facts[next(reversed(facts))] += f"\n{text}"
        html, appendix = printing.card(type(self).__name__, facts), self._appendix()
        if appendix is None:
            return html
        rows = "\n".join(appendix.lines())
        return f"<div>{html}</div><div>{printing.preformatted(appendix.title, rows)}</div>"


def _aligned(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    return printing.aligned([list(map(printing.printable, row)) for row in rows], alignments)
