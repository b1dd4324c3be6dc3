"""A grid of settings, fitted on the same splits with the same θ, so that differences are paired."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..base.parallel import Progress, thread_count
from ..data.cells import dense
from ..data.given import indexable
from ..estimators.estimator import training_for
from ._grid import arms_of, checked_grid, plain_grid, signature
from ._metrics import named_metrics
from ._store import Store, rule_of, settings_of
from ._subjects import require_ours, seeds
from ._sweep_results import RESERVED, Sweep
from ._train_test import checked_splits
from ._trials import MOST_RESULTS, Trials, methods_of, run_trials, subject


def sweep(
    estimator: Any,
    grid: dict[str, Any],
    X: Any,
    y: Any,
    *,
    splits: Any = 20,
    n_replicates: int = 1,
    metrics: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    store: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    ids: Any = None,
    verbose: bool = False,
) -> Sweep:
    """Test every combination of the values in `grid`, an *arm*, on the same splits and the same θ.

    Parameters
    ----------
    estimator
        One of our classifiers or regressors. `seed` takes the place of its own seed.
    grid
        A list of values for each parameter to vary. Those of the key "freeze" are tuples of
        sources, for `Theta.freeze`. All values of "n_estimators" are slices of one fit.
    splits
        A count of random splits, each of which tests on a quarter of the rows, or of the `groups`.
        Or a splitter of scikit-learn's, or a list of pairs (train, test) of positions.
    n_replicates
        How many θ each split gets. With two or more, the variation from θ and that from the data
        can be told apart.
    metrics
        One, a list, or a dict that names them. Each is "error" (the default: the error rate, or
        the mean squared error), a function of `(y_test, predictions)`, a function of `(model,
        X_test, y_test)`, or the name of a scorer of scikit-learn's.
    n_jobs
        How many fits run at once, on threads. No result depends on it.
    store
        A file that takes each result as it comes. The same call then goes on where the last one
        stopped, after one fit of each arm has given its stored result again. A store of another
        experiment is refused and left as it is. `read_store` reads a finished one.
    sample_weight, groups, ids
        Go to each `fit` with their rows. The test rows' weights count in "error", and in each
        scorer or function that has a parameter `sample_weight`.
    """
    estimator, seed = require_ours(estimator, "sweep"), checks.integer("seed", seed, 0)
    n_replicates, n_threads = checks.integer("n_replicates", n_replicates, 1), thread_count(n_jobs)
    checked = checked_grid(grid)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    measures = named_metrics(metrics, training.targets.has_classes)
    if taken := sorted(set(measures) & {*checked, *RESERVED}):
        raise ValueError(f"a metric cannot be named {taken[0]!r}, which is another column's name")
    parts = checked_splits(splits, training, seed)
    shape = len(arms_of(checked)), len(parts), n_replicates
    if shape[0] * shape[1] * shape[2] > MOST_RESULTS:
        raise ValueError(f"arms x splits x replicates may be {MOST_RESULTS} at most, not {shape}")

    methods = methods_of(subject(estimator, measures, n_threads), checked, training)
    own_seeds = seeds(seed, "replicates", len(parts) * n_replicates)
    trials = Trials(methods, indexable(X), dense(y, "y"), training, parts, own_seeds, measures)
    arms, kept = [method.arms for method in methods], None
    if store is not None:
        about = {
            "kind": "sweep",
            "seed": seed,
            "splits": rule_of(splits),
            "metrics": list(measures),
        }
        about |= {"estimator": settings_of(estimator), "table": trials.about_table()}
        about |= {"grid": plain_grid(checked), "arms": arms, "shape": shape}
        experiment = trials.experiment() | {"grid": signature(list(checked.items()), True)}
        kept = Store(store, experiment, (len(arms[0]), len(measures)), about)
    progress = Progress("sweep", len(trials), verbose)
    results = run_trials(trials.run, len(trials), len(methods), kept, n_threads, progress)
    return Sweep(checked, _by_metric(list(measures), results, arms, shape), parts)


def _by_metric(
    names: list[str], results: list[Array], arms: list[list[int]], shape: Any
) -> dict[str, Array]:
    """Turn the fits' results, which go by split, replicate and method, into those of the arms."""
    values = np.reshape(results, (*shape[1:], -1, len(names))).transpose(3, 2, 0, 1)
    return dict(zip(names, values[:, np.argsort(np.ravel(arms))], strict=True))


def stored_sweep(about: dict[str, Any], results: list[Array]) -> Sweep:
    grid = checked_grid(about["grid"])
    if about["shape"][0] != len(arms_of(grid)):
        raise ValueError("the grid and the results differ")
    found = Sweep(grid, _by_metric(about["metrics"], results, about["arms"], about["shape"]), ())
    vars(found)["_overlap"] = float(about["table"]["overlap"])
    return found
