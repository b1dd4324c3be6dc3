"""The scores of one set of predictions, and their wording."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.wording import figure, quoted
from ..data.targets import Targets
from ..model import scores

_CLASSES_SHOWN = 8

Line = tuple[str, str]  # a heading, and what is said under it


@dataclass(frozen=True)
class Scores:
    """How good some predictions are. A score that does not apply is None, an undefined one NaN.

    Attributes
    ----------
    error, baseline_error : the share of wrong classes, and of rows outside the commonest class.
    recall : for each class, the share of its rows that were found.
    log_loss, baseline_log_loss : of the probabilities, and of the classes' shares alone.
    auc : for two classes, the area under the ROC curve.
    rmse, mae, r2 : the root mean squared and the mean absolute error, and R².
    """

    error: float | None = None
    baseline_error: float | None = None
    recall: dict[str, float] | None = None
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    auc: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Give the scores that apply, by name."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: score for name, score in found.items() if score is not None}


def class_scores(
    truth: Array, predicted: Array, labels: Sequence[str], weights: Array | None
) -> Scores:
    recalls = scores.recalls(truth, predicted, len(labels), weights)
    return Scores(
        error=scores.error_rate(truth, predicted, weights),
        baseline_error=1 - float(scores.class_shares(truth, len(labels), weights).max()),
        recall=dict(zip(labels, recalls.tolist(), strict=True)),
    )


def with_probabilities(
    found: Scores, truth: Array, probabilities: Array, weights: Array | None
) -> Scores:
    """Add the log loss beside that of the classes' shares, and for two classes the AUC."""
    n_classes = probabilities.shape[1]
    base_rates = scores.class_shares(truth, n_classes, weights)
    return replace(
        found,
        log_loss=scores.log_loss(probabilities[np.arange(len(truth)), truth], weights),
        baseline_log_loss=scores.log_loss(base_rates[truth], weights),
        auc=scores.auc(truth == 1, probabilities[:, 1], weights) if n_classes == 2 else None,
    )


def number_scores(truth: Array, predicted: Array, weights: Array | None) -> Scores:
    r2 = scores.default_score(Targets(1), truth[:, None], predicted[:, None], weights)
    return Scores(
        rmse=scores.root_squared_error(truth, predicted, weights),
        mae=scores.absolute_error(truth, predicted, weights),
        r2=r2 if np.ptp(truth if weights is None else truth[weights > 0]) > 0 else math.nan,
    )


def about_error(found: Scores) -> str:
    if found.rmse is None or found.mae is None or found.r2 is None:
        return f"{found.error:.1%}; the commonest class alone has {found.baseline_error:.1%}"
    text = f"root mean square {figure(found.rmse)}, mean absolute {figure(found.mae)}"
    return text if math.isnan(found.r2) else f"{text}, R^2 {found.r2:.3f}"


def about_scores(found: Scores) -> list[Line]:
    lines = [("Error", about_error(found))]
    if found.recall is not None:
        lines.append(("Recall", _about_recall(found.recall)))
    if found.log_loss is not None:
        text = f"{found.log_loss:.3f}; the base rate alone has {found.baseline_log_loss:.3f}"
        has_auc = found.auc is not None and not math.isnan(found.auc)
        lines.append(("Log loss", f"{text}; AUC {found.auc:.3f}" if has_auc else text))
    return lines


def _about_recall(by_class: dict[str, float]) -> str:
    recall, more = [pair for pair in by_class.items() if not math.isnan(pair[1])], ""
    if len(recall) > _CLASSES_SHOWN:
        recall.sort(key=lambda pair: pair[1])
        more = f", and no less for {len(recall) - _CLASSES_SHOWN:,} more"
    shown = (f"{quoted(label)} {share:.1%}" for label, share in recall[:_CLASSES_SHOWN])
    return ", ".join(shown) + more
