"""Find the rows that scikit-learn's members learned from. A bag is true, or it is absent."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...data.targets import Targets
from ...forest.forest import Forest
from ...model.imported_bags import Draw, SeededBags
from ...model.provenance import Imported


def training_size(fitted: Any, forest: Forest) -> int:
    """Give the number of rows. A lone tree tells only of those that had weight."""
    return int(getattr(fitted, "_n_samples", forest.count[0]))


def provenance_of(
    fitted: Any, forest: Forest, targets: Targets, columns: list[Array], keeps_bags: bool
) -> Imported:
    fit_id = hashlib.sha256(b"".join(forest.contents())).hexdigest()[:12]
    drawn = None
    if hasattr(fitted, "estimators_features_"):
        drawn = tuple(np.array(own, np.int64) for own in columns)
    absent = Imported(fit_id, None, drawn, False, "left_out")
    if not keeps_bags:
        return absent
    if len(getattr(fitted, "_seeds", columns)) != len(forest):
        return replace(absent, why_no_bags="warm_start")
    if (bags := _seeded_bags(fitted, training_size(fitted, forest))) is None:
        return replace(absent, why_no_bags="unknown")
    if (is_ever_out := _rows_ever_out(fitted, bags, forest)) is None:
        return replace(absent, why_no_bags="warm_start")

    # Without weights, the weight at a tree's root is the number of its draws.
    is_weighted = bool((forest.weight[forest.roots] != bags.rows.size).any())
    provenance = Imported(fit_id, bags, drawn, is_weighted)
    oob = _out_of_bag_values(fitted, targets)
    if oob is None or len(oob) != len(is_ever_out):
        return provenance
    oob[~is_ever_out] = np.nan  # where scikit-learn has 0
    return replace(provenance, oob_values=oob, oob_score=float(fitted.oob_score_))


def _seeded_bags(fitted: Any, n_rows: int) -> SeededBags | None:
    """Find how the bags were drawn, and check that against scikit-learn's first bag."""
    every_row = Draw(n_rows, n_rows, False)
    if not hasattr(fitted, "estimators_"):
        return SeededBags(np.zeros(1, np.int64), every_row)
    try:
        weights = getattr(fitted, "_sample_weight", None)
        weights = None if weights is None else np.array(weights, float)
        first = next(fitted._get_estimators_indices())
        if hasattr(fitted, "estimators_features_"):
            rows = Draw(n_rows, int(fitted._max_samples), bool(fitted.bootstrap))
            n_columns = fitted.n_features_in_, int(fitted._max_features)
            columns = Draw(*n_columns, bool(fitted.bootstrap_features))
            bags, first = SeededBags(np.array(fitted._seeds), rows, weights, columns), first[1]
        elif fitted.bootstrap:
            seeds = np.array([tree.random_state for tree in fitted.estimators_])
            bags = SeededBags(seeds, Draw(n_rows, int(fitted._n_samples_bootstrap), True), weights)
        else:
            bags = SeededBags(np.zeros(len(fitted.estimators_), np.int64), every_row)
        return bags if np.array_equal(bags[0], first) else None
    except (AttributeError, TypeError):  # those attributes are private, and may change
        return None


def _rows_ever_out(fitted: Any, bags: SeededBags, forest: Forest) -> Array | None:
    """Tell which rows some member left out; None if a tree's root has other rows than its bag."""
    weights, n_rows = getattr(fitted, "_sample_weight", None), bags.rows.n_items
    # A root counts distinct rows with weight. Older versions do not tell which rows had any.
    may_count_fewer = not (
        hasattr(fitted, "_sample_weight") or getattr(fitted, "warm_start", False)
    )
    is_ever_out = np.zeros(n_rows, bool)
    for t, at_root in enumerate(forest.count[forest.roots]):
        is_in = np.bincount(bags[t], minlength=n_rows) > 0
        n_in = np.count_nonzero(is_in if weights is None else is_in & (weights > 0))
        if at_root > n_in or (at_root < n_in and not may_count_fewer):
            return None
        is_ever_out |= ~is_in
    return is_ever_out


def _out_of_bag_values(fitted: Any, targets: Targets) -> Array | None:
    """Give the out-of-bag answers as (rows, output columns), if the fit made any."""
    oob = getattr(fitted, "oob_decision_function_", getattr(fitted, "oob_prediction_", None))
    if oob is None:
        return None
    if oob.ndim == 3:
        oob = np.hstack([oob[:, :size, k] for k, size in enumerate(targets.class_counts)])
    return np.array(oob, float).reshape(len(oob), -1)
