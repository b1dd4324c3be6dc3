"""From what users pass as X to a table of numbers, the same way at fit and at predict time."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array, as_floats
from ..base.sparse import SparseTable
from . import text, times
from .categories import Coder, Other, count_levels, is_pooled, sorted_categories
from .cells import check_shape, has_text, is_blank, matrix, numbers
from .columns import (
    Column,
    columns_of,
    has_no_order,
    is_dicts,
    matched,
    named_columns,
    named_series,
    names_of,
    only_record,
    without_index,
)
from .given import GivenTable, converted, form_of
from .spelling import SpelledColumns, Spelling
from .whole_numbers import check_stay_apart, long_columns

_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32})


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on. A category's code is its place in `categories`."""

    n_features: int
    names: tuple[str, ...] | None = None
    categories: dict[int, tuple[Any, ...]] = field(default_factory=dict)  # by column
    set_columns: tuple[int, ...] = ()  # those whose categories trees split as sets
    times: dict[int, str] = field(default_factory=dict)  # by column: a key of `times.KINDS`
    form: str | None = None  # one of `given.FORMS`, if members get X so, and not as numbers
    pooled: tuple[int, ...] = ()  # the columns whose categories that occurred once are not kept
    zoned: tuple[int, ...] = ()  # the columns of times that had a zone other than UTC
    unzoned: tuple[int, ...] = ()  # and those that had none
    missing_numbers: tuple[float, ...] = ()  # which stand for a missing value, such as -999
    ignores_case: bool = False  # whether "North " is read as the category "north"
    spelling: Spelling | None = None  # of the file that the columns came from, if they did
    # The pooled columns in which rare and new categories are "other", whose code follows the last
    # category's. In the remaining columns they are missing.
    with_other: tuple[int, ...] = ()

    @classmethod
    def learn(
        cls, X: Any, categorical_features: Any = None, with_other: bool = False
    ) -> tuple[Schema, Array]:
        """Return the schema of training data, and the data as C-contiguous float64.

        `with_other` gives a code for "other" to the pooled columns that are split as sets.
        A sparse matrix of plain numbers becomes a `SparseTable`.
        """
        by_type = isinstance(categorical_features, str) and categorical_features == "from_dtype"
        if form_of(X) == "sparse" and (categorical_features is None or by_type):
            entries = _sparse_table(X)
            return cls(entries.shape[1]), entries
        columns = columns_of(without_index(X))
        names = None if columns is None else names_of([column.name for column in columns])
        if columns is None:
            table = matrix(X)
            has_times = table.dtype.kind in "OmM" and any(map(times.kind_of, table.T))
            reads_text = by_type and _holds_text(table)
            if (categorical_features is None or by_type) and not (has_times or reads_text):
                coded = as_floats(numbers(table, "X"))
                if table.dtype.kind in "iuO" and table.itemsize == 8:
                    for j in long_columns(coded):
                        check_stay_apart(f"x{j}", table[:, j])
                return cls(table.shape[1]), coded
            columns = [Column(f"x{j}", values) for j, values in enumerate(table.T)]
        schema = cls.of(columns, names, categorical_features, with_other)
        if isinstance(X, SpelledColumns) and X.spelling is not None:
            schema = schema.spelled(X.spelling)
        coded = schema._encode(columns)
        # Categories are as they were given, unless a gap has made floats of them.
        rounded = [j for j in schema.categories if columns[j].cells.dtype.kind == "f"]
        suspects = long_columns(coded) + [j for j in rounded if long_columns(columns[j].cells)]
        if suspects:
            named = named_series(without_index(X)) or [(one.name, one.values) for one in columns]
            for j in suspects:
                check_stay_apart(*named[j])
        return schema, coded

    def spelled(self, spelling: Spelling) -> Schema:
        """Return a schema that reads new rows as this file's were read."""
        reading: Any = {"missing_numbers": spelling.missing_numbers, "spelling": spelling}
        return replace(self, ignores_case=bool(self.categories), **reading)

    @classmethod
    def of(
        cls, columns: list[Column], names: tuple[str, ...] | None, as_sets: Any, with_other: bool
    ) -> Schema:
        """Read each column by itself. `parts.py` counts on that, and gives only a few values."""
        declared = set(named_columns(as_sets, names, len(columns), []))
        categories, kinds, pooled, unordered = {}, {}, [], []
        for j, column in enumerate(columns):
            kind = None if column.is_categorical else times.kind_of(column.cells)
            if kind and j in declared:
                raise ValueError(
                    f"categorical_features names {column.name!r}, whose dates or times are read as "
                    "numbers: leave it out, or make the column text"
                )
            is_declared = column.is_categorical or j in declared
            if column.order is not None:  # cut by thresholds in that order, as numbers are
                categories[j] = column.order
            elif is_declared or (not kind and (has_text(column.cells) or is_blank(column.cells))):
                counts = count_levels(column)
                kind = None if is_declared else text.kind_of_text(column.name, counts)
                if kind is None:
                    categories[j] = sorted_categories(column, counts)
                    unordered.append(j)
                    if is_pooled(counts):
                        pooled.append(j)
            if kind in times.KINDS:
                kinds[j] = kind
        as_sets = named_columns(as_sets, names, len(columns), unordered)
        zones = {j: times.zones_of(columns[j].cells, kinds[j], columns[j].zone) for j in kinds}
        return cls(
            len(columns),
            names,
            categories,
            set_columns=tuple(j for j in as_sets if j in unordered),
            times=kinds,
            pooled=tuple(pooled),
            zoned=tuple(j for j in zones if zones[j] - {times.UTC} == {times.LOCAL}),
            unzoned=tuple(j for j in zones if zones[j] == {times.NO_ZONE}),
            ignores_case=bool(categories),
            with_other=tuple(j for j in pooled if with_other and j in as_sets),
        )

    @classmethod
    def as_given(cls, X: Any, form: str) -> tuple[Schema, Any]:
        """Return the schema of training data that has this form, and the data as a `GivenTable`."""
        X = without_index(X)
        table, named = GivenTable.of(X, form), named_series(X)
        check_shape(table.shape)
        names = None if named is None else names_of([name for name, _ in named])
        return cls(table.shape[1], names, form=form), table

    def read(self, X: Any, owner: str) -> Array:
        """Turn X into a table of numbers with these columns. `as_floats` finishes it by blocks."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f"
        if is_plain and X.shape[1] == self.n_features and len(X) and self.is_numeric:
            return X
        if self.is_numeric and (hasattr(X, "tocsr") or type(X) is SparseTable):
            entries = _sparse_table(X)
            self.check_width(entries.shape[1], owner)
            return entries
        X = without_index(X, self.names)
        if self.form is not None:
            return self._in_form(X, self.form, owner)
        record = X if type(X) is dict else None
        if record is None and self.names and not self.times:  # a column's type may hold its zone
            record = only_record(X, self.names)
        if record and (row := self._plain_record(record)) is not None:
            return row
        columns = columns_of(X)
        if columns is not None:
            places = self.places(X, [column.name for column in columns], owner)
            return self._encode([columns[place] for place in places])
        table = matrix(X)
        is_numeric = self.is_numeric and not _holds_text(table)
        if is_numeric:
            table = numbers(table, "X")
        self.check_width(table.shape[1], owner)
        if is_numeric:
            return table
        return self._encode([Column(self.name(j), values) for j, values in enumerate(table.T)])

    def read_lazily(self, X: Any, owner: str) -> Any:
        """Read X for `Model.by_rows`, so that a sparse matrix is coded a block at a time."""
        if self.is_numeric or not hasattr(X, "tocsr") or self.form is not None:
            return self.read(X, owner)
        check_shape(X.shape)
        self.check_width(X.shape[1], owner)
        return _SparseRows(X.tocsr(), self, owner)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every column holds plain numbers."""
        return not (self.categories or self.times or self.form or self.missing_numbers)

    @cached_property
    def shape_of_plain_row(self) -> tuple[int, int] | None:
        """That of an array of floats with one row, if `read` gives such an array back as it is."""
        return (1, self.n_features) if self.is_numeric else None

    @property
    def number_columns(self) -> list[int]:
        """Those that hold neither categories nor times."""
        others = self.categories.keys() | self.times.keys()
        return [j for j in range(self.n_features) if j not in others]

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    @property
    def all_names(self) -> tuple[str, ...]:
        return tuple(map(self.name, range(self.n_features)))

    @property
    def names_in_a_file(self) -> tuple[str, ...]:
        """Without names the columns are numbered from 1, as in a file without a header."""
        return self.names or tuple(str(j + 1) for j in range(self.n_features))

    def kind(self, column: int) -> str:
        """Tell whether a column holds a "number", "text", or one of `times.KINDS`."""
        if column in self.categories and self.coders[column].is_text:
            return "text"
        return self.times.get(column, "number")

    def levels(self, column: int) -> tuple[Any, ...]:
        """List what each code of a column stands for: its categories, and then any "other"."""
        categories = self.categories.get(column, ())
        return (*categories, Other.OTHER) if column in self.with_other else categories

    def n_levels(self, column: int) -> int:
        return len(self.categories.get(column, ())) + (column in self.with_other)

    def code_of_new(self, column: int) -> float:
        """Give the code of a category that is not among the column's own."""
        return float(len(self.categories[column])) if column in self.with_other else np.nan

    def select(self, columns: list[int]) -> Schema:
        """Make the schema of `X[:, columns]`, which has no names if a column repeats."""
        names = None
        if self.names is not None and len(set(columns)) == len(columns):
            names = tuple(self.names[j] for j in columns)
        categories = {k: self.categories[j] for k, j in enumerate(columns) if j in self.categories}
        kinds = {k: self.times[j] for k, j in enumerate(columns) if j in self.times}
        lists: dict[str, Any] = {
            name: tuple(k for k, j in enumerate(columns) if j in getattr(self, name))
            for name in ("set_columns", "pooled", "with_other", "zoned", "unzoned")
        }
        return replace(
            self, n_features=len(columns), names=names, categories=categories, times=kinds, **lists
        )

    def column_of_coded_numbers(self) -> int | None:
        """Find a column whose categories are numbers that could be mistaken for their codes."""
        for j, categories in self.categories.items():
            for code, category in enumerate(categories):
                if isinstance(category, int | float) and category != code:
                    return j
        return None

    def codes_like(self, other: Schema) -> bool:
        """Tell whether the two have the same columns and codes, and split the same ones as sets."""
        parts = "n_features", "names", "categories", "set_columns", "with_other", "times", "form"
        return all(getattr(self, part) == getattr(other, part) for part in parts)

    def as_new_rows(self, X: Array, groups: Array | None = None) -> Array:
        """Code each training row as it would be if the fit had not held it, for out-of-bag work.

        A category that occurs twice would then have occurred once, and so not be kept. With
        `groups`, the row's whole group would have been left out.
        """
        if not self.pooled:
            return X
        X = np.array(X)
        for j in self.pooled:
            known = np.flatnonzero(~np.isnan(X[:, j]))
            codes = X[known, j].astype(np.intp)
            n_own: Any = 1
            if groups is not None and j in self.with_other:
                pairs = groups[known].astype(np.int64) * self.n_levels(j) + codes
                _, pair, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
                n_own = sizes[pair]
            X[known[np.bincount(codes)[codes] - n_own < 2], j] = self.code_of_new(j)
        return X

    def check_width(self, width: int, owner: str) -> None:
        if width != self.n_features:
            raise ValueError(
                f"X has {width} features, but {owner} is expecting {self.n_features} features as "
                "input: pass the columns that it was fitted on"
            )

    def places(self, X: Any, labels: list[Any], owner: str) -> list[int]:
        """Return where each of these columns is in X, whose own have the `labels`."""
        if self.spelling and self.names and (found := self.spelling.places(labels, self.names)):
            return found
        places = matched(labels, self.names, has_no_order(X))
        self.check_width(len(places), owner)
        if self.names is None and is_dicts(X) and set(labels) != set(range(len(labels))):
            raise ValueError(
                f"records are matched by name, but {owner} was fitted without column names: fit "
                "on a frame or on records, or pass a list of rows"
            )
        return places

    def _in_form(self, X: Any, form: str, owner: str) -> Any:
        """Turn X into a `GivenTable` of the form that `fit` had."""
        X = X.X if isinstance(X, GivenTable) else X
        named = named_series(X)
        places = [] if named is None else self.places(X, [name for name, _ in named], owner)
        if form_of(X) != form:
            columns = columns_of(X)
            values = matrix(X).T if columns is None else [columns[j].values for j in places]
            self.check_width(len(values), owner)
            labels = range(len(values)) if form == "pandas" else map(self.name, range(len(values)))
            X = converted(dict(zip(self.names or labels, values, strict=True)), form)
        table = GivenTable.of(X, form)
        check_shape(table.shape)
        self.check_width(table.shape[1], owner)
        return table

    @cached_property
    def coders(self) -> dict[int, Coder]:
        return {
            j: Coder(
                categories, self.ignores_case, j in self.pooled, self.spelling, self.code_of_new(j)
            )
            for j, categories in self.categories.items()
        }

    @cached_property
    def _readers(self) -> list[tuple[int, str, dict[Any, float] | None, str | None]]:
        lookups = {j: coder.lookup for j, coder in self.coders.items()}
        names = enumerate(self.names or ())
        return [(j, name, lookups.get(j), self.times.get(j)) for j, name in names]

    def _plain_record(self, record: dict[Any, Any]) -> Array | None:
        """Code one row by lookups alone. Give None for all that needs a closer look."""
        if self.names is None or len(record) != self.n_features:
            return None
        row = []
        try:
            for j, name, lookup, kind in self._readers:
                cell = record[name]
                if cell is None:
                    row.append(np.nan)
                elif lookup is not None:
                    row.append(lookup[cell])
                elif kind is not None:
                    self._check_zones(j, {times.zone_of_cell(cell, kind)}, name)
                    row.append(times.seconds_of_cell(cell, kind, name))
                elif type(cell) in _PLAIN_NUMBERS and cell not in self.missing_numbers:
                    row.append(cell)
                else:
                    return None
            return np.array([row], float)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None

    def _encode(self, columns: list[Column]) -> Array:
        table = np.empty((*columns[0].shape, len(columns)))
        for j, column in enumerate(columns):
            if j in self.categories:
                table[:, j] = self.coders[j].codes(column)
            else:
                table[:, j] = column.spread(self._quantities(j, column))
        return table

    def _quantities(self, j: int, column: Column) -> Array:
        """Read the cells of a column of numbers or times."""
        name, cells = f"column {column.name!r} of X", column.cells
        if self.spelling and has_text(cells):
            cells = self.spelling.read(cells, self.name(j), self.times.get(j, "number"))
        if j in self.times:
            seconds = times.seconds(cells, self.times[j], name)
            if j in self.zoned or j in self.unzoned:
                self._check_zones(j, times.zones_of(cells, self.times[j], column.zone), name)
            return seconds
        values = numbers(text.numbers_from_text(cells, name) if has_text(cells) else cells, name)
        if self.missing_numbers:
            values = values.astype(float)
            for number in self.missing_numbers:
                values[values == number] = np.nan
        return values

    def _check_zones(self, column: int, zones: Collection[str | None], name: str) -> None:
        """Refuse a change of zones: nine o'clock with a zone and without one are hours apart."""
        if column in self.zoned and times.NO_ZONE in zones:
            raise ValueError(
                f"{name} has times without a zone, but had zones at fit time: give them their "
                "zone, as pandas' tz_localize does"
            )
        if column in self.unzoned and times.LOCAL in zones:
            raise ValueError(
                f"{name} has times with a zone, but had none at fit time: remove it, as pandas' "
                "tz_localize(None) does"
            )


def _sparse_table(X: Any) -> Any:
    check_shape(X.shape)
    return X if isinstance(X, SparseTable) else SparseTable.of(X)


def _holds_text(table: Array) -> bool:
    return table.dtype.kind in "OUT" and any(map(has_text, table.T))


@dataclass(frozen=True)
class _SparseRows:
    """A sparse matrix, of which any slice of rows is a table of numbers."""

    rows: Any
    schema: Schema
    owner: str

    def __len__(self) -> int:
        return self.rows.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        return self.schema.read(self.rows[rows], self.owner)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype)
