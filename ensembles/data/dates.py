"""Dates and times as people write them. One format must fit the days of a whole column."""

import datetime as dt
import re
from collections.abc import Collection
from contextlib import suppress

from . import times

ISO = "%Y-%m-%d"
_PARTS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"]
_PARTS += ["%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y", "%m %Y"]
DAYS = [parts.replace(" ", mark) for parts in _PARTS for mark in "-/. "]
DAYS = [day for day in DAYS if day not in ("%m.%Y", "%m %Y")]  # these may be numbers
DAYS += ["%b %d, %Y", "%B %d, %Y", "%d. %m. %Y", "%d. %B %Y"]
# 23-11-20 is read so only where the user or the fit says that the year comes first.
YEAR_FIRST = [parts.replace(" ", mark) for parts in ("%y %m %d", "%y %b %d") for mark in "-/."]
CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M%z", "%H:%M:%S%z"]

_MONTH = r"(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_DAY = r"\d{1,4}([-/.]) ?\d\d?\2 ?\d{1,4}|\d{4}-\d\d|\d\d?[-/]\d{4}"
_DAY += rf"|(?:\d\d?[-/. ]+)?{_MONTH}[-/. ](?:\d\d?[-/., ]+)?\d{{2,4}}"
_MOMENT = re.compile(rf"({_DAY})(?:,?[T ]+(\d\d?:\d\d.{{0,22}}))?")
_THREE_PAIRS = re.compile(r"\d\d[-/.](\d\d|[A-Za-z]{3})[-/.]\d\d(?!\d)")
_FIRST_OR_LAST_DAYS = {1, 28, 29, 30, 31}
DURATION = re.compile(r"(?:(-?\d{1,6}) days?,? \+?)?(\d{1,9}):(\d\d):(\d\d(?:\.\d+)?)")


def looks_like_date(cell: str) -> bool:
    return _MOMENT.fullmatch(cell) is not None


def _parsed(text: str, *formats: str) -> dt.datetime | None:
    for form in formats:
        with suppress(ValueError):
            return dt.datetime.strptime(text, form)
    return None


def to_time(cell: str) -> dt.time | None:
    if ":" not in cell:
        return None
    if isinstance(iso := times.parsed(cell, "time"), dt.time):
        return iso
    return moment.timetz() if (moment := _parsed(cell, *CLOCKS)) else None


def to_duration(cell: str) -> dt.timedelta | None:
    if not (match := DURATION.fullmatch(cell)):
        return None
    days, hours, minutes, seconds = map(float, match.groups("0"))
    return dt.timedelta(days, hours=hours, minutes=minutes, seconds=seconds)


def to_moment(cell: str, form: str) -> dt.datetime | None:
    """Read a day that is written in this format, and the time that may follow it."""
    if not (match := _MOMENT.fullmatch(cell)):
        return None
    day, clock = _parsed(match[1], form), to_time(match[3] or "00:00")
    if day is None or clock is None or has_doubtful_century(day, form):
        return None
    return dt.datetime.combine(day, clock)


def has_doubtful_century(day: dt.datetime, form: str) -> bool:
    """Tell whether a year of two digits is one that could as well lie a century earlier."""
    return "%y" in form and day.year >= 2050


Reading = dict[str, dt.datetime]  # what one format makes of the cells that it can read


def readings(
    cells: Collection[str], day_first: bool | None = None, year_first: bool = False
) -> dict[str, Reading]:
    """Return the formats that read the most cells, each with the dates that it makes of them."""
    forms = [form for form in DAYS if "%y" not in form] + YEAR_FIRST if year_first else DAYS
    if day_first is not None:
        barred = "%m" if day_first else "%d"
        forms = [one for one in forms if not (one.startswith(barred) and _can_swap(one))]
    return _best_of(forms, cells)


def _can_swap(form: str) -> bool:
    return "%d" in form and "%m" in form


def _best_of(forms: list[str], cells: Collection[str]) -> dict[str, Reading]:
    parts = {cell: match for cell in cells if (match := _MOMENT.fullmatch(cell))}
    days = list({match[1]: None for match in parts.values()})
    some = days[:: len(days) // 3 + 1]
    clocks = {clock: to_time(clock or "00:00") for clock in {match[3] for match in parts.values()}}
    found: dict[str, Reading] = {}
    for form in forms:
        formats = [form, "%Y-%m"] if form == ISO else [form]
        if any(_parsed(day, *formats) for day in some):
            dates = {day: _parsed(day, *formats) for day in days}
            found[form] = {
                cell: dt.datetime.combine(date, clock)
                for cell, match in parts.items()
                if (date := dates[match[1]]) and (clock := clocks[match[3]]) is not None
            }
    most = max(map(len, found.values()), default=0)
    return {form: dates for form, dates in found.items() if len(dates) == most > 0}


def with_year_first(cells: Collection[str], usual: Reading) -> Reading:
    """Read cells such as 23-11-20 with the year first, if that rivals their `usual` reading.

    It does not if it scatters the dates of a few years over three decades, all on a few days of
    the month. Monthly series are the exception, as they keep to a month's first or last day.
    """
    found = _best_of(YEAR_FIRST, list(filter(_THREE_PAIRS.match, cells)))
    form, rival = next(iter(found.items()), ("", {}))
    if not rival or len(rival) < 0.9 * len(usual) or rival == usual:
        return {}
    years, days = {one.year % 100 for one in rival.values()}, {one.day for one in rival.values()}
    span_of_years, span_of_days = max(years) - min(years), max(days) - min(days)
    if "%b" in form:  # spreadsheets write 23-Nov-20, so here the other reading must look odd
        return rival if len(rival) > len(usual) or span_of_days > 2 * span_of_years + 20 else {}
    is_scattered = 28 <= max(years) <= 31 and span_of_years > max(20, 2 * span_of_days)
    return {} if is_scattered and not days <= _FIRST_OR_LAST_DAYS else rival


def in_same_order(form: str, other: str) -> bool:
    """Tell whether two formats differ at most in the digits of the year."""
    return form.replace("%Y", "%y") == other.replace("%Y", "%y")


def were_swapped(stored: Collection[dt.date], written: Reading, form: str) -> bool:
    """Tell whether a spreadsheet of another country has read the dates of a column.

    It swaps day and month where it can, and leaves the other cells as text.
    """
    if form.startswith(("%Y", "%y")) or not _can_swap(form):
        return False
    could_be = all(one.day <= 12 for one in stored) and any(one.day != one.month for one in stored)
    return could_be and all(one.day > 12 for one in written.values())
