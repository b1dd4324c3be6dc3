"""How much worse a model gets when one feature is shuffled."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks, html, scikit_learn
from ..base.arrays import Array
from ..data.scoring import brier_losses
from ..data.targets import check_weights
from ..data.training import Task
from ..model.draws import known_data, weights_of_fit
from ..model.holder import SUPERVISED, has_task, model_of, on_numbers
from ..model.importances import oob_rises
from ..model.model import Model
from ..model.shuffling import shuffled_as_given, shuffled_in_place
from ..roster import seed_of
from ..theta import Theta


@dataclass(frozen=True, eq=False, repr=False)
class Importances:
    """`importances` is (features, trials); `importances_mean` and `importances_std` sum it up.

    Only `permutation_importance` gives a `pvalue` for each feature. Elsewhere it is None, since
    the trials are members, which share one data set.
    """

    importances: Array
    feature_names: tuple[str, ...]
    pvalue: Array | None = None

    @property
    def importances_mean(self) -> Array:
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> Array:
        return self.importances.std(axis=1)

    def __repr__(self) -> str:
        mean, std = self.importances_mean, self.importances_std
        top = np.argsort(-mean, kind="stable")[:20]
        width = max(len(self.feature_names[j]) for j in top)
        lines = [f"{self.feature_names[j]:<{width}}  {mean[j]:10.4g} +/- {std[j]:.2g}" for j in top]
        if len(mean) > len(top):
            lines.append(f"and {len(mean) - len(top)} more")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return html.preformatted(type(self).__name__, repr(self))


def _result(model: Model, importances: Array, pvalue: Array | None = None) -> Importances:
    return Importances(importances, tuple(map(model.schema.name, range(len(importances)))), pvalue)


def _negative_brier_score(classifier: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    targets, shares = model_of(classifier).targets, classifier.predict_proba(X)
    shares = np.hstack(shares) if isinstance(shares, list) else shares
    losses = brier_losses(targets, targets.encode(y, len(shares)), shares).mean(axis=1)
    weights = check_weights(sample_weight, len(shares))
    return -float(np.average(losses, weights=None if weights is None else weights / weights.max()))


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Callable[..., float] | str | None = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = 0,
    sample_weight: Any = None,
) -> Importances:
    """The fall in a fitted estimator's score on held-out data when each feature is shuffled.

    The score is by default R², or for classes minus the Brier score, which unlike the accuracy also
    moves with a rare class. It may be "accuracy", `scoring(estimator, X, y)`, or a scorer that
    scikit-learn knows by name. A trial is one of `n_repeats` shuffles. Features that carry the same
    information hide each other.

    `pvalue` counts the shuffles that did no harm. On held-out rows it is exact for a feature that
    is independent of y and of the other features. To reach 0.05 it needs 19 repeats.
    """
    if not has_task(estimator, *SUPERVISED):
        raise TypeError(
            f"estimator must be one of our classifiers or regressors, not {estimator!r}"
        )
    needs_own_table = callable(scoring) or model_of(estimator).schema.form is not None
    if scoring is None and has_task(estimator, Task.CLASSES):
        scoring = _negative_brier_score
    elif scoring == "accuracy" and has_task(estimator, Task.CLASSES):
        scoring = None
    elif isinstance(scoring, str):
        scoring = scikit_learn.named_scorer(scoring)
    if scoring is not None and not callable(scoring):
        raise TypeError(f"scoring must be a function of (estimator, X, y), not {scoring!r}")
    model, theta = model_of(estimator), Theta(seed_of(random_state))
    checks.integer("n_repeats", n_repeats, 1)
    if needs_own_table:
        n_rows = len(model.schema.read_lazily(X, type(estimator).__name__))
        scorer = copy.copy(estimator)
        tables = shuffled_as_given(X, model.schema, n_rows, theta, n_repeats)
    else:  # coded once, and not for each shuffle
        X = np.array(model.schema.read(X, type(estimator).__name__), float, order="C")
        scorer, tables = on_numbers(estimator), shuffled_in_place(X, theta, n_repeats)
    if n_jobs is not None:
        vars(scorer)["n_jobs"] = n_jobs
    measure: Callable[..., float] = scoring if callable(scoring) else type(scorer).score
    options = {} if sample_weight is None else {"sample_weight": sample_weight}
    before = measure(scorer, X, y, **options)
    after = [measure(scorer, table, y, **options) for table in tables]
    falls = before - np.reshape(after, (-1, n_repeats))
    is_harmless = ~(falls > 0)  # a score of NaN is no evidence
    return _result(model, falls, (1 + is_harmless.sum(axis=1)) / (n_repeats + 1))


def oob_permutation_importance(
    forest: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    random_state: Any = 0,
    sample_weight: Any = None,
) -> Importances:
    """Breiman's importance: the rise in each member's error on its own out-of-bag rows.

    `X` and `y` are the training data. The error is the mean squared error, or the Brier score,
    which for pure leaves is the share of wrong votes. A trial is a member, so `importances_std` is
    the spread over members; one that left no row out is skipped. Errors count by `sample_weight`,
    or else by the weights of the fit, and a row of weight 0 takes no part.
    """
    if not (has_task(forest, *SUPERVISED) and hasattr(forest, "n_estimators")):
        raise TypeError(f"forest must be one of our ensembles that sample rows, not {forest!r}")
    if X is None or y is None:
        raise ValueError("X and y must be the training data, which a model does not keep")
    model, theta = model_of(forest), Theta(seed_of(random_state))
    data = known_data(model, X, y, groups)
    weights = weights_of_fit(model, data.y, sample_weight)
    return _result(model, oob_rises(model, data, theta, weights))
