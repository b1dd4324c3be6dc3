"""Choose an estimator's parameters by a race between settings, which are judged out of bag."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.arrays import Array, unit_of
from ..base.parallel import Progress
from ..base.parameters import described
from ..base.printing import Printout, Result, as_json
from ..base.wording import figure
from ..data.targets import group_codes
from ..data.training import Training
from ..model.holder import model_of, with_model
from ..model.new_rows import copied_rows, folds_of
from ..model.out_of_bag import NoRowOut
from ..theta import Theta
from .candidates import Candidate, Losses
from .estimator import takes_groups
from .tasks import Predictor

Tuned = TypeVar("Tuned", bound=Predictor)

_LEAF_FACTORS = (1, 4, 12)
_FINALISTS = 2  # beside the estimator's own setting
_EVIDENCE = 1.0  # the standard errors by which a setting must beat that one
_MOST_ROWS = 20_000  # that judge
_FIXED = ("n_estimators", "theta", "random_state")


class Tried(NamedTuple):
    """A `setting`, the `members` that judged it, and its `loss` at the full size."""

    setting: dict[str, Any]
    members: int
    loss: float


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Result):
    """What `tune` tried and chose. A loss is the mean squared error, or the Brier score.

    Attributes
    ----------
    tried : each setting's `Tried`. The first is the estimator's own, and changes nothing.
    best : the setting that was chosen.
    loss : what to expect of the tuned model. Each fifth of the rows judges the setting that the
        others would have chosen, so the choosing has not flattered it.
    evaluation : "out-of-bag" or "cross-validation".
    """

    tried: tuple[Tried, ...]
    best: dict[str, Any]
    loss: float
    evaluation: str

    def to_dict(self) -> dict[str, Any]:
        """Give the fields by name, with a dict for each `Tried`."""
        return as_json(vars(self) | {"tried": [one._asdict() for one in self.tried]})

    def _printout(self) -> Printout:
        rows = [
            [
                in_words(one.setting),
                one.members,
                figure(one.loss),
                "best" * (one.setting is self.best),
            ]
            for one in self.tried
        ]
        note = f"expect a loss of {figure(self.loss)}, which allows for the choosing"
        return Printout(
            f"Settings, by {self.evaluation}", ["", "members", "loss", ""], rows, [note]
        )


def in_words(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in setting.items()) or "as given"


def tune(
    estimator: Tuned,
    X: TableLike,
    y: TargetLike,
    grid: Mapping[str, Collection[Any]] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
) -> Tuned:
    """Fit a copy of the estimator with the best of several settings.

    All settings share one θ. Each gets a few members, and the best get more. They are judged by
    the squared error or the Brier score: out of bag, or on folds if the method has no bags or the
    rows have copies. The estimator's own setting stays unless another is clearly better.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors. It does not change. With `verbose` it shows progress.
    X, y, sample_weight, groups, ids
        As for `fit`. No row is judged by a member that saw its group.
    grid
        The values to try, by parameter, in all combinations. By default they are a few of the
        trees' `max_features` and `min_samples_leaf`.

    Returns
    -------
    estimator
        What `fit` gives with the best setting. Its `tuning_` has the table of what was tried.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, datasets, tune
    >>> X, y = datasets.make_moons()
    >>> stumps = RandomForestClassifier(30, max_depth=1, random_state=0)
    >>> tune(stumps, X, y, {"max_depth": [1, 6]}).max_depth
    6
    """
    if not isinstance(estimator, Predictor):
        raise TypeError(f"tune needs a classifier or regressor of ours, not {estimator!r:.80}")
    arguments = y, sample_weight, groups if takes_groups(estimator) else None, ids
    own = Candidate.of(estimator, X, arguments)
    settings = _usual_settings(own) if grid is None else _settings_of(grid, estimator)
    candidates = [own, *(own.with_setting(setting) for setting in settings)]

    training, seed = own.training, own.thetas[0].whole.seed
    together = group_codes(groups, len(training.y))
    together = copied_rows(training) if together is None else together
    folds, rows = folds_of(training, together, seed), _judges(training, seed)
    losses, evaluation = None, "out-of-bag"
    if together is None or training.groups is not None:  # or else bags split what belongs together
        with suppress(NoRowOut):
            losses = _race(candidates, rows, None)
    if losses is None:
        losses, evaluation = _race(candidates, rows, folds), "cross-validation"

    scores = _Scores.of(losses, len(own.thetas), training, rows, together)
    sizes = np.array([one.n_members for one in losses])
    best = scores.choice(np.flatnonzero(sizes == sizes[0]))
    unit = losses[0].unit * losses[0].unit
    tried = tuple(
        Tried(one.setting, int(size), unit * float(loss))
        for one, size, loss in zip(candidates, sizes, scores.means(), strict=True)
    )
    tuning = Tuning(tried, tried[best].setting, unit * scores.of_choosing(folds), evaluation)
    fitted = candidates[best].fitted()
    model = model_of(fitted)
    grown = replace(model.provenance.require_grown("tuning"), tuning=tuning)
    return with_model(fitted, replace(model, provenance=grown))


def _settings_of(grid: Any, estimator: Predictor) -> list[dict[str, Any]]:
    """List a grid's combinations, but for the one that the estimator has."""
    is_grid = isinstance(grid, Mapping) and all(
        isinstance(name, str) and isinstance(values, Collection) and not isinstance(values, str)
        for name, values in grid.items()
    )
    if not is_grid or not grid or not all(map(len, grid.values())):
        raise ValueError(f"grid must be like {{'max_depth': [4, 8]}}, not {grid!r:.80}")
    if fixed := [name for name in _FIXED if name in grid]:
        raise ValueError(f"all settings share one θ and size: set {fixed[0]} on the estimator")
    params = estimator.get_params()
    own = described({name: params.get(name) for name in grid})
    settings = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [one for one in settings if described(one) != own or not one.keys() <= params.keys()]


def _usual_settings(own: Candidate) -> list[dict[str, Any]]:
    """Try larger leaves, and more features at a node if they are few, or else fewer."""
    if not own.recipe.grows_trees:
        raise ValueError("the members are not our trees, so name their parameters in a grid")
    spec, n_features = own.recipe.learner, own.training.X.shape[1]
    count = spec.n_candidates(n_features)
    others = [2.5 * count] if 2 * count <= n_features else [0.6 * count, 0.3 * count]
    counts = dict.fromkeys([count, *(min(n_features, max(1, round(one))) for one in others)])
    leaf = spec.min_samples_leaf
    leaf = leaf if isinstance(leaf, int) else math.ceil(leaf * len(own.training.y))
    prefix = "estimator__" if hasattr(own.estimator, "estimator") else ""
    return [
        {f"{prefix}max_features": features, f"{prefix}min_samples_leaf": factor * leaf}
        for features, factor in product(counts, _LEAF_FACTORS)
    ][1:]


def _judges(training: Training, seed: int) -> Array:
    """Draw the rows that judge, from those with weight."""
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    rows = np.flatnonzero(weights)
    if len(rows) < 2:
        raise ValueError("tune needs two rows or more, to judge one by the others")
    return np.sort(rows[Theta(seed)[0].stream("held out").permutation(len(rows))[:_MOST_ROWS]])


def _race(candidates: list[Candidate], rows: Array, folds: list[Array] | None) -> list[Losses]:
    """Judge all candidates by a few members, and then the first and the best by more."""
    own, full_size = candidates[0], len(candidates[0].thetas)
    losses = [Losses(own.training, rows) for _ in candidates]
    running = list(range(len(candidates)))
    n_steps = len(running) + min(len(running), 1 + _FINALISTS)
    with Progress("tuning", n_steps, bool(getattr(own.estimator, "verbose", 0))) as progress:
        for size in max(20, full_size // 8), max(40, full_size // 3):
            size = min(size if folds is None else size // len(folds), full_size)
            for k in running:
                if size > losses[k].n_members:
                    candidates[k].judge(losses[k], size, folds)
                progress.advance()
            means = _Scores.of(losses, full_size, own.training, rows, None).means()
            running = [0, *sorted(running[1:], key=means.__getitem__)[:_FINALISTS]]
            for k in set(range(len(candidates))).difference(running):
                candidates[k].kept = None
    return losses


class _Scores(NamedTuple):
    """The `losses`, (candidates, rows), on the rows that all candidates have judged."""

    losses: Array
    rows: Array
    weights: Array
    units: Array  # which are independent: groups, or else rows

    @classmethod
    def of(
        cls,
        found: Sequence[Losses],
        size: int,
        training: Training,
        rows: Array,
        groups: Array | None,
    ) -> _Scores:
        losses = np.array([one.at_size(size) for one in found])
        is_judged = ~np.isnan(losses).any(axis=0)
        if not is_judged.any():
            raise ValueError("no row was left out by enough members to judge them: use more")
        rows = rows[is_judged]
        weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
        units = rows if groups is None else groups[rows]
        return cls(losses[:, is_judged], rows, weights / unit_of(weights), units)

    def means(self) -> Array:
        return self.losses @ self.weights / self.weights.sum()

    def choice(self, among: Array) -> int:
        """Give the best of those that beat the first clearly, row by row; or else the first."""
        means = self.means()
        for k in sorted(among.tolist(), key=means.__getitem__):
            gain = means[0] - means[k]
            spread = self.weights * (self.losses[0] - self.losses[k] - gain)
            error = np.linalg.norm(np.bincount(self.units, spread)) / self.weights.sum()
            if gain > _EVIDENCE * error:
                return int(k)
        return 0

    def of_choosing(self, folds: list[Array]) -> float:
        """Find the loss of choosing on some rows, as the other rows see it."""
        losses = self.losses[0].copy()
        for fold in folds:
            is_out = np.isin(self.rows, fold)
            if not is_out.all():
                others = _Scores(*(part[..., ~is_out] for part in self))
                losses[is_out] = self.losses[others.choice(np.arange(len(self.losses))), is_out]
        return float(np.average(losses, weights=self.weights))
