"""All targets give the library's answers, bit for bit, on the rows where that is hardest."""

import warnings
from functools import cache

import numpy as np
import pytest

import stats
from ensembles import export
from tests.exports.models import RECIPES, fitted
from tests.exports.programs import (
    FUSING,
    STRICT,
    hard_rows,
    needs,
    needs_gcc,
    run_c,
    run_node,
    run_python,
    taking_numbers,
)

# A case is a model's name and the options of its export.
CASES = {
    name.replace(" ", "_"): (name, {})
    for name in RECIPES
    if name not in ("embedding", "bagged forests", "two labels", "two numbers")
} | {
    "first_label": ("two labels", {"output": 0}),
    "second_label": ("two labels", {"output": 1}),
    "second_number": ("two numbers", {"output": 1}),
    "strict_level": ("forest", {"alpha": 0.001}),
    "bound": ("forest", {"rule": stats.stopping_rule(30, 3, 0.9, "bound")}),
    "polya": ("switching", {"rule": stats.stopping_rule(9, 2, 0.8, "polya")}),
}
WITHOUT_RULE = [case for case in CASES if "rule" not in CASES[case][1]]
ROTATED = ["rotation", "rotated_regression", "by_hand"]


@cache
def rows_of(name):
    return hard_rows(fitted(name), RECIPES[name][1])


@cache
def expected(case):
    name, options = CASES[case]
    estimator, X, output = taking_numbers(fitted(name)), rows_of(name), options.get("output")
    predicted = estimator.predict(X)
    answers = {"predict": predicted if output is None else predicted[:, output]}
    if not hasattr(estimator, "classes_"):
        return answers, None
    votes, shares = estimator.votes(X, output), estimator.predict_proba(X)
    with warnings.catch_warnings(action="ignore", category=stats.FewVotesWarning):
        answers["difficult"] = stats.binomial_test(votes, options.get("alpha", 0.05)).difficult
    answers["vote_counts"] = votes.counts
    answers["predict_proba"] = shares if output is None else shares[output]
    rule = options.get("rule") or stats.stopping_rule(len(votes.codes), len(votes.classes))
    early = estimator.predict_early(X, rule) if output is None else rule.apply(votes)
    return answers, (votes.classes, *early)


def c_program(folder, cases):
    """One program with all the headers. It answers each model's rows in turn, in doubles."""
    source, calls = "#include <stdio.h>\n", ""
    for case in cases:
        name, options = CASES[case]
        export(fitted(name), folder / f"{case}.h", **options)
        source += f'#include "{case}.h"\n' * 2
        more = f"""
            int counts[{case.upper()}_N_CLASSES], asked;
            double shares[{case.upper()}_N_CLASSES];
            put({case}_difficult(x)); put({case}_predict_early(x, &asked)); put(asked);
            {case}_vote_counts(x, counts); {case}_predict_proba(x, shares);
            for (int k = 0; k < {case.upper()}_N_CLASSES; k++) {{ put(counts[k]); put(shares[k]); }}
        """
        calls += f"""for (int row = 0; row < {len(rows_of(name))}; row++) {{
            double x[{case.upper()}_N_FEATURES];
            if (fread(x, sizeof x, 1, stdin) != 1) return 1;
            put({case}_predict(x)); {more if expected(case)[1] else ""} }}
        """
    put = "static void put(double value) { fwrite(&value, sizeof value, 1, stdout); }"
    return f"{source}{put}\nint main(void) {{ {calls} return 0; }}\n"


def c_answers(folder, source, cases, compiler):
    given = b"".join(rows_of(CASES[case][0]).tobytes() for case in cases)
    rest, tables = np.frombuffer(run_c(folder, source, compiler, given)), {}
    for case in cases:
        answers, early = expected(case)
        shape = len(answers["predict"]), 4 + 2 * len(early[0]) if early else 1
        table, rest = np.split(rest, [shape[0] * shape[1]])
        tables[case] = table.reshape(shape)
    assert len(rest) == 0
    return tables


def assert_c_agrees(case, table):
    answers, early = expected(case)
    if early is None:
        np.testing.assert_array_equal(table[:, 0], answers["predict"])
        return
    classes, early_labels, asked = early
    np.testing.assert_array_equal(classes[table[:, 0].astype(int)], answers["predict"])
    np.testing.assert_array_equal(table[:, 1], answers["difficult"])
    np.testing.assert_array_equal(classes[table[:, 2].astype(int)], early_labels)
    np.testing.assert_array_equal(table[:, 3], asked)
    np.testing.assert_array_equal(table[:, 4::2], answers["vote_counts"])
    np.testing.assert_array_equal(table[:, 5::2], answers["predict_proba"])


@pytest.fixture(scope="module")
def from_c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    return c_answers(folder, c_program(folder, CASES), CASES, [*STRICT, "-pedantic"])


@needs_gcc
@pytest.mark.parametrize("case", CASES)
def test_the_header_agrees_on_every_row(from_c, case):
    assert_c_agrees(case, from_c[case])


@needs_gcc
def test_rotations_agree_where_the_compiler_fuses_products(tmp_path):
    tables = c_answers(tmp_path, c_program(tmp_path, ROTATED), ROTATED, FUSING)
    for case in ROTATED:
        assert_c_agrees(case, tables[case])


@needs_gcc
def test_the_rows_would_show_a_rotation_that_rounds_otherwise(tmp_path):
    source, header = c_program(tmp_path, ["rotation"]), tmp_path / "rotation.h"
    weight = "rotation_double_(rotation_term_weight_(k))"
    fused = header.read_text().replace(f"z = z * {weight};", "")
    header.write_text(fused.replace("sum = sum + z;", f"sum = __builtin_fma(z, {weight}, sum);"))
    table = c_answers(tmp_path, source, ["rotation"], ["gcc", "-Wl,--no-as-needed", "-lm"])
    with pytest.raises(AssertionError):
        assert_c_agrees("rotation", table["rotation"])


def test_the_cases_cover_ties_early_stops_and_splits_on_being_missing():
    answers, (_, _, asked) = expected("forest")
    assert 0 < answers["difficult"].sum() < expected("strict_level")[0]["difficult"].sum()
    assert asked.min() < 15 < asked.max()
    assert (asked != expected("bound")[1][2]).any()
    top = np.sort(answers["predict_proba"])
    assert (top[:, -1] == top[:, -2]).any()
    answers = expected("mixed_leaves")[0]
    assert (answers["predict_proba"].argmax(1) != answers["vote_counts"].argmax(1)).any()
    assert -np.inf in fitted("tree").tree_.threshold


def test_the_cases_cover_large_sets():
    sizes = [fitted(name)._model.forest.set_sizes.max() for name in RECIPES if "sets" in name]
    assert min(sizes) > 1 and max(sizes) > 32


@pytest.fixture(scope="module")
def from_python(tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("python"), {}
    for case, (name, options) in CASES.items():
        if "rule" not in options:
            export(taking_numbers(fitted(name)), folder / f"{case}.py", **options)
            jobs[case] = str(folder / f"{case}.py"), rows_of(name)
    export(fitted("categories"), folder / "frame.py")
    return run_python(jobs | {"frame": (str(folder / "frame.py"), RECIPES["categories"][1])})


@pytest.mark.parametrize("case", WITHOUT_RULE)
def test_the_python_file_agrees_on_every_row_with_only_numpy(from_python, case):
    answers = expected(case)[0]
    assert from_python[case].keys() == answers.keys()
    for function, answer in answers.items():
        np.testing.assert_array_equal(from_python[case][function], answer, strict=True)


def test_the_python_file_codes_categories_with_only_numpy(from_python):
    shares = fitted("categories").predict_proba(RECIPES["categories"][1])
    np.testing.assert_array_equal(from_python["frame"]["predict_proba"], shares)


@pytest.fixture(scope="module")
def from_node(tmp_path_factory):
    folder, jobs = tmp_path_factory.mktemp("node"), {}
    for case in WITHOUT_RULE:
        name, options = CASES[case]
        export(taking_numbers(fitted(name)), folder / f"{case}.mjs", **options)
        jobs[case] = np.where(np.isnan(rows_of(name)), None, rows_of(name)).tolist()
    script = """
        result = {};
        for (const [name, rows] of Object.entries(given)) {
            const model = await import(`./${name}.mjs`);
            const ask = (answer) => answer && rows.map(answer);
            result[name] = {
                predict: ask(model.predict),
                predict_proba: ask(model.predictProba),
                vote_counts: ask(model.voteCounts),
                difficult: ask(model.difficult),
            };
        }
    """
    return run_node(folder, script, jobs)


@needs("node")
@pytest.mark.parametrize("case", WITHOUT_RULE)
def test_the_javascript_module_agrees_on_every_row(from_node, case):
    assert from_node[case] == {name: answer.tolist() for name, answer in expected(case)[0].items()}


@pytest.mark.parametrize("case", WITHOUT_RULE)
def test_onnx_runtime_agrees_on_every_row(tmp_path, case):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    (name, options), (answers, early) = CASES[case], expected(case)
    export(fitted(name), tmp_path / "model.onnx", **options)
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = 3  # which share out the trees, or the rows
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime.InferenceSession(tmp_path / "model.onnx", settings)
    for rows in slice(None), slice(1), slice(0):
        X = {"X": rows_of(name)[rows]}
        (predicted,) = session.run(["prediction"], X)
        if early is not None:
            predicted, (shares,) = early[0][predicted], session.run(["probabilities"], X)
            np.testing.assert_array_equal(shares, answers["predict_proba"][rows], strict=True)
        np.testing.assert_array_equal(predicted, answers["predict"][rows])
