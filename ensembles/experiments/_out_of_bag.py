"""What a metric gets in place of a model and its test rows, where arms are judged out of bag."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..data.given import take_rows
from ..data.training import Training
from ..model.holder import model_of
from ..model.out_of_bag import HeldOutSums, out_of_bag_trials

OUT_OF_BAG = "oob"  # as a value of `splits`
NO_BAGS = "sample the rows in every arm, or give splits a count"


class OutOfBagAnswers:
    """Answers the rows `X` that were ever out of bag, each by the members that did not draw it."""

    def __init__(self, estimator: Any, X: Any, training: Training) -> None:
        model = model_of(estimator)
        sums = HeldOutSums(model.targets, model.n_rows, model.decision.hard)
        for trial in out_of_bag_trials(model, training.data, NO_BAGS):
            sums.add(trial)
        self.rows = np.flatnonzero(sums.voters)
        self.X = take_rows(X, self.rows)
        self._estimator, self._model, self._means = estimator, model, sums.means(self.rows)

    def predict(self, X: Any) -> Array:
        targets = self._model.targets
        return targets.decode(self._model.decision.choose(self._means_of(X), targets))

    def predict_proba(self, X: Any) -> Array | list[Array]:
        shares = self._model.decision.probabilities(self._means_of(X))
        tables = [shares[:, output] for output in self._model.targets.out_columns]
        return tables[0] if len(tables) == 1 else tables

    def _means_of(self, X: Any) -> Array:
        if X is not self.X:
            raise ValueError("with splits='oob', a metric can ask only about X_test as it is given")
        return self._means.copy()

    def __getattr__(self, name: str) -> Any:
        if name in ("classes_", "theta_", "fingerprint", "get_params", "__sklearn_tags__"):
            return getattr(self._estimator, name)
        raise AttributeError(
            f"with splits='oob', a metric's model has predict and predict_proba, but no {name}, "
            "since its members have seen the test rows: give splits a count"
        )
