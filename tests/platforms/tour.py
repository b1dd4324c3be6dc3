"""Call all that is public, on models of every kind, so that two runtimes can be compared.

Functions, methods and switches are found by looking, and an argument by its parameter's name. So
a new one joins by itself, unless it needs an argument that `arguments_for` lacks.
"""

import contextlib
import dataclasses
import inspect
import io
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import ensembles as en
import stats
from ensembles import datasets, experiments
from ensembles import randomizers as rz
from ensembles.cli import main
from ensembles.experiments import paper
from tests.release.cases import stream, table, target, weights

N_ROWS = 60
PLAIN_FORESTS = "RandomForestClassifier", "RandomForestRegressor"
# These need numba, matplotlib, scikit-learn or shap.
ELSEWHERE = {"compile_kernels", "plot_tree", "from_sklearn", "to_shap"}


def columns():
    shops = [f"shop {k}" for k in stream("shops").integers(14, size=N_ROWS)]
    days = [f"2021-03-{1 + k:02}" for k in stream("days").integers(28, size=N_ROWS)]
    return table("categories", N_ROWS) | {"shop": shops, "day": days}


def estimators():
    """Each class as it comes, and the forests with each option. A switch gets its other value."""
    for name in en.__all__:
        if hasattr(kind := getattr(en, name), "fit"):
            yield name, kind()
    for kind in en.RandomForestClassifier, en.RandomForestRegressor:
        for name, value in kind().get_params().items():
            if isinstance(value, bool):
                yield f"{kind.__name__} {name}", kind(**{name: not value})
    options = {"ccp_alpha": 0.01, "max_leaf_nodes": 5, "monotonic_cst": {0: 1}, "n_jobs": 2}
    yield "limits", en.RandomForestRegressor(criterion="absolute_error", **options)
    yield "costs", en.ExtraTreesClassifier(costs={"a": 3}, class_weight="balanced")
    for name in rz.__all__:
        if hasattr(kind := getattr(rz, name), "source") and name != "Randomizer":
            yield name, en.EnsembleClassifier(en.DecisionTreeClassifier(), [kind()])


def arguments_for(model, X, y):
    """What to pass, by the name of the parameter. Those with a default keep it, but for a few."""
    new = {name: values[:8] for name, values in X.items()}
    return {
        **dict.fromkeys(["model", "estimator", "forest", "decision_tree", "a", "first"], model),
        **dict.fromkeys(["b", "second"], model),
        "X": X,
        "y": y,
        "X_new": new,
        "X_test": new,
        "y_test": y[:8],
        "training": (X, y),
        "ensembles": [model],
        "methods": {"ours": model},
        "tables": {"table": (X, y)},
        "feature": "shop",
        "features": [0],
        "rows": 3,
        "quantiles": [0.2, 0.9],
        "grid": {"max_depth": [1, 2]},
        "ratios": [0.3, 0.6],
        "max_bytes": 9000,
        "splits": 2,
        "n_splits": 2,
        "n_replicates": 2,
        "n_sets": 2,
        "n_repeats": 1,
        "min_members": 5,
        "max_members": 9,
        "n_jobs": 2,
        "random_state": 0,
        "seed": 0,
        "rule": stats.stopping_rule(5, 4),
        "path": "model.npz",
        "confidence": 0.6,
    }


def statistics_arguments():
    n_members, n_rows = 301, 400
    y = stream("truth").integers(2, size=n_rows)
    is_wrong = stream("wrong").uniform(size=(n_members, n_rows)) < np.linspace(0.1, 0.7, n_rows)
    votes = en.Votes.from_labels(y ^ is_wrong)
    numbers = en.Predictions(y + stream("noise").uniform(size=(n_members, n_rows)))
    return {
        "votes": votes,
        "oob_votes": votes,
        "predictions": numbers,
        "oob_predictions": numbers,
        "y": y,
        "probabilities": votes.counts / n_members,
        "n_permutations": 19,
        "n_draws": 20,
        "bags": stream("bags").integers(3, size=(n_members, 30)),
        "seed": 0,
        "tolerance": 0.01,
        "errors": numbers.values[:12, :4],
        "importances": numbers.values[:20, :30],
        "n_members": 101,
        "n_rows": 100_000,
        "n_classes": 3,
        "pi": [0.5, 0.3, 0.2],
    }


ONLY_FOR = {
    "partial_dependence": {"grid": 3},
    "forest_weights": {"rows": "bag"},
    "predict_quantiles": {"rows": "bag"},
    "compress": {"input": "float32", "missing": True},
    "interval_rule": {"method": "split"},
    "set_rule": {"method": "split"},
    "export": {"path": "model.h", "rule": None, "confidence": None},
    "sweep": {"store": "store.jsonl"},
    "read_store": {"path": "store.jsonl"},
    "vote_probability": {"counts": [[50_000, 30_000, 20_000]]},
    "error_curve": {"n_members": [1, 11]},
    "squared_error_curve": {"n_members": [1, 11]},
}


def plain(value):
    """Any result as nested lists of numbers and text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, int | float | str):
        return value
    if hasattr(value, "fingerprint"):
        is_fitted = hasattr(value, "n_features_in_") and hasattr(value, "predict")
        return [type(value).__name__, is_fitted and plain(value.predict(columns()))]
    if hasattr(value, "toarray"):
        return plain(value.toarray())
    if isinstance(value, list | tuple | dict):
        return [plain(item) for item in (value.items() if isinstance(value, dict) else value)]
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [name for name in ("codes", "values", "threshold") if hasattr(value, name)]
    return [plain(getattr(value, n)) for n in names if n[0] != "_" and "seconds" not in n]


def outcome(work):
    """["gave", the result], ["lacks", a package] or ["raised", the error]."""
    try:
        return ["gave", plain(work())]
    except ModuleNotFoundError as error:
        return ["lacks", error.name]
    except FileNotFoundError as error:  # its number is the system's own
        return ["raised", error.filename]
    except (TypeError, ValueError, AttributeError) as error:
        return ["raised", f"{type(error).__name__}: {error}"]


def called(function, arguments):
    arguments = arguments | ONLY_FOR.get(function.__name__, {})
    names = inspect.signature(function).parameters
    return function(**{name: arguments[name] for name in names if name in arguments})


def used(model, name, arguments):
    found = getattr(model, name)
    return called(found, arguments) if inspect.ismethod(found) else found


def functions_of(*modules):
    found = {name: getattr(module, name) for module in modules for name in module.__all__}
    return {n: f for n, f in found.items() if inspect.isfunction(f) and n not in ELSEWHERE}


def fits_anew(function):
    """Such a function takes long, so it meets only the plain forests."""
    return {"verbose", "progress", "ratios", "grid"} & set(inspect.signature(function).parameters)


def exported(model, X, path):
    en.export(model, path)
    return Path(path).stat().st_size > 0 and (
        path != "m.py" or en.export(model, path, check=X) is None
    )


def through_a_file(model, X):
    en.save(model, "model.npz")
    loaded = en.load("model.npz")
    return loaded.fingerprint() == model.fingerprint(), getattr(loaded, "predict", loaded.apply)(X)


def in_the_shell(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(words) == 0
    return Path("out.csv").read_text("utf-8") if "out.csv" in words else None


def large_visits():
    """So many rows or members that a product of two counts exceeds 32 bits."""
    x = np.arange(70_000) / 70_000
    stump = en.DecisionTreeClassifier(max_depth=1)
    model = en.EnsembleClassifier(stump, [rz.StratifiedRows()], 1, random_state=0)
    yield "large: strata", lambda: model.fit(x[:, None], x > 0.1)[0].tree_.n_node_samples
    yield "large: bins", lambda: stats.reliability(x, x > 0.5, n_bins=40_000).predicted[::999]
    votes = en.Votes.from_labels(np.column_stack([x > 0.1, x > 0.2, x > 0.9]))
    yield "large: members", lambda: stats.strength(votes, [True, True, False])


def visits():
    """(name, work) for each call. Later ones may read the files of earlier ones."""
    X, functions = columns(), functions_of(en, experiments, paper)
    for name, model in estimators():
        y = target("number" if "Regressor" in type(model).__name__ else "four classes", N_ROWS)
        known = model.get_params()
        small = {"n_estimators": 5, "max_depth": 3, "estimator__max_depth": 3, "random_state": 0}
        model.set_params(**{key: value for key, value in small.items() if key in known})
        extra = {
            "GroupRows": {"groups": np.arange(N_ROWS) // 3},
            "KeyedRows": {"ids": range(N_ROWS)},
        }
        extra |= {"WeightedRows": {"sample_weight": weights("fractions", N_ROWS)}}
        arguments = arguments_for(model, X, y) | extra.get(name, {})
        called(model.fit, arguments)
        yield f"{name}: through a file", partial(through_a_file, model, X)
        for path in "m.py", "m.mjs":
            yield f"{name}: {path}", partial(exported, model, X, path)
        for part in dir(type(model)):
            if not part.startswith(("_", "fit", "set_", "get_params", "get_metadata")):
                yield f"{name}: {part}", partial(used, model, part, arguments)
        for part in sorted(functions, key=lambda part: part in ("load", "read_store")):
            if not fits_anew(functions[part]) or name in PLAIN_FORESTS:
                yield f"{name}: {part}", partial(called, functions[part], arguments)

    arguments = statistics_arguments()
    for name, function in functions_of(stats).items():
        yield f"stats: {name}", partial(called, function, arguments)
    for name, function in functions_of(datasets).items():
        yield f"datasets: {name}", lambda f=function: [part[:9] for part in called(f, {"seed": 0})]

    yield from large_visits()

    cells = X | {"y": target("four classes", N_ROWS)}
    lines = [",".join(map(str, row)) for row in [cells, *zip(*cells.values(), strict=True)]]
    Path("table.csv").write_text("\n".join(lines), "utf-8")
    for words in (
        "fit table.csv --out shell.npz --trees 9",
        "predict shell.npz table.csv --out out.csv",
        "evaluate shell.npz table.csv",
    ):
        yield f"shell: {words}", partial(in_the_shell, *words.split())


def outcomes():
    """Write some files into the current folder, and give each call's outcome by name."""
    brief = {"_SIZES_TRIED": 1, "_POOL_SIZES": (4, 4), "_MOST_TREES": 3}
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch.multiple("ensembles.compression.building", **brief),
        mock.patch("ensembles.compression.search._ENOUGH_HELD_OUT", 1),
    ):
        return {name: outcome(work) for name, work in visits()}
