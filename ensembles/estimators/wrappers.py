"""Ensembles around a base estimator: bagging, class switching, and recipes of the user's own."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..base import checks, scikit_learn
from ..base.aliases import Floats, Learner, TableLike
from ..base.arrays import Array
from ..base.parameters import unfitted_copy
from ..data.training import Task, Training
from ..model.foreign import form_for, require_decisions, takes_weights
from ..model.members import Members
from ..model.recipe import Recipe
from ..randomizers import Columns, DropCategories, Randomizer, Rows, SwitchLabels, WeightedRows
from ..randomizers.bags import (
    RowSampling,
    checked_weighted_draws,
    sampling_of,
    without_drawn_class_weight,
)
from ..randomizers.drawing import check_randomizers, check_repeatable, splitter_of_groups
from ..randomizers.dropout import dropout_for
from ..theta.members import MemberThetas
from .ensemble import ClassifierEnsemble, Ensemble, RegressorEnsemble
from .estimator import Estimator
from .glossary import named_method
from .single_trees import TREES, DecisionTreeClassifier, DecisionTreeRegressor

# A type checker takes positional arguments from the last base class first. So those that come
# before `n_estimators` are declared in classes that stand after `Ensemble`.


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class _TakesEstimator:
    estimator: Learner | None = None


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class _TakesRandomizers(_TakesEstimator):
    randomizers: Sequence[Randomizer] | None = field(default=None, kw_only=False)


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class Wrapper(Ensemble, _TakesEstimator):
    """An ensemble of copies of `estimator`."""

    @property
    def _foreign_learner(self) -> Any:
        # A subclass that fits or predicts in its own way is not our tree any more.
        return None if type(self.estimator) in TREES else self.estimator

    def _reading(self, X: Any) -> dict[str, Any]:
        if self._foreign_learner is None:
            as_sets = getattr(self.estimator, "categorical_features", "from_dtype")
            return {"categorical_features": as_sets, "with_other": not self._rotates()}
        if self._rotates():
            return {}
        return {"form": form_for(self._learner(), X), "allow_infinite": True}

    def _rotates(self) -> bool:
        return False

    def _sampling(self, n_rows: int) -> RowSampling | None:
        """Return how the method samples its rows, unless the user lists the randomizers."""
        return None

    def _chances(self, training: Training) -> Array | None:
        if (sampling := self._sampling(len(training.X))) is None:
            return None
        by_class = self._draws_by_class(sampling) and self._task is Task.CLASSES
        return sampling.chances(training, self._learner().class_weight if by_class else None)

    def _draws_by_class(self, sampling: RowSampling) -> bool:
        """Tell if the `class_weight` of our tree joins `sample_weight` in setting the chances."""
        return self._foreign_learner is None and sampling.by_weight

    def _sampled_recipe(self, training: Training, *others: Randomizer) -> Recipe:
        learner, sampling = self._learner(), self._sampling(len(training.X))
        others += dropout_for(getattr(self, "category_dropout", DropCategories.rate), training.data)
        if sampling is None:
            return Recipe(learner, others)
        if self._draws_by_class(sampling):
            learner = without_drawn_class_weight(learner, training)
        return Recipe(learner, (*sampling.randomizers(training), *others))

    def _learner_takes_weights(self) -> bool:
        return not hasattr(self._foreign_learner, "fit") or takes_weights(self.estimator)

    def _learner(self) -> Any:
        """Turn our tree into a spec for the growers. Keep anything else as a private copy."""
        estimator: Any = self.estimator
        task = self._task
        if estimator is None:
            estimator = (
                DecisionTreeClassifier() if task is Task.CLASSES else DecisionTreeRegressor()
            )
        if isinstance(estimator, type):
            name = estimator.__name__
            raise TypeError(f"estimator must be an object, not a class: write {name}()")
        # Asking one of ours for its tags would import scikit-learn.
        is_ours = isinstance(estimator, Estimator)
        own_task = estimator._task.value if is_ours else scikit_learn.declared_task(estimator)
        if own_task not in (None, task.value):
            raise TypeError(f"estimator must be a {task.value}, not {type(estimator).__name__}")
        return estimator._spec() if self._foreign_learner is None else unfitted_copy(estimator)


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class Bagging(Wrapper):
    """Each member gets a sample of the rows and of the columns."""

    estimator: Learner | None = field(default=None, kw_only=False)
    n_estimators: int = field(default=10, kw_only=False)
    max_samples: int | float | None = None
    max_features: int | float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    weighted_draws: bool | str = "auto"
    category_dropout: float = 0.1

    def _sampling(self, n_rows: int) -> RowSampling | None:
        by_weight = checked_weighted_draws(self.weighted_draws)
        takes_weights = self._learner_takes_weights()
        return sampling_of(self.max_samples, self.bootstrap, by_weight, n_rows, takes_weights)

    def _recipe(self, training: Training) -> Recipe:
        n_features = training.X.shape[1]
        replace = checks.flag("bootstrap_features", self.bootstrap_features)
        size = 1.0 if self.max_features is None else self.max_features
        count = checks.sample_size("max_features", size, n_features, replace)
        if replace or count < n_features:
            return self._sampled_recipe(training, Columns(count, replace))
        return self._sampled_recipe(training)


@named_method
class BaggingClassifier(Bagging, ClassifierEnsemble):
    """Copies of `estimator`, by default our tree, each on its own sample of rows and columns.

    `bootstrap=False` with `max_samples` is pasting, `max_features` gives random subspaces, and
    both give random patches. Any object with `fit` and `predict` will do as the estimator; its
    `random_state` comes from the source `learner`.

    Examples
    --------
    >>> from ensembles import BaggingClassifier, DecisionTreeClassifier, datasets
    >>> bagging = BaggingClassifier(DecisionTreeClassifier(max_depth=3), random_state=0)
    >>> bagging.fit(*datasets.make_moons())[0].get_depth()
    3
    """

    @property
    def decision_function(self) -> Callable[[TableLike], Floats]:
        """`decision_function(X)` is the mean of the members'. It exists only if they have one."""
        members: Any = self._model.members if self.__sklearn_is_fitted__() else None
        require_decisions(self.estimator, members)

        def decision_function(X: Any) -> Array:  # scikit-learn reads its name
            return self._ask(lambda _, block: members.mean_decisions(block), X)

        return decision_function


@named_method
class BaggingRegressor(Bagging, RegressorEnsemble):
    """Bagging, pasting, random subspaces and random patches for numbers."""


@named_method
class ClassSwitchingClassifier(Wrapper, ClassifierEnsemble):
    """Members that learn from all rows, each with its own random share of labels switched.

    See `randomizers.SwitchLabels` for the rate and for `switching`. A member is poor alone, so
    this wants many of them, about 1000, and a base `estimator` that fits its labels exactly.
    """

    relative_switch_rate: float = 0.6
    switching: str = "uniform"
    category_dropout: float = 0.1
    voting: str = "hard"

    _multi_output: ClassVar[bool] = False

    def _recipe(self, training: Training) -> Recipe:
        randomizer = SwitchLabels(self.relative_switch_rate, self.switching)
        return self._sampled_recipe(training, randomizer)


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class OwnRecipe(Wrapper, _TakesRandomizers):
    """The user lists the randomizers."""

    estimator: Learner | None = field(default=None, kw_only=False)

    def _randomizers(self) -> Sequence[Randomizer]:
        randomizers = [Rows()] if self.randomizers is None else self.randomizers
        check_randomizers(randomizers)
        return randomizers

    def _rotates(self) -> bool:
        return any(randomizer.source == "rotation" for randomizer in self._randomizers())

    def _sampling(self, n_rows: int) -> RowSampling | None:
        if self.randomizers is not None:
            return None
        return RowSampling(learner_takes_weights=self._learner_takes_weights())

    def _chances(self, training: Training) -> Array | None:
        if self.randomizers is None:
            return super()._chances(training)
        by_weight = any(isinstance(one, WeightedRows) for one in self._randomizers())
        return training.weights if by_weight else None

    def _recipe(self, training: Training) -> Recipe:
        if self.randomizers is None and (
            training.groups is not None or "weights" in training.by_row or training.data.many_levels
        ):
            return self._sampled_recipe(training)
        if training.groups is not None and (name := splitter_of_groups(self._randomizers())):
            raise ValueError(
                f"{name} draws single rows, so a group would be both in and out of the bag: use "
                "GroupRows() in its place, or leave out groups"
            )
        return Recipe(self._learner(), tuple(copy.deepcopy(self._randomizers())))

    def _thetas(self, recipe: Recipe, training: Training) -> tuple[MemberThetas, Members | None]:
        thetas, kept = super()._thetas(recipe, training)
        check_repeatable(recipe.randomizers, thetas[0], training.data)
        return thetas, kept


@named_method
class EnsembleClassifier(OwnRecipe, ClassifierEnsemble):
    """Your own ensemble: a base `estimator`, by default our tree, and a list of `randomizers`.

    They may be ours or yours (see `ensembles.randomizers`); by default it is bagging.

    Examples
    --------
    >>> from ensembles import EnsembleClassifier, datasets
    >>> from ensembles.randomizers import Columns, Rows
    >>> patches = EnsembleClassifier(randomizers=[Rows(50), Columns(6)], n_estimators=5)
    >>> draws = patches.fit(*datasets.load_sonar())[0].draws
    >>> len(draws.rows), len(draws.columns)
    (50, 6)
    """


@named_method
class EnsembleRegressor(OwnRecipe, RegressorEnsemble):
    """`EnsembleClassifier` for numbers."""
