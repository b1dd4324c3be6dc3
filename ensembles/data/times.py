"""Dates, times of day and durations as seconds. For a date that is Unix time."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np

from ..base.arrays import Array
from .cells import is_missing
from .text import means_missing

KINDS = {"date": "dates", "time": "times of day", "duration": "durations"}
NO_ZONE, UTC, LOCAL = "none", "UTC", "local"  # how a time says where it is

_EPOCH = dt.datetime(1970, 1, 1)
_SECOND = np.timedelta64(1, "s")


def kind_of(values: Array) -> str | None:
    """Give a key of `KINDS`, by the first value that is not missing; None for any other column."""
    if values.dtype.kind == "O":
        return _kind_of_cell(next((cell for cell in values if not is_missing(cell)), None))
    return {"M": "date", "m": "duration"}.get(values.dtype.kind)


def _kind_of_cell(cell: Any) -> str | None:
    if isinstance(cell, dt.date | np.datetime64) or hasattr(cell, "start_time"):
        return "date"
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return "duration"
    return "time" if isinstance(cell, dt.time) else None


def seconds(values: Array, kind: str, name: str) -> Array:
    """Count seconds since 1970 in UTC, since midnight, or in all. No zone means UTC.

    Whole seconds and their fraction are found apart, so that every unit gives the same bits.
    """
    if values.dtype.kind in "mM" and kind_of(values) == kind:
        return _from_numpy(values, name)
    cells = list(values) if values.dtype.kind in "mM" else values.tolist()
    return np.array([seconds_of_cell(cell, kind, name) for cell in cells])


def zones_of(values: Array, kind: str, declared: str | None = None) -> set[str]:
    """Find which of NO_ZONE, UTC and LOCAL occur among these dates or times of day."""
    if kind == "duration":
        return set()
    if values.dtype.kind != "M":
        return {zone for cell in values.tolist() if (zone := zone_of_cell(cell, kind))}
    if np.isnat(values).all():
        return set()
    if declared is None:
        return {NO_ZONE}
    return {UTC if declared.upper() in ("UTC", "ETC/UTC", "+00:00") else LOCAL}


def zone_of_cell(cell: Any, kind: str) -> str | None:
    value = parsed(cell, kind) if isinstance(cell, str) else cell
    if is_missing(value):
        return None
    offset = value.utcoffset() if isinstance(value, dt.datetime | dt.time) else None
    if offset is None:
        return NO_ZONE
    return LOCAL if offset else UTC


def _from_numpy(values: Array, name: str) -> Array:
    if values.dtype.kind == "m" and np.datetime_data(values.dtype)[0] in ("Y", "M"):
        raise ValueError(f"{name} holds months or years, which have no fixed length: use days")
    whole = values.astype(f"{values.dtype.kind}8[s]")  # rounds down
    return whole.view(np.int64) + (values - whole) / _SECOND  # NaT gives NaN


def seconds_of_cell(cell: Any, kind: str, name: str) -> float:
    if is_missing(cell) or means_missing(cell):
        return np.nan
    value: Any = parsed(cell, kind) if isinstance(cell, str) else cell
    if _kind_of_cell(value) != kind:
        hint = "timedelta values" if kind == "duration" else f"{kind} values, or ISO 8601 text"
        raise ValueError(f"{name} is one of {KINDS[kind]}, but holds {cell!r}: pass {hint}")
    value = getattr(value, "start_time", value)  # of a period in pandas
    value = getattr(value, "asm8", value)  # its other types have nanoseconds
    if isinstance(value, np.generic):
        return float(_from_numpy(np.array([value]), name)[0])
    span = _span(value)
    return span.days * 86400 + span.seconds + span.microseconds / 1e6


def _span(value: dt.date | dt.time | dt.timedelta) -> dt.timedelta:
    if isinstance(value, dt.timedelta):
        return value
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value)
    elif not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    return value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())


def text_of(seconds: float, kind: str) -> str:
    """Write the day or the time for people, or the seconds if there is no such time."""
    try:
        moment = _EPOCH + dt.timedelta(seconds=seconds)
    except OverflowError:
        return f"{seconds:.12g} s"
    if kind == "date":
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    is_clock = kind == "time" and 0 <= seconds < 86400
    return moment.time().isoformat() if is_clock else f"{seconds:.12g} s"


def parsed(text: str, kind: str) -> dt.datetime | dt.time | None:
    """Return what ISO 8601 text stands for, if it is of this kind."""
    text = text.strip()
    try:
        if kind == "date":
            is_month = len(text) == 7 and text[4] == "-"
            return dt.datetime.fromisoformat(text + "-01" if is_month else text)
        return dt.time.fromisoformat(text) if kind == "time" else None
    except ValueError:
        return None
