"""A paper's whole comparison: named methods on named tables. Also the reading of stores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ..base import checks, scikit_learn
from ..base.aliases import ColumnLike, FilePath, Learner, TableLike, TargetLike
from ..base.arrays import Array
from ..data.cells import dense
from ..data.given import indexable
from ..data.training import Task, Training
from ..estimators.estimator import training_for
from ..estimators.tasks import Predictor
from ..model.holder import SUPERVISED, has_task
from ._experiment import MOST_RESULTS, Experiment
from ._grid import signature
from ._metrics import Metrics, named_metrics
from ._running import fits_side_by_side, results_of
from ._store import Store, rule_of, settings_of, stored_values
from ._study_results import COLUMNS, Study
from ._subjects import require_learner, seeded, seeds
from ._sweep import stored_sweep
from ._sweep_results import Sweep
from ._train_test import Splits, checked_splits
from ._trials import Method, Trials, methods_of, subject, without_threads

if TYPE_CHECKING:
    from distributed import Client


def study(
    methods: Mapping[str, Learner],
    tables: Mapping[str, tuple[TableLike, TargetLike]],
    *,
    splits: Splits = 20,
    metrics: Metrics = None,
    seed: int = 0,
    n_jobs: int | None = None,
    client: Client | None = None,
    store: FilePath | None = None,
    sample_weight: Mapping[str, ArrayLike] | None = None,
    groups: Mapping[str, ColumnLike] | None = None,
    ids: Mapping[str, ColumnLike] | None = None,
    verbose: bool = False,
) -> Study:
    """Test several methods on several tables.

    All methods get the same splits, and ours the same θ. Another library's estimator gets its
    `random_state` from that θ.

    Parameters
    ----------
    methods
        Estimators by name: all classifiers, or all regressors.
    tables
        Pairs `(X, y)` by name.
    splits, metrics, seed, n_jobs, client, verbose
        As for `sweep`.
    store
        As for `sweep`. A later call may also add methods and tables.
    sample_weight, groups, ids
        Dicts by the table's name, for the tables that have them.

    Returns
    -------
    Study
        Each metric for each method, table and split. Its `summary` ranks the methods.
    """
    seed, side_by_side = checks.integer("seed", seed, 0), fits_side_by_side(n_jobs, client)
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
            own = [_method(one, X, y, by_row, measures, side_by_side) for one in methods.values()]
            parts = checked_splits(splits, training, seed)
        except ValueError as error:
            raise ValueError(f"the table {name!r}: {error}") from error
        own_seeds = seeds(seed, "replicates", len(parts))
        trials[name] = Trials(
            own, indexable(X), dense(y, "y"), training, parts, own_seeds, measures
        )
    n_splits, *others = {len(one.splits) for one in trials.values()}
    if others or n_splits * len(methods) * len(tables) > MOST_RESULTS:
        raise ValueError(f"all tables need as many splits, and a study {MOST_RESULTS} fits at most")

    about: dict[str, Any] = {"kind": "study", "seed": seed, "splits": rule_of(splits)}
    about |= {"metrics": list(measures), "task": task.value}
    about["higher_is_better"] = {name: one.higher_is_better for name, one in measures.items()}
    facts = {"metrics": repr(list(measures)), "seed": str(seed)}

    def planned(names: list[str], table_names: list[str], n_splits: int) -> Experiment:
        places, chosen = [list(methods).index(name) for name in names], {}
        for table in table_names:
            own = [replace(trials[table].methods[k], arms=[arm]) for arm, k in enumerate(places)]
            chosen[table] = replace(trials[table].first(n_splits), methods=own)
        told = about | {"methods": {name: settings_of(methods[name]) for name in names}}
        told["tables"] = {name: one.about_table() for name, one in chosen.items()}
        parameters = {name: _parameters_of(methods[name]) for name in names}
        return Experiment(told, chosen, names, facts, parameters)

    def as_it_was(stored: dict[str, Any]) -> Experiment:
        if stored["methods"].keys() - methods.keys() or stored["tables"].keys() - tables.keys():
            return experiment
        return planned(list(stored["methods"]), list(stored["tables"]), stored["shape"][1])

    experiment = planned(list(methods), list(tables), n_splits)
    kept = None if store is None else Store(store, experiment, as_it_was)
    return _study_of(experiment.about, results_of(experiment, kept, n_jobs, client, verbose))


def _parameters_of(estimator: Any) -> str:
    """Describe the parameters that decide a method's results."""
    own = seeded(estimator, 0) if isinstance(estimator, Predictor) else estimator
    return signature(without_threads(own), True)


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
    estimator: Any, X: Any, y: Any, by_row: list[Any], metrics: Any, side_by_side: bool
) -> Method:
    if not isinstance(estimator, Predictor):
        return Method(estimator, (), [0], [None])
    training = training_for(estimator, X, y, *by_row)
    return methods_of(subject(estimator, metrics, side_by_side), {}, training)[0]


def _study_of(about: dict[str, Any], results: Array) -> Study:
    by_metric = results[:, :, :, 0].transpose(3, 0, 1, 2).copy()
    values = dict(zip(about["metrics"], by_metric, strict=True))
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


def read_store(path: FilePath) -> Study | Sweep:
    """Return the result that a finished study or sweep left in its store, without the data.

    It runs no code from the file. So values of a sweep's grid that are objects come back as text.
    The file's first line says, in JSON, what was run: the versions, parameters, seed and tables.

    Parameters
    ----------
    path
        The file that was given as `store`.

    Returns
    -------
    Study or Sweep
        Whichever wrote the file.
    """
    try:
        about, values = stored_values(path)
        return (stored_sweep if about["kind"] == "sweep" else _study_of)(about, values)
    except ValueError as error:
        raise ValueError(f"the store {path} {error}") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"the store {path} is damaged in line 1 ({error!r:.80})") from None
