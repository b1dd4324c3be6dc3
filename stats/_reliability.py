"""Whether predicted probabilities match how often the class really occurs."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _inputs as check
from ._inputs import Floats, Ints
from ._records import ColumnRecord, record


@record
class Reliability(ColumnRecord):
    """The result of `reliability`, with one entry a bin.

    Attributes
    ----------
    n_rows, predicted, observed
        A bin's size, its mean probability, and the share that came true.
    low, high
        The exact (Clopper-Pearson) interval around `observed`, for each bin by itself.
    """

    n_rows: Ints
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def reliability(
    probabilities: ArrayLike,
    y: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    n_bins: int = 10,
    confidence: float = 0.95,
) -> Reliability:
    """Put rows into bins of about equal size by their probability, and count what came true.

    Parameters
    ----------
    probabilities
        What `predict_proba` gives on rows that the model did not learn from. With two classes it is
        the second that is judged, and its column alone will do. With more, it is each row's
        likeliest class.
    y
        The true labels.
    classes
        The model's `classes_`. Give them if `y` may lack one.
    n_bins
        The most bins to make.
    confidence
        That of the interval around each bin's observed share.

    Returns
    -------
    Reliability
        For each bin the mean `predicted` probability, and the `observed` share with its interval.
    """
    table = check.numbers(probabilities, "probabilities").astype(float)
    n_bins, tail = check.integer(n_bins, "n_bins"), (1 - check.level(confidence, "confidence")) / 2
    if table.ndim not in (1, 2) or not table.size or not ((table >= 0) & (table <= 1)).all():
        raise ValueError("probabilities must be a column or a table of numbers from 0 to 1")
    table = np.column_stack([1 - table, table]) if table.ndim == 1 else table
    labels = np.asarray(y)
    if labels.shape != (len(table),):
        raise ValueError(f"y must have one label for each of the {len(table)} rows")
    known: Any = np.unique(labels) if classes is None else np.asarray(classes)
    if classes is None and set(known.tolist()) <= set(range(table.shape[1])):
        known = np.arange(table.shape[1])
    if known.shape != (table.shape[1],) or not np.isin(labels, known).any():
        raise ValueError(
            f"the {table.shape[1]} columns of probabilities do not match the labels of y: "
            "pass classes=model.classes_"
        )
    judged = np.ones(len(table), int) if len(known) == 2 else table.argmax(axis=1)
    said, came_true = table[np.arange(len(table)), judged], labels == known[judged]

    # Rows with one probability stay together, so there may be fewer bins.
    n_bins, ascending = min(n_bins, len(said)), np.sort(said)
    tops = ascending[np.arange(1, n_bins + 1, dtype=np.int64) * len(said) // n_bins - 1]
    bins = np.searchsorted(np.unique(tops), said)
    sizes, hits = np.bincount(bins), np.bincount(bins, came_true)
    low = np.where(
        hits > 0, scipy.special.betaincinv(np.maximum(hits, 1), sizes - hits + 1, tail), 0.0
    )
    high = np.where(
        hits < sizes, scipy.special.betaincinv(hits + 1, np.maximum(sizes - hits, 1), 1 - tail), 1.0
    )
    return Reliability(sizes, np.bincount(bins, said) / sizes, hits / sizes, low, high)
