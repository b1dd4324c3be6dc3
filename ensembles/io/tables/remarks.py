"""What is readable but worth a second look."""

import re
from collections.abc import Mapping

import numpy as np

from .names import loosely
from .wording import listed, quoted

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key|row|no|nr)\.?$|^id[\W_])|[a-z]I[Dd]$")
_DRESSED_NUMBER = re.compile(r"[-+(<>~$€£¥ ]{0,4}\d[-\d.,:/ T]{0,30}[^\d]{0,6}")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_ROWS_LOOKED_AT = 5000


def looks_like_id(name: str, values: np.ndarray, is_first: bool) -> bool:
    """Whether a column seems to name rows rather than describe them."""
    values = values[:_ROWS_LOOKED_AT]
    is_text = values.dtype == object
    if len(values) < 5 or not (is_text or (values == np.rint(values)).all()):
        return False
    distinct = len(set(values.tolist())) / len(values)
    if _ID_NAME.search(name):
        return distinct > 0.5
    if not is_text and (values[1:] == values[:-1] + 1).all():
        return True
    return (is_text or is_first) and len(values) >= 20 and distinct >= 0.9


def spelling_remarks(name: str, spellings: list[str]) -> list[str]:
    """Point out distinct cells that differ only in padding or in case."""
    padded: dict[str, list[str]] = {}
    for cell in spellings[:_ROWS_LOOKED_AT]:
        padded.setdefault(cell.strip(), []).append(cell)
    cased: dict[str, list[str]] = {}
    for cell in padded:
        cased.setdefault(loosely(cell).rstrip("."), []).append(cell)
    notes = []
    for groups, verdict in [
        (padded, "differ only in padding and are read as one"),
        (cased, "differ only in case, spacing or a full stop and are kept apart"),
    ]:
        if alike := [listed(group) for group in groups.values() if len(group) > 1]:
            more = f" (as do {len(alike) - 3} more groups)" if len(alike) > 3 else ""
            notes.append(f"column {quoted(name)}: {'; '.join(alike[:3])} {verdict}{more}")
    return notes


def wordy_number_remarks(name: str, words: list[str]) -> list[str]:
    """Point out a text column of prices, percentages, measures or dates."""
    dressed = [word for word in words if _DRESSED_NUMBER.fullmatch(word)]
    if 2 * len(dressed) <= len(words):
        return []
    return [
        f"column {quoted(name)} is read as text, since cells such as {quoted(dressed[0])} are no "
        "plain numbers; if they are quantities or dates, save them as plain numbers"
    ]


def total_remarks(texts: Mapping[int, list[str]], last_line: int) -> list[str]:
    """Point out a last row that sums up the others."""
    for cells in texts.values():
        if len(cells) > 2 and _TOTAL.fullmatch(cells[-1].strip()) and cells.count(cells[-1]) == 1:
            return [f"line {last_line} says {quoted(cells[-1])}; remove it if it is no row of data"]
    return []
