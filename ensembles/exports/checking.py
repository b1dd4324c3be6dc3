"""A written file's size and error, and its check against the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.sparse import dense_rows
from ..base.wording import listed
from ..data.cells import matrix
from ..data.columns import columns_of, without_index
from .inputs import as_passed, unfit_cell
from .running import run_export
from .tables import FlatForest

_ROUNDING = 1e-9  # of an interval's ends, beside its width: each runtime has its own square root


@dataclass(frozen=True, eq=False, repr=False)
class ExportedFile:
    """A file that `export` wrote.

    Attributes
    ----------
    path : the file that was written.
    table_bytes : what its arrays of numbers take once they are loaded.
    max_error : how far a share or a predicted number can lie from the library's. It is 0 unless a
        header for integers adds in fixed point.
    """

    path: Path
    table_bytes: int
    max_error: float
    _layout: str
    _output: int
    _tables: FlatForest

    def __repr__(self) -> str:
        size = f"tables: {self.table_bytes:,} bytes"
        if self._layout == "code":
            size += f", beside the code of {self._tables.n_splits:,} splits"
        if not self.max_error:
            return size
        what = "a prediction" if self._tables.classes is None else "a class's share"
        what = what if self._tables.outliers is None else "a path length"
        return f"{size}\nfixed point: {what} is off by at most {self.max_error:.3g}"

    def check(self, X: Any, lines: Sequence[int] | None = None) -> int:
        """Run the file on the rows of `X`, and raise ValueError unless it answers as the model.

        It needs what the file's users would have: a C compiler, Node.js or ONNX Runtime. Messages
        name a row by its place in X, or by its entry in `lines`. Returns the number of rows.
        """
        tables, schema = self._tables, self._tables.model.schema
        coded = as_floats(dense_rows(schema.read(X, tables.method)))
        what, numbers = ("row", range(len(coded))) if lines is None else ("line", lines)
        passed = as_passed(coded, schema)
        if problem := unfit_cell(passed, tables.input, tables.missing):
            place = f"{what} {numbers[problem[0]]}, column {schema.name(problem[1])!r}"
            if np.isnan(passed[problem]):
                raise ValueError(f"{place} is missing or unseen: export with missing values")
            raise ValueError(
                f"{place} holds {passed[problem]}, which is no {tables.input}: choose another "
                "input, or fit on the numbers that the device will pass"
            )
        runs = self._runs(self._columns(X), coded)
        differs = self._differing(runs, coded)
        if differs.any():
            where = listed([int(numbers[row]) for row in np.flatnonzero(differs)[:10]], 10)
            raise ValueError(
                f"the export disagrees with the model on {differs.sum():,} of {len(coded):,} rows, "
                f"first at the {what}s {where}{self._cause(runs, coded)}"
            )
        return len(coded)

    def _columns(self, X: Any) -> dict[str, Array]:
        """Give the model's columns of X as they are written."""
        schema = self._tables.model.schema
        if (columns := columns_of(without_index(X, schema.names))) is None:
            return dict(zip(schema.all_names, matrix(X).T, strict=True))
        places = schema.places(X, [column.name for column in columns], self._tables.method)
        return {schema.name(j): columns[place].values for j, place in enumerate(places)}

    def _runs(self, columns: dict[str, Array], coded: Array) -> list[Array]:
        """Run the file, and again with each number that stands for a missing value."""
        tables, names = self._tables, list(columns)
        runs = [run_export(self.path, tables, columns, coded)]
        for number in tables.missing_numbers:
            filled, written = coded.copy(), dict(columns)
            for j in tables.model.schema.number_columns:
                filled[np.isnan(coded[:, j]), j] = number
                written[names[j]] = filled[:, j]
            runs.append(run_export(self.path, tables, written, filled))
        return runs

    def _differing(self, runs: list[Array], coded: Array) -> Array:
        expected, allowed = self._expected(coded)
        return np.any([~(np.abs(run - expected) <= allowed).all(axis=1) for run in runs], axis=0)

    def _expected(self, coded: Array) -> tuple[Array, Array]:
        """Give the model's answers as `run_export` lays them out, and the error allowed in each."""
        tables, model, output = self._tables, self._tables.model, self._output
        means = model.by_rows(model.probabilities, coded, None)[
            :, model.targets.out_columns[output]
        ]
        allowed = np.full(means.shape, self.max_error)
        if tables.confidence is not None:
            confidence, slope = tables.confidence, max(width.slope for width in tables.widths)
            ends = model.by_rows(lambda X: model.intervals(X, confidence), coded, None)[:, :2]
            error = allowed * (1 + slope) + _ROUNDING * np.abs(ends).max(axis=1, keepdims=True)
            return np.hstack([means, ends]), np.hstack([allowed, error, error])
        if tables.classes is not None:
            first = model.by_rows(model.choices, coded, None)[:, output]
        elif tables.outliers is not None:
            scores = model.by_rows(model.negative_anomaly_score, coded, None)
            first = np.where(scores < model.decision.offset, -1, 1)
        else:
            return means, allowed
        return np.column_stack([first, means]), np.pad(allowed, ((0, 0), (1, 0)))

    def _cause(self, runs: list[Array], coded: Array) -> str:
        tables = self._tables
        if tables.input == np.float32:
            rounded = coded.astype(np.float32).astype(float)
            if not self._differing(runs, rounded).any():
                return (
                    "; the cause is that float32 rounds their values, so fit on rounded values too"
                )
        if self.max_error and tables.classes is not None:
            return '; fixed point can turn a near tie, while voting="hard" is exact'
        if self.max_error and tables.outliers is not None:
            return "; fixed point can pass an outlier that is at the very limit"
        return ""
