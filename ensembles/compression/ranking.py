"""Choose among the designs by their answers on held-out rows, and say what error to expect."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, unit_of
from ..data.targets import Targets
from ..model.calibration import Calibration
from ..model.scores import brier_losses
from .building import Design
from .levels import quantiles

_USUAL_ROWS = np.array([0.99])  # no miss counts for more in the finer loss than those of this share


def ranked(
    by_design: dict[Design, Array], y: Array, weights: Array, units: Array, targets: Targets
) -> tuple[Array, Array, float, Array]:
    """Rank the designs, and give their errors. Also give the error to expect, and its answers.

    Rows with one value of `units` are not independent, and so count and are divided as one.
    """
    answers, is_plain = list(by_design.values()), [one.penalty is None for one in by_design]
    weights = weights / unit_of(weights) / (weights / unit_of(weights)).sum()
    units = np.unique(units, return_inverse=True)[1]
    if targets.has_classes:
        both = _class_losses(answers, y, weights, targets)
    else:
        both = _number_losses(answers, y, weights)
    losses, finer = (np.array([np.bincount(units, own * weights) for own in one]) for one in both)

    # One wild target alone makes a gap of a standard error, and must not rule a design out.
    margin = 1.0 if targets.has_classes else 1.2

    def order(some: slice) -> Array:
        # Errors are noisy. Within a standard error of the least, refitted designs come first, since
        # they nearly always gain on new rows. A finer loss ranks those.
        gaps = losses[:, some] - losses[losses[:, some].sum(axis=1).argmin(), some]
        gaps = gaps / unit_of(gaps)
        is_worse = gaps.sum(axis=1) > margin * gaps.std(axis=1) * np.sqrt(gaps.shape[1])
        return np.lexsort([finer[:, some].sum(axis=1), is_plain, gaps.sum(axis=1) * is_worse])

    error, honest = 0.0, np.empty_like(answers[0])
    for half in 0, 1:
        chosen, is_judging = order(slice(1 - half, None, 2))[0], units % 2 == half
        error += float(losses[chosen, half::2].sum())
        honest[is_judging] = answers[chosen][is_judging]
    return order(slice(None)), losses.sum(axis=1), error, honest


def _class_losses(
    answers: list[Array], y: Array, weights: Array, targets: Targets
) -> tuple[Array, Array]:
    """Give the errors, and the Brier losses of the calibrated answers: (designs, rows)."""
    maps = [Calibration.fitted(shares, y, weights, False, alike=True) for shares in answers]
    said = (one.apply(shares) for one, shares in zip(maps, answers, strict=True))
    finer = np.array([brier_losses(targets, y[:, None], one)[:, 0] for one in said])
    return np.array([shares.argmax(axis=1) != y for shares in answers]), finer


def _number_losses(answers: list[Array], y: Array, weights: Array) -> tuple[Array, Array]:
    """Give the squared errors, and the same with a cap that keeps a few rows from deciding."""
    misses = np.abs(np.array(answers)[:, :, 0] - y) * (weights > 0)
    cap = quantiles(np.median(misses, axis=0), weights, _USUAL_ROWS)[0] or np.inf
    return misses**2, np.minimum(misses, cap) ** 2
