"""Tables as people have them: names, records, dates, text, and sparse rows."""

import collections
import copy
import datetime as dt
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import ensembles as en
from ensembles.model.holder import model_of

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 50))
Y = 3 * A


def fitted(X, y=Y, **params):
    return en.RandomForestRegressor(5, random_state=0, **params).fit(X, y)


def tree(X, **params):
    return en.DecisionTreeRegressor(random_state=0, **params).fit(X, np.arange(len(X)))


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


ORDERED = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "structured": lambda cells: pd.DataFrame(cells).to_records(index=False),
}
UNORDERED = {
    "dict": dict,
    "records": lambda cells: pd.DataFrame(cells).to_dict("records"),
    "named tuples": lambda cells: list(pd.DataFrame(cells).itertuples(index=False)),
    "series": lambda cells: [row for _, row in pd.DataFrame(cells).iterrows()],
}


@pytest.mark.parametrize("form", ORDERED | UNORDERED)
def test_columns_in_another_order_are_matched_or_refused(form):
    model = fitted((ORDERED | UNORDERED)[form]({"a": A, "b": B}))
    expected = fitted(np.c_[A, B]).predict(np.c_[A, B])
    for table in ORDERED.values():
        assert_array_equal(model.predict(table({"a": A, "b": B})), expected)
        with pytest.raises(ValueError, match="another order"):
            model.predict(table({"b": B, "a": A}))
    for table in UNORDERED.values():
        assert_array_equal(model.predict(table({"b": B, "a": A})), expected)
        with pytest.raises(ValueError, match=r"missing: \['a'\]"):
            model.predict(table({"b": B, "c": A}))


@pytest.mark.parametrize(
    "names",
    [[0, 1], [1, 0], [2000, 2005], [("x", 1), ("x", 2)], pd.date_range("2020", periods=2)],
    ids=str,
)
def test_names_of_any_type_are_checked(names):
    frame = pd.DataFrame({names[0]: A, names[1]: B})
    model = fitted(frame)
    assert_array_equal(model.predict(frame), model.predict(np.c_[A, B]))
    assert_array_equal(model.predict({names[1]: B[0], names[0]: A[0]}), model.predict(frame[:1]))
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame.iloc[:, ::-1])


PETS = {"kilos": [4.0, 30.0, None, 25.0], "sound": ["miaow", "woof", "miaow", None]}


def test_encode_shows_what_the_trees_see():
    model = fitted(PETS, [0, 1, 0, 1])
    assert model.categories_ == [None, ["miaow", "woof"]]
    assert_array_equal(model.encode(PETS), [[4, 0], [30, 1], [np.nan, 0], [25, np.nan]])
    X = np.c_[A, B]
    assert not np.shares_memory(fitted(X).encode(X), X)


@pytest.mark.parametrize("kilos", [4, 4.5, True, None, np.nan, np.float16(3), pd.NA])
@pytest.mark.parametrize("sound", ["woof", np.str_("woof"), None, np.nan, pd.NA])
def test_one_record_is_a_table_of_one_row(kilos, sound, no_warnings):
    model, record = fitted(PETS, [0, 1, 0, 1]), {"sound": sound, "kilos": kilos}
    expected = [[np.nan if pd.isna(kilos) else kilos, np.nan if pd.isna(sound) else 1]]
    for X in record, [record], collections.OrderedDict(record):
        assert_array_equal(model.encode(X), expected)


@pytest.mark.parametrize(
    ("X", "words"),
    [
        ({"kilos": "four", "sound": "woof"}, "'kilos' of X holds text"),
        ({"kilos": 4, "sound": 1}, "held text at fit time"),
        ({"kilos": 10**400, "sound": "woof"}, "'kilos' of X must hold numbers"),
        ({"kilos": np.inf, "sound": "woof"}, "infinite"),
        ({"kilo": 4, "sound": "woof"}, r"missing: \['kilos'\]"),
        ([{"kilos": 4, "sound": "woof"}, {"kilos": 4}], r"records 0 and 1 .*\['sound'\]"),
        ([{"kilos": 4, "sound": "woof"}, [4, "woof"]], "row 1 of X is a list"),
    ],
)
def test_bad_records_are_refused(X, words):
    with pytest.raises(ValueError, match=words):
        fitted(PETS, [0, 1, 0, 1]).predict(X)


def test_records_need_a_model_with_names():
    with pytest.raises(ValueError, match="fitted without column names"):
        fitted(np.c_[A, B]).predict({"b": 1, "a": 2})


def test_a_column_that_is_mostly_unseen_is_warned_of(no_warnings):
    model = fitted(PETS, [0, 1, 0, 1])
    with pytest.warns(UserWarning, match="'sound' of X: 2 of 3 values, such as 'Wau'"):
        model.predict(PETS | {"sound": ["Wau", "Miau", "woof", None]})
    with pytest.warns(UserWarning, match="'Wau'"):
        model.predict({"kilos": 1, "sound": "Wau"})
    model.predict(PETS | {"sound": ["moo", "miaow", "woof", None]})


DAYS = [dt.date(2020, 1, 1) + dt.timedelta(days) for days in range(101)]


def test_the_next_day_is_predicted_like_the_last(tmp_path):
    model = tree(pd.DataFrame({"day": pd.to_datetime(DAYS[:100])}))
    en.save(model, tmp_path / "m.npz")
    for twin in model, en.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model)):
        for day in DAYS[100], "2020-04-10", np.datetime64("2020-04-10"):
            assert twin.predict({"day": day}) == twin.predict([[day]]) == 99
    for wrong in 20200410, "10/04/2020", dt.timedelta(3), dt.time(3):
        with pytest.raises(ValueError, match="'day' of X is one of dates, but holds"):
            model.predict({"day": wrong})
    with pytest.raises(ValueError, match="is one of dates"):
        model.predict(np.array([[2020.0]]))
    with pytest.raises(ValueError, match="'day' of X holds dates"):
        fitted({"day": A}).predict({"day": [None, DAYS[0]]})


TIMES = {
    "moments": (
        [
            dt.datetime(2001, 9, 9, 1, 46, 40, 123456),
            None,
            dt.datetime(1969, 12, 31, 23, 59, 58, 250000),
        ],
        [10**9 + 0.123456, np.nan, -1.75],
    ),
    "zoned": (
        [None, dt.datetime(1970, 1, 1, 3, tzinfo=dt.timezone(dt.timedelta(hours=2)))],
        [np.nan, 3600],
    ),
    "days": ([dt.date(1970, 1, 3), None], [172800, np.nan]),
    "clock": ([dt.time(1, 0, 1, 500000), None], [3601.5, np.nan]),
    "durations": ([dt.timedelta(1, 2), None, -dt.timedelta(0, 0.5)], [86402, np.nan, -0.5]),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_are_the_same_seconds_from_every_library(kind):
    cells, expected = TIMES[kind]
    tables = [form({"t": cells}) for form in (pd.DataFrame, pl.DataFrame, pa.table)]
    tables += [tables[2].to_pandas(types_mapper=pd.ArrowDtype), tables[0].astype(object)]
    tables += [[{"t": cell} for cell in cells], [[cell] for cell in cells]]
    if kind in ("moments", "zoned", "durations"):
        tables.append(tables[0]["t"].dt.as_unit("ns").to_frame())
    for X in tables:
        assert_array_equal(tree(X).encode(X)[:, 0], expected)
    if kind != "durations":
        text = {"t": [cell and cell.isoformat() for cell in cells]}
        assert_array_equal(tree(tables[0]).encode(text)[:, 0], expected)


def test_a_period_is_its_start_and_months_are_no_duration():
    X = pd.DataFrame({"t": pd.period_range("1970-01", periods=2, freq="M")})
    assert tree(X).encode(X).tolist() == [[0], [31 * 86400]]
    with pytest.raises(ValueError, match="no fixed length"):
        tree(np.ones((2, 1), "m8[M]"))


def test_declared_categories_are_found_in_every_library():
    cells, order = ["low", "high", None, "mid"], ["low", "mid", "high"]
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(cells, order, ordered=True),
            "zip": pd.Categorical([7, 3, 7, None]),
        }
    )
    arrow = pa.Table.from_pandas(frame)
    polars = pl.DataFrame(
        {"grade": cells, "zip": ["7", "3", "7", None]},
        {"grade": pl.Enum(order), "zip": pl.Categorical},
    )
    chunked = pa.concat_tables([arrow[:1], arrow[1:]])
    for X in frame, arrow, chunked, arrow.to_pandas(types_mapper=pd.ArrowDtype), polars:
        model = tree(X, categorical_features="from_dtype")
        assert model.categories_[0] == order and model_of(model).schema.set_columns == (1,)
        assert_array_equal(model.encode(X), [[0, 1], [2, 0], [np.nan, 1], [1, np.nan]])


def test_sparse_rows_are_answered_in_little_memory():
    n, d = 60_000, 5_000
    X = sparse.coo_array((np.ones(n), (np.arange(n), np.arange(n) % 20)), (n, d))
    model = en.DecisionTreeRegressor().fit(X.tocsr()[:20], np.arange(20))
    model.predict(X.tocsr()[:2])
    tracemalloc.start()
    predicted, peak = model.predict(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(predicted, np.arange(n) % 20)
    assert peak < 50e6


def test_edits_of_fitted_attributes_are_refused():
    forest = en.RandomForestClassifier(30, oob_score=True, random_state=0).fit({"a": A}, A > 0)
    lists = forest.estimators_, forest.estimators_samples_, forest.categories_
    for items in lists:
        with pytest.raises(TypeError, match="cannot be changed"):
            items.extend(items[:1])
        with pytest.raises(TypeError, match="cannot be changed"):
            del items[0]
        assert type(items[:1]) is type(copy.copy(items)) is list
    regressor = en.RandomForestRegressor(30, oob_score=True, random_state=0).fit({"a": A}, Y)
    arrays = forest.classes_, forest.oob_decision_function_, forest.feature_names_in_
    for array in *arrays, regressor.oob_prediction_, forest[0].tree_.threshold:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = array[-1]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_of_one_row_is_read_as_that_row_of_a_longer_one(form):
    frame = pd.DataFrame(
        {
            "text": ["a", "b", None, "a"],
            "kind": pd.Categorical(["x", None, "y", "y"]),
            "single": np.array([0.1, np.nan, 3, 4], np.float32),
            "large": [2**60 + 1, 0, -1, 5],
            "nullable": pd.array([1, 2, 3, None], "Int64"),
            "flag": [True, False, True, True],
        }
    )
    model = en.DecisionTreeClassifier().fit(frame, [0, 1, 0, 1])
    alone = [model.encode(form(frame.iloc[[row]].reset_index(drop=True))) for row in range(4)]
    assert_array_equal(np.vstack(alone), model.encode(frame))
    with pytest.raises(ValueError, match="another order"):
        model.predict(form(frame.iloc[:1, ::-1]))
