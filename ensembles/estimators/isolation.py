"""Outliers, by how few random splits set them apart."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ..base.arrays import Array
from ..data.training import Task, Training
from ..explain.glossary import with_glossary
from ..fitting.isolation import isolation_recipe, outlier_share, with_offset
from ..model.model import Model
from ..model.recipe import Recipe
from .ensemble import Ensemble


@with_glossary
@dataclass(eq=False, repr=False, kw_only=True)
class IsolationForest(Ensemble):
    """Completely random trees on small samples, in which outliers end near the root (Liu, Ting and
    Zhou 2008).

    A member, `forest[t]`, predicts a row's path length. The sources of θ are `rows`, `features`
    and `thresholds`; with `max_features` also `columns`, and with missing values `ties`.
    """

    n_estimators: int = field(default=100, kw_only=False)
    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"
    max_features: int | float = 1.0
    categorical_features: Any = "from_dtype"
    bootstrap: bool = False

    _task: ClassVar[Task] = Task.OUTLIERS

    @property
    def _takes_groups(self) -> bool:
        return False

    def _chances(self, training: Training) -> Array | None:
        return training.weights

    def _recipe(self, training: Training) -> Recipe:
        outlier_share(self.contamination)  # refused now, and not after the work
        if training.groups is not None:
            raise ValueError(
                "an isolation forest samples single rows, not groups: leave out groups"
            )
        return isolation_recipe(self.max_samples, self.max_features, self.bootstrap, training)

    def _finished(self, model: Model, training: Training) -> Model:
        return with_offset(model, training, outlier_share(self.contamination), self.n_jobs)

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, ids: Any = None
    ) -> Self:
        """Grow the trees on `X`. `y` is ignored, and weights set the chance that a row is drawn."""
        return super().fit(X, None, sample_weight, groups, ids)

    def score_samples(self, X: Any) -> Array:
        """Minus the paper's anomaly score: from -1 to 0, and the lower the more abnormal."""
        return self._ask(Model.normality, X)

    def decision_function(self, X: Any) -> Array:
        """`score_samples` minus `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit`, then `predict`."""
        return self.fit(X, y, sample_weight).predict(X)

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier. Slices and joins keep that of their source."""
        return self._model.offset

    @property
    def max_samples_(self) -> int:
        """How many rows a member drew."""
        return int(self._model.forest.count.max())
