"""A grid of settings, fitted on the same splits with the same θ, so that differences are paired."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, FilePath, TableLike, TargetLike
from ..base.arrays import Array
from ..base.parameters import changed_parameters
from ..data.cells import dense
from ..data.given import indexable
from ..estimators.estimator import training_for
from ..estimators.tasks import Predictor
from ._experiment import MOST_RESULTS, Experiment
from ._grid import Grid, arms_of, checked_grid, plain_grid, signature
from ._lines import digest
from ._metrics import Metrics, named_metrics
from ._out_of_bag import OUT_OF_BAG
from ._running import fits_side_by_side, results_of
from ._store import Store, rule_of, settings_of
from ._subjects import require_ours, seeded, seeds
from ._sweep_results import RESERVED, Sweep
from ._train_test import Splits, checked_splits
from ._trials import Trials, methods_of, subject

if TYPE_CHECKING:
    from distributed import Client


def sweep(
    estimator: Predictor,
    grid: dict[str, Any],
    X: TableLike,
    y: TargetLike,
    *,
    splits: Splits = 20,
    n_replicates: int = 1,
    metrics: Metrics = None,
    seed: int = 0,
    n_jobs: int | None = None,
    client: Client | None = None,
    store: FilePath | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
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
    X, y
        The whole table, which is split into training and test rows.
    splits
        A count of random splits, each of which tests on a quarter of the rows, or of the `groups`.
        Or a splitter of scikit-learn's, or a list of pairs (train, test) of positions. Or "oob",
        which fits each arm on all rows and judges it out of bag, but gives no intervals.
    n_replicates
        How many θ each split gets. With two or more, the variation from θ and that from the data
        can be told apart.
    metrics
        One, a list, or a dict that names them. Each is "error" (the default: the error rate, or
        the mean squared error), a function of `(y_test, predictions)`, a function of `(model,
        X_test, y_test)`, or the name of a scorer of scikit-learn's.
    seed
        Seeds the random splits, and each replicate's θ.
    n_jobs
        How many fits run at once, on threads. No result depends on it.
    client
        A `distributed.Client`, whose workers then run the fits, in place of `n_jobs`.
    store
        A file that takes each result as it comes. The same call, also with more values or splits,
        then runs only what is not there, after one fit of each arm has given its stored result
        again. A store of another experiment is refused and left as it is. `read_store` reads a
        finished one.
    sample_weight, groups, ids
        Go to each `fit` with their rows. The test rows' weights count in "error", and in each
        scorer or function that has a parameter `sample_weight`.
    verbose
        Whether to show the progress on standard error.

    Returns
    -------
    Sweep
        Each metric for each arm, split and replicate. Its `summary` gives means with intervals.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, datasets, experiments
    >>> X, y = datasets.make_moons()
    >>> result = experiments.sweep(RandomForestClassifier(5), {"max_depth": [1, 6]}, X, y, splits=5)
    >>> stumps, deep = result.summary().mean
    >>> bool(deep < stumps)
    True
    """
    estimator, seed = require_ours(estimator, "sweep"), checks.integer("seed", seed, 0)
    n_replicates = checks.integer("n_replicates", n_replicates, 1)
    checked, side_by_side = checked_grid(grid), fits_side_by_side(n_jobs, client)
    training = training_for(estimator, X, y, sample_weight, groups, ids)
    measures = named_metrics(metrics, training.targets.has_classes)
    if taken := sorted(set(measures) & {*checked, *RESERVED}):
        raise ValueError(f"a metric cannot be named {taken[0]!r}, which is another column's name")
    out_of_bag = isinstance(splits, str) and splits == OUT_OF_BAG
    parts = () if out_of_bag else checked_splits(splits, training, seed)
    shape = len(arms_of(checked)), max(1, len(parts)), n_replicates
    if shape[0] * shape[1] * shape[2] > MOST_RESULTS:
        raise ValueError(f"arms x splits x replicates may be {MOST_RESULTS} at most, not {shape}")

    own_seeds = seeds(seed, "replicates", shape[1] * n_replicates)
    table = Trials([], indexable(X), dense(y, "y"), training, parts, own_seeds, measures)
    about = {"kind": "sweep", "seed": seed, "splits": rule_of(splits), "metrics": list(measures)}
    about["estimator"] = settings_of(estimator)
    facts = {
        "the estimator's parameters": _fixed_parameters(estimator, checked),
        "the keys of grid": repr(sorted(checked)),
        "n_replicates": str(n_replicates),
        "metrics": repr(list(measures)),
        "seed": str(seed),
    }

    def planned(grid: Grid, n_splits: int) -> Experiment:
        own = subject(estimator, measures, side_by_side)
        trials = replace(table.first(n_splits), methods=methods_of(own, grid, training, out_of_bag))
        told = about | {"table": trials.about_table(), "grid": plain_grid(grid)}
        return Experiment(told, {"": trials}, _names_of_arms(grid), facts, grid=grid)

    def as_it_was(stored: dict[str, Any]) -> Experiment:
        return planned(_stored_grid(checked, stored["grid"]), stored["shape"][1])

    experiment = planned(checked, shape[1])
    kept = None if store is None else Store(store, experiment, as_it_was)
    values = results_of(experiment, kept, n_jobs, client, verbose)
    return Sweep(checked, _by_metric(list(measures), values), parts, out_of_bag)


def _fixed_parameters(estimator: Any, grid: Grid) -> str:
    """Describe the parameters that decide results, but for those that the grid sets."""
    parameters = changed_parameters(seeded(estimator, 0))
    fixed = {name: parameters[name] for name in parameters.keys() - {*grid, "n_jobs"}}
    return signature([type(estimator), fixed], True)


def _names_of_arms(grid: Grid) -> list[str]:
    """Give each arm a name for the store, which stays the same when the grid grows."""
    texts: Grid = {}
    for key, values in grid.items():
        seen: Counter[str] = Counter()  # two functions may have one name
        own = []
        for value in values:
            text = signature(value, True)
            own.append(f"{text} {seen[text]}")
            seen[text] += 1
        texts[key] = tuple(own)
    return [digest(repr(sorted(arm.items()))) for arm in arms_of(texts)]


def _stored_grid(grid: Grid, stored: dict[str, list[Any]]) -> Grid:
    """Choose the values of which a store has the `plain_grid`. Keep all, if some are not here."""
    plain, chosen = plain_grid(grid), {}
    if plain.keys() != stored.keys():
        return grid
    for key, values in stored.items():
        by_text = dict(zip(map(signature, plain[key]), grid[key], strict=True))
        if not all(signature(value) in by_text for value in values):
            return grid
        chosen[key] = tuple(by_text[signature(value)] for value in values)
    return chosen


def _by_metric(names: list[str], values: Array) -> dict[str, Array]:
    return dict(zip(names, values[0].transpose(3, 0, 1, 2).copy(), strict=True))


def stored_sweep(about: dict[str, Any], values: Array) -> Sweep:
    grid = checked_grid(about["grid"])
    if values.shape[1] != len(arms_of(grid)):
        raise ValueError("the grid and the results differ")
    found = Sweep(grid, _by_metric(about["metrics"], values), (), about["splits"] == OUT_OF_BAG)
    vars(found)["_overlap"] = float(about["table"]["overlap"])
    return found
