"""A paper's whole comparison: named methods on named tables. Also the reading of stores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks, scikit_learn
from ..base.arrays import Array
from ..base.parallel import Progress, thread_count
from ..data.cells import dense
from ..data.given import indexable
from ..data.training import Task, Training
from ..estimators.estimator import training_for
from ..estimators.tasks import Predictor
from ..model.holder import SUPERVISED, has_task
from ._metrics import named_metrics
from ._store import Store, contents, results_in, rule_of, settings_of
from ._study_results import COLUMNS, Study
from ._subjects import require_learner, seeds
from ._sweep import stored_sweep
from ._sweep_results import Sweep
from ._train_test import checked_splits
from ._trials import MOST_RESULTS, Method, Trials, methods_of, run_trials, subject


def study(
    methods: Mapping[str, Any],
    tables: Mapping[str, tuple[Any, Any]],
    *,
    splits: Any = 20,
    metrics: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    store: Any = None,
    sample_weight: Mapping[str, Any] | None = None,
    groups: Mapping[str, Any] | None = None,
    ids: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> Study:
    """Test each of the `methods`, estimators by name, on each of the `tables`, `(X, y)` by name.

    All methods get the same splits, and ours the same θ. Another library's estimator gets its
    `random_state` from that θ. `sample_weight`, `groups` and `ids` are dicts by the table's name.
    The other arguments are those of `sweep`.
    """
    seed, n_threads = checks.integer("seed", seed, 0), thread_count(n_jobs)
    for name, named in ("methods", methods), ("tables", tables):
        if not isinstance(named, Mapping) or not named or not all(type(k) is str for k in named):
            raise TypeError(f"{name} must be a dict with one or more names as its keys")
    by_table = [given or {} for given in (sample_weight, groups, ids)]
    if not all(isinstance(given, Mapping) and given.keys() <= tables.keys() for given in by_table):
        raise ValueError("sample_weight, groups and ids must be dicts by the names of the tables")
    task = _task_of(methods)
    measures = named_metrics(metrics, task is Task.CLASSES)
    if taken := sorted(set(measures) & set(COLUMNS)):
        raise ValueError(f"a metric cannot be named {taken[0]!r}, which is another column's name")

    trials: dict[str, Trials] = {}
    for name, table in tables.items():
        if not isinstance(table, tuple | list) or len(table) != 2:
            raise TypeError(f"the table {name!r} must be a pair (X, y)")
        (X, y), by_row = table, [given.get(name) for given in by_table]
        try:
            training = Training.of(task, X, y, by_row[0], by_row[1], by_row[2], "from_dtype")
            own = [_method(one, X, y, by_row, measures, n_threads) for one in methods.values()]
            parts = checked_splits(splits, training, seed)
        except ValueError as error:
            raise ValueError(f"the table {name!r}: {error}") from error
        own_seeds = seeds(seed, "replicates", len(parts))
        trials[name] = Trials(
            own, indexable(X), dense(y, "y"), training, parts, own_seeds, measures
        )
    in_order = list(trials.values())
    n_each = len(in_order[0])
    if any(len(one) != n_each for one in in_order) or n_each * len(tables) > MOST_RESULTS:
        raise ValueError(f"all tables need as many splits, and a study {MOST_RESULTS} fits at most")

    about: dict[str, Any] = {"kind": "study", "seed": seed, "splits": rule_of(splits)}
    about |= {"methods": {name: settings_of(one) for name, one in methods.items()}}
    about |= {"tables": {name: one.about_table() for name, one in trials.items()}}
    about |= {
        "metrics": list(measures),
        "shape": (len(tables), len(in_order[0].splits), len(methods)),
    }
    about["higher_is_better"] = {name: one.higher_is_better for name, one in measures.items()}
    about["task"] = task.value
    kept = None
    if store is not None:
        each = [one.experiment() for one in in_order]
        experiment = {key: repr([one[key] for one in each]) for key in each[0]}
        experiment["the names"] = repr([list(methods), list(tables)])
        kept = Store(store, experiment, (1, len(measures)), about)

    def run(number: int) -> Array:
        table, own_number = divmod(number, n_each)
        try:
            return in_order[table].run(own_number)
        except Exception as error:
            method = list(methods)[own_number % len(methods)]
            error.add_note(f"in the method {method!r}, on the table {list(tables)[table]!r}")
            raise

    progress = Progress("study", n_each * len(tables), verbose)
    return _study_of(
        about, run_trials(run, progress.total, len(methods), kept, n_threads, progress)
    )


def _task_of(methods: Mapping[str, Any]) -> Task:
    tasks = set()
    for name, one in methods.items():
        require_learner(one, f"the method {name!r}")
        ours = [task.value for task in SUPERVISED if has_task(one, task)]
        tasks.add(ours[0] if ours else scikit_learn.declared_task(one))
    if tasks - {None} not in ({Task.CLASSES.value}, {Task.NUMBERS.value}):
        raise TypeError("the methods must be all classifiers, or all regressors")
    return Task((tasks - {None}).pop())


def _method(
    estimator: Any, X: Any, y: Any, by_row: list[Any], metrics: Any, n_threads: int
) -> Method:
    if not isinstance(estimator, Predictor):
        return Method(estimator, (), [0], [None])
    training = training_for(estimator, X, y, *by_row)
    return methods_of(subject(estimator, metrics, n_threads), {}, training)[0]


def _study_of(about: dict[str, Any], results: list[Array]) -> Study:
    shape = len(about["tables"]), -1, len(about["methods"]), len(about["metrics"])
    values = dict(
        zip(about["metrics"], np.reshape(results, shape).transpose(3, 0, 2, 1), strict=True)
    )
    overlaps = tuple(float(table["overlap"]) for table in about["tables"].values())
    return Study(
        tuple(about["methods"]),
        tuple(about["tables"]),
        values,
        overlaps,
        dict(about["higher_is_better"]),
        _is_regression(about),
    )


def _is_regression(about: dict[str, Any]) -> bool:
    if "task" in about:
        return about["task"] == Task.NUMBERS.value
    # A store of 0.2.0 tells only the methods' classes.
    return not any("Classifier" in method["class"] for method in about["methods"].values())


def read_store(path: Any) -> Study | Sweep:
    """Return the result that a finished study or sweep left in its store, without the data.

    It runs no code from the file. So values of a sweep's grid that are objects come back as text.
    The file's first line says, in JSON, what was run: the versions, parameters, seed and tables.
    """
    try:
        header, lines = contents(path)
        if "about" not in header:
            raise ValueError("is older than version 0.2.0: run its sweep again, which adds to it")
        about = header["about"]
        n_sizes = len(about["arms"][0]) if about["kind"] == "sweep" else 1
        if len(lines) != (n_fits := int(np.prod(about["shape"])) // n_sizes):
            raise ValueError(f"has {len(lines)} of {n_fits} results: run the same call to finish")
        results = results_in(lines, (n_sizes, len(about["metrics"])))
        return (stored_sweep if about["kind"] == "sweep" else _study_of)(about, results)
    except ValueError as error:
        raise ValueError(f"the store {path} {error}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"the store {path} is damaged in line 1 ({error!r:.80})") from None
