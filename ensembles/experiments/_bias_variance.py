"""Split squared error into noise, bias², the variance from the data and the variance from θ."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, Learner, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parallel import Progress
from ..base.printing import Printout, Result
from ..data.cells import dense, numbers
from ..data.given import indexable, take_rows
from ..data.targets import Targets, check_weights, group_codes, id_positions, target_table
from ._metrics import Interval, interval, standard_error
from ._subjects import fit_options, require_learner, seeded, seeds

_NAMES = {
    "noise": "noise",
    "bias2": "bias^2",
    "data_variance": "variance from the data",
    "theta_variance": "variance from theta",
    "error": "squared error",
}


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Result):
    """The result of `bias_variance`. At each test point `error` is the sum of the four parts.

    Attributes
    ----------
    error
        The expected squared error at each test point.
    noise
        Its part that no model can remove; None if unknown, and then it is inside `bias2`.
    bias2
        The squared distance of the mean prediction from `target`.
    data_variance
        The variance over training sets that infinitely many members would keep.
    theta_variance
        The variance over θ, which falls as 1 / members.
    average
        Each of the five by name, averaged over the test points; without an unknown noise.
    interval
        For each average, `(low, high)` at 95%, over training sets and θ.
    predictions
        The beam of fits, (training sets, test points), with a last axis for several outputs or for
        `classes`.
    target
        `y_test`, shaped like one of `predictions`.
    classes
        A classifier's labels, else None.
    """

    error: Array
    noise: Array | None
    bias2: Array
    data_variance: Array
    theta_variance: Array
    average: dict[str, float]
    interval: dict[str, Interval]
    predictions: Array
    target: Array
    classes: Array | None

    def _printout(self) -> Printout:
        names = _NAMES | ({"bias2": "bias^2 + noise"} if self.noise is None else {})
        return Printout(
            f"Bias and variance ({len(self.predictions)} training sets, {len(self.error)} points)",
            ["part", "average", "95% interval"],
            ([names[part], value, self.interval[part]] for part, value in self.average.items()),
        )


def bias_variance(
    estimator: Learner,
    training: tuple[TableLike, TargetLike]
    | Callable[[np.random.Generator], tuple[TableLike, TargetLike]],
    X_test: TableLike,
    y_test: TargetLike,
    *,
    noise_variance: ArrayLike | None = None,
    n_sets: int = 50,
    n_fits: int = 2,
    seed: int = 0,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
    verbose: bool = False,
) -> BiasVariance:
    """Split the squared error on `X_test` by fitting `n_fits` times on each of `n_sets` data sets.

    The estimates are unbiased, so `bias2` and `data_variance` can come out below 0. For a
    classifier the error is the Brier score of `predict_proba`, summed over the classes; the error
    rate has no such split. Several outputs are summed too.

    Parameters
    ----------
    estimator
        Ours, or anything with `fit` and `predict`. `seed` takes the place of its own seed.
    training
        A function that takes a NumPy generator and returns a new training set `(X, y)`. Or one
        pair `(X, y)`, whose bootstrap samples then stand in, roughly, for new training sets.
    X_test, y_test
        Points that are not in the training data, and their observed targets. With
        `noise_variance`, `y_test` is instead the true function at those points, free of noise.
    noise_variance
        For a regressor, the variance of y around the true function: a number, or one for each
        test point. Without it, bias² and noise cannot be told apart, and `bias2` is their sum.
    n_sets, n_fits
        The number of training sets, and of fits on each with another θ. Both are at least 2.
    seed
        Seeds the training sets and the fits.
    sample_weight, groups, ids
        For a pair `(X, y)`. They go to `fit` with their rows, and groups are resampled whole.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    BiasVariance
        The parts of the error at each test point, and their `average`.
    """
    require_learner(estimator)
    n_sets, n_fits = checks.integer("n_sets", n_sets, 2), checks.integer("n_fits", n_fits, 2)
    options = fit_options(sample_weight, groups, ids)
    if callable(training) and options:
        raise ValueError(f"{next(iter(options))} belongs to given rows: pass training as (X, y)")
    draw = _from_function(training) if callable(training) else _resampler(training, options)
    fit_seeds = iter(seeds(seed, "fits", n_sets * n_fits))
    beam: list[Array] = []
    means, within, labels = [], [], []
    with Progress("bias_variance", n_sets, verbose) as progress:
        for set_seed in seeds(seed, "training sets", n_sets):
            X, y, own_options = draw(np.random.default_rng(set_seed))
            models = [seeded(estimator, next(fit_seeds)) for _ in range(n_fits)]
            fits = np.stack(
                [_fit_and_predict(model, X, y, own_options, X_test) for model in models]
            )
            labels.append(getattr(models[0], "classes_", None))
            if not beam:  # refuse a bad y_test before most of the work
                observed = target_table(y_test, fits.shape[1], labels[0] is not None, "y_test")
                noise = _noise(noise_variance, len(observed), labels[0] is not None)
                if observed.shape[1] != (fits.shape[2] if labels[0] is None else 1):
                    raise ValueError(f"y_test has {observed.shape[1]} outputs, unlike the model")
            beam.append(fits[0].copy())
            means.append(fits[0] + (fits - fits[0]).mean(axis=0))
            within.append((fits - fits[0]).var(axis=0, ddof=1).sum(axis=1))
            progress.advance()

    classes, target = None, observed
    if labels[0] is not None:
        classes, target, (beam, means) = _on_all_classes(labels, observed, beam, means)
    parts = _parts(np.stack(means), np.stack(within), n_fits, target, noise)
    average = {name: float(values.mean()) for name, (values, _) in parts.items()}
    is_flat = classes is None and target.shape[1] == 1
    return BiasVariance(
        **{"noise": None} | {name: values for name, (values, _) in parts.items()},  # type: ignore[arg-type]
        average=average,
        interval={name: interval(average[name], parts[name][1], n_sets) for name in parts},
        predictions=np.stack(beam)[..., 0] if is_flat else np.stack(beam),
        target=target[:, 0] if is_flat else target,
        classes=classes,
    )


def _parts(
    means: Array, within: Array, n_fits: int, target: Array, noise: Array | None
) -> dict[str, tuple[Array, float]]:
    """Return each part by point, and the standard error of its average.

    `means` is (sets, points, outputs), and `within` the variance in each set, (sets, points).
    """
    n = len(means)
    offsets = means - means.mean(axis=0)
    miss, squares = means.mean(axis=0) - target, (offsets**2).sum(axis=2)
    between, theta = squares.sum(axis=0) / (n - 1), within.mean(axis=0)
    errors = ((means - target) ** 2).sum(axis=2) + within * (1 - 1 / n_fits)

    bias_error = data_error = np.inf
    if n > 2:  # the jackknife: the averages again, without each set in turn
        own_squares, own_within = squares.mean(axis=1), within.mean(axis=1)
        between_left = (own_squares.sum() - own_squares * n / (n - 1)) / (n - 2)
        theta_left = (own_within.sum() - own_within) / (n - 1)
        miss_left = ((miss - offsets / (n - 1)) ** 2).sum(axis=2).mean(axis=1)
        bias_error = (n - 1) * standard_error(miss_left - between_left / (n - 1))
        data_error = (n - 1) * standard_error(between_left - theta_left / n_fits)
    return ({} if noise is None else {"noise": (noise, 0.0)}) | {
        "bias2": ((miss**2).sum(axis=1) - between / n, bias_error),
        "data_variance": (between - theta / n_fits, data_error),
        "theta_variance": (theta, standard_error(within.mean(axis=1))),
        "error": (
            errors.mean(axis=0) + (0 if noise is None else noise),
            standard_error(errors.mean(axis=1)),
        ),
    }


def _fit_and_predict(model: Any, X: Any, y: Any, options: dict[str, Any], X_test: Any) -> Array:
    """Fit the model, and give its answers as (points, outputs or classes)."""
    model.fit(X, y, **options)
    if (classes := getattr(model, "classes_", None)) is None:
        predicted = np.asarray(model.predict(X_test))
        return target_table(predicted, len(predicted), False, "the prediction")
    if isinstance(classes, list) and np.ndim(classes[0]):
        raise ValueError("bias_variance takes a classifier with one output: pass one column as y")
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X_test), float)
    return (np.asarray(model.predict(X_test))[:, None] == np.asarray(classes)).astype(float)


def _on_all_classes(
    labels: list[Any], observed: Array, *groups: list[Array]
) -> tuple[Array, Array, list[list[Array]]]:
    """Give each class of any set a column, since a training set may lack a rare class."""
    trained = Targets.learn(np.concatenate(labels), sum(map(len, labels)), True)[0]
    trained.encode(observed, len(observed), "y_test")  # refuses text against numbers
    classes = np.unique(np.concatenate([trained.classes[0], observed[:, 0]]))
    spread = [(np.asarray(own)[:, None] == classes).astype(float) for own in labels]
    widened = [[shares @ to for shares, to in zip(group, spread, strict=True)] for group in groups]
    return classes, (observed == classes).astype(float), widened


def _noise(variance: Any, n_points: int, is_classifier: bool) -> Array | None:
    if variance is None:
        return None
    if is_classifier:
        raise ValueError("noise_variance is for regressors: leave it out for a classifier")
    values = numbers(dense(variance, "noise_variance"), "noise_variance").astype(float)
    if values.shape not in ((), (n_points,)) or not ((values >= 0) & (values < np.inf)).all():
        raise ValueError(
            f"noise_variance must be a finite number from 0 up, or {n_points} such numbers"
        )
    return np.broadcast_to(values, n_points).copy()


def _pair(data: Any) -> tuple[Any, Any]:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise TypeError(
            "training must be a pair (X, y), or a function that takes a NumPy generator and "
            f"returns such a pair; got a {type(data).__name__}"
        )
    return data[0], data[1]


_Draw = Callable[[np.random.Generator], tuple[Any, Any, dict[str, Any]]]


def _from_function(function: Callable[[np.random.Generator], Any]) -> _Draw:
    return lambda generator: (*_pair(function(generator)), {})


def _resampler(data: Any, options: dict[str, Any]) -> _Draw:
    X, y = _pair(data)
    X, y = indexable(X), dense(y, "y")
    lengths = {np.shape(part)[:1] for part in (X.values() if type(X) is dict else [X])}
    if lengths != {y.shape[:1]} or y.ndim == 0 or len(y) == 0:
        raise ValueError(f"y must have a value for each row of X, but its shape is {y.shape}")

    checkers = {"sample_weight": check_weights, "groups": group_codes, "ids": id_positions}
    by_row: dict[str, Any] = {name: checkers[name](options[name], len(y)) for name in options}
    units = by_row.get("groups", np.arange(len(y)))
    rows_of = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])

    def resample(generator: np.random.Generator) -> tuple[Any, Any, dict[str, Any]]:
        picks = generator.integers(len(rows_of), size=len(rows_of))
        rows = np.concatenate([rows_of[unit] for unit in picks])
        own = {name: values[rows] for name, values in by_row.items()}
        if "ids" in own:  # each copy of a row stands for a new row
            own["ids"] = [f"{one} {place}" for place, one in enumerate(own["ids"].tolist())]
        return take_rows(X, rows), y[rows], own

    return resample
