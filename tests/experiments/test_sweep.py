"""A sweep against the loop that it replaces, and its store against interruptions."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, make_scorer, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

import ensembles as en
from ensembles import Theta, datasets
from ensembles.experiments import sweep
from ensembles.randomizers import GroupRows, Rows

X, y = datasets.load_sonar()
X, y = X[::2, :12], y[::2]
FOREST = en.RandomForestClassifier(5)
GRID = {"max_features": [1, 1.0], "n_estimators": [7, 2], "freeze": [(), ("rows",)]}


@pytest.mark.parametrize("is_regression", [False, True])
def test_it_equals_a_loop_of_fits_that_share_splits_and_theta(is_regression):
    kind = en.RandomForestRegressor if is_regression else en.RandomForestClassifier
    target, weights = X[:, 0] + X[:, 5] if is_regression else y, 1 + np.arange(len(X)) % 3
    metrics = {"error": "error", "seed": lambda model, X, y: model.theta_.seed}
    result = sweep(
        kind(), GRID, X, target, splits=2, n_replicates=2, metrics=metrics, sample_weight=weights
    )
    rows = pd.DataFrame(result.to_dict())
    assert list(rows) == [*GRID, "split", "replicate", "error", "seed"] and len(rows) == 32
    assert (rows.groupby(["split", "replicate"]).seed.nunique() == 1).all()
    assert rows.seed.nunique() == 4
    for row in rows.itertuples():
        (train, test), theta = result.splits[row.split], Theta(int(row.seed)).freeze(*row.freeze)
        assert sorted([*train, *test]) == list(range(104)) and len(test) == 26
        model = kind(row.n_estimators, max_features={"1": 1, "1.0": 1.0}[row.max_features])
        model.set_params(theta=theta).fit(X[train], target[train], weights[train])
        predicted, truth = model.predict(X[test]), target[test]
        losses = (predicted - truth) ** 2 if is_regression else predicted != truth
        assert row.error == np.average(losses, weights=weights[test])


def test_weights_go_to_every_metric_that_takes_them():
    target, weights = X[:, 0], np.arange(104) % 4
    metrics = {
        "named": "neg_mean_absolute_error",
        "function": mean_absolute_error,
        "own": lambda model, X, y, sample_weight=None: abs(model.predict(X) - y) @ sample_weight,
        "plain": lambda y, predicted: abs(y - predicted).max(),
        "largest": "neg_max_error",
    }
    tree = en.DecisionTreeRegressor(max_depth=1)
    result = sweep(tree, {}, X, target, splits=1, metrics=metrics, sample_weight=weights)
    (train, test), found = result.splits[0], {k: v.item() for k, v in result.values.items()}
    misses = abs(tree.fit(X[train], target[train], weights[train]).predict(X[test]) - target[test])
    mean, largest = np.average(misses, weights=weights[test]), misses.max()
    assert_allclose(list(found.values()), [-mean, mean, misses @ weights[test], largest, -largest])
    with pytest.raises(ValueError, match="split 0 tests only on rows whose sample_weight is 0"):
        sweep(tree, {}, X, target, splits=[([1, 2, 3], [0, 4])], sample_weight=weights)


def test_each_size_has_the_out_of_bag_score_of_its_own_fit():
    metrics = {"oob": lambda m, X, y: m.oob_score_, "seed": lambda m, X, y: m.theta_.seed}
    forest, weights = en.RandomForestClassifier(oob_score=True), 1 + np.arange(104) % 2
    grid = {"n_estimators": [40, 60]}
    result = sweep(forest, grid, X, y, splits=2, metrics=metrics, sample_weight=weights)
    for row in pd.DataFrame(result.to_dict()).itertuples():
        train = result.splits[row.split].train
        forest.set_params(n_estimators=row.n_estimators, theta=Theta(int(row.seed)))
        assert row.oob == forest.fit(X[train], y[train], weights[train]).oob_score_


def test_all_sizes_come_from_one_fit_and_progress_counts_fits(capsys):
    sizes = []

    class Counted(en.RandomForestClassifier):
        def fit(self, *data):
            sizes.append(self.n_estimators)
            return super().fit(*data)

    sweep(Counted(), GRID, X, y, splits=3, verbose=True)
    assert sizes == [7] * 12 and "sweep: 12/12" in capsys.readouterr().err


def test_the_result_goes_into_both_kinds_of_data_frame():
    grid = {
        "max_features": [1, "sqrt", None],
        "max_depth": [None, np.int64(2)],
        "min_impurity_decrease": [0, 0.01],
        "max_samples": [30, 0.5],
        "freeze": [(), "rows"],
    }
    result = sweep(FOREST, grid, X, y, splits=2)
    for columns in result.to_dict(), result.summary().to_dict():
        frame = pl.DataFrame(columns)
        assert frame.shape == pd.DataFrame(columns).shape
        assert frame.dtypes[:5] == [pl.String, pl.Int64, pl.Float64, pl.String, pl.List(pl.String)]
        assert frame.select(list(grid)).n_unique() == 48
    assert (repr(result) + repr(result.summary())).isascii()


def test_metrics_of_every_form():
    metrics = {
        "named": "roc_auc",
        "scorer": make_scorer(log_loss, response_method="predict_proba"),
        "auc": lambda model, X, y: roc_auc_score(y, model.predict_proba(X)[:, 1]),
        "loss": lambda model, X, y: log_loss(y, model.predict_proba(X)),
        "wrong": lambda y, predicted, power=1: np.mean(y != predicted) ** power,
        "error": "error",
        "oob": lambda model, X, y: model.oob_score_,
    }
    forest = en.RandomForestClassifier(30, oob_score=True)
    values = sweep(forest, {}, X, y, splits=2, metrics=metrics).values
    for one, other in ("named", "auc"), ("scorer", "loss"), ("wrong", "error"):
        assert_allclose(values[one], values[other])
    tree, listed = en.DecisionTreeRegressor(), ["error", mean_absolute_error]
    result = sweep(tree, {"max_depth": [1]}, X, X[:, :2], splits=2, metrics=listed)
    assert list(result.values) == ["error", "mean_absolute_error"]


@pytest.mark.parametrize("splitter", [KFold(3), StratifiedKFold(3), GroupKFold(3)])
def test_splitters_and_lists_of_pairs(splitter):
    groups = np.arange(104) // 4 if isinstance(splitter, GroupKFold) else None
    pairs = list(splitter.split(X, y, groups))
    result = sweep(FOREST, {"max_depth": [1, 2]}, X, y, splits=splitter, groups=groups)
    assert [test.tolist() for _, test in result.splits] == [test.tolist() for _, test in pairs]
    assert (
        sweep(FOREST, {"max_depth": [1, 2]}, X, y, splits=pairs, groups=groups).to_dict()
        == result.to_dict()
    )


@pytest.mark.filterwarnings("error")
def test_random_splits_keep_groups_whole_and_a_randomizer_gets_them():
    groups, grid = np.arange(104) // 4, {"randomizers": [[Rows()], [GroupRows()]]}
    result = sweep(en.EnsembleClassifier(n_estimators=3), grid, X, y, splits=3, groups=groups)
    for train, test in result.splits:
        assert len(test) == 28 and not set(groups[train]) & set(groups[test])
    assert result.summary({"randomizers": [GroupRows()]}).difference[1] == 0


def test_tables_of_every_kind_give_the_same_result():
    columns = {"a": X[:, 0], "b": X[:, 10], "c": np.where(X[:, 11] > 0.2, "high", "low")}
    backwards = np.arange(104)[::-1]
    inputs = [
        (columns, y.tolist()),
        (pd.DataFrame(columns, index=backwards), pd.Series(y, backwards)),
        (pl.DataFrame(columns), pl.Series(y)),
        (np.column_stack([X[:, 0], X[:, 10], X[:, 11] <= 0.2]).tolist(), y),
    ]
    first, *others = (sweep(FOREST, {"max_depth": [1, 3]}, *data, splits=3) for data in inputs)
    assert all(other.to_dict() == first.to_dict() for other in others)


def test_nested_parameters_change_neither_the_estimator_nor_the_grid():
    tree, bagging = en.DecisionTreeClassifier(), en.BaggingClassifier(n_estimators=2)
    grid = {"estimator": [tree], "estimator__max_depth": [1, 2]}
    result = sweep(bagging, grid, X, y, splits=1, metrics=lambda m, X, y: m[0].get_depth())
    assert result.to_dict()["metric"] == [1, 2]
    assert tree.max_depth is None and bagging.estimator is None and bagging.theta is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"grid": [1, 2]}, "must be a dict"),
        ({"grid": {"max_features": "sqrt"}}, "must be a list"),
        ({"grid": {"max_features": []}}, "must be a list"),
        ({"grid": {"max_features": [2, 2]}}, "twice"),
        ({"grid": {"max_features": [2, 99]}}, "max_features"),
        ({"grid": {"max_feature": [2]}}, "Invalid parameter"),
        ({"grid": {"voting": ["soft", "loud"]}}, "voting"),
        ({"grid": {"n_estimators": [0, 5]}}, "n_estimators"),
        ({"grid": {"random_state": [0, 1]}}, "raise n_replicates"),
        ({"grid": {"freeze": [(), ("row",)]}}, "did you mean 'rows'"),
        ({"grid": {"freeze": [True]}}, "must name sources"),
        ({"grid": dict.fromkeys("abc", range(100))}, "1000000 arms"),
        ({"splits": 0}, "splits must be"),
        ({"splits": 10**9}, "splits must be"),
        ({"splits": 0.25}, "splits must be a count"),
        ({"splits": []}, "empty"),
        ({"splits": [(y == y[0], y != y[0])]}, "flatnonzero"),
        ({"splits": [([0, 1], [104])]}, "from 0 to 103"),
        ({"splits": [([0, 1], [1, 2])]}, "tests on row 1"),
        ({"n_replicates": 10**9}, "at most"),
        ({"metrics": [lambda a, b: 0, lambda a, b: 1]}, "name them"),
        ({"metrics": {"split": "error"}}, "another column"),
        ({"metrics": 3}, "a metric must be"),
        ({"estimator": object()}, "this library's"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, words, tmp_path):
    call = {"estimator": FOREST, "grid": {}, "X": X, "y": y, "store": tmp_path / "s"} | arguments
    with pytest.raises((TypeError, ValueError), match=words):
        sweep(**call)
    assert not list(tmp_path.iterdir())


class Failing:
    """The error rate, until it has been asked so many times."""

    def __init__(self, after):
        self.after, self.calls = after, itertools.count(1)

    def __call__(self, truth, predicted):
        if next(self.calls) > self.after:
            raise KeyboardInterrupt
        return np.mean(truth != predicted)

    def __repr__(self):
        return "Failing"


@pytest.mark.parametrize(("first", "then"), [(None, None), (None, 3), (2, None), (3, 2)])
def test_an_interrupted_sweep_resumes_to_the_same_result(first, then, tmp_path):
    def run(metric, **options):
        return sweep(FOREST, GRID, X, y, splits=3, n_replicates=2, metrics=metric, **options)

    store = tmp_path / "sweep.jsonl"
    with pytest.raises(KeyboardInterrupt):
        run(Failing(31), n_jobs=first, store=store)
    n_kept = len(store.read_text().splitlines()) - 1
    assert n_kept == 15 if first is None else 5 < n_kept <= 15
    with open(store, "a") as file:
        file.write("[[0.2], [0.")  # as a killed process leaves it
    unbroken = run(Failing(48)).to_dict()
    n_checked = 8  # one fit of each of the four methods, at two sizes
    resumed = run(Failing(48 - 2 * n_kept + n_checked), n_jobs=then, store=store)
    assert resumed.to_dict() == unbroken
    assert run(Failing(n_checked), store=store).to_dict() == unbroken


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"X": X + 1}, "differs in X"),
        ({"y": y[::-1]}, "differs in y"),
        ({"sample_weight": X[:, 0]}, "sample_weight"),
        ({"seed": 1}, "seed"),
        ({"splits": 1}, "splits"),
        ({"n_replicates": 2}, "n_replicates"),
        ({"grid": {"max_features": [1.0, 2]}}, "grid"),
        ({"estimator": en.ExtraTreesClassifier(5)}, "parameters"),
        ({"estimator": en.RandomForestClassifier(5, theta=Theta(0).freeze("rows"))}, "parameters"),
        ({"metrics": "accuracy"}, "metrics"),
        ({"metrics": {"error": lambda a, b: np.mean(a == b)}}, "now gives other values"),
    ],
)
def test_a_store_of_another_experiment_is_refused_and_kept(change, words, tmp_path):
    store = tmp_path / "sweep.jsonl"
    call = {"estimator": FOREST, "grid": {"max_features": [1, 2]}, "X": X, "y": y, "splits": 2}
    result, content = sweep(**call, store=store), store.read_bytes()
    with pytest.raises(ValueError, match=f"another experiment.*{words}"):
        sweep(**call | change, store=store)
    assert store.read_bytes() == content

    threaded = en.RandomForestClassifier(5, n_jobs=2, verbose=1)
    harmless = {"estimator": threaded, "metrics": {"error": lambda a, b: np.mean(a != b)}}
    assert_array_equal(
        sweep(**call | harmless, store=store).values["error"], result.values["error"]
    )


def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    store = tmp_path / "file"
    sweep(FOREST, {}, X, y, splits=2, store=store)
    good = store.read_bytes()
    for content, words in [
        (b"a,b\n1,2\n", "not written by a sweep"),
        (b"\x89PNG\xff", "not written by a sweep"),
        (good + b"[[NaN]]\n", "damaged in line 4"),
        (good.replace(b'"split": 1', b'"split": -1'), "damaged in line 3"),
        (good.replace(b'"layout"', b'"lay"'), "damaged in line 1"),
    ]:
        store.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            sweep(FOREST, {}, X, y, splits=2, store=store)
        assert store.read_bytes() == content


def test_a_store_notices_a_change_in_what_the_users_code_reads(tmp_path):
    settings = {"n_rows": 10}

    class FirstRows:
        source = "rows"

        def draw(self, stream, data):
            return np.arange(settings["n_rows"])

    model = en.EnsembleRegressor(None, [FirstRows()], 2)
    sweep(model, {}, X, X[:, 0], splits=2, store=tmp_path / "store")
    settings["n_rows"] = 50
    with pytest.raises(ValueError, match="now gives other values"):
        sweep(model, {}, X, X[:, 0], splits=2, store=tmp_path / "store")
