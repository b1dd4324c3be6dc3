"""An export takes a column for what the library takes it for: by its name, and if it is a time."""

import json
import runpy
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ensembles as e
from ensembles.exports import running, write_export
from tests.exports.programs import needs, run_c, run_node

START = datetime(1969, 12, 31, 23, 59, 50, 123456)
STEPS = [timedelta(hours=7 * k, microseconds=333 * k) for k in range(24)]
TIMED = {
    "when": [START + step for step in STEPS],
    "clock": [(START + step).time() for step in STEPS],
    "span": STEPS,
}
TEXTS = {
    "when": [
        *("1970-01-03", "1970-01-03T10:00", "1970-01-03 10:00:01.25"),
        "1969-12-31T23:59:59.9999999",
        *("1970-01-03T01:00:00Z", "1970-01-03T01:00:00+05:30", "1970-01-03T23:00-0800", None),
    ],
    "clock": [
        *("00:00", "13:30:15", "23:59:59.000001", "12:00Z", "01:00+02:00", "09:00:00,5"),
        *("18:00-03", None),
    ],
}


@pytest.fixture(scope="module")
def timed():
    """Fitted on times in UTC, so that it takes them with any zone or with none."""
    in_utc = {name: [one.replace(tzinfo=UTC) for one in TIMED[name]] for name in ("when", "clock")}
    return e.ExtraTreesRegressor(9, random_state=0).fit(TIMED | in_utc, np.arange(24) % 7)


def module_of(estimator, folder):
    e.export(estimator, folder / "model.py")
    return runpy.run_path(str(folder / "model.py"))


def test_python_makes_the_same_seconds_of_every_form_of_time(tmp_path, timed):
    module, frame = module_of(timed, tmp_path), pd.DataFrame(TIMED)
    east = timezone(timedelta(hours=9))
    tables = [
        TIMED,
        frame,
        frame.to_dict("records"),
        frame.to_numpy(),
        pl.DataFrame(TIMED),
        pa.table(TIMED),
        frame.assign(when=frame["when"].dt.tz_localize(east)),
        frame.assign(when=frame["when"].dt.to_period("D")),
        frame.assign(when=frame["when"] + pd.Timedelta(999, "ns")),
        frame.mask(np.eye(24, 3, dtype=bool)),
        TIMED | {"when": np.array(TIMED["when"], "M8[D]"), "span": np.full(24, np.nan)},
        TEXTS | {"span": STEPS[:8]},
        {"when": date(1970, 1, 4), "clock": time(3, tzinfo=east), "span": np.timedelta64(5, "h")},
    ]
    for table in tables:
        np.testing.assert_array_equal(module["_table"](table), timed.encode(table))
        np.testing.assert_array_equal(module["predict"](table), timed.predict(table))


@pytest.mark.parametrize(
    "change", [{"when": 2015}, {"when": "3/1/1970"}, {"clock": START}, {"span": "1970-01-01"}]
)
def test_python_refuses_the_times_that_the_library_does(tmp_path, timed, change):
    record = {name: column[0] for name, column in TIMED.items()} | change
    for predict in timed.predict, module_of(timed, tmp_path)["predict"]:
        with pytest.raises(ValueError, match="holds"):
            predict(record)


@needs("node")
def test_javascript_makes_the_same_seconds_in_any_zone(tmp_path, timed, monkeypatch):
    monkeypatch.setenv("TZ", "America/Denver")
    e.export(timed, tmp_path / "model.mjs")
    with (tmp_path / "model.mjs").open("a") as file:
        file.write("export { numberOf };")
    script = """
        const { numberOf, predict } = await import("./model.mjs");
        const rows = given.when.map((when, k) => [when, given.clock[k], 3600.5]);
        rows.push([new Date(-1), null, null]);
        const bad = [[2015, 0], ["3/1/1970", 0], ["1970-02-30", 0], [new Date(NaN), 0],
            ["1970-01-01T25:00", 0], ["24:00", 1], [new Date(0), 1], ["1", 2]];
        const message = (cell) => { try { numberOf(...cell); } catch (e) { return e.message; } };
        result = [rows.map((row) => row.map(numberOf)), rows.map(predict), bad.map(message)];
    """
    seconds, predicted, messages = run_node(tmp_path, script, TEXTS)
    table = {
        "when": [*TEXTS["when"], "1969-12-31T23:59:59.999"],
        "clock": [*TEXTS["clock"], None],
        "span": [timedelta(seconds=3600.5)] * 8 + [None],
    }
    np.testing.assert_array_equal(np.array(seconds, float), timed.encode(table))
    assert predicted == timed.predict(table).tolist()
    assert all("but takes" in message for message in messages)


def test_the_header_and_onnx_say_which_number_to_pass(tmp_path, timed):
    onnx = pytest.importorskip("onnx")
    e.export(timed, tmp_path / "model.h")
    e.export(timed, tmp_path / "model.onnx")
    facts = {p.key: json.loads(p.value) for p in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert facts["times"] == {
        "when": "seconds since 1970-01-01T00:00:00Z",
        "clock": "seconds since midnight",
        "span": "seconds",
    }
    for j, (name, unit) in enumerate(facts["times"].items()):
        assert f'x[{j}] "{name}": {unit}\n' in (tmp_path / "model.h").read_text()


@pytest.mark.parametrize("order", [None, [30, 0, -2, 7]])
@pytest.mark.parametrize(
    ("file", "input"),
    [
        ("model.onnx", "float64"),
        *(pytest.param("model.h", one, marks=needs("gcc")) for one in ("float64", "float32")),
    ],
)
def test_a_category_that_is_a_number_is_passed_as_itself(tmp_path, file, input, order):
    doors = pd.Categorical([-2, 0, 7, 30, None] * 4, order, ordered=bool(order))
    tree = e.DecisionTreeRegressor().fit({"doors": doors}, [5, 9, 4, 8, 1] * 4)
    exported = write_export(tree, tmp_path / file, input=input)
    rows = np.array([[-2], [0], [-0.0], [7], [30], [np.nan], [1], [2]])
    run = running._run_onnx if file.endswith("x") else running._run_c
    arguments = (rows,) if file.endswith("x") else (exported._tables, rows)
    assert run(exported.path, *arguments).ravel().tolist() == [5, 9, 9, 4, 8, 1, 1, 1]


@needs("gcc")
def test_a_header_for_integers_finds_the_number_of_a_category_by_its_name(tmp_path):
    tree = e.DecisionTreeClassifier(categorical_features=[0])
    e.export(tree.fit([[300], [-2], [3]], [0, 1, 0]), tmp_path / "m.h", input="int16")
    source = """
        #include <stdio.h>
        #include "m.h"
        int main(void) {
            int16_t x = (int16_t)m_category(0, "-2", 2), other = 300;
            printf("%d %d %d", x, m_predict(&x), m_predict(&other));
        }
    """
    assert run_c(tmp_path, source) == b"-2 1 0"
    with pytest.raises(ValueError, match="cannot tell apart the categories"):
        e.export(tree, tmp_path / "m.h", input="uint8")


@needs("node")
def test_sets_of_words_and_of_numbers_and_a_declared_order(tmp_path):
    rng = np.random.default_rng(0)
    sizes = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
    frame = pd.DataFrame(
        {
            "town": rng.choice(list("abcdefg"), 60),
            "mode": rng.choice([30, 10, 2.5, 7], 60),
            "size": pd.Series(rng.choice(sizes.categories, 60), dtype=sizes),
        }
    )
    forest = e.RandomForestRegressor(3, categorical_features=list(frame), random_state=0)
    forest.fit(frame, rng.normal(size=60))
    rows = [*frame.to_dict("records"), {"town": "z", "mode": 1, "size": "huge"}]
    e.export(forest, tmp_path / "model.mjs")
    script = 'result = given.map((await import("./model.mjs")).predict);'
    assert run_node(tmp_path, script, rows) == forest.predict(rows).tolist()
    assert module_of(forest, tmp_path)["predict"](rows).tolist() == forest.predict(rows).tolist()


X = np.random.default_rng(0).normal(size=(30, 2))


def fitted_on(labels):
    return e.DecisionTreeRegressor().fit(pd.DataFrame(X, columns=labels), X[:, 0])


@pytest.mark.parametrize("labels", [["a", "b"], ["a", 7], [2005, 2000], [1, 0], [0, 1]], ids=str)
def test_python_finds_columns_by_labels_of_any_type(tmp_path, labels):
    tree, frame = fitted_on(labels), pd.DataFrame(X, columns=labels)
    predict, turned = module_of(tree, tmp_path)["predict"], frame.iloc[:, ::-1]
    for table in X, frame, turned.to_dict("list"), turned.to_dict("records"), pd.DataFrame(X):
        if table is not frame and isinstance(table, pd.DataFrame) and labels == [1, 0]:
            continue  # the library refuses a frame in another order
        np.testing.assert_array_equal(predict(table), tree.predict(table))
    np.testing.assert_array_equal(predict(turned), X[:, 0])


def test_python_finds_columns_in_every_table_with_names(tmp_path):
    predict = module_of(fitted_on(["a", "b"]), tmp_path)["predict"]
    turned, Row = pd.DataFrame({"b": X[:, 1], "a": X[:, 0]}), namedtuple("Row", "b a")
    for table in (
        turned.to_records(index=False),
        pa.table(turned),
        [Row(b, a) for a, b in X],
        [row for _, row in turned.iterrows()],
    ):
        np.testing.assert_array_equal(predict(table), X[:, 0])
    for table, message in [
        (pd.DataFrame(X, columns=[5, 6]), "lacks the columns"),
        (pd.DataFrame(X[:, [0, 1, 1]], columns=["a", "b", "a"]), "same name"),
        ([{"a": 1, "b": 2}, {"a": 1}], "same keys"),
    ]:
        with pytest.raises(ValueError, match=message):
            predict(table)
    with pytest.raises(ValueError, match="without column names"):
        module_of(fitted_on([0, 1]), tmp_path)["predict"]({"b": 1, "a": 2})


@needs("node")
@pytest.mark.parametrize(("fitted", "other"), [("+09:00", ""), ("", "+09:00")])
def test_exports_refuse_to_mix_times_with_and_without_a_zone(tmp_path, fitted, other):
    model = e.DecisionTreeRegressor().fit(
        {"at": [f"2021-06-01T0{h}:00{fitted}" for h in "12"]}, [1, 2]
    )
    right, wrong = f"2021-06-01T02:00{fitted}", f"2021-06-01T02:00{other}"
    predict = module_of(model, tmp_path)["predict"]
    assert predict({"at": right}).tolist() == [2]
    with pytest.raises(ValueError, match="a zone"):
        predict({"at": wrong})
    e.export(model, tmp_path / "model.mjs")
    script = """const { predict } = await import("./model.mjs");
        const answer = (at) => { try { return predict([at]); } catch (e) { return e.message; } };
        result = given.map(answer);"""
    answer, message = run_node(tmp_path, script, [right, wrong])
    assert answer == 2 and "a zone" in message
