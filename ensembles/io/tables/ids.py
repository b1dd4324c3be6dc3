"""Columns that name the rows. In a sorted table they give away the target.

An id is set aside if its name or its text says what it is. Numbers alone cannot say so: ages count
up as ids do. Such a column matters only if it predicts the target, and then the user is asked.
"""

import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from ...base.wording import in_columns, quoted
from ...data.text import EXACT_INTEGERS
from .table import Table, is_missing, kind_of

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$))|[a-z]I[Dd]$")
_NUMBERING = re.compile(
    r"(?i)(^|[\W_])(key|row|no|nr)\.?$"
    r"|^(#|index|idx|serial|obs|case|subject|patient|row[\W_]?(names?|num|number|index))$"
)
_TIME = re.compile(r"(?i)year|quarter|month|week|day|date|hour|minute|second|time|^t$|period")

_MOST_LOOKED_AT = 100_000
_ENOUGH_ROWS = 20  # to tell that values hardly repeat
_FALSE_ALARMS = 0.001  # of the test whether a column predicts the target
_LEAST_EXPLAINED = 0.01  # of the target's variance
_CLASSES_TESTED = 5


def is_id(name: str, values: np.ndarray) -> bool:
    """Tell whether a column's name or its text says that it names the rows."""
    n_rows = min(len(values), _MOST_LOOKED_AT)
    values, is_text = _filled(values), kind_of(values) == "text"
    if len(values) < 5 or not (is_text or _are_whole(values)):
        return False
    if _ID.search(name):
        return 2 * len(set(values.tolist())) > len(values)
    if is_text:  # with many gaps it is a remark, and it may tell that there is one
        return _hardly_repeat(values) and len(values) >= 0.9 * n_rows
    is_numbering = _NUMBERING.search(name) and not _TIME.search(name)
    return bool(is_numbering) and (_rise(values) or _are_too_even(values))


def doubts(table: Table, wanted: Collection[str]) -> Iterator[str]:
    """Ask about a column whose numbers suggest an id, if it predicts the target; else note it."""
    noted = []
    for place, (name, column) in enumerate(table.columns.items()):
        if name in wanted or column.dtype != float or len(table.columns) == 1:
            continue
        values = _filled(column)
        if len(values) < 5 or not _are_whole(values) or _TIME.search(name):
            continue
        if values.min() >= 1500 and values.max() <= 2100:  # years
            continue
        # Serial numbers with gaps share their first digits, which measurements seldom do.
        are_serial = _rise(values) and values[0] >= max(10_000, 5 * np.ptp(values))
        is_suspect = are_serial or _are_too_even(values)
        if is_suspect and _predicts(column, table):
            raise ValueError(
                f"column {quoted(name)} numbers the rows as an id does, and predicts the target; "
                f"give --feature {quoted(name)} if it measures something, or --drop {quoted(name)} "
                "if it is an id, which would make the error look too good"
            )
        if is_suspect or (place == 0 and _hardly_repeat(values)):
            noted.append(name)
    if noted:
        yield f"perhaps an id, and then better left out with --drop: {in_columns(noted)}"


def _filled(values: np.ndarray) -> np.ndarray:
    some = values[:_MOST_LOOKED_AT]
    return some[~is_missing(some)]


def _are_whole(values: np.ndarray) -> bool:
    return values.dtype == float and bool(np.isfinite(values).all() and (values % 1 == 0).all())


def _hardly_repeat(values: np.ndarray) -> bool:
    return len(values) >= _ENOUGH_ROWS and len(set(values.tolist())) >= 0.9 * len(values)


def _rise(values: np.ndarray) -> bool:
    return _hardly_repeat(values) and bool((np.diff(values) >= 0).all())


def _are_too_even(values: np.ndarray) -> bool:
    """Tell whether measurements that lie so close together would have repeated far more often."""
    distinct = np.unique(values)
    n_repeats = len(values) - len(distinct)
    if n_repeats > 0.1 * len(values):
        return False
    steps = np.minimum(np.diff(distinct), EXACT_INTEGERS).astype(np.int64)
    step = int(np.gcd.reduce(steps))  # ids may count in tens
    low, high = np.quantile(distinct, [0.1, 0.9])
    n_possible = (high - low) / 0.8 / step
    return bool(len(values) ** 2 / (2 * n_possible) > 5 + 4 * n_repeats)


def _predicts(column: np.ndarray, table: Table) -> bool:
    """Tell whether rows that are close in this column have like targets, by Fisher's F test.

    Two halves show a trend, and many short runs a table that is sorted by many classes.
    """
    from scipy.special import betainc

    rows = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
    y = table.target_values() if table.target_is_numeric else np.asarray(table.labels, str)
    _, codes, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
    n = len(rows)
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    commonest = [k for k in np.argsort(-counts)[:_CLASSES_TESTED] if counts[k] >= _ENOUGH_ROWS]
    responses = [ranks, *(codes == k for k in commonest if len(counts) > 2)]
    numbers_of_runs = {2, 4, math.isqrt(n), n // 3} - {0, 1}
    for response in responses if len(counts) > 1 else ():
        centred = response - response.mean()
        for k in numbers_of_runs:
            starts = np.arange(k) * n // k
            between = (np.add.reduceat(centred, starts) ** 2 / np.diff(starts, append=n)).sum()
            unexplained = max(0.0, 1 - between / (centred**2).sum())
            p_value = betainc((n - k) / 2, (k - 1) / 2, unexplained)
            matters = 1 - unexplained * (n - 1) / (n - k) > _LEAST_EXPLAINED
            if matters and p_value * len(responses) * len(numbers_of_runs) < _FALSE_ALARMS:
                return True
    return False
