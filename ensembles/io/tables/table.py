"""What reading a table gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...data import times
from ...data.cells import has_text, is_blank


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Table:
    """A table's features and target, and what was understood of its file.

    `read_table` and the other readers make it.

    Attributes
    ----------
    names
        Every column of the file in order: the header's names, or "1", "2", ...
    columns
        The features by name, ready to be an estimator's ``X``: float64, datetime64 or object
        arrays, with NaN, NaT or None where missing. A model that is fitted on them learns how the
        file wrote its cells, and reads new rows in the same way.
    lines
        The line, from 1, on which each row starts.
    target
        The target's name, if one was read.
    labels
        The target's cells as written, without padding, as an object array of str.
    id_columns
        The columns that were set aside as ids.
    notes
        One-line messages for the user: first what was understood, then what to check.
    decimal
        The decimal mark, "." or ",".
    kept
        The cells of the option ``keep`` as written, by name.
    form
        How the file was written, as JSON values for `read_features`.
    """

    names: tuple[str, ...]
    columns: dict[str, np.ndarray]
    lines: np.ndarray
    notes: tuple[str, ...]
    decimal: str
    target: str | None = None
    labels: np.ndarray | None = None
    id_columns: tuple[str, ...] = ()
    kept: dict[str, np.ndarray] = field(default_factory=dict)
    form: dict[str, Any] = field(default_factory=dict)
    _values_or_fault: np.ndarray | str = "the table was read without a target"

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    @property
    def kinds(self) -> dict[str, str]:
        """Each feature's kind: "number", "text", "date", "time" or "duration"."""
        return {name: kind_of(values) for name, values in self.columns.items()}

    @property
    def missing_cells(self) -> int:
        """How many cells of the features are missing."""
        return sum(int(is_missing(column).sum()) for column in self.columns.values())

    @property
    def target_is_numeric(self) -> bool:
        return not isinstance(self._values_or_fault, str)

    def target_values(self) -> np.ndarray:
        """Give the target as float64. Raises a ValueError that names a label that is no number."""
        if isinstance(self._values_or_fault, str):
            raise ValueError(self._values_or_fault)
        return self._values_or_fault

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"kept": {}, "form": {}} | state)  # which released pickles lack

    def __repr__(self) -> str:
        return f"<Table: {self.n_rows} rows, {len(self.columns)} features, target {self.target!r}>"


def kind_of(values: np.ndarray) -> str:
    return times.kind_of(values) or ("text" if has_text(values) or is_blank(values) else "number")


def is_missing(values: np.ndarray) -> np.ndarray:
    return np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)
