"""`compress`: try ways to spend a budget of bytes, and build the best on all the rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parallel import Progress
from ..base.parameters import unfitted_copy
from ..base.printing import Printout, Result
from ..base.wording import figure
from ..data.training import Training
from ..estimators.calibrating import coverage_of
from ..estimators.ensemble import SupervisedEnsemble
from ..estimators.estimator import recipe_of, training_for
from ..estimators.forests import RandomForestClassifier, RandomForestRegressor
from ..estimators.single_trees import TREES, DecisionTreeClassifier, DecisionTreeRegressor
from ..estimators.tasks import Predictor
from ..exports import export_size
from ..exports.inputs import INPUTS, check_can_pass, narrowest_input
from ..model.calibration import Calibration
from ..model.holder import decision_of, with_model
from ..model.new_rows import NewRows, copied_rows, folds_of, kinds_of_new_rows, new_categories
from ..model.out_of_bag import HeldOut, Trial
from ..model.provenance import Refitted
from ..theta import Theta
from ..theta.members import seed_of
from ..trees.weighting import class_factors
from .building import Builder, Design
from .ranking import ranked
from .tails import has_heavy_tail

_MOST_ROWS = 50_000
_ENOUGH_HELD_OUT, _ENOUGH_WITH_A_TAIL = 1000, 2500  # a few rows make most of a heavy tail's error

Compressed = TypeVar("Compressed", bound=SupervisedEnsemble)


class Judged(NamedTuple):
    """A compressed model's answers on held-out rows like its training rows, and on other kinds."""

    usual: HeldOut
    new_rows: list[tuple[NewRows, HeldOut]]


@dataclass(frozen=True, eq=False, repr=False)
class Compression(Result):
    """What `compress` tried and found. It is the `compression_` of the model, but is not saved.

    Attributes
    ----------
    n_bytes, max_bytes : the model's `export_size`, and the budget.
    error : the error rate, or the mean squared error, to expect on rows like the training rows.
        Each half of the held-out rows or groups judges the design that the other would choose.
    error_name : which of the two that is, and whether weights or costs count in it.
    tried : a dict for each design, with its held-out `error`. The chosen one is first.
    held_out_y, held_out_predictions : what `error` compares, for scores of your own.
    input, missing : what to pass to `export`, so that the header has that size.
    judged : the held-out answers, from which `assess` makes its report.
    """

    n_bytes: int
    max_bytes: int
    error: float
    error_name: str
    tried: list[dict[str, Any]]
    held_out_y: Array
    held_out_predictions: Array
    input: str | None = None  # None only in a pickle from before these three were kept
    missing: bool | None = None
    judged: Judged | None = None

    def _printout(self) -> Printout:
        title = f"Compressed to {self.n_bytes:,} of {self.max_bytes:,} bytes"
        rows = [[*(one | {"error": figure(one["error"])}).values()] for one in self.tried]
        notes = [
            f"The first was built on all rows. Its held-out {self.error_name}, which allows for "
            f"the choosing, is {figure(self.error)}."
        ]
        if any(one["error"] < self.tried[0]["error"] for one in self.tried):
            notes += [
                "A lower error further down is within the noise of the held-out rows. Near ties go",
                "to refitted designs, which tend to gain on new rows, and then by a steadier loss.",
            ]
        return Printout(title, list(self.tried[0]), rows, notes)


@overload
def compress(
    estimator: Compressed,
    X: TableLike,
    y: TargetLike,
    max_bytes: int = ...,
    input: str = ...,
    missing: bool | str = ...,
    *,
    sample_weight: ArrayLike | None = ...,
    groups: ColumnLike | None = ...,
    ids: ColumnLike | None = ...,
    verbose: bool = ...,
) -> Compressed: ...
@overload
def compress(
    estimator: DecisionTreeClassifier,
    X: TableLike,
    y: TargetLike,
    max_bytes: int = ...,
    input: str = ...,
    missing: bool | str = ...,
    *,
    sample_weight: ArrayLike | None = ...,
    groups: ColumnLike | None = ...,
    ids: ColumnLike | None = ...,
    verbose: bool = ...,
) -> RandomForestClassifier: ...
@overload
def compress(
    estimator: DecisionTreeRegressor,
    X: TableLike,
    y: TargetLike,
    max_bytes: int = ...,
    input: str = ...,
    missing: bool | str = ...,
    *,
    sample_weight: ArrayLike | None = ...,
    groups: ColumnLike | None = ...,
    ids: ColumnLike | None = ...,
    verbose: bool = ...,
) -> RandomForestRegressor: ...
def compress(
    estimator: Predictor,
    X: TableLike,
    y: TargetLike,
    max_bytes: int = 8192,
    input: str = "int16",
    missing: bool | str = False,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = True,
) -> Predictor:
    """Return the most accurate model found whose `export_size` is at most `max_bytes`.

    It tries one large tree and forests of ever smaller ones, both as they grew and with members
    that are picked from a pool and refitted together. Rows that it holds out choose among them.
    For a target with a heavy tail it also tries *tamed* trees, which grow on squashed targets.
    The result predicts, saves and exports, and an integer header gives its very answers. Its
    members are not independent, so it has no votes, early stopping or out-of-bag figures.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors, whose method grows the pool and whose seed is used;
        0 if it has none. Its number of trees, leaves and candidates are searched. `class_weight`
        and `costs` weigh the rows. The result is always calibrated, on the held-out rows, and so
        has intervals or sets.
    X, y, sample_weight, groups, ids
        As for `fit`.
    max_bytes
        The flash that the model's tables and code may take.
    input, missing
        As for `export`, to which you must pass the same. X must be such rows as the device has.
        "auto" takes the narrowest of int16, int32 and float32 that holds X; and missing values
        only if X has some.
    verbose
        Whether to show the progress, and print the model's `compression_`.

    Returns
    -------
    estimator
        A new one of the same class, fitted; for a lone tree, a random forest. Its `compression_`
        has its size, its error and what was tried.
    """
    if not isinstance(estimator, Predictor):
        raise TypeError(f"compress needs a classifier or regressor of ours, not {estimator!r:.80}")
    max_bytes = checks.integer("max_bytes", max_bytes, 1)
    own_seed = estimator.theta.seed if isinstance(estimator.theta, Theta) else 0
    seed = own_seed if estimator.random_state is None else seed_of(estimator.random_state) or 0
    given = training_for(estimator, X, y, sample_weight, groups, ids)
    grower, costs = _grower_of(estimator, given), _costs_of(estimator, given)
    missing = given.has_missing if missing == "auto" else checks.flag("missing", missing)
    input = checks.choice("input", input, ("auto", *INPUTS))
    rows = np.asarray(given.X)  # as a device has them
    input = narrowest_input(rows, given.schema) if input == "auto" else input
    check_can_pass(rows, given.schema, np.dtype(input), missing)
    builder = Builder(grower, given, seed, max_bytes, input, missing)
    given = _sample_of(given, seed)
    training = _weighted(estimator, given, costs)
    builder.check_budget(training)

    together = training.groups if (copies := copied_rows(training)) is None else copies
    enough = _ENOUGH_WITH_A_TAIL if has_heavy_tail(training) else _ENOUGH_HELD_OUT
    # Some groups choose and others judge, and a fold may be a single group.
    folds = _enough(folds_of(training, together, seed), enough, 1 if together is None else 2)
    shapes = builder.shapes(training)
    with Progress("compress", len(folds) * len(shapes) + 1, verbose) as progress:
        answers, sizes = _held_out_answers(builder, training, folds, shapes, progress)
        rows = np.concatenate(folds)
        y_out = training.y[rows, 0]
        weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
        units = np.arange(len(rows)) if together is None else together[rows]
        order, errors, error, honest = ranked(answers, y_out, weights, units, training.targets)
        ranking = [(list(answers)[k], errors[k]) for k in order]
        # On all rows the trees differ, so the best design may just fail to fit.
        while not (model := builder.built(training, design := ranking[0][0], is_final=True)):
            del ranking[0]
        usual = HeldOut.from_means(given, rows, answers[design])
        new_rows = [
            (kind, _held_out(builder.trials(training, design, _enough(kind.folds)), given))
            for kind in [
                *kinds_of_new_rows(training, seed),
                *new_categories(model, training, usual, seed),
            ]
        ]
        progress.advance()

    if training.targets.has_classes:
        calibration = Calibration.fitted(answers[design], y_out, weights, False, alike=True)
        if costs is not None:  # the leaves lean towards the costly classes, and so they decide
            calibration = calibration.without(costs)
        model = model.deciding(calibration=calibration, costs=costs, leader_wins=costs is not None)
    model = model.deciding(coverage=coverage_of(model, given, usual, new_rows))

    result = unfitted_copy(grower, n_estimators=model.size, calibrate=True)
    if costs is not None:
        result.set_params(costs=dict(estimator.get_params()["costs"]))
    sizes[design] = model.size
    name = "error rate" if training.targets.has_classes else "mean squared error"
    decode, predicted = training.targets.decode, model.decision.choose(honest, model.targets)
    search = Compression(
        n_bytes=export_size(with_model(result, model), input, missing),
        max_bytes=max_bytes,
        error=error,
        error_name=name if training.weights is None else f"weighted {name}",
        tried=[_described(one, sizes[one], float(own)) for one, own in ranking],
        held_out_y=decode(y_out[:, None]),
        held_out_predictions=decode(predicted),
        input=input,
        missing=missing,
        judged=Judged(HeldOut.from_means(given, rows, honest), new_rows),
    )
    if verbose:
        print(search)
    return with_model(result, replace(model, provenance=Refitted(search)))


def _sample_of(training: Training, seed: int) -> Training:
    """Keep as many rows as can change so small a model, and one of each class at least."""
    if len(training.X) <= _MOST_ROWS:
        return training
    order = Theta(seed)[0].stream("rows to compress").permutation(len(training.X))
    spare = order[_MOST_ROWS:]
    if training.targets.has_classes:
        spare = np.setdiff1d(spare, order[np.unique(training.y[order, 0], return_index=True)[1]])
    return training.without(spare)[0]


def _enough(folds: list[Array], n_rows: int = _ENOUGH_HELD_OUT, fewest: int = 1) -> list[Array]:
    return folds[: max(fewest, n_rows // len(folds[0]))]


def _held_out(trials: Iterable[Trial], training: Training) -> HeldOut:
    return HeldOut.of(trials, training, hard=False, n_jobs=None, votes=False)


def _costs_of(estimator: Predictor, training: Training) -> Array | None:
    costs = decision_of(estimator, training.targets).costs
    if costs is not None and not costs.all():
        raise ValueError("compress weighs the rows by their costs: give each class one above 0")
    return costs


def _grower_of(estimator: Predictor, training: Training) -> Any:
    """Return an ensemble of the estimator's method, without what acts after the trees are grown."""
    recipe = recipe_of(estimator, training)
    if not recipe.grows_trees:
        raise ValueError("compress needs members that are our trees: use estimator=None")
    if training.targets.n_outputs > 1 or len(training.X) < 10:
        raise ValueError("compress takes one output, and needs ten rows or more to judge by")
    if recipe.learner.monotonic_cst is not None:
        raise ValueError(
            "refitted leaves cannot obey monotonic_cst: leave it out, or do not compress"
        )
    given = unfitted_copy(estimator).get_params(deep=False)
    kind: Any = type(estimator)
    if isinstance(estimator, TREES):
        kind = RandomForestClassifier if training.targets.has_classes else RandomForestRegressor
    idle = {"theta": None, "oob_score": False, "warm_start": False, "verbose": 0, "voting": "soft"}
    given |= idle | {"calibrate": False, "costs": None, "class_weight": None}
    grower = kind(**{name: given[name] for name in kind().get_params() if name in given})
    if "estimator__class_weight" in grower.get_params():
        grower.set_params(estimator__class_weight=None)
    return grower


def _weighted(estimator: Any, training: Training, costs: Array | None) -> Training:
    """Fold the estimator's class weights and costs into the rows' weights."""
    tree = getattr(estimator, "estimator", None) or estimator
    by_class = class_factors(getattr(tree, "class_weight", None), training.targets, training.y)
    factors = [training.weights, by_class, None if costs is None else costs[training.y[:, 0]]]
    known = [factor for factor in factors if factor is not None]
    return replace(training, weights=np.prod(known, axis=0) if known else None)


def _held_out_answers(
    builder: Builder,
    training: Training,
    folds: list[Array],
    shapes: list[Design],
    progress: Progress,
) -> tuple[dict[Design, Array], dict[Design, int]]:
    """Give each design's answers on the folds' rows, and its number of trees."""
    parts: dict[Design, list[Array]] = {}
    sizes = {}
    for rows in folds:
        rest, X_out = training.without(rows)
        columns = np.zeros(1, int)
        if training.targets.has_classes:  # a fold may lack a rare class
            columns = np.searchsorted(training.targets.classes[0], rest.targets.classes[0])
        for shape in shapes:
            for design, model in builder.models(rest, shape):
                means = np.zeros((len(rows), training.targets.n_out_columns))
                means[:, columns] = model.by_rows(model.means, X_out, None)
                parts.setdefault(design, []).append(means)
                sizes[design] = model.size
            progress.advance()
    if not (whole := [design for design in parts if len(parts[design]) == len(folds)]):
        raise ValueError(
            f"max_bytes={builder.max_bytes} is too small for some of the rows' splits: raise it"
        )
    return {design: np.concatenate(parts[design]) for design in whole}, sizes


def _described(design: Design, n_trees: int, error: float) -> dict[str, Any]:
    kind = "plain" if design.penalty is None else f"refitted, penalty {design.penalty:g}"
    leaves, candidates = design.n_leaves or "most", design.max_features or "all"
    return {
        "design": f"{kind}, tamed" if design.tamed else kind,
        "trees": n_trees,
        "leaves": leaves,
        "candidates": candidates,
        "error": error,
    }
