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
CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M%z", "%H:%M:%S%z"]

_MONTH = r"(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}"
_DAY = r"\d{1,4}([-/.]) ?\d\d?\2 ?\d{1,4}|\d{4}-\d\d|\d\d?[-/]\d{4}"
_DAY += rf"|(?:\d\d?[-/. ]+)?{_MONTH}[-/. ](?:\d\d?[-/., ]+)?\d{{2,4}}"
_MOMENT = re.compile(rf"({_DAY})(?:,?[T ]+(\d\d?:\d\d.{{0,22}}))?")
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


def readings(
    cells: Collection[str], day_first: bool | None = None
) -> dict[str, dict[str, dt.datetime]]:
    """Return the formats that read the most cells, each with the dates that it makes of them."""
    parts = {cell: match for cell in cells if (match := _MOMENT.fullmatch(cell))}
    days = list({match[1]: None for match in parts.values()})
    some = days[:: len(days) // 3 + 1]
    clocks = {clock: to_time(clock or "00:00") for clock in {match[3] for match in parts.values()}}
    found: dict[str, dict[str, dt.datetime]] = {}
    for form in DAYS:
        formats = [form, "%Y-%m"] if form == ISO else [form]
        is_barred = day_first is not None and form.startswith("%m" if day_first else "%d")
        if is_barred and "%d" in form and "%m" in form:
            continue
        if any(_parsed(day, *formats) for day in some):
            dates = {day: _parsed(day, *formats) for day in days}
            found[form] = {
                cell: dt.datetime.combine(date, clock)
                for cell, match in parts.items()
                if (date := dates[match[1]]) and (clock := clocks[match[3]]) is not None
            }
    most = max(map(len, found.values()), default=0)
    return {form: dates for form, dates in found.items() if len(dates) == most > 0}
