"""Figures of error that `fit` and `evaluate` share, and their wording."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.wording import quoted

_CLASSES_SHOWN = 8


def class_scores(truth: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    """Score class codes. A class without rows has a recall of NaN."""
    sizes = np.bincount(truth, minlength=len(labels)).tolist()
    found = np.bincount(truth[truth == predicted], minlength=len(labels)).tolist()
    recall = [hits / size if size else math.nan for hits, size in zip(found, sizes, strict=True)]
    return {
        "error": float(np.mean(truth != predicted)),
        "baseline_error": 1 - max(sizes) / len(truth),
        "recall": dict(zip(labels, recall, strict=True)),
    }


def probability_scores(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """Give the log loss beside that of the classes' shares, and for two classes the AUC."""
    own = np.maximum(probabilities[np.arange(len(truth)), truth], 1e-15)
    sizes = np.bincount(truth, minlength=probabilities.shape[1])
    base_rates = sizes[truth] / len(truth)
    scores = {
        "log_loss": abs(np.log(own).mean()),
        "baseline_log_loss": abs(np.log(base_rates).mean()),
    }
    if len(sizes) == 2:
        others, risks = np.sort(probabilities[truth == 0, 1]), probabilities[truth == 1, 1]
        wins = np.searchsorted(others, risks, "left") + np.searchsorted(others, risks, "right")
        scores["auc"] = wins.mean() / 2 / len(others) if sizes.all() else math.nan
    return {name: float(score) for name, score in scores.items()}


def number_scores(truth: np.ndarray, residuals: np.ndarray, unit: float) -> dict[str, Any]:
    """Score values that are given in multiples of `unit`, which keeps squares from overflowing."""
    squared, variance = float(np.mean(residuals**2)), float(np.var(truth))
    return {
        "rmse": math.sqrt(squared) * unit,
        "mae": float(np.mean(np.abs(residuals))) * unit,
        "r2": 1 - squared / variance if np.ptp(truth) > 0 and variance > 0 else math.nan,
    }


def scores_of_numbers(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """Score predictions of any magnitude."""
    unit = float(max(np.abs(truth).max(), np.abs(predicted).max())) or 1.0
    return number_scores(truth / unit, predicted / unit - truth / unit, unit)


def about_error(scores: dict[str, Any]) -> list[tuple[str, str]]:
    """Put the scores into lines of a report."""
    if "rmse" in scores:
        text = f"root mean square {scores['rmse']:.4g}, mean absolute {scores['mae']:.4g}"
        return [("Error", text if math.isnan(scores["r2"]) else f"{text}, R^2 {scores['r2']:.3f}")]
    error = f"{scores['error']:.1%}; the commonest class alone has {scores['baseline_error']:.1%}"
    recall = [pair for pair in scores["recall"].items() if not math.isnan(pair[1])]
    more = ""
    if len(recall) > _CLASSES_SHOWN:
        recall.sort(key=lambda pair: pair[1])
        more = f", and no less for {len(recall) - _CLASSES_SHOWN:,} more"
    shown = ", ".join(f"{quoted(label)} {share:.1%}" for label, share in recall[:_CLASSES_SHOWN])
    lines = [("Error", error), ("Recall", shown + more)]
    if "log_loss" in scores:
        text = (
            f"{scores['log_loss']:.3f}; the base rate alone has {scores['baseline_log_loss']:.3f}"
        )
        has_auc = not math.isnan(scores.get("auc", math.nan))
        lines.append(("Log loss", f"{text}; AUC {scores['auc']:.3f}" if has_auc else text))
    return lines
