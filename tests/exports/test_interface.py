"""Names stay text, inputs are checked, and what cannot be exported is refused."""

import json
import runpy
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensembles as e
import stats
from ensembles.exports.source import prefix_of
from tests.exports.programs import STRICT, needs, needs_gcc, run_c, run_node
from tests.io.models import CLASSES, FRAME, X, fitted
from tests.processes import finish, start

NASTY = sorted(
    [
        *('"); exit(3); ("', "'''", '"""', "*/ #error /*", "??/", "??=", "back\\", "a\nb\r"),
        *("", "nul\0", "nul\0tail", "é1", "\x01" + "7", "日本語😀", "\ud800", "${p} $$", "%s {0}"),
        *("</script>", "`\u2028", "__proto__", "constructor"),
    ]
)


def utf8(text):
    return text.encode("utf-8", "surrogatepass")


def exported(estimator, folder):
    e.export(estimator, folder / "model.py")
    return runpy.run_path(str(folder / "model.py"))


@pytest.fixture(scope="module")
def nasty():
    labels = np.array(NASTY * 2, object)
    frame = dict.fromkeys(NASTY, labels)
    return e.DecisionTreeClassifier(random_state=0).fit(frame, labels), frame


@needs_gcc
def test_names_stay_text_in_c(tmp_path, nasty):
    e.export(nasty[0], tmp_path / "model.h")
    assert (tmp_path / "model.h").read_text().isascii()
    source = """
        #include <stdio.h>
        #include "model.h"
        int main(void) {
            size_t n;
            double x[MODEL_N_FEATURES];
            for (int k = 0; k < MODEL_N_CLASSES; k++) {
                const char *name = model_feature_name(k, &n);
                for (int j = 0; j < MODEL_N_FEATURES; j++) x[j] = model_category(j, name, n);
                if (x[0] != k) return 1;
                fwrite(name, 1, n, stdout);
                name = model_class_name(model_predict(x), &n);
                fwrite(name, 1, n, stdout);
                putchar('|');
            }
            x[0] = model_category(0, "nul", 3), x[1] = model_category(-1, "", 0);
            if (x[0] != MODEL_N_CLASSES) return 2; /* the code of "other" */
            return x[1] == x[1] || model_class_name(MODEL_N_CLASSES, NULL);
        }
    """
    assert run_c(tmp_path, source) == b"".join(utf8(name) * 2 + b"|" for name in NASTY)


def test_names_stay_text_in_python(tmp_path, nasty):
    module = exported(nasty[0], tmp_path)
    assert list(module["FEATURE_NAMES"]) == list(module["CATEGORIES"][3]) == NASTY
    assert module["predict"](nasty[1]).tolist() == NASTY * 2


@needs("node")
def test_names_stay_text_in_javascript(tmp_path, nasty):
    e.export(nasty[0], tmp_path / "model.mjs")
    assert "</" not in (tmp_path / "model.mjs").read_text("ascii")
    script = """
        const { FEATURE_NAMES, predict } = await import("./model.mjs");
        const row = (cell) => Object.fromEntries(given.map((name) => [name, cell]));
        result = [FEATURE_NAMES, given.map((cell) => predict(row(cell)))];
    """
    assert run_node(tmp_path, script, NASTY) == [NASTY, NASTY]


def test_names_stay_text_in_onnx(tmp_path, nasty):
    onnx = pytest.importorskip("onnx")
    e.export(nasty[0], tmp_path / "model.onnx")
    facts = {p.key: json.loads(p.value) for p in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert facts["feature_names"] == facts["classes"] == NASTY
    assert facts["categories"] == dict.fromkeys(NASTY, NASTY)


def test_onnx_is_optional(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install onnx"):
        e.export(fitted("tree"), tmp_path / "model.onnx")


@needs("node")
def test_javascript_takes_arrays_and_objects_and_refuses_bad_rows(tmp_path):
    forest = fitted("categories")
    e.export(forest, tmp_path / "model.mjs")
    script = """
        const { predictProba } = await import("./model.mjs");
        result = [
            [null, "red", 1], [NaN, "red", true], { age: 1n, colour: "red", size: null, extra: 0 },
            [0.5, "mauve", 1], [0.5, null, 1],
            [1, "red"], ["one", "red", 1], [Infinity, "red", 1], [1, 2, 1], { size: 1 }, "abc",
        ].map((row) => { try { return predictProba(row); } catch (e) { return e.message; } });
    """
    found = run_node(tmp_path, script)
    shares = forest.predict_proba([[None, "red", 1], [0.5, None, 1]]).tolist()
    assert found[:5] == [shares[0]] * 3 + [shares[1]] * 2
    causes = "has 2 features", "string one", "finite", "takes text", '["colour","age"]', "an array"
    for cause, message in zip(causes, found[5:], strict=True):
        assert cause in message


@needs("node")
def test_categories_and_labels_that_are_not_text_reach_javascript(tmp_path):
    frame = pd.DataFrame({"n": [2**60, 2**60 + 1, 3, 3], "on": [True, True, True, False]})
    tree = e.DecisionTreeClassifier().fit(frame.astype("category"), [2**62 + 1, 5, 6, 7])
    e.export(tree, tmp_path / "model.mjs")
    script = """
        const { predict } = await import("./model.mjs");
        const rows = [[2n ** 60n, true], [2n ** 60n + 1n, true], [3, 1], [3n, false]];
        result = rows.map((row) => String(predict(row)));
    """
    assert run_node(tmp_path, script) == [str(2**62 + 1), "5", "6", "7"]


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-1, 0, 7], np.int8),
        np.array([1, 2, 2**64 - 1], np.uint64),
        np.array([-3, 0, 1e9], np.float32),
        np.array([b"a", b"b\xff", b"c'"]),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[ns]"),
        np.array([np.str_("a"), np.str_("b"), "c"], object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type_in_python(tmp_path, labels):
    tree = e.DecisionTreeClassifier().fit(X, labels[CLASSES])
    predicted = exported(tree, tmp_path)["predict"](X)
    np.testing.assert_array_equal(predicted, labels[CLASSES], strict=True)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("iris", "iris"), ("My forest-2.v1", "My_forest_2_v1"), ("3", "model_3"), ("*", "model")],
)
def test_the_prefix_follows_the_file_name(name, prefix):
    assert prefix_of(name) == prefix


@given(st.lists(st.integers(0, 200) | st.integers(0, 0x10FFFF)))
def test_any_file_name_gives_an_identifier_that_is_not_reserved(letters):
    prefix = prefix_of("".join(map(chr, letters)))
    assert prefix.isascii() and prefix.isidentifier()
    assert "__" not in f"_{prefix}_"


@needs_gcc
@pytest.mark.parametrize("name", ["rotation", "one class", "nothing to split"])
def test_a_header_compiles_alone_and_needs_no_library(tmp_path, name):
    header = tmp_path / '1 é"*.h'
    e.export(fitted(name), header)
    subprocess.run([*STRICT, "-fsyntax-only", "-x", "c", header], check=True)
    (tmp_path / "one.c").write_text(
        "double one(const double *x) { return model_1_u00e9_predict(x); }"
    )
    header = header.rename(tmp_path / "plain.h")
    flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-fPIC", "-shared", "-nostdlib"]
    command = [*STRICT, *flags, "-Wl,--no-undefined", "-include", header, "one.c"]
    subprocess.run(command, cwd=tmp_path, check=True)


@needs_gcc
def test_what_would_give_wrong_answers_does_not_compile(tmp_path):
    e.export(fitted("tree"), tmp_path / "a-b.h")
    e.export(fitted("forest"), tmp_path / "a_b.h")
    with pytest.raises(AssertionError, match="without -ffast-math"):
        run_c(tmp_path, '#include "a-b.h"\nint main(void) {}', [*STRICT, "-ffast-math"])
    with pytest.raises(AssertionError, match="redefinition"):
        run_c(tmp_path, '#include "a-b.h"\n#include "a_b.h"\nint main(void) {}')


def test_the_python_file_takes_tables_in_every_form(tmp_path):
    forest = fitted("categories")
    shares = exported(forest, tmp_path)["predict_proba"]
    frame = FRAME | {"colour": np.array(["mauve", *FRAME["colour"][1:]], object)}
    lists = {name: column.tolist() for name, column in frame.items()}
    rows = [list(row) for row in zip(*lists.values(), strict=True)]
    reordered = pd.DataFrame(frame).assign(extra=1).iloc[:, ::-1]
    for table in lists, rows, reordered, reordered.convert_dtypes(), pl.DataFrame(lists):
        np.testing.assert_array_equal(shares(table), forest.predict_proba(frame))
    assert shares(np.empty((0, 3))).shape == (0, 3)


def test_categories_that_are_not_text_reach_python(tmp_path):
    days = [date(2020, 1, 1), date(2020, 1, 2), date(2021, 1, 1)]
    frame = pd.DataFrame({"day": days * 2, "n": [5, 5, 5, 1.5, 1.5, np.inf]}, dtype="category")
    tree = e.DecisionTreeRegressor().fit(frame, np.arange(6))
    assert exported(tree, tmp_path)["predict"](frame).tolist() == list(range(6))
    tree.fit(pd.DataFrame({"band": pd.cut(X[:, 0], 3)}), CLASSES)
    with pytest.raises(TypeError, match="make it text or a number"):
        exported(tree, tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1.0, "red", 2.0], "rows by features"),
        ([[1.0, "red"]], "has 2 features"),
        ([[np.inf, "red", 2.0]], "infinite"),
        ([[1.0, 0, 2.0]], "takes such as 'blue'"),
        ([["big", "red", 2.0]], "big"),
        ({"size": [1.0]}, "lacks the columns"),
    ],
)
def test_the_python_file_refuses_bad_tables(tmp_path, table, message):
    with pytest.raises(ValueError, match=message):
        exported(fitted("categories"), tmp_path)["predict"](table)


BOUND = stats.stopping_rule(30, 3, method="bound")


def many_categories():
    words = {"a": [f"w{k}" for k in range(257)] * 3}
    return e.DecisionTreeRegressor(max_depth=1).fit(words, range(771))


class Contrary(e.DecisionTreeClassifier):
    def predict(self, X):
        return 2 - super().predict(X)


@pytest.mark.parametrize(
    ("make", "file", "options", "error", "message"),
    [
        (lambda: fitted("forest"), "m.c", {}, ValueError, "end the name in .h"),
        (lambda: fitted("two labels"), "m.h", {}, ValueError, "output="),
        (lambda: fitted("two labels"), "m.h", {"output": 2}, ValueError, "from 0 to 1"),
        (lambda: fitted("forest"), "m.h", {"alpha": 0}, ValueError, "alpha"),
        (lambda: fitted("forest"), "m.h", {"rule": stats.stopping_rule(5, 3)}, ValueError, "30, 3"),
        (lambda: fitted("forest"), "m.py", {"rule": 1}, ValueError, "only a C header"),
        (lambda: fitted("regression"), "m.h", {"rule": 1}, ValueError, "only a classifier"),
        (lambda: fitted("forest"), "m.h", {"input": "int8"}, ValueError, "uint8"),
        (lambda: fitted("forest"), "m.h", {"layout": "ifs"}, ValueError, "code"),
        (lambda: fitted("forest"), "m.h", {"missing": -1}, (TypeError, ValueError), "missing"),
        (lambda: fitted("forest"), "m.onnx", {"input": "float32"}, ValueError, "only a C header"),
        (lambda: fitted("forest"), "m.mjs", {"layout": "code"}, ValueError, "only a C header"),
        (lambda: fitted("forest"), "m.py", {"missing": False}, ValueError, "only a C header"),
        (lambda: fitted("rotation"), "m.h", {"input": "int16"}, ValueError, "export for float32"),
        (lambda: fitted("forest"), "m.h", {"input": "int16", "rule": BOUND}, ValueError, "anytime"),
        (many_categories, "m.h", {"input": "uint8"}, ValueError, "257 categories"),
        (lambda: fitted("embedding"), "m.h", {}, TypeError, "classifier or a regressor"),
        (lambda: fitted("bagged forests"), "m.py", {}, TypeError, "our trees"),
        (lambda: Contrary().fit(X, CLASSES), "m.py", {}, TypeError, "predict of its own"),
        (e.RandomForestClassifier, "m.h", {}, ValueError, "not fitted"),
    ],
)
def test_a_refused_export_leaves_the_old_file(tmp_path, make, file, options, error, message):
    (tmp_path / file).write_text("old")
    with pytest.raises(error, match=message):
        e.export(make(), tmp_path / file, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_users_own_stats_file_is_neither_run_nor_in_the_way(tmp_path):
    (tmp_path / "stats.py").write_text("raise SystemExit('the wrong stats')")
    script = """
import ensembles as e
X, y = e.datasets.load_sonar()
forest = e.RandomForestClassifier(9, max_depth=1).fit(X, y)
e.export(forest, "model.h")
print(e.experiments.grow_until_stable(forest, X, y, min_members=9, max_members=9).n_members)
"""
    assert finish(start(script, tmp_path)) == ["9"] and (tmp_path / "model.h").exists()
