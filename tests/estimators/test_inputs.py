"""What X and y may be, and what is refused."""

import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import ensembles as en
from ensembles.engine.kernels.compiling import INTERPRETED
from ensembles.randomizers import GroupRows
from tests.estimators.kinds import CLASSIFIERS, KINDS, PREDICTORS, answers, data, each, make


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), float, offset=1).reshape(array.shape)


FORMS = [
    np.ndarray.tolist,
    np.asfortranarray,
    read_only,
    unaligned,
    lambda array: np.repeat(array, 2, axis=0)[::2],
    lambda array: array[::-1].copy()[::-1],
    *(lambda array, kind=kind: array.astype(kind) for kind in ("i1", "i8", "f2", "f4", ">f8", "O")),
]
TABLES = [sparse.csr_matrix, sparse.coo_array, sparse.dok_array, pd.DataFrame, pl.DataFrame]


def compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("ensembles.engine.kernels.")]
    kernels = [k for module in modules for k in vars(module).values() if hasattr(k, "signatures")]
    assert kernels or INTERPRETED
    return {kernel.__name__: len(kernel.signatures) for kernel in kernels}


@each(KINDS)
def test_every_form_of_input_gives_the_same_model_and_compiles_nothing_new(kind):
    X, y = data(kind, n=30)
    X, y = np.round(X * 10) + 0.0, np.round(y) + 0.0
    weights = None if "neighbours" in kind else np.arange(30.0) % 3
    expected = answers(make(kind, 3).fit(X, y, weights), X)
    for form in FORMS:
        model = make(kind, 3).fit(form(X), form(y), None if weights is None else form(weights))
        assert_array_equal(answers(model, form(X)), expected)
    for form in TABLES:
        assert_array_equal(answers(make(kind, 3).fit(form(X), y, weights), form(X)), expected)
    assert [name for name, n_versions in compiled().items() if n_versions > 1] == []


def spoilt(array, value):
    array = array.astype(object if value is None or isinstance(value, str) else type(value))
    array.flat[3] = value
    return array


X, Y = data(n=20)
BAD_TABLES = [
    (X[:, 0], "X must be a table"),
    (X[None], "X must be a table"),
    (None, "X must be a table"),
    (X[:0], "X is empty"),
    (X[:, :0], "X is empty"),
    ([[1, 2, 3, 4], [1]], "X must have rows of one length"),
    (spoilt(X, np.inf), "X holds an infinite"),
    (spoilt(X, -np.inf), "X holds an infinite"),
    (spoilt(X, "high"), "must hold numbers|mixes text|holds text"),
    (spoilt(X, 1j), "X must hold real"),
    (sparse.csr_array((20, 2**31)), "X is sparse|the limit for each|X has 2147483648 features"),
]
BAD_TARGETS = [None, Y[:5], Y[:, None, None], *(spoilt(Y, v) for v in (np.nan, np.inf, None, "a"))]


@each(KINDS)
def test_bad_tables_are_refused_and_the_old_model_stays(kind):
    model = make(kind).fit(X, Y)
    before = model.fingerprint()
    for table, words in BAD_TABLES:
        if "neighbours" in kind and ("infinite" in words or "must hold" in words):
            continue  # a foreign learner is the judge of its cells
        with pytest.raises(ValueError, match=words):
            model.fit(table, Y)
        if words == "X is empty" and not len(table):
            assert not getattr(model, "predict", model.apply)(table).size
            continue
        with pytest.raises(ValueError, match=words):
            answers(model, table)
    with pytest.raises(ValueError, match=r"X has 3 features.* expecting 4"):
        answers(model, X[:, :3])
    assert model.fingerprint() == before


@each(PREDICTORS)
def test_bad_targets_are_refused(kind):
    for y in BAD_TARGETS + [Y + 0.5] * (kind in CLASSIFIERS):
        with pytest.raises(ValueError, match=r"\by\b"):
            make(kind).fit(X, y)


@each(KINDS)
def test_an_unfitted_model_says_so_and_is_truthy(kind):
    model = make(kind)
    assert model
    assert not [name for name in dir(model) if name[0] != "_" == name[-1] and hasattr(model, name)]
    for call in model.fingerprint, lambda: answers(model, X):
        with pytest.raises(ValueError, match="not fitted yet: call fit"):
            call()


OUT_OF_RANGE = {
    "estimator": ["tree", en.DecisionTreeClassifier, en.RandomTreesEmbedding(), 10],
    "randomizers": ["rows", [len], [en.randomizers.Rows]],
    "n_estimators": [0, 2.0, True, None, 2**31],
    "relative_switch_rate": [-0.1, 1, np.nan, "high"],
    "calibrate": ["yes", None],
    "costs": [3, {"no such class": 2}, {0: -1}, {0: np.nan}],
    "switching": ["flip", None],
    "group_size": [0, 1.5],
    "sample_fraction": [0, 1.1],
    "criterion": ["mae", None, ["gini"]],
    "splitter": ["worst"],
    "max_depth": [0, -1, 2.5, "3"],
    "min_samples_split": [1, 0.0, 1.5, None],
    "min_samples_leaf": [0, 1.5, np.nan],
    "min_weight_fraction_leaf": [-0.1, 0.6],
    "max_features": [0, 5, 0.0, 1.5, "auto", True],
    "max_leaf_nodes": [1, 2.0],
    "min_impurity_decrease": [-1, np.inf, np.nan],
    "class_weight": ["heavy", {0: -1}, {0: np.nan}, {"0": 2}, [{}, {}], {0: 0, 1: 0, 2: 0}],
    "bootstrap": ["yes", None],
    "max_samples": [0, -0.5, np.inf, np.nan, "all"],
    "bootstrap_features": [1],
    "sparse_output": [None],
    "categorical_features": ["all", [4], ["a"], [True]],
    "weighted_draws": [None, "yes"],
    "min_samples_level": [-1, 2.5, None],
    "monotonic_cst": [[1], [2, 0, 0, 0], "up"],
    "category_dropout": [-0.1, 1.5, "0.1", None],
    "honest": ["yes", None],
    "ccp_alpha": [-1, np.nan, "0"],
    "candidates": ["all", None],
    "grower": ["plain", dict],
    "voting": ["firm"],
    "oob_score": ["yes"],
    "theta": [0, [0], "rows"],
    "random_state": [-1, 0.5, "0", en.Theta(0)],
    "n_jobs": [0, 1.5],
    "verbose": [-1, "yes"],
    "warm_start": [None],
}


@each(KINDS)
def test_every_parameter_out_of_range_is_named_and_the_old_model_stays(kind):
    model = make(kind).fit(X, Y)
    good, before = model.get_params(deep=False), answers(model, X)
    for name in good:
        for value in OUT_OF_RANGE[name]:
            with pytest.raises((ValueError, TypeError), match=name.removesuffix("s")):
                model.set_params(**{name: value}).fit(X[:, ::-1], Y)
            assert_array_equal(answers(model.set_params(**good), X), before)


def test_a_fit_that_is_interrupted_half_way_leaves_the_old_model():
    class Tiring:
        source, calls = "rows", []

        def draw(self, stream, data):
            self.calls.append(1)
            if len(self.calls) > 5:
                raise KeyboardInterrupt
            return stream.integers(data.n_rows, size=9)

    model = make("patches").fit(X, Y)
    before = model.predict(X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(randomizers=[Tiring()]).fit(X[:, :2], Y + 5)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "c", "a"]),
        np.array(["b", "c", "a"], object),
        np.array([b"b", b"c", b"a"]),
        np.array([True, False, True]),
        np.array([-1.0, 7.0, 3.0]),
        np.array([2**63 + 1, 2**63, 5], np.uint64),
    ],
)
@each(["tree", "extra trees", "neighbours"])
def test_labels_come_back_as_they_were_given(kind, labels):
    model = make(kind, 41).fit(X, labels[Y])
    assert model.predict(X).dtype == labels.dtype
    assert_array_equal(model.predict(X), labels[Y])
    assert_array_equal(model.classes_, np.unique(labels))


CELLS = {
    "size": [1.5, None, 3.0, 0.5, 2.0, 4.0],
    "count": [3, 1, None, 2, 2, 7],
    "is_new": [True, None, False, True, False, False],
    "colour": ["red", "blue", None, "green", "red", "blue"],
    "grade": ["b", "a", "c", None, "a", "b"],
}
CODED = np.array(
    [CELLS["size"], CELLS["count"], CELLS["is_new"], [2, 0, None, 1, 2, 0], [1, 0, 2, None, 0, 1]],
    float,
).T
FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "category": lambda cells: pd.DataFrame(cells).astype({"colour": "category"}),
    "unsorted category": lambda cells: pd.DataFrame(cells).astype(
        {"grade": pd.CategoricalDtype(["z", "c", "b", "a"])}
    ),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow dictionary": lambda cells: pa.table(
        cells | {"colour": pa.array(cells["colour"]).dictionary_encode()}
    ),
    "arrow in pandas": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "records": lambda cells: pl.DataFrame(cells).to_dicts(),
    "polars category": lambda cells: pl.DataFrame(
        cells, schema_overrides={"colour": pl.Categorical, "grade": pl.Enum(["a", "b", "c"])}
    ),
}


@pytest.mark.filterwarnings("ignore:column 'colour'")
@pytest.mark.parametrize("form", FRAMES)
def test_a_frame_is_its_table_of_sorted_codes(form):
    y = np.arange(6)
    model, plain = (
        make("extra trees", 30, categorical_features=None).fit(t, y)
        for t in (FRAMES[form](CELLS), CODED)
    )
    assert model.fingerprint() == plain.fingerprint()
    assert model.feature_names_in_.tolist() == list(CELLS)
    assert not hasattr(plain, "feature_names_in_")

    new = {name: cells[:1] for name, cells in CELLS.items()} | {"colour": ["mauve"]}
    expected = plain.predict_proba([[1.5, 3, 1, np.nan, 1]])
    for other in FRAMES.values():
        assert_array_equal(model.predict_proba(other(new)), expected)
    assert_array_equal(model.predict_proba([[1.5, 3, True, "mauve", "b"]]), expected)


@pytest.mark.parametrize("form", ["dict", "pandas", "polars", "arrow", "records"])
def test_names_and_kinds_of_columns_are_checked(form):
    frame = FRAMES[form]
    model = make("forest").fit(frame(CELLS), np.arange(6) % 2)
    for cells, words in [
        (CELLS | {"id": range(6)}, r"unseen at fit time: \['id'\]"),
        (dict(list(CELLS.items())[1:]), r"missing: \['size'\]"),
        (CELLS | {"size": list("abcdef")}, "'size' of X holds text"),
        (CELLS | {"grade": list(range(6))}, "'grade' of X holds .*held text"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.predict(frame(cells))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "two columns named 'a'"),
        (pd.DataFrame({"a": ["x", 1]}), "'a' of X mixes text"),
        (pd.DataFrame({"a": [1, np.inf]}), "infinite"),
        ({"a": [1, 2], "b": [1]}, "same length"),
    ],
)
def test_bad_frames_are_refused(frame, words):
    with pytest.raises(ValueError, match=words):
        make("tree").fit(frame, [0, 1])


def test_a_text_column_that_was_all_missing_takes_text_later():
    frame = pd.DataFrame({"note": pd.Series([None, None, "late"], dtype="string"), "x": [0, 1, 1]})
    assert make("tree").fit(frame[:2], [0, 1]).predict(frame).tolist() == [0, 1, 1]


@pytest.mark.parametrize("dtype", ["category", "string", "Int64", "boolean"])
def test_targets_may_be_series_of_any_type(dtype):
    y = pd.Series(Y % 2, index=range(20, 0, -1)).astype(dtype)
    for target in y, y.to_frame(), pl.Series(y.tolist()):
        model = make("tree").fit(X, target)
        assert model.predict(X).tolist() == y.tolist()
        assert model.score(X, target) == 1
    with pytest.raises(ValueError, match="drop those rows"):
        make("tree").fit(X, y.mask(Y == 0))


def test_masked_cells_are_missing():
    masked = np.ma.masked_greater(X, 1)
    assert make("tree").fit(masked, Y).fingerprint() == (
        make("tree").fit(masked.filled(np.nan), Y).fingerprint()
    )


@each(KINDS)
def test_a_model_shares_no_memory_with_its_input(kind):
    table, y = X.copy(), Y.astype(float)
    model = make(kind).fit(table, y)
    assert_array_equal(table, X)
    before = answers(model, X)
    table[:], y[:] = 0, 0
    assert_array_equal(answers(model, X), before)


def test_names_that_mix_text_and_numbers_are_kept_and_checked():
    X, y = data()
    frame = pd.DataFrame(X, columns=["a", "b", 0, 1])
    model = make("forest").fit(frame, y)
    assert model.feature_names_in_.tolist() == ["a", "b", "0", "1"]
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame[[0, 1, "a", "b"]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (None, "not a NoneType"),
        ("table.csv", "not a str"),
        (pl.LazyFrame({"a": [1]}), "not a LazyFrame"),
        ({"a": 1, "b": [2]}, "or be one record"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_table_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        make("tree").fit(X, [0])


def test_groups_are_any_values_that_sort():
    (X, y), numbers = data(), np.arange(60) // 4
    model = en.EnsembleClassifier(None, [GroupRows()], 3, random_state=0)
    expected = model.fit(X, y, groups=numbers).fingerprint()
    days = pd.Series(pd.to_datetime(numbers, unit="D"))
    ids = [uuid.UUID(int=int(number)) for number in numbers]
    for groups in days, days.dt.date, days.dt.tz_localize("UTC"), ids, (numbers / 3).astype(object):
        assert model.fit(X, y, groups=groups).fingerprint() == expected
    for gap in days.where(numbers > 0), np.where(numbers, numbers, np.nan), [None, *ids[1:]]:
        with pytest.raises(ValueError, match="groups has a missing value"):
            model.fit(X, y, groups=gap)
    with pytest.raises(ValueError, match="values of one kind"):
        model.fit(X, y, groups=["a", *numbers[1:]])
