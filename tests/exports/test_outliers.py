"""An exported isolation forest calls the same rows outliers, also those at the very limit."""

import runpy
from functools import cache

import numpy as np
import pytest

import ensembles as e
from ensembles.exports.tables import Outliers
from tests.exports.programs import STRICT, hard_rows, needs, needs_gcc, run_c, run_node
from tests.io.models import GAPS

X = np.round(GAPS[:81] * 100)  # a tenth of 80 is whole, so the limit is one row's own score


@cache
def case(contamination=0.1):
    """The forest, its rows, and their path lengths from its members."""
    forest = e.IsolationForest(7, max_samples=32, contamination=contamination, random_state=0)
    rows = np.round(hard_rows(forest.fit(X), X).clip(-30000, 30000))
    return forest, rows, sum(forest[t].predict(rows) for t in range(7)) / 7


def assert_agrees(predicted, scores, lengths, contamination=0.1):
    forest, rows, true_lengths = case(contamination)
    np.testing.assert_array_equal(predicted, forest.predict(rows))
    np.testing.assert_array_equal(lengths, true_lengths)
    np.testing.assert_allclose(scores, forest.score_samples(rows), rtol=1e-15)


def test_the_rows_lie_on_both_sides_of_the_limit_and_on_it():
    forest, rows, _ = case()
    assert set(np.sign(forest.decision_function(rows))) == {-1, 0, 1}


@pytest.mark.parametrize("contamination", [0.1, "auto"])
def test_python_agrees(tmp_path, contamination):
    forest, rows, _ = case(contamination)
    e.export(forest, tmp_path / "model.py")
    module = runpy.run_path(str(tmp_path / "model.py"))
    answers = [module[name](rows) for name in ("predict", "score_samples", "path_length")]
    assert_agrees(*answers, contamination)


@needs("node")
def test_javascript_agrees(tmp_path):
    forest, rows, _ = case()
    e.export(forest, tmp_path / "model.mjs")
    script = """
        const { predict, scoreSamples, pathLength } = await import("./model.mjs");
        result = [predict, scoreSamples, pathLength].map((answer) => given.map(answer));
    """
    assert_agrees(*run_node(tmp_path, script, np.where(np.isnan(rows), None, rows).tolist()))


def test_onnx_runtime_agrees(tmp_path):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    forest, rows, _ = case()
    e.export(forest, tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    assert_agrees(*session.run(["prediction", "score_samples", "path_length"], {"X": rows}))


def from_c(folder, forest, rows, kind, definitions="", **options):
    """The predictions, scores, path lengths, and the bound on their error."""
    e.export(forest, folder / "m.h", **options)
    source = f"""{definitions}
        #include <stdio.h>
        #include "m.h"
        int main(void) {{
            {kind} x[M_N_FEATURES];
            while (fread(x, sizeof x, 1, stdin) == 1) {{
                double out[] = {{m_predict(x), m_path_length(x), M_TYPICAL_LENGTH, M_MAX_ERROR}};
                fwrite(out, sizeof out, 1, stdout);
            }}
        }}
    """
    output = run_c(folder, source, [*STRICT, "-pedantic"], rows.tobytes())
    predicted, lengths, typical, bound = np.frombuffer(output).reshape(-1, 4).T
    return predicted, -(2 ** (-lengths / typical)), lengths, bound[0]


@needs_gcc
def test_a_header_agrees(tmp_path):
    forest, rows, _ = case()
    assert_agrees(*from_c(tmp_path, forest, rows, "double")[:3])


@needs_gcc
def test_a_header_for_integers_raises_no_alarm_that_the_library_does_not(tmp_path):
    forest, rows, true_lengths = case()
    given = np.nan_to_num(rows, nan=32767).astype(np.int16)
    options = {"input": "int16", "layout": "code", "definitions": "#define M_MISSING 32767"}
    predicted, _, lengths, bound = from_c(tmp_path, forest, given, "int16_t", **options)
    assert np.abs(lengths - true_lengths).max() <= bound < 2e-4
    below = Outliers.of(forest._model).normal_length - true_lengths
    is_sure = (forest.predict(rows) == 1) | (below > 3 * bound)
    np.testing.assert_array_equal(predicted[is_sure], forest.predict(rows)[is_sure])
    assert is_sure.mean() > 0.99


@needs_gcc
def test_trees_without_a_split_find_no_outlier(tmp_path):
    rows = np.ones((9, 2), np.uint8)
    forest = e.IsolationForest(7).fit(rows)
    assert (from_c(tmp_path, forest, rows, "uint8_t", input="uint8")[0] == 1).all()


def test_a_member_is_a_regressor_and_samples_of_one_row_are_refused(tmp_path):
    forest, rows, _ = case()
    e.export(forest[3], tmp_path / "model.py")
    predict = runpy.run_path(str(tmp_path / "model.py"))["predict"]
    np.testing.assert_array_equal(predict(rows), forest[3].predict(rows))
    with pytest.raises(ValueError, match="larger max_samples"):
        e.export(e.IsolationForest(2, max_samples=1).fit(X), tmp_path / "model.py")
