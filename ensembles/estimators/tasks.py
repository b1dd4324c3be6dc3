"""What a classifier and a regressor answer, whatever their members are."""

from __future__ import annotations

import copy
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks, scikit_learn
from ..base.aliases import Floats, Ints, Labels, TableLike, TargetLike
from ..base.arrays import Array, FixedList, read_only
from ..data.targets import Targets, check_weights
from ..data.training import Task, Training
from ..model.decision import Decision, checked_costs
from ..model.model import Model, stopping_tables
from ..model.provenance import NotKept
from ..model.scores import default_score
from ..votes import Predictions, Votes, code_dtype
from .estimator import Estimator
from .offers import needs_independent

if TYPE_CHECKING:
    from ..base.our_stats import stats


class Predictor(Estimator):
    """An estimator that learns a target: a classifier or a regressor."""

    def _training(self, X: Any, y: Any, sample_weight: Any, groups: Any, ids: Any) -> Training:
        training = super()._training(X, y, sample_weight, groups, ids)
        if not self._multi_output and training.targets.n_outputs > 1:
            raise ValueError(f"{type(self).__name__} takes one output: y should be a 1d array")
        is_column = training.targets.n_outputs == 1 and np.asarray(y).ndim == 2
        if is_column and (not self._multi_output or getattr(self, "estimator", None) is not None):
            message = "A column-vector y was passed when a 1d array was expected: pass y.ravel()"
            warnings.warn(message, scikit_learn.conversion_warning(), 3)
        return training

    def predict(self, X: TableLike) -> Labels:
        """Give each row's likeliest class, the first of equals; or the members' mean prediction.

        With `costs`, it is the class with the least expected cost.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        array of shape (rows,) or (rows, outputs)
            Classes as `y` had them, or numbers.
        """
        return self._ask(Model.predict, X)

    def score(self, X: TableLike, y: TargetLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute a classifier's accuracy, or a regressor's R².

        Parameters
        ----------
        X, y
            Rows and their true targets. Rows that the model learned from flatter it.
        sample_weight
            How much each row counts; by default all alike.

        Returns
        -------
        float
            At most 1, and the higher the better.
        """
        targets, predicted = self._model.targets, self._ask(Model.choices, X)
        truth = targets.encode(y, len(predicted))
        weights = check_weights(sample_weight, len(predicted))
        return default_score(targets, truth, predicted, weights)

    @property
    def compression_(self) -> Any:
        """What `compress` tried and found, if it made this model. A model file does not keep it."""
        if (search := getattr(self._model.provenance, "search", None)) is None:
            raise NotKept("only a model that comes straight from compress has compression_")
        return search

    @property
    def tuning_(self) -> Any:
        """What `tune` tried and chose, if it made this model. A model file does not keep it."""
        if (tuning := getattr(self._model.provenance, "tuning", None)) is None:
            raise NotKept("only a model that comes straight from tune has tuning_")
        return tuning


class Regressor(Predictor):
    _task: ClassVar[Task] = Task.NUMBERS

    if TYPE_CHECKING:

        def predict(self, X: TableLike) -> Floats: ...

    def member_predictions(self, X: TableLike) -> Floats:
        """Return each member's prediction: (members, rows), or (members, rows, outputs)."""

        def answer(model: Model, block: Array) -> Array:
            outputs = [model.members.answers(block, k) for k in range(model.targets.n_outputs)]
            return outputs[0] if len(outputs) == 1 else np.stack(outputs, axis=2)

        return self._ask(answer, X, axis=1)

    @needs_independent("predictions for statistics")
    def predictions(self, X: TableLike, output: int | None = None) -> Predictions:
        """Return every member's prediction, for `stats`.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        output
            The number of one output, if the model has several.

        Returns
        -------
        Predictions
            Its `values` have a row for each member, and a column for each row of `X`.
        """
        chosen = self._model.targets.chosen_output(output)
        values = self._ask(lambda model, block: model.members.answers(block, chosen), X, axis=1)
        return Predictions(values)


class Classifier(Predictor):
    _task: ClassVar[Task] = Task.CLASSES

    def _decision(self, targets: Targets) -> Decision:
        voting = checks.choice("voting", getattr(self, "voting", "soft"), ("soft", "hard"))
        costs = getattr(self, "costs", None)
        return Decision(voting == "hard", None if costs is None else checked_costs(costs, targets))

    @property
    def _deciding_model(self) -> Model:
        model = self._model
        asked = getattr(self, "voting", "soft"), getattr(self, "costs", None)
        if model.memo.get("asked") != asked:
            wanted = self._decision(model.targets)
            decision = model.decision.asked_for(wanted.hard, wanted.costs)
            if decision is not model.decision:
                model = self._fitted = replace(model, decision=decision)
            model.memo["asked"] = copy.deepcopy(asked)
        return model

    def _by_output(self, items: list[Any]) -> Any:
        return items[0] if len(items) == 1 else items

    @property
    def classes_(self) -> Labels:
        """The sorted labels; with several outputs, a list of them."""
        return self._by_output(FixedList(map(read_only, self._model.targets.classes)))

    @property
    def class_names_(self) -> list[str] | list[list[str]]:
        """The labels as text, written as the file of the fit had them; by output, if several."""
        return self._by_output(self._model.class_names)

    @property
    def n_classes_(self) -> int:
        """How many labels there are; with several outputs, a list."""
        return self._by_output(FixedList(self._model.targets.class_counts))

    def predict_proba(self, X: TableLike) -> Floats:
        """The mean of the members' class shares, or with `voting="hard"` the shares of their votes.

        With `calibrate=True` those are then made into probabilities.

        Parameters
        ----------
        X
            Rows with the columns of the fit.

        Returns
        -------
        array of shape (rows, classes)
            The columns follow `classes_`, and each row sums to 1. With several outputs it is a list
            of such tables, which the annotation does not show.
        """
        means, outputs = self._ask(Model.probabilities, X), self._model.targets.out_columns
        return self._by_output([means] if len(outputs) == 1 else [means[:, own] for own in outputs])

    @np.errstate(divide="ignore")
    def predict_log_proba(self, X: TableLike) -> Floats:
        """Return the natural logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        return [np.log(table) for table in shares] if isinstance(shares, list) else np.log(shares)

    @needs_independent("votes or p-values")
    def votes(self, X: TableLike, output: int | None = None) -> Votes:
        """Return every member's hard vote on every row.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        output
            The number of one output, if the model has several.

        Returns
        -------
        Votes
            What the tests in `stats` take. Its `counts` are the votes for each class.
        """
        chosen = self._model.targets.chosen_output(output)
        classes = self._model.targets.classes[chosen]
        kind = code_dtype(len(classes))
        codes = self._ask(
            lambda model, block: model.members.answers(block, chosen).astype(kind), X, 1
        )
        return Votes(codes, classes)

    def member_probabilities(self, X: TableLike, output: int | None = None) -> Floats:
        """(members, rows, classes): each member's class shares, whose mean is the soft vote."""
        targets, n_out_columns = self._model.targets, self._model.targets.n_out_columns
        own = targets.out_columns[targets.chosen_output(output)]
        return self._ask(
            lambda model, rows: model.members.each_values(rows, n_out_columns)[..., own], X, 1
        )

    @needs_independent("votes or p-values")
    def vote_counts(self, X: TableLike, output: int | None = None) -> Ints:
        """Return `votes(X).counts`, in memory that does not grow with the members."""
        chosen = self._model.targets.chosen_output(output)
        return self._ask(lambda model, block: model.counts(block, chosen).astype(np.int64), X)

    @needs_independent("early stopping")
    def predict_early(self, X: TableLike, rule: stats.StoppingRule) -> tuple[Labels, Ints]:
        """Vote on each row only until `rule` is satisfied.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        rule
            From `stats.stopping_rule(n_members, n_classes)`.

        Returns
        -------
        labels : array of shape (rows,)
            The class that led when the vote ended.
        members_asked : array of shape (rows,)
            How many votes that took.
        """
        checked = stopping_tables(rule, self._model)
        classes = self._model.targets.classes[0]

        def answer(model: Model, block: Array) -> Array:
            counts = model.members.vote_early(block, checked)
            return np.array([counts.argmax(axis=1), counts.sum(axis=1)])

        winners, asked = self._ask(answer, X, axis=1)
        return classes.take(winners), asked
