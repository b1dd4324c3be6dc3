"""Outliers, by how few random splits set them apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, Floats, Ints, TableLike, TargetLike
from ..base.arrays import Array
from ..data.training import Task, Training
from ..model.model import Model
from ..model.recipe import Recipe
from ..randomizers import Columns, Randomizer, Rows, WeightedRows
from ..trees.parameters import IsolationSpec
from .ensemble import Ensemble
from .glossary import named_method
from .single_trees import DecisionTreeRegressor

_AUTO_ROWS = 256
_AUTO_OFFSET = -0.5  # the score of a row that is as hard to isolate as is typical


@named_method
class IsolationForest(Ensemble):
    """Completely random trees on small samples, in which outliers end near the root (Liu, Ting and
    Zhou 2008).

    A member, `forest[t]`, predicts a row's path length. The sources of θ are `rows`, `features`
    and `thresholds`; with `max_features` also `columns`, and with missing values `ties`.

    Examples
    --------
    >>> from ensembles import IsolationForest, datasets
    >>> X, _ = datasets.make_moons()
    >>> IsolationForest(random_state=0).fit(X).predict([[0.5, 0.25], [9, 9]]).tolist()
    [1, -1]
    """

    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"
    max_features: int | float = 1.0
    categorical_features: str | ColumnLike | None = "from_dtype"
    bootstrap: bool = False

    _task: ClassVar[Task] = Task.OUTLIERS

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeRegressor: ...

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
        self,
        X: TableLike,
        y: TargetLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ColumnLike | None = None,
        ids: ColumnLike | None = None,
    ) -> Self:
        """Grow the trees on `X`.

        Parameters
        ----------
        X, ids
            As for the `fit` of any other estimator.
        y
            Ignored.
        sample_weight
            Sets the chance that each row is drawn.
        groups
            Must be None, since a member draws single rows.

        Returns
        -------
        self
            This estimator, fitted.
        """
        return super().fit(X, None, sample_weight, groups, ids)  # type: ignore[arg-type]

    def score_samples(self, X: TableLike) -> Floats:
        """Score each row by how many splits it takes to isolate it.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        array of shape (rows,)
            Minus the paper's anomaly score: from -1 to 0, and the lower the more abnormal.
        """
        return self._ask(Model.negative_anomaly_score, X)

    def decision_function(self, X: TableLike) -> Floats:
        """Return `score_samples` minus `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: TableLike) -> Ints:
        """Tell the outliers, whose `score_samples` is below `offset_`, from the other rows.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        array of shape (rows,)
            -1 for an outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def fit_predict(
        self, X: TableLike, y: TargetLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """Call `fit`, then `predict`."""
        return self.fit(X, y, sample_weight).predict(X)

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier. Slices and joins keep that of their source."""
        return self._model.decision.offset

    @property
    def max_samples_(self) -> int:
        """How many rows a member drew."""
        return int(self._model.forest.count.max())


def isolation_recipe(
    max_samples: Any, max_features: Any, bootstrap: Any, training: Training
) -> Recipe:
    """Describe random trees on small samples, cut at the depth of a balanced tree on those."""
    size, n_features = _sample_size(max_samples, training), training.schema.n_features
    sampler = WeightedRows if "weights" in training.by_row else Rows
    randomizers: list[Randomizer] = [sampler(size, checks.flag("bootstrap", bootstrap))]
    if (n_columns := checks.sample_size("max_features", max_features, n_features)) < n_features:
        randomizers.append(Columns(n_columns))
    depth = max(1, (size - 1).bit_length())
    spec = IsolationSpec(
        criterion="squared_error", splitter="random", max_features=1, max_depth=depth
    )
    return Recipe(spec, tuple(randomizers))


def _sample_size(max_samples: Any, training: Training) -> int:
    """Find how many rows a member draws. Rows of weight 0 do not count."""
    n_rows = len(training.X) if training.weights is None else np.count_nonzero(training.weights)
    if isinstance(max_samples, str):
        checks.choice("max_samples, unless it is a number,", max_samples, ["auto"])
        return min(_AUTO_ROWS, int(n_rows))
    if checks.is_integer(max_samples) and max_samples > n_rows:
        checks.warn(
            f"max_samples ({max_samples}) is greater than the number of rows ({n_rows}), so "
            "max_samples will be set to n_samples for estimation"
        )
        return int(n_rows)
    return checks.sample_size("max_samples", max_samples, int(n_rows))


def outlier_share(contamination: Any) -> float | None:
    """Check `contamination`, and give None for "auto"."""
    if isinstance(contamination, str) and contamination == "auto":
        return None
    if not (checks.is_fraction(contamination) and 0 < contamination <= 0.5):
        raise ValueError(
            f"contamination must be 'auto' or a share in (0, 0.5], not {contamination!r}"
        )
    return float(contamination)


def with_offset(model: Model, training: Training, share: float | None, n_jobs: Any) -> Model:
    """Add to the model the score below which this share of the training rows lie."""
    if share is None:
        return model.deciding(offset=_AUTO_OFFSET)
    scores = model.by_rows(model.negative_anomaly_score, training.X, n_jobs)
    return with_offset_among(scores, model, training, share)


def with_offset_among(scores: Array, model: Model, training: Training, share: float) -> Model:
    """Do what `with_offset` does, given the training rows' scores."""
    if training.weights is not None:
        scores = scores[training.weights > 0]
    return model.deciding(offset=float(np.percentile(scores, 100 * share)))
