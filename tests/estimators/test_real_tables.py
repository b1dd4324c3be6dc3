"""What the defaults make of weights, groups and text, as real tables have them."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles.randomizers import BalancedRows, KeyedRows, Rows
from tests.engines import bits_of

SAMPLERS = {
    "forest": lambda n, **more: en.RandomForestClassifier(n, random_state=0, **more),
    "extra trees": lambda n, **more: en.ExtraTreesClassifier(
        n, bootstrap=True, random_state=0, **more
    ),
    "bagging": lambda n, **more: en.BaggingClassifier(None, n, random_state=0, **more),
    "pasting": lambda n, **more: en.BaggingClassifier(
        None, n, max_samples=0.6, bootstrap=False, random_state=0, **more
    ),
    "own": lambda n, **more: en.EnsembleClassifier(n_estimators=n, random_state=0, **more),
}


def rare_class(n_rows, share, seed=0):
    random = np.random.default_rng(seed)
    y = random.random(n_rows) < share
    return random.normal(size=(n_rows, 4)) + 0.9 * y[:, None], y


@pytest.mark.parametrize("in_groups", [False, True])
@pytest.mark.parametrize("name", SAMPLERS)
def test_weight_on_a_rare_class_raises_its_recall(name, in_groups):
    """With 1,000 rare rows, a paired difference of recalls has a standard error under 0.015."""
    (X, y), (new, is_rare) = rare_class(1500, 0.08), rare_class(12_500, 0.08, 1)
    groups = np.arange(1500) // 3 if in_groups else None
    plain, weighted = (
        SAMPLERS[name](40).fit(X, y, weights, groups).predict(new[is_rare]).mean()
        for weights in (None, np.where(y, 12, 1))
    )
    assert weighted > plain + (0 if name == "pasting" else 0.04)  # which can only thin its sample


def test_a_class_of_one_percent_is_judged_out_of_bag_as_new_rows_are():
    """The out-of-bag recall rests on 200 rows, so 0.1 is three standard errors."""
    (X, y), (new, is_rare) = rare_class(20_000, 0.01), rare_class(200_000, 0.01, 1)
    forest = SAMPLERS["forest"](150, class_weight="balanced", min_samples_leaf=20).fit(X, y)
    counts = forest.oob_votes(X).counts[y]
    assert counts.sum(axis=1).min() > 0
    assert abs(counts.argmax(axis=1).mean() - forest.predict(new[is_rare]).mean()) < 0.1
    always_drawn = en.EnsembleClassifier(None, [en.randomizers.WeightedRows()], 20)
    always_drawn.set_params(random_state=0).fit(X, y, np.where(y, 100, 1))
    assert not always_drawn.oob_votes(X).counts[y].any()


def test_a_rows_chance_follows_its_weight_and_limits_count_it_once():
    X, y = rare_class(300, 0.5)
    weights = np.arange(300) % 3 * 1.5
    forest = SAMPLERS["forest"](300, min_samples_leaf=4).fit(X, y, weights)
    counts = forest.bag_counts()
    assert_allclose([counts[:, k::3].mean() for k in range(3)], [0, 1, 2], atol=0.03)
    alone = en.DecisionTreeClassifier(**forest[0].get_params()).fit(X, y, counts[0])
    assert alone.fingerprint() == forest[0].fingerprint()


@pytest.mark.parametrize("name", SAMPLERS)
def test_equal_weights_give_the_unweighted_trees(name):
    X, y = rare_class(60, 0.4)
    fits = (SAMPLERS[name](4).fit(X, y, weights) for weights in (None, np.full(60, 0.3)))
    assert len({fit.fingerprint() for fit in fits}) == 1


@pytest.mark.parametrize("name", SAMPLERS)
def test_groups_are_in_or_out_of_a_bag_as_a_whole(name):
    X, y = rare_class(60, 0.4)
    for weights in None, 1 + y:
        forest = SAMPLERS[name](20).fit(X, y, weights, [f"p{row % 20}" for row in range(60)])
        counts = pickle.loads(pickle.dumps(forest)).bag_counts().reshape(20, 3, 20)
        assert not np.ptp(counts, axis=1).any() and not counts.all()


def test_what_cannot_draw_whole_groups_refuses_them():
    X, y = rare_class(60, 0.4)
    own = [en.EnsembleClassifier(None, [one]) for one in (Rows(), BalancedRows(), KeyedRows())]
    for model in *own, en.IsolationForest():
        with pytest.raises(ValueError, match=r"single rows.*leave out groups"):
            model.fit(X, y, groups=np.arange(60) // 3)


def stump(X, y, **options):
    return en.DecisionTreeRegressor(max_depth=1, **options).fit(X, y)


def test_text_is_split_as_sets_where_each_level_has_rows_enough(engine):
    for n_each, least, is_exact in (5, 5, True), (4, 5, False), (4, 4, True):
        X, y = {"town": list("abcdef") * n_each}, [1, 0, 1, 0, 0, 1] * n_each
        assert (stump(X, y, min_samples_level=least).score(X, y) == 1) == is_exact


ORDER = ["low", "medium", "high"]
ORDERED = {
    "pandas": pd.DataFrame({"risk": pd.Categorical(ORDER * 9, ORDER, ordered=True)}),
    "polars": pl.DataFrame({"risk": ORDER * 9}, schema={"risk": pl.Enum(ORDER)}),
    "arrow": pa.table({"risk": pa.DictionaryArray.from_arrays([0, 1, 2] * 9, ORDER, ordered=True)}),
}


@pytest.mark.parametrize("as_sets", ["from_dtype", ["risk"], None])
@pytest.mark.parametrize("library", ORDERED)
def test_a_declared_order_is_kept(library, as_sets):
    tree = en.DecisionTreeRegressor(monotonic_cst={"risk": 1}, categorical_features=as_sets)
    assert tree.fit(ORDERED[library], [0, 10, 20] * 9).predict({"risk": ORDER}).tolist() == [
        0,
        10,
        20,
    ]


def test_a_constraint_on_plain_text_is_refused_unless_it_has_two_levels():
    with pytest.raises(ValueError, match="make it an ordered category"):
        stump({"risk": ORDER}, [0, 1, 2], monotonic_cst=[1])
    X = {"smokes": ["no", "yes"]}
    assert stump(X, [0, 1], monotonic_cst=[1]).predict(X).tolist() == [0, 1]
    assert stump(X, [1, 0], monotonic_cst=[1]).predict(X).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("as_sets", ["from_dtype", None])
def test_out_of_bag_rows_fare_as_new_ones_where_levels_are_rare(as_sets):
    """Most levels have one or two rows. An R² on 3,000 rows has a standard error of 0.015."""
    random = np.random.default_rng(0)
    level = np.sort(random.integers(2500, size=6000))[random.permutation(6000)]
    X = pd.DataFrame({"postcode": [f"p{code:04}" for code in level]})
    y = level / 1000 + random.normal(size=2500)[level]
    forest = en.RandomForestRegressor(
        60, categorical_features=as_sets, oob_score=True, random_state=0
    )
    forest.fit(X[:3000], y[:3000])
    assert abs(forest.oob_score_ - forest.score(X[3000:], y[3000:])) < 0.06


@pytest.mark.parametrize("kind", ["str", "category"])
@pytest.mark.parametrize(
    "method", [en.RandomForestRegressor, en.IsolationForest, en.RandomTreesEmbedding]
)
def test_text_that_occurs_once_is_not_stored(method, kind):
    mails = pd.Series([f"person{k}@example.org" for k in range(30)] + ["shared"] * 2, dtype=kind)
    model = method(3).fit({"mail": mails, "age": np.arange(32)}, np.arange(32.0))
    assert model.categories_[0] == ["shared"] and b"example" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.5", " 3", "-1e3", "?", "NA"], [12.5, 3, -1000, np.nan, np.nan]),
        (["1", 2.5, None], [1, 2.5, np.nan]),
        (["1970-01-02", "1970-01-01 00:01", "1970-02", ""], [86400, 60, 31 * 86400, np.nan]),
        (["00:01", "01:00:30"], [60, 3630]),
        (["007", "12", "3"], [0, 1, 2]),
        (["12345678901234567890", "1"], [1, 0]),
        (["1", "2", "5+"], [0, 1, 2]),
    ],
)
def test_numbers_and_dates_as_text_are_read_as_what_they_are(cells, values):
    for X in {"v": cells}, [[cell] for cell in cells]:
        assert_array_equal(stump(X, range(len(cells))).encode(X)[:, 0], values)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("{},5", "to_numeric"),
        ("${},200", "to_numeric"),
        ("{}%", "to_numeric"),
        ("{}/01/2021", "to_datetime"),
    ],
)
def test_quantities_that_cannot_be_read_for_certain_are_refused_unless_declared(form, words):
    frame = pd.DataFrame({"v": [form.format(k) for k in range(1, 13)] * 2})
    with pytest.raises(ValueError, match=f"'v' of X holds .* as text.*{words}"):
        stump(frame, range(24))
    for model in (
        stump(frame.astype("category"), range(24)),
        stump(frame, range(24), categorical_features=["v"]),
    ):
        assert len(model.categories_[0]) == 12


@pytest.mark.parametrize("index", [None, "id"])
def test_the_index_of_pandas_in_an_arrow_table_is_no_feature(index):
    frame = pd.DataFrame({"x": [3.0, 1, 2]}, pd.Index([5, 0, 9], name=index))
    table = pa.Table.from_pandas(frame)
    model = stump(table, [1, 0, 1])
    assert list(model.feature_names_in_) == ["x"]
    assert model.predict(table).tolist() == model.predict(frame).tolist() == [1, 0, 1]
    assert en.permutation_importance(
        model, table, [1, 0, 1], scoring=type(model).score
    ).feature_names == ("x",)


@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, lambda f: f.to_dict("records")[0]],
)
def test_times_with_a_zone_and_times_without_are_not_mixed_up(convert):
    naive = pd.DataFrame({"at": pd.date_range("2021-06-01", periods=4, freq="h")})
    local, utc = (
        naive.assign(at=naive["at"].dt.tz_localize(zone)) for zone in ("Asia/Tokyo", "UTC")
    )
    for fitted, given, words in (naive, local, "with a zone"), (local, naive, "without a zone"):
        with pytest.raises(ValueError, match=f"'?at'?.* has times {words}"):
            stump(fitted, range(4)).predict(convert(given))
    for fitted, given in (naive, utc), (utc, naive), (local, utc):
        assert (
            stump(fitted, range(4)).encode(convert(given))[0, 0]
            == dt.datetime(2021, 6, 1, tzinfo=dt.UTC).timestamp()
        )


def test_another_spelling_of_a_category_is_that_category_unless_two_fit():
    model = stump({"v": ["North", "a", "A"]}, range(3))
    assert_array_equal(
        model.encode({"v": [" north ", "NORTH", "a ", "a"]})[:, 0], [1, 1, np.nan, 2]
    )


def test_importances_rank_the_signal_of_a_rare_class_first():
    X, y = rare_class(6000, 0.03)
    X[:, 1:] = np.random.default_rng(1).normal(size=(6000, 3))
    forest = en.RandomForestClassifier(30, min_samples_leaf=50, random_state=0).fit(
        X[:3000], y[:3000]
    )
    by_accuracy = en.permutation_importance(forest, X[3000:], y[3000:], scoring="accuracy")
    assert not by_accuracy.importances.any()
    held_out = en.permutation_importance(forest, X[3000:], y[3000:])
    for found in held_out, en.oob_permutation_importance(forest, X[:3000], y[:3000]):
        assert found.importances_mean[0] > 3 * np.abs(found.importances_mean[1:]).max()


def test_out_of_bag_importances_use_the_weights_of_the_fit_or_ask_for_them():
    X, y = rare_class(80, 0.4)
    weights = np.arange(80) % 4
    for function in en.oob_permutation_importance, en.oob_impurity_importance:
        forest = SAMPLERS["forest"](9).fit(X, y, weights)
        found = function(forest, X, y).importances
        assert_array_equal(found, function(forest, X, y, sample_weight=weights).importances)
        assert (found != function(forest, X, y, sample_weight=1).importances).any()
        with pytest.raises(ValueError, match="pass them as sample_weight"):
            function(forest.set_params(weighted_draws=False).fit(X, y, weights), X, y)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_dropping_the_row_of_a_rare_level_changes_only_members_that_held_it(splitter):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"town": ["b", *random.choice(list("acde"), 59)], "x": random.random(60)})
    y = random.normal(size=60)
    model = en.EnsembleRegressor(
        en.DecisionTreeRegressor(splitter=splitter), [KeyedRows()], 12, random_state=0
    )
    whole = model.fit(X, y, ids=range(60))[:]
    is_same = en.diff(whole, model.fit(X[1:], y[1:], ids=range(1, 60))).same
    assert_array_equal(is_same, whole.bag_counts()[:, 0] == 0)


def test_a_member_on_drawn_columns_numbers_its_own():
    X = pd.DataFrame(np.random.default_rng(0).integers(4, size=(50, 4)), columns=list("abcd"))
    tree = en.DecisionTreeRegressor(categorical_features=["d"], monotonic_cst={"c": 1})
    bagging = en.BaggingRegressor(tree, 8, max_features=2, random_state=0).fit(X, X.sum(axis=1))
    for own, columns, rows in zip(
        bagging.estimators_, bagging.estimators_features_, bagging.estimators_samples_, strict=True
    ):
        again = type(own)(**own.get_params()).fit(
            X.iloc[:, columns], X.sum(axis=1), np.bincount(rows, minlength=50)
        )
        assert again.categories_ == own.categories_
        assert again.monotonic_cst == (columns == 2).tolist()


def test_rare_and_new_categories_are_outliers_and_are_given_as_the_reason():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"pay": random.choice(["card", "cash", "transfer"], 2000), "sum": random.normal(size=2000)}
    )
    X.loc[:3, "pay"] = "cheque"
    forest = en.IsolationForest(random_state=0).fit(X)
    rows = {"pay": ["card", "cash", "transfer", "cheque", "coupon"], "sum": [0.0] * 5}
    assert forest.predict(rows).tolist() == [1, 1, 1, -1, -1]
    reasons = en.contributions(forest, {"pay": ["cheque", "cash"], "sum": [0.0, 9.0]})
    assert reasons.values.argmin(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_absolute_error_splits_mostly_equal_targets_evenly(weighted, monkeypatch):
    random = np.random.default_rng(0)
    X, y = (
        random.normal(size=(1500, 2)),
        (random.random(1500) < 0.1) * random.gamma(2, 9, 1500) + 0.1,
    )
    weights, found = random.uniform(0.5, 2, 1500) if weighted else None, []
    for engine in "numpy", "numba":
        monkeypatch.setenv("ENSEMBLES_ENGINE", engine)
        tree = en.DecisionTreeRegressor(criterion="absolute_error", random_state=0).fit(
            X, y, weights
        )
        assert tree.get_depth() < 60 and tree.score(X, y) == 1
        found.append(bits_of(tree))
    assert found[0] == found[1]
