"""The lines of a store."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ._experiment import Layout

FIRST_FORMAT, SECOND_FORMAT, FORMAT = (f"ensembles.sweep {number}" for number in (1, 2, 3))
_LONGEST_HEADER = 2**24


class Record(NamedTuple):
    """What one fit gave."""

    table: str
    split: int
    replicate: int
    rows: str  # a digest of the split
    values: dict[str, list[float]]  # by arm, a value for each metric


def line_of(content: dict[str, Any]) -> str:
    return json.dumps(content) + "\n"


def digest(text: str) -> str:
    return hashlib.sha256(ascii([text]).encode()).hexdigest()[:16]


def contents(path: Any) -> tuple[dict[str, Any], list[bytes]]:
    """Return a store's first line, and the others that are whole."""
    with open(path, "rb") as file:
        try:
            header = json.loads(file.readline(_LONGEST_HEADER))
        except (ValueError, RecursionError):
            header = None
        formats = FIRST_FORMAT, SECOND_FORMAT, FORMAT
        is_ours = isinstance(header, dict) and header.get("format") in formats
        if not is_ours or not isinstance(header.get("experiment"), dict):
            raise ValueError("was not written by a sweep or a study")
        return header, [line for line in file if line.endswith(b"\n")]


@contextmanager
def reading_line(number: int) -> Iterator[None]:
    try:
        yield
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError):
        raise ValueError(f"is damaged in line {number}") from None


def checked_values(rows: Any, shape: tuple[int, int]) -> list[list[float]]:
    values = np.array(rows, float)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError
    return values.tolist()


def records_in(lines: list[bytes], n_metrics: int) -> list[Record]:
    records = []
    for number, line in enumerate(lines, 2):
        with reading_line(number):
            record = Record(**json.loads(line))
            checked_values(list(record.values.values()), (len(record.values), n_metrics))
            if list(map(type, record[:4])) != [str, int, int, str] or min(record[1:3]) < 0:
                raise ValueError
        records.append(record)
    return records


def values_of(records: Iterable[Record], layout: Layout) -> Array:
    """Put the records' values in their places, and NaN in the others. Some may have no place."""
    values = np.full(layout.shape, np.nan)
    tables, arms = ({name: k for k, name in enumerate(names)} for names in layout[:2])
    for table, split, replicate, _, by_arm in records:
        if table in tables and split < layout.n_splits and replicate < layout.n_replicates:
            for arm in by_arm.keys() & arms.keys():
                values[tables[table], arms[arm], split, replicate] = by_arm[arm]
    return values
