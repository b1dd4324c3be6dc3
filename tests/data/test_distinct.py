"""Columns that are read through their distinct values, beside the same read cell by cell."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensembles.data import columns
from ensembles.data.categories import ColumnWarning
from ensembles.data.cells import values_of
from ensembles.data.schema import Schema
from ensembles.data.spelling import SpelledColumns, Spelling

N_ROWS = 1500


def pandas_categories(cells):
    """The categories come in another order than the rows, and one never occurs."""
    series = pd.Series(cells, dtype="category")
    return series.cat.set_categories([*series.cat.categories[::-1], "unused"])


def arrow_chunks(cells, coded=False):
    chunks = [pa.array(some, pa.string()) for some in (["cut off", *cells[:3]], [], cells[3:])]
    return pa.chunked_array([one.dictionary_encode() if coded else one for one in chunks])[1:]


def polars_enum(cells):
    return pl.Series(cells, dtype=pl.Enum(sorted({*cells, "unused"} - {None}, reverse=True)))


SERIES = {
    "pandas text": lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
    "pandas arrow": lambda cells: pd.Series(cells, dtype=pd.ArrowDtype(pa.string())),
    "pandas category": pandas_categories,
    "pandas ordered": lambda cells: pandas_categories(cells).cat.as_ordered(),
    "arrow": lambda cells: pa.array(cells, pa.string()),
    "arrow chunks": arrow_chunks,
    "arrow dictionaries": lambda cells: arrow_chunks(cells, coded=True),
    "polars text": lambda cells: pl.Series(cells, dtype=pl.String),
    "polars category": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "polars enum": polars_enum,
}
POOLS = {
    "words": ["north", "south", "east"],
    "gaps": ["north", None, "south", "", "NA"],
    "spellings": ["North ", "SOUTH", "west", "up", None],
    "zero bytes": ["a", "a\0", "a\0b", "a\0c", "é"],
    "rare": [f"name {k}" for k in range(600)],
    "nothing": [None],
    "numbers": ["1.5", " 2", "n/a", "-999", None],
    "dates": ["2024-01-05", "2023-12-31T08:00", None],
    "zones": ["2024-01-05T08:00+02:00", "2024-01-06T08:00+02:00"],
    "money": [f"${k},000" for k in range(1, 30)],
}


def drawn(pool):
    return [pool[k] for k in np.random.default_rng(0).integers(len(pool), size=N_ROWS)]


def outcome(function, *arguments):
    """Give the result or the error's text, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except ValueError as error:
            result = str(error)
    return result, [str(one.message) for one in caught]


def outcomes(tables):
    """Learn from each table, and read every table with what was learned."""
    found = []
    for table in tables:
        for given in table, SpelledColumns(table, Spelling(missing=("-999", "NA"))):
            learned, warned = outcome(Schema.learn, given, "from_dtype", True)
            found.append((learned, warned))
            if not isinstance(learned, str):
                found += [outcome(learned[0].read, other, "the model") for other in tables]
    return found


def assert_read_as_cell_by_cell(tables, monkeypatch):
    found = outcomes(tables)
    monkeypatch.setattr(columns, "cells_of", lambda series: (values_of(series), None))
    np.testing.assert_equal(found, outcomes(tables))


@pytest.mark.parametrize("kind", SERIES)
def test_results_errors_and_warnings_are_those_of_single_cells(kind, monkeypatch):
    tables = [{"a": SERIES[kind](drawn(pool))} for pool in POOLS.values()]
    assert len(columns.columns_of(tables[0])[0].cells) == 3
    assert_read_as_cell_by_cell(tables, monkeypatch)


def test_categories_that_are_not_text(monkeypatch):
    days = list(pd.date_range("2024-01-01", periods=3))
    pools = [[3, 1, 2], [3, None, 1], [0.5, 2.0], [True, False], [1, "a"], days, [None, *days]]
    pools.append([2**60, 2**60 + 1, None])
    tables = [{"a": pd.Series(drawn(pool), dtype=object).astype("category")} for pool in pools]
    assert_read_as_cell_by_cell(tables, monkeypatch)


@pytest.mark.parametrize("kind", SERIES)
def test_a_warning_counts_rows_and_names_the_first_new_value(kind):
    schema, _ = Schema.learn({"a": ["north", "south"]})
    cells = ["south", None, "west", "NORTH", "up", "west"] * 250
    with pytest.warns(ColumnWarning, match="750 of 1250 values, such as 'west'"):
        coded = schema.read({"a": SERIES[kind](cells)}, "the model")
    assert_array_equal(coded[:, 0], [1, np.nan, np.nan, 0, np.nan, np.nan] * 250)
