"""Settling what a column of cells is, once all of it has been seen."""

import numpy as np

from .cells import NumberFormat, is_number
from .remarks import spelling_remarks, wordy_number_remarks
from .wording import counted, listed, on_lines, quoted

AS_TEXT = "; or read the column as categories with --text, or leave it out with --drop"

# A target with more distinct numbers than this is a quantity, in which a word is a fault.
_MAX_NUMBERED_CLASSES = 20


class Cells:
    """One column as written, without padding. Its methods add to `notes`."""

    def __init__(
        self, name: str, written: list[str], lines: np.ndarray, number_format: NumberFormat
    ) -> None:
        self.name = name
        self.notes: list[str] = []
        self._written = written
        self._cells = list(map(str.strip, written))
        self._lines = lines
        self._format = number_format

    def as_text(self) -> np.ndarray:
        """Strings, with None where missing."""
        distinct = dict.fromkeys(self._written)
        missing = self._format.missing.among_words
        self.notes += spelling_remarks(self.name, [c for c in distinct if c.strip() not in missing])
        meaning = {cell: None if cell in missing else cell for cell in map(str.strip, distinct)}
        if words := [cell for cell in sorted(missing) if cell and cell in meaning]:
            self._format.gaps_in_text.update(dict.fromkeys(words))
        return np.fromiter(map(meaning.__getitem__, self._cells), object, len(self._cells))

    def as_found(self) -> np.ndarray:
        """Numbers if all cells are, text if most are words, and an error in between."""
        values, unread = self._parsed()
        if not unread.any():
            return values
        n_numbers = int(np.isfinite(values).sum())
        misspelt = self._misspelt_numbers(unread)
        if 2 * (n_numbers + len(misspelt)) >= n_numbers + unread.sum():
            raise ValueError(self._fault(unread, AS_TEXT))
        self._remark_on_words(values, unread)
        return self.as_text()

    def as_target(self, is_text: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray | str]:
        """Which rows have a target; their labels; and their values, or why there are none."""
        missing = self._format.missing
        values, unread = self._parsed()
        absent = np.isnan(values)
        if is_text or unread.any() or absent.all():
            labels = self.as_text()
            absent = np.equal(labels, np.array(None))
        else:
            labels = np.array(self._cells, object)
            for row in np.flatnonzero(absent) if missing.given is not None else ():
                absent[row] = labels[row] in missing.among_words or is_number(labels[row])
        if absent.all():
            raise ValueError(
                f"the target, column {quoted(self.name)}, is missing in every row; "
                "name another with --target"
            )
        self._report_absent(absent)
        unread = ~np.isfinite(values) & ~absent
        kept = ~absent
        if is_text:
            return kept, labels[kept], f"the target {quoted(self.name)} is text, as --text says"
        if not unread.any():
            self._remark_on_equal_numbers(labels[kept], values[kept])
            return kept, labels[kept], values[kept]
        numbers = values[np.isfinite(values)]
        if len(numbers) >= unread.sum() and len(np.unique(numbers)) > _MAX_NUMBERED_CLASSES:
            raise ValueError(self._fault(unread, "; or read the target as classes with --text"))
        self._remark_on_words(values, unread)
        if 0 < 10 * self._cells.count(self.name) < len(self._cells):
            line = self._lines[self._cells.index(self.name)]
            self.notes.append(f"line {line} may repeat the header: its class is the target's name")
        if not len(numbers):
            words = f"holds words such as {quoted(self._cells[unread.argmax()])} and no numbers"
            mend = "name another with --target, or give --task classification"
            return kept, labels[kept], f"the target {quoted(self.name)} {words}; {mend}"
        return kept, labels[kept], self._fault(unread, "")

    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which cells are neither numbers nor missing."""
        values = self._format.parse(self._cells)
        return values, np.isinf(values)

    def _misspelt_numbers(self, unread: np.ndarray) -> list[str]:
        """The unread cells that are infinite or have the other decimal mark."""
        cells = [self._cells[row] for row in np.flatnonzero(unread).tolist()]
        numeric = set(filter(is_number, set(cells)))
        return [cell for cell in cells if cell in numeric]

    def _fault(self, unread: np.ndarray, mend: str) -> str:
        row = int(unread.argmax())
        return self._format.fault(self._lines[row], self.name, self._cells[row], mend)

    def _remark_on_words(self, values: np.ndarray, unread: np.ndarray) -> None:
        words = [self._cells[row] for row in np.flatnonzero(unread)[:200]]
        if np.isfinite(values).any():
            self.notes.append(
                f"column {quoted(self.name)} mixes numbers with words, such as {quoted(words[0])} "
                f"on line {self._lines[unread.argmax()]}, and is read as text"
            )
        else:
            self.notes += wordy_number_remarks(self.name, words)

    def _remark_on_equal_numbers(self, labels: np.ndarray, values: np.ndarray) -> None:
        if len(np.unique(values[:5000])) > 5 * _MAX_NUMBERED_CLASSES:
            return
        spellings: dict[float, list[str]] = {}
        for label, value in dict(zip(labels.tolist(), values.tolist(), strict=True)).items():
            spellings.setdefault(value, []).append(label)
        if alike := next((group for group in spellings.values() if len(group) > 1), None):
            self.notes.append(
                f"column {quoted(self.name)}: {listed(alike)} are one number, "
                "but as classes they stay apart"
            )

    def _report_absent(self, absent: np.ndarray) -> None:
        if not absent.any():
            return
        words = sorted({self._cells[row] for row in np.flatnonzero(absent)} - {""})
        note = (
            f"left out {counted(int(absent.sum()), 'row')} without a target, "
            f"on {on_lines(self._lines[absent].tolist())}"
        )
        if words and self._format.missing.given is None:
            note += f"; if {listed(words)} is a class, give --missing ''"
        self.notes.append(note)
