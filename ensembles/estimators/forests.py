"""Ensembles of our trees that take the trees' parameters as their own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..base.scikit_learn import output_container
from ..data.given import CONTAINERS, as_frame
from ..data.training import Task, Training
from ..inspection.nodes import leaf_code
from ..model.recipe import Recipe
from ..randomizers import Rotate
from ..randomizers.bags import (
    RowSampling,
    checked_weighted_draws,
    sampling_of,
    warn_of_weights_on_full_trees,
    without_drawn_class_weight,
)
from ..randomizers.dropout import dropout_for
from ..randomizers.halves import Halves
from ..trees.parameters import ClassWeight, GrowthParameters, SplitParameters, TreeSpec
from .ensemble import ClassifierEnsemble, Ensemble, RegressorEnsemble
from .glossary import named_method
from .single_trees import DecisionTreeClassifier, DecisionTreeRegressor


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class SampledForest(Ensemble, GrowthParameters, SplitParameters):
    """Its trees may learn from samples of the rows."""

    bootstrap: bool = True
    max_samples: int | float | None = None
    weighted_draws: bool | str = "auto"
    category_dropout: float = 0.1
    honest: bool = False

    _splitter: ClassVar[str] = "best"

    def _sampling(self, n_rows: int) -> RowSampling | None:
        by_weight = checked_weighted_draws(self.weighted_draws)
        return sampling_of(self.max_samples, self.bootstrap, by_weight, n_rows)

    def _chances(self, training: Training) -> Array | None:
        sampling = self._sampling(len(training.X))
        return sampling.chances(training, getattr(self, "class_weight", None)) if sampling else None

    def _recipe(self, training: Training) -> Recipe:
        spec = without_drawn_class_weight(TreeSpec.of(self, splitter=self._splitter), training)
        warn_of_weights_on_full_trees(spec, training)
        sampling = self._sampling(len(training.X))
        samplers = sampling.randomizers(training) if sampling else []
        if checks.flag("honest", self.honest):
            if spec.criterion == "absolute_error":
                raise ValueError(
                    "honest leaves answer means: take a criterion other than 'absolute_error'"
                )
            samplers.append(Halves())
        return Recipe(spec, (*samplers, *dropout_for(self.category_dropout, training.data)))


@named_method
class RandomForestClassifier(ClassifierEnsemble, SampledForest):
    """Trees on bootstrap samples, whose nodes choose among a few random features (Breiman 2001).

    Its sources of θ are `rows`, `features` and `ties`, and with many categories also `dropout`.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, datasets
    >>> X, y = datasets.make_moons()
    >>> forest = RandomForestClassifier(25, random_state=0).fit(X, y)
    >>> forest.predict([[0, 1], [1, -0.5]]).tolist()  # the middle of each moon
    [0, 1]
    >>> forest.predict_proba(X).shape
    (200, 2)
    """

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: ClassWeight = None

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeClassifier: ...


@named_method
class RandomForestRegressor(RegressorEnsemble, SampledForest):
    """The random forest for numbers. By default a node tries all features.

    Examples
    --------
    >>> from ensembles import RandomForestRegressor, datasets
    >>> X, y = datasets.load_concrete()
    >>> forest = RandomForestRegressor(25, oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 1)
    0.9
    """

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeRegressor: ...


@named_method
class ExtraTreesClassifier(ClassifierEnsemble, SampledForest):
    """Trees on all rows, with random features and thresholds (Geurts, Ernst and Wehenkel 2006).

    Its sources of θ are `features`, `thresholds` and `ties`, and with `bootstrap` also `rows`.
    """

    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: ClassWeight = None
    bootstrap: bool = False

    _splitter: ClassVar[str] = "random"

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeClassifier: ...


@named_method
class ExtraTreesRegressor(RegressorEnsemble, SampledForest):
    """Extra trees for numbers. By default a node tries all features."""

    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0
    bootstrap: bool = False

    _splitter: ClassVar[str] = "random"

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeRegressor: ...


@named_method
class RotationForestClassifier(ClassifierEnsemble, GrowthParameters):
    """Trees on all rows, each on its own rotation of the standardized features.

    See `randomizers.Rotate` for `group_size` and `sample_fraction`. A missing value is taken as
    the column's mean. Its sources of θ are `rotation` and `ties`. Tied eigenvalues have no
    preferred axes, so another processor or NumPy can give other trees and labels from the same
    seed. A saved model keeps its axes, and predicts the same everywhere.
    """

    group_size: int = 3
    sample_fraction: float = 0.75
    criterion: str = "gini"
    max_features: int | float | str | None = None
    class_weight: ClassWeight = None

    _multi_output: ClassVar[bool] = False

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeClassifier: ...

    def _recipe(self, training: Training) -> Recipe:
        return Recipe(TreeSpec.of(self), (Rotate(self.group_size, self.sample_fraction),))


@named_method
class RandomTreesEmbedding(Ensemble, GrowthParameters):
    """Completely random trees, which code each row by the leaves that it reaches.

    Its sources of θ are `features` and `thresholds`.
    """

    max_depth: int | None = 5
    sparse_output: bool = True

    _task: ClassVar[Task] = Task.NONE

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeRegressor: ...

    def _recipe(self, training: Training) -> Recipe:
        checks.flag("sparse_output", self.sparse_output)
        return Recipe(
            TreeSpec.of(self, criterion="squared_error", splitter="random", max_features=1)
        )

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
        X, sample_weight, groups, ids
            As for the `fit` of any other estimator.
        y
            Ignored.

        Returns
        -------
        self
            This estimator, fitted.
        """
        return super().fit(X, None, sample_weight, groups, ids)  # type: ignore[arg-type]

    def transform(self, X: TableLike) -> Any:
        """Code each row by the leaves that it reaches.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        sparse matrix of shape (rows, leaves)
            Each row has a 1 for each tree. With `sparse_output=False` it is an array, or the frame
            that `set_output` asked for.
        """
        code = leaf_code(self._model.forest, self._leaves(X))
        container = output_container(self)
        if container == "default":
            return code if self.sparse_output else code.toarray()
        if not self.sparse_output:
            return as_frame(code.toarray(), container, self.get_feature_names_out(), X)
        if hasattr(self, "_sklearn_output_config"):
            raise ValueError(f"{container} output cannot be sparse: set sparse_output=False")
        return code

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` give a "pandas" or a "polars" frame, or the "default"."""
        if transform is not None:  # under the name that scikit-learn's `clone` copies
            chosen = checks.choice("transform", transform, CONTAINERS)
            self._sklearn_output_config = {"transform": chosen}
        return self

    def fit_transform(
        self, X: TableLike, y: TargetLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Call `fit`, then `transform`."""
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return a name for each column of the code, from its tree's number and its leaf's."""
        names = [
            f"randomtreesembedding_{t}_{leaf}"
            for t, tree in enumerate(self._model.forest)
            for leaf in np.flatnonzero(tree.is_leaf)
        ]
        return np.array(names, object)
