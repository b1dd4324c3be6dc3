"""What ensembles have beyond a lone tree: members, slices, warm starts and out-of-bag results."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, overload

import numpy as np

from ..base import checks
from ..base.aliases import ColumnLike, Floats, Ints, TableLike, TargetLike
from ..base.arrays import Array, FixedList, read_only
from ..base.parameters import unfitted_copy
from ..data.training import Training
from ..inspection.nodes import decision_paths
from ..model import joining
from ..model.draws import MemberDraws, counts_in_blocks, known_data, on_columns, own_columns
from ..model.foreign import ForeignMembers
from ..model.joining import joined
from ..model.learn import check_warm_start
from ..model.members import Members
from ..model.model import Model
from ..model.out_of_bag import NoRowOut, oob_answers, require_out_of_bag, with_oob_results
from ..model.provenance import Bagged
from ..model.recipe import Recipe
from ..randomizers.base import Data
from ..theta import BY_HAND, MemberTheta
from ..theta.members import MemberThetas
from ..votes import Predictions, Votes
from .calibrating import calibrated, check_can_calibrate
from .estimator import Estimator
from .offers import needs_independent
from .single_trees import DecisionTreeClassifier, DecisionTreeRegressor, tree_for
from .tasks import Classifier, Predictor, Regressor

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from ..base.our_stats import stats

Member = TypeVar("Member", covariant=True)
Joined = TypeVar("Joined", bound="Ensemble")


class HasMembers(Protocol[Member]):
    """Lets a type checker read the class of `forest[t]` from that forest's `_member`."""

    def __len__(self) -> int: ...

    def _member(self, t: int) -> Member: ...


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class Ensemble(Estimator):
    """Any method with several members."""

    n_estimators: int = field(default=100, kw_only=False)
    n_jobs: int | None = None
    verbose: int = 0
    warm_start: bool = False

    def _thetas(self, recipe: Recipe, training: Training) -> tuple[MemberThetas, Members | None]:
        size = checks.integer("n_estimators", self.n_estimators, 1, checks.LARGEST)
        if not isinstance(self.verbose, bool):
            checks.integer("verbose", self.verbose, 0)
        if not (checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()):
            return MemberThetas.of(self.theta, self.random_state, size), None

        old, seed = self._model, self.random_state
        old.provenance.require_grown("warm start")
        if not (checks.is_integer(seed) or (seed is None and self.theta is not None)):
            seed = old.thetas[0].whole.seed  # no seed that could be used again: keep the old one
        thetas = MemberThetas.of(self.theta, seed, size)
        check_warm_start(old, recipe, training, thetas)
        return thetas, old.members

    def __len__(self) -> int:
        return self._model.size

    def __iter__(self: HasMembers[Member]) -> Iterator[Member]:
        return (self[t] for t in range(len(self)))  # type: ignore[index]

    @overload
    def __getitem__(self: HasMembers[Member], members: int | np.integer) -> Member: ...
    @overload
    def __getitem__(self, members: slice | Sequence[int] | Array) -> Self: ...
    def __getitem__(self, members: Any) -> Any:
        """`forest[3]` is a fitted member; `forest[:25]` and `forest[[0, 5, 7]]` are ensembles.

        A member takes all the columns of X. It is a tree, or else an ensemble of one. In place of
        a list, a mask will do. A part keeps the costs, but is not calibrated.
        """
        model = self._model
        if isinstance(members, slice) or np.ndim(members):
            model.provenance.require_independent("parts that predict by themselves")
        if isinstance(members, slice):
            if not range(model.size)[members]:
                raise ValueError(f"this slice holds none of the {model.size} members")
            return self._part(model.take(members))
        if not hasattr(type(members), "__index__") or np.ndim(members):
            return self._part(joining.chosen(model, members))
        return self._member(operator.index(members))

    def _member(self, t: int) -> Estimator:
        model = joining.member(self._model, t)
        if model.recipe.grows_trees:
            return self._tree(model)
        return self._part(model).set_params(theta=_own_theta(model))

    def _tree(self, model: Model) -> Estimator:
        return tree_for(model.recipe.learner, self._task, _own_theta(model))._holding(model)

    def _part(self, model: Model) -> Self:
        params = self.get_params(deep=False)
        thetas = model.provenance.known_thetas
        params |= {"n_estimators": model.size, "random_state": None}
        params["theta"] = None if thetas is None else thetas.theta
        if "estimator" in params:  # or the part's `set_params` would reach into the whole
            params["estimator"] = unfitted_copy(params["estimator"])
        if "calibrate" in params:  # it was measured on all the members
            params["calibrate"] = False
        return type(self)(**params)._holding(model)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted base learners. Unlike `forest[t]`, each takes only its own columns of X."""
        if isinstance(members := self._model.members, ForeignMembers):
            return FixedList(member.learner for member in members.fitted)
        if not isinstance(self._model.provenance, Bagged):
            return FixedList(self)

        def tree(t: int, data: Data) -> Estimator:
            member = joining.member(self._model, t)
            return self._tree(on_columns(member, own_columns(self._model, data, t)))

        return self._by_member("estimators", tree)

    @property
    def estimator_(self) -> Any:
        """The unfitted base learner."""
        recipe = self._model.recipe
        if recipe.grows_trees:
            return tree_for(recipe.learner, self._task, None)
        return unfitted_copy(recipe.learner)

    @property
    def estimators_samples_(self) -> list[Array]:
        """Each member's rows, with repeats."""
        return self._by_member(
            "samples", lambda t, data: read_only(MemberDraws(self._model, data, t).rows)
        )

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns of X that each of `estimators_` takes."""
        return self._by_member(
            "features", lambda t, data: read_only(own_columns(self._model, data, t))
        )

    def _by_member(self, name: str, make: Callable[[int, Data], Any]) -> list[Any]:
        """Return a list that is made once, since users index such attributes in a loop."""
        model = self._model
        if name not in model.memo:
            data = known_data(model)
            model.memo[name] = FixedList(make(t, data) for t in range(model.size))
        return model.memo[name]

    def apply(self, X: TableLike) -> Ints:
        """(rows, members): the leaf that each row reaches, as an index into that tree's `tree_`."""
        return self._leaves(X).T - self._model.forest.starts[:-1]

    def decision_path(self, X: TableLike) -> tuple[csr_matrix, Ints]:
        """Give a sparse matrix of the nodes that each row passes, and each tree's first column."""
        forest = self._model.forest
        return decision_paths(forest, self._leaves(X)), forest.starts.copy()


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class SupervisedEnsemble(Ensemble, Predictor):
    """An ensemble with a target, and so with out-of-bag results."""

    calibrate: bool = False
    oob_score: bool | Callable[..., float] = False

    def _thetas(self, recipe: Recipe, training: Training) -> tuple[MemberThetas, Members | None]:
        if checks.flag("calibrate", self.calibrate):
            check_can_calibrate(training)
        thetas, kept = super()._thetas(recipe, training)
        if callable(self.oob_score) or checks.flag("oob_score", self.oob_score):
            sources = {*recipe.sources, *thetas.sources_by_hand()}
            if sources <= set(BY_HAND) - {"rows"}:
                raise NoRowOut()
        return thetas, kept

    def _finished(self, model: Model, training: Training) -> Model:
        if self.calibrate:
            model = calibrated(self, model, training)
        if not self.oob_score:
            return model
        metric = self.oob_score if callable(self.oob_score) else None
        return with_oob_results(model, training, metric, self.n_jobs)

    @property
    def oob_score_(self) -> float:
        """`score` over the rows that were ever out of bag, each judged by its own voters."""
        return require_out_of_bag(self._model)[1]

    def _training_data(self, X: Any, y: Any, groups: Any) -> Data:
        if X is None:
            raise ValueError("X must be the training data, which a model does not keep")
        return known_data(self._model, X, y, groups)

    @needs_independent("draws or out-of-bag figures")
    def bag_counts(
        self,
        X: TableLike | None = None,
        y: TargetLike | None = None,
        groups: ColumnLike | None = None,
    ) -> Ints:
        """Return how often each member drew each row: (members, training rows).

        The training `X`, `y` and `groups` are needed only if the bags depend on them.
        """
        blocks = counts_in_blocks(self._model, known_data(self._model, X, y, groups))
        return np.concatenate([counts for _, counts in blocks], dtype=np.int64)


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class ClassifierEnsemble(SupervisedEnsemble, Classifier):
    """Its members vote."""

    voting: str = "soft"
    costs: Mapping[Any, float] | None = None

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeClassifier | ClassifierEnsemble: ...

    def predict_sets(self, X: TableLike, confidence: float = 0.9) -> stats.PredictionSets:
        """Give each row a set that holds its class for about the share `confidence` of new rows.

        It needs `calibrate=True`. Each class that has rows enough is held that often by itself.
        A set can be empty.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        confidence
            From 0 to 1. The higher it is, the larger the sets.

        Returns
        -------
        stats.PredictionSets
            For each row and class, whether the class is in the set.
        """
        from ..base.our_stats import stats

        checks.number("confidence", confidence, 0, 1)
        table = self._ask(lambda model, block: model.sets(block, confidence), X)
        return stats.PredictionSets(table[..., 0] == 1, table[..., 1], self.classes_.copy())

    @property
    def oob_decision_function_(self) -> Floats:
        """Out-of-bag `predict_proba`, NaN for a row never out of bag; outputs on a third axis."""
        values, targets = require_out_of_bag(self._model)[0], self._model.targets
        if targets.n_outputs == 1:
            return read_only(values)
        table = np.zeros((len(values), max(targets.class_counts), targets.n_outputs))
        for k, out_columns in enumerate(targets.out_columns):
            table[:, : targets.class_counts[k], k] = values[:, out_columns]
        table[np.isnan(values[:, 0])] = np.nan
        return read_only(table)

    @needs_independent("out-of-bag figures")
    def oob_votes(
        self,
        X: TableLike,
        y: TargetLike | None = None,
        groups: ColumnLike | None = None,
        output: int | None = None,
    ) -> Votes:
        """Return the votes on the training rows `X`, with -1 where the member drew the row.

        Parameters
        ----------
        X
            The rows of the fit. Other data is refused.
        y, groups
            Those of the fit. They are needed only if the bags depend on them.
        output
            The number of one output, if the model has several.

        Returns
        -------
        Votes
            They can stand in for votes on held-out rows, though each row has fewer voters.
        """
        model, chosen = self._model, self._model.targets.chosen_output(output)
        data = self._training_data(X, y, groups)
        return Votes(oob_answers(model, data, chosen, self.n_jobs), model.targets.classes[chosen])


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class RegressorEnsemble(SupervisedEnsemble, Regressor):
    """Its members' predictions are averaged."""

    if TYPE_CHECKING:

        def _member(self, t: int) -> DecisionTreeRegressor | RegressorEnsemble: ...

    def predict_interval(self, X: TableLike, confidence: float = 0.9) -> stats.Intervals:
        """Give each row a range that holds its y for about the share `confidence` of new rows.

        It needs `calibrate=True`. A row after the last date of the training rows goes by the
        errors on the latest of those, and one with a new category by the errors on held-out
        categories. Too few training rows give infinite ranges, with a warning.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        confidence
            From 0 to 1. The higher it is, the wider the ranges.

        Returns
        -------
        stats.Intervals
            Each row's `low`, `prediction` and `high`.
        """
        from ..base.our_stats import stats

        checks.number("confidence", confidence, 0, 1)
        low, high, mean = self._ask(lambda model, block: model.intervals(block, confidence), X).T
        return stats.Intervals(low, mean, high)

    @property
    def oob_prediction_(self) -> Floats:
        """Out-of-bag `predict`, NaN for a row that was never out of bag."""
        return read_only(self._model.targets.decode(require_out_of_bag(self._model)[0]))

    @needs_independent("out-of-bag figures")
    def oob_predictions(
        self,
        X: TableLike,
        y: TargetLike | None = None,
        groups: ColumnLike | None = None,
        output: int | None = None,
    ) -> Predictions:
        """The members' predictions on the training rows `X`, with NaN where a member drew the row.

        Parameters
        ----------
        X
            The rows of the fit. Other data is refused.
        y, groups
            Those of the fit. They are needed only if the bags depend on them.
        output
            The number of one output, if the model has several.

        Returns
        -------
        Predictions
            What `stats.interval_rule` learns from.
        """
        chosen, data = self._model.targets.chosen_output(output), self._training_data(X, y, groups)
        return Predictions(oob_answers(self._model, data, chosen, self.n_jobs))


def _own_theta(member: Model) -> MemberTheta | None:
    thetas = member.provenance.known_thetas
    return None if thetas is None else thetas[0]


def concatenate(ensembles: Iterable[Joined]) -> Joined:
    """Join fitted ensembles into one, which has the class and parameters of the first.

    Their columns and classes must agree, and members that share a θ are warned of. If they differ
    in their parameters or training data, the result predicts, slices and saves, but it refuses
    what needs its members' draws, such as out-of-bag votes and `explain`.

    Parameters
    ----------
    ensembles
        Fitted ensembles for one task, with the same `voting` and `costs`. For one member, write
        `forest[[3]]`.

    Returns
    -------
    ensemble
        A new one with all their members, in the order given.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, concatenate, datasets
    >>> X, y = datasets.make_moons()
    >>> parts = [RandomForestClassifier(5, random_state=seed).fit(X, y) for seed in (0, 1)]
    >>> len(concatenate(parts))
    10
    """
    parts = [] if isinstance(ensembles, Estimator) else list(ensembles)
    if not parts or not all(isinstance(part, Ensemble) for part in parts):
        raise TypeError(
            "concatenate takes a list of our fitted ensembles: for one member, write forest[[3]]"
        )
    if len({part._task for part in parts}) > 1:
        raise ValueError("classifiers, regressors and the rest join only with their own kind")
    if len({getattr(part, "voting", None) for part in parts}) > 1:
        raise ValueError("the ensembles vote differently: give them one set_params(voting=...)")
    if any(getattr(part, "costs", None) != getattr(parts[0], "costs", None) for part in parts):
        raise ValueError("the ensembles have other costs: give them one set_params(costs=...)")
    return parts[0]._part(joined([part._model for part in parts]))
