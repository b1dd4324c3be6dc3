"""What is pinned of a release: a grid of fits, some objects to pickle, and the public surface.

This uses only what release 0.1.0 (commit 1ff9b34) offers, so that `write_pins.py` can run on it.
The data comes from θ's own generator, which no version of NumPy changes.
"""

import argparse
import dataclasses
import hashlib
import inspect
import io
import warnings
from importlib import import_module

import numpy as np

import ensembles as en
import stats
from ensembles import Theta, experiments
from ensembles import randomizers as rz
from ensembles.cli.arguments import parser
from ensembles.experiments.paper import half_splits
from ensembles.io.tables import TableOptions, read_table

N_ROWS = 90
GROUPS = np.arange(N_ROWS) // 3


def stream(name):
    return Theta(2026)[0].stream(name)


def table(kind, n_rows=N_ROWS):
    X = stream("X").uniform(-1, 1, (n_rows, 5))
    X[:, 1] = np.floor(X[:, 1] * 3)
    X[:, 3] = np.floor(X[:, 3] * 20) / 8
    if kind == "numbers":
        return X
    X[stream("missing").uniform(size=X.shape) < 0.12] = np.nan
    if kind == "missing":
        return X
    towns = np.array(["Oslo", "Bern", "Köln", "Graz", None], object)
    named = {f"c{j}": column for j, column in enumerate(X.T)}
    return named | {"c4": towns[stream("towns").integers(5, size=n_rows)]}


def target(kind, n_rows=N_ROWS):
    X = table("numbers", n_rows)
    signal = X[:, 0] + X[:, 1] / 3 + stream("noise").uniform(size=n_rows)
    return {
        "two classes": (signal > 0.4).astype(int),
        "four classes": np.array(list("abcd"))[np.digitize(signal, [-0.3, 0.3, 1])],
        "two labels": np.column_stack([signal > 0.4, X[:, 2] > 0]).astype(int),
        "number": signal * 7 + 100,
        "two numbers": np.column_stack([signal, X[:, 2] * 1e3]),
    }[kind]


def weights(kind, n_rows=N_ROWS):
    return {
        "none": None,
        "whole": stream("weights").integers(4, size=n_rows),
        "fractions": stream("weights").uniform(0.01, 3, n_rows),
    }[kind]


def rotated_by_hand(seed, size):
    """Eigenvectors differ between machines, so the pinned rotations are given."""
    theta = Theta(seed)
    for t in range(size):
        theta = theta.replace(t, rotation=stream(f"rotation {t}").uniform(-1, 1, (5, 5)))
    return theta


def methods(is_classifier):
    """Each takes a tree's parameters and a seed."""

    def kind(name):
        return getattr(en, name + ("Classifier" if is_classifier else "Regressor"))

    def own(*randomizers):
        return lambda tree, seed: kind("Ensemble")(
            kind("DecisionTree")(**tree), list(randomizers), 3, random_state=seed
        )

    found = {
        "tree": lambda tree, seed: kind("DecisionTree")(random_state=seed, **tree),
        "extra tree": lambda tree, seed: kind("ExtraTree")(random_state=seed, **tree),
        "forest": lambda tree, seed: kind("RandomForest")(3, random_state=seed, **tree),
        "small bags": lambda tree, seed: kind("RandomForest")(
            3, max_samples=0.3, random_state=seed, **tree
        ),
        "extra trees": lambda tree, seed: kind("ExtraTrees")(3, random_state=seed, **tree),
        "patches": lambda tree, seed: kind("Bagging")(
            kind("DecisionTree")(**tree), 3, max_features=0.7, random_state=seed
        ),
        "pasting": own(rz.Rows(0.6, replace=False), rz.Columns(1.0, replace=True)),
        "groups": own(rz.GroupRows()),
        "rotated": lambda tree, seed: kind("Ensemble")(
            kind("DecisionTree")(**tree), [rz.Rows()], 3, theta=rotated_by_hand(seed, 3)
        ),
    }
    if is_classifier:
        found |= {
            "stratified": own(rz.StratifiedRows()),
            "balanced": own(rz.BalancedRows()),
            "switching": lambda tree, seed: en.ClassSwitchingClassifier(
                3, estimator=en.DecisionTreeClassifier(**tree), random_state=seed
            ),
        }
    return found


LIMITS = [
    {},
    {"max_depth": 3},
    {"min_samples_leaf": 4},
    {"min_samples_leaf": 0.05, "max_features": 2},
    {"min_samples_split": 12, "max_features": 1},
    {"min_weight_fraction_leaf": 0.08},
    {"max_leaf_nodes": 7},
    {"min_impurity_decrease": 0.01, "max_features": "log2"},
]
ONE_OUTPUT_ONLY = ("stratified", "balanced", "switching")


def grid():
    """(name, estimator, arguments of fit): every method, criterion and limit, on varied data."""
    count = 0
    for criterion in "gini", "entropy", "squared_error":
        is_classifier = criterion != "squared_error"
        for method, make in methods(is_classifier).items():
            for limits in LIMITS:
                count += 1
                pick = stream(f"case {count}").integers
                X = ["numbers", "missing", "categories"][pick(3)]
                ys = ["two classes", "four classes", "two labels"]
                ys = ys if is_classifier else ["number", "number", "two numbers"]
                y = ys[pick(2 if method in ONE_OUTPUT_ONLY else 3)]
                w = ["none", "none", "whole", "fractions"][pick(4)]
                tree = {"criterion": criterion, **limits}
                if is_classifier and pick(4) == 0:
                    tree["class_weight"] = "balanced"
                n_rows = 700 if pick(8) == 0 and method != "groups" else N_ROWS
                data = table(X, n_rows), target(y, n_rows), weights(w, n_rows)
                groups = GROUPS if method == "groups" else None
                name = f"{count} {method} {tree} on {n_rows} rows of {X}, {y}, {w}"
                yield name, make(tree, count), (*data, groups)
    for limits in LIMITS[:3]:
        embedding = en.RandomTreesEmbedding(3, random_state=0, **limits)
        yield f"embedding {limits}", embedding, (table("missing"), None)


def as_released(estimator):
    """Take the changelog's steps that restore the earlier defaults."""
    old = {"categorical_features": None, "weighted_draws": False}
    names = {name: name.rpartition("__")[2] for name in estimator.get_params()}
    return estimator.set_params(**{name: old[own] for name, own in names.items() if own in old})


def answers(model, X):
    if hasattr(model, "transform"):
        return model.transform(X).toarray()
    return getattr(model, "predict_proba", model.predict)(X)


def digest(arrays):
    arrays = arrays if isinstance(arrays, list) else [arrays]
    content = b"".join(np.ascontiguousarray(array, "<f8").tobytes() for array in arrays)
    return hashlib.sha256(content).hexdigest()[:12]


def outcome(estimator, arguments):
    """Digests of the splits, of the predictions, and of what else the nodes hold."""
    with warnings.catch_warnings(action="ignore"):
        model = estimator.fit(*arguments)
    trees = [tree.tree_ for tree in (model if hasattr(model, "n_estimators") else [model])]
    fields = "impurity", "n_node_samples", "weighted_n_node_samples"
    nodes = [getattr(tree, field) for tree in trees for field in fields]
    return [model.fingerprint()[:12], digest(answers(model, arguments[0])), digest(nodes)]


class Neighbour:
    """A user's own learner."""

    def fit(self, X, y):
        self.X, self.y = X, y

    def predict(self, X):
        return self.y[np.abs(X[:, None] - self.X).sum(axis=2).argmin(axis=1)]


def estimators():
    """One of each class, fitted, by name, with the kind of table that it takes."""
    found = {}
    for name in en.__all__:
        if name.endswith(("Classifier", "Regressor", "Embedding")):
            size = {"n_estimators": 2} if hasattr(getattr(en, name), "n_estimators") else {}
            y = target("number" if name.endswith("Regressor") else "four classes")
            model = getattr(en, name)(random_state=1, **size)
            found[name] = model.fit(table("categories"), y), "categories"
    X, y = table("numbers"), target("two classes")
    edited = Theta(3).freeze("ties").redraw("features", seed=4).replace(1, rows=[0, 0, 5, 9, 40])
    forest = en.RandomForestClassifier(12, max_depth=2, theta=edited, oob_score=True).fit(X, y)
    others = {
        "edited": forest,
        "slice": forest[1::4],
        "member": forest[1],
        "foreign": en.BaggingClassifier(Neighbour(), 2, max_features=3, random_state=0).fit(X, y),
        "bagged forests": en.BaggingClassifier(
            en.ExtraTreesClassifier(2, max_depth=2), 2, random_state=0
        ).fit(X, y),
    }
    return found | {name: (model, "numbers") for name, model in others.items()}


def records():
    """θ, votes, and one of each result, by name."""
    X, y = table("numbers"), target("two classes")
    small = en.RandomForestClassifier(15, max_depth=2, random_state=0)
    forest = en.RandomForestClassifier(15, max_depth=2, random_state=0).fit(X, y)
    votes, tree = forest.votes(X[:30]), forest[0]
    found = {
        "theta": Theta(3).freeze("ties").redraw("rows", seed=4).replace(1, columns=[0, 2]),
        "member theta": Theta(5)[7],
        "stream": Theta(5)[7].stream("rows"),
        "votes": votes,
        "unfitted": en.BaggingRegressor(en.ExtraTreeRegressor(max_depth=2), theta=Theta(1)),
        "tree_": tree.tree_,
        "draws": tree.draws_on(X, y),
        "explanation": tree.explain(X, y),
        "randomizers": [
            *(rz.Rows(0.5), rz.StratifiedRows(), rz.BalancedRows(), rz.GroupRows()),
            *(rz.Columns(2), rz.SwitchLabels(0.3), rz.Rotate(2)),
        ],
        "plain grower": en.PlainGrower(X, np.eye(2)[y], Theta(0)[0], max_depth=2),
        "plain tree": en.PlainGrower(X, np.eye(2)[y], Theta(0)[0], max_depth=2).grow(),
        "importances": en.oob_permutation_importance(forest, X, y),
        "sample size": en.choose_sample_size(small, X, y, [0.3, 0.6]),
        "stopping_rule": stats.stopping_rule(15, 2),
        "compare": experiments.compare(small, tree, X, y, X, y, n_replicates=3),
        "bias_variance": experiments.bias_variance(small, (X, y), X[:9], y[:9], n_sets=3),
        "growth": experiments.grow_until_stable(small, X, y, min_members=15, max_members=15),
        "row_influence": experiments.row_influence(forest, X, y, X[:9], 3),
        "variance_sources": experiments.variance_sources(small, X, y, X[:9], n_replicates=9),
        "half_splits": half_splits(small, X, y, n_splits=2),
        "table": read_table(io.BytesIO(b"a,b,y\n1,x,p\n2,z,q\n")),
        "table options": TableOptions(target="y"),
    }
    for name in (
        *("binomial_test", "ensemble_size", "factorization", "independence_test"),
        *("infinite_agreement", "margin_test", "vote_interval"),
    ):
        found[name] = getattr(stats, name)(votes)
    for name in (
        *("coverage_curve", "difficulty_report", "error_by_margin"),
        *("error_curve", "error_factorization"),
    ):
        found[name] = getattr(stats, name)(votes, y[:30])
    return found


def contents(value):
    """An object as nested JSON values, from its public fields."""
    if isinstance(value, np.ndarray | np.generic):
        return contents(value.tolist())
    if isinstance(value, list | tuple):
        return [contents(item) for item in value]
    if isinstance(value, dict):
        return {str(key): contents(item) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | str):
        return value
    if type(value).__name__ == "Predictions":
        return contents(value.values)
    if isinstance(value, en.Votes):
        return contents([value.codes, value.classes])
    if hasattr(value, "get_params"):
        is_fitted = hasattr(value, "n_features_in_")
        return contents(value.get_params(deep=False)) | {"fit": is_fitted and value.fingerprint()}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    elif type(value).__name__ in ("NodeArrays", "TreeNodes"):
        names = ["children_left", "feature", "threshold", "value", "max_depth"]
    elif type(value).__name__ == "Stream":
        return contents(value.uniform(size=3))
    else:
        return repr(value).split(" at 0x")[0]
    return {name: contents(getattr(value, name)) for name in names if not name.startswith("_")}


MODULES = ["ensembles", "stats"] + [
    f"ensembles.{name}"
    for name in (
        *("cluster", "datasets", "experiments", "experiments.paper"),
        *("exports.explorer", "io.tables", "plot", "randomizers"),
    )
]


def parameters(thing):
    """[name, kind, default] for each parameter; None for what is not called."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Warning)):
        return None

    def default(parameter):
        text = repr(parameter.default)
        return "required" if parameter.default is parameter.empty else text.split(" at 0x")[0]

    found = inspect.signature(thing).parameters.values()
    return [[p.name, p.kind.name, default(p)] for p in found if not p.name.startswith("_")]


def surface():
    """The parameters of every public name, and of its classes' documented members."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}:{name}"] = parameters(thing)
            for part in dir(thing) if inspect.isclass(thing) else []:
                member = getattr(thing, part)
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                is_member = is_method or isinstance(member, property)
                if is_member and member.__doc__ and not part.startswith("_"):
                    found[f"{module.__name__}:{name}.{part}"] = parameters(member)
    return found


def flags():
    """For each command, its arguments and flags: [how many values, required, choices]."""
    actions = parser()._actions
    commands = next(one for one in actions if isinstance(one, argparse._SubParsersAction))
    return {
        name: {
            flag: [action.nargs, action.required, list(action.choices or [])]
            for action in command._actions
            for flag in action.option_strings or [action.dest]
        }
        for name, command in commands.choices.items()
    }
