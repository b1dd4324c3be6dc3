"""The one mechanism behind every estimator. A lone tree is an ensemble of one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import engine
from ..base import printing
from ..base.aliases import ColumnLike, Floats, Seed, TableLike, TargetLike
from ..base.arrays import Array, FixedList, read_only
from ..base.parallel import thread_count
from ..base.parameters import Parameters
from ..data.cells import NoRows
from ..data.training import Task, Training
from ..inspection.importances import impurity_importances
from ..io.model_file import state
from ..io.model_file.state import Parts
from ..io.model_file.values import with_left_out_parameters
from ..model.draws import MemberDraws, known_data
from ..model.holder import ModelHolder, with_model
from ..model.learn import Schedule, learn, on_threads
from ..model.members import Members, TreeMembers
from ..model.model import Model
from ..model.provenance import Bagged, Grown, Refitted
from ..model.recipe import Recipe
from ..randomizers import Draws
from ..randomizers.drawing import splitter_of_groups
from ..theta import MemberTheta, Theta
from ..theta.members import MemberThetas
from .offers import needs_independent

_PICKLE_KEY = "_ensembles_state"
_FLOAT = np.dtype(float)

Ours = TypeVar("Ours", bound="Estimator")

# Parameters are dataclass fields, so each is written once and still shows in every signature.


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class Estimator(Parameters, ModelHolder):
    """A named method supplies `_recipe`. Fitted attributes are views of one `Model`."""

    theta: Theta | MemberTheta | Sequence[MemberTheta] | None = None
    random_state: Seed = None

    _multi_output: ClassVar[bool] = True

    def _recipe(self, training: Training) -> Recipe:
        raise NotImplementedError

    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ArrayLike | None = None,
        groups: ColumnLike | None = None,
        ids: ColumnLike | None = None,
    ) -> Self:
        """Learn from the rows of `X` and their targets `y`. A fit that fails changes nothing.

        Parameters
        ----------
        X
            A table with a row for each case: an array, a sparse matrix, a data frame, a dict of
            columns or a list of rows. It may hold text and dates, and NaN for missing values.
        y
            Each row's class or number; with several outputs, a column for each.
        sample_weight
            A weight for each row. Where the method draws rows, it sets the row's chance. Elsewhere
            it counts in impurities and leaves.
        groups
            A label for each row, such as its patient. Rows with the same label are drawn together.
        ids
            A lasting name for each row, on which `KeyedRows` bases its draws.

        Returns
        -------
        self
            This estimator, fitted.
        """
        return self._fit(self._training(X, y, sample_weight, groups, ids), on_threads)

    def _training(self, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any) -> Training:
        reading: dict[str, Any] = self._reading(X) | {"digest_numbers": engine.digest_table}
        training = Training.of(self._task, X, y, sample_weight, groups, ids, **reading)
        return training.drawn_by(self._chances(training))

    def _reading(self, X: Any) -> dict[str, Any]:
        """Return how `Training.of` is to read X."""
        return {"categorical_features": getattr(self, "categorical_features", None)}

    @property
    def _takes_groups(self) -> bool:
        """Whether `fit` accepts `groups`."""
        return splitter_of_groups(getattr(self, "randomizers", None) or ()) is None

    def _chances(self, training: Training) -> Array | None:
        """Return the weights by which rows are drawn, if the method draws by weight."""
        return None

    def _fit(self, training: Training, schedule: Schedule) -> Self:
        n_threads, recipe = thread_count(self._n_jobs), self._recipe(training)
        decision = self._decision(training.targets)  # what is wrong is refused before the work
        thetas, kept = self._thetas(recipe, training)
        label = type(self).__name__ if getattr(self, "verbose", 0) else None
        model = learn(
            recipe, training, thetas, kept=kept, n_threads=n_threads, label=label, schedule=schedule
        )
        return self._holding(self._finished(replace(model, decision=decision), training))

    def _thetas(self, recipe: Recipe, training: Training) -> tuple[MemberThetas, Members | None]:
        """Return every member's θ, and the first members if they are fitted already."""
        return MemberThetas.of(self.theta, self.random_state, 1), None

    def _finished(self, model: Model, training: Training) -> Model:
        return model

    @property
    def _n_jobs(self) -> Any:
        return getattr(self, "n_jobs", None)

    @property
    def _foreign_learner(self) -> Any:
        """The base estimator, if it is not one of our trees."""
        return None

    def _ask(self, answer: Callable[[Model, Array], Array], X: Any, axis: int = 0) -> Array:
        """Check X, and answer it in blocks of rows."""
        model = self._deciding_model
        is_row = type(X) is np.ndarray and X.shape == model.schema.shape_of_plain_row
        if is_row and X.dtype is _FLOAT and X.flags.carray:  # so there is nothing to read
            return answer(model, X)
        try:
            table = model.schema.read_lazily(X, type(self).__name__)
        except NoRows:
            if model.schema.form is not None:
                raise
            return answer(model, np.zeros((1, model.schema.n_features))).take([], axis)
        if type(table) is np.ndarray and len(table) == 1:  # which needs no blocks or threads
            return answer(model, table.astype(_FLOAT, "C"))
        return model.by_rows(lambda block: answer(model, block), table, self._n_jobs, axis)

    def _leaves(self, X: Any) -> Array:
        """Return indices into the nodes of all trees: (members, rows)."""
        trees = self._model.trees
        return self._ask(lambda _, block: trees.leaves(block), X, axis=1)

    @property
    def theta_(self) -> Theta | MemberTheta | tuple[MemberTheta, ...]:
        """The θ that was used, also when unseeded. Pass it as `theta` to fit the same again."""
        return self._model.provenance.require_thetas("theta_").theta

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self._model.schema.n_features

    @property
    def feature_names_in_(self) -> Array:
        """The names of those columns, if X had names."""
        if self._model.schema.names is None:
            raise AttributeError("there is no feature_names_in_, since X had no column names")
        return read_only(np.array(self._model.schema.names, object))

    @property
    def categories_(self) -> list[list[Any] | None]:
        """For each feature its categories in the order of their codes, or None if it has none."""
        categories = self._model.schema.categories
        return FixedList(
            FixedList(categories[j]) if j in categories else None
            for j in range(self.n_features_in_)
        )

    def encode(self, X: TableLike) -> Floats:
        """Turn X into the float64 table that the members see, before any rotation.

        A category is its place in `categories_`, and what is missing is NaN. So is an unseen
        category, unless its column has the code "other", which follows the last place. Dates are
        seconds since 1970 in UTC, times of day seconds since midnight, and durations seconds.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        array of shape (rows, features)
            The same rows as numbers.
        """
        if self._model.schema.form is not None:
            raise ValueError("nothing is encoded: the base estimator gets X as you give it")
        return self._ask(lambda _, block: np.array(block), X)

    @property
    def n_outputs_(self) -> int:
        """The number of columns of y."""
        return self._model.targets.n_outputs

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in impurity, averaged over members; all 0 without any.

        It favours features with many values: see `permutation_importance`.
        """
        if self._model.recipe.isolates:
            raise AttributeError("isolation trees have no impurity, and so no feature_importances_")
        total = impurity_importances(self._model).sum(axis=0)
        return total / total.sum() if total.any() else total

    def fingerprint(self) -> str:
        """Return a hash of the fitted members: their splits, leaves, rotations and classes.

        Members that are not ours are hashed by their pickles, which other versions may not repeat.
        """
        return self._model.fingerprint()

    @property
    def draws(self) -> MemberDraws:
        """What a member really drew: `.rows`, `.columns`, and the other fields of `Draws`.

        Without a draw, rows and columns are all of them, and the others are None.
        A draw that depends on the training data needs `draws_on`.
        """
        if self._model.size != 1:
            raise AttributeError("draws belong to one member: ask forest[t].draws")
        return MemberDraws(self._model, known_data(self._model))

    @needs_independent("draws")
    def draws_on(self, X: TableLike, y: TargetLike, groups: ColumnLike | None = None) -> Draws:
        """Return a member's `Draws`, made again on its training data. Any other data is refused."""
        model = self._model
        if model.size != 1:
            raise ValueError("draws belong to one member: ask forest[t].draws_on(X, y)")
        draws = MemberDraws(model, known_data(model, X, y, groups))
        return Draws(**{part.name: getattr(draws, part.name) for part in fields(Draws)})

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn for `sample_weight`, and for `groups` if they may be used."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sample_weight", alias=True)
        request.fit.add_request(param="groups", alias=self._takes_groups)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        foreign, has_target, allow_nan = self._foreign_learner, self._task.has_target, True
        if hasattr(foreign, "__sklearn_tags__"):
            allow_nan = utils.get_tags(foreign).input_tags.allow_nan
        multi_output = self._multi_output and has_target and foreign is None
        tags = utils.Tags(
            estimator_type=None if self._task is Task.NONE else self._task.value,
            target_tags=utils.TargetTags(has_target, multi_output=multi_output),
            input_tags=utils.InputTags(allow_nan=allow_nan, sparse=True),
        )
        if self._task is Task.CLASSES:
            tags.classifier_tags = utils.ClassifierTags(multi_label=multi_output)
        elif self._task is Task.NUMBERS:
            tags.regressor_tags = utils.RegressorTags()
        elif self._task is Task.NONE:
            tags.transformer_tags = utils.TransformerTags()
        return tags

    def _repr_html_(self) -> str:
        return estimator_html(repr(self), self._parts().model)

    def __dir__(self) -> list[str]:
        """List only what this model can do: a compressed or an imported one lacks some of it."""
        names, model = list(super().__dir__()), self._parts().model
        if model is None or isinstance(model.provenance, Grown):
            return names
        return [name for name in names if name.startswith("_") or hasattr(self, name)]

    def __bool__(self) -> bool:
        return True

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _parts(self) -> Parts:
        with suppress(TypeError, ValueError):  # wrong parameters are stored as they are
            _ = self._deciding_model  # which catches up with `voting` and `costs`
        own = vars(self)
        parameters = {field.name: own[field.name] for field in fields(self) if field.name in own}
        model = own.get("_fitted")
        return Parts(type(self).__name__, parameters, model if isinstance(model, Model) else None)

    def _check_can_hold(self, model: Model) -> None:
        """A stored model is not trusted to be one of this class."""
        fits = model.targets.has_classes == (self._task is Task.CLASSES)
        fits &= model.recipe.grows_trees or hasattr(self, "estimator")
        fits &= model.recipe.isolates or self._task is not Task.OUTLIERS
        fits &= model.size == 1 or hasattr(self, "__len__")
        if not fits:
            raise ValueError(f"its members are not those of a {type(self).__name__}")

    def __getstate__(self) -> dict[str, Any]:
        """Return the versioned state under one key, beside all other attributes as they are.

        So a subclass can add and drop attributes, as it would in a copy of `__dict__`.
        """
        parts, default = self._parts(), object.__getstate__(self)
        slots = default[1] if isinstance(default, tuple) else {}  # a subclass may have some
        others = {name: value for name, value in vars(self).items() if name not in parts.parameters}
        if parts.model is not None:
            del others["_fitted"]
        for name in "compression_", "tuning_":  # which the state does not hold
            if (record := getattr(self, name, None)) is not None:
                others[name] = record
        return others | {_PICKLE_KEY: state.pickled(parts) | {"slots": slots}}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        attributes = dict(pickled)
        if _PICKLE_KEY in attributes:  # or else a subclass has made its own state
            content = attributes.pop(_PICKLE_KEY)
            try:
                parts = state.unpickled(content)
                if parts.model is not None:
                    self._check_can_hold(parts.model)
                    self._holding(_with_records(parts.model, attributes))
            except ValueError as error:
                raise ValueError(f"cannot unpickle this {type(self).__name__}: {error}") from error
            attributes = with_left_out_parameters(type(self), parts.parameters) | attributes
            for name, value in content.get("slots", {}).items():
                setattr(self, name, value)
        vars(self).update(attributes)


def _with_records(model: Model, attributes: dict[str, Any]) -> Model:
    """Move what `compress` or `tune` tried from a pickle's attributes into its model."""
    search, tuning = attributes.pop("compression_", None), attributes.pop("tuning_", None)
    if isinstance(model.provenance, Refitted):
        return replace(model, provenance=Refitted(search))
    if isinstance(model.provenance, Grown) and tuning is not None:
        return replace(model, provenance=replace(model.provenance, tuning=tuning))
    return model


# The steps of a fit, for the experiments and the cluster.


def training_for(
    estimator: Estimator, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any = None
) -> Training:
    """Return the arguments of its `fit`, checked."""
    return estimator._training(X, y, sample_weight, groups, ids)


def recipe_of(estimator: Estimator, training: Training) -> Recipe:
    return estimator._recipe(training)


def fit_by(schedule: Schedule, estimator: Ours, training: Training) -> Ours:
    return estimator._fit(training, schedule)


def with_chances(estimator: Estimator, training: Training) -> Training:
    """Give the rows the chances by which this estimator would draw them."""
    return training.drawn_by(estimator._chances(training))


def takes_groups(estimator: Estimator) -> bool:
    return estimator._takes_groups


def finished(estimator: Ours, model: Model, training: Training) -> Ours:
    """Make a copy that holds this model, with whatever `fit` would add to its members."""
    model = replace(model, decision=estimator._decision(training.targets))
    return with_model(estimator, estimator._finished(model, training))


def estimator_html(call: str, model: Model | None) -> str:
    """Show an estimator by its repr, `call`, and by what it has learnt, if anything."""
    if model is None:
        return printing.card(call, {}, is_fitted=False)
    schema, targets = model.schema, model.targets
    names = printing.some(schema.all_names)
    facts: dict[str, object] = {
        "learnt from": f"{model.n_rows:,} rows",
        "features": f"{schema.n_features:,}: {names}",
    }
    if targets.n_outputs > 1:
        facts["outputs"] = targets.n_outputs
    elif targets.has_classes:
        facts["classes"] = f"{len(targets.classes[0]):,}: {printing.some(targets.classes[0])}"
    if model.size > 1:
        facts["members"] = f"{model.size:,}"
    if isinstance(model.members, TreeMembers):
        n_leaves = int(model.forest.is_leaf.sum())
        each = f"{n_leaves / model.size:,.1f} a tree" if model.size > 1 else f"{n_leaves:,}"
        facts["leaves"] = each
    if (thetas := model.provenance.known_thetas) is None:
        facts["θ"] = f"none, since it was {model.provenance.name}"
    else:
        theta = thetas[0] if model.size == 1 else thetas.theta
        facts["θ"] = printing.some(theta) if isinstance(theta, tuple) else theta
    if isinstance(model.provenance, Bagged) and model.provenance.oob_score is not None:
        facts["out-of-bag score"] = f"{model.provenance.oob_score:.4g}"
    return printing.card(call, facts, is_fitted=True)
