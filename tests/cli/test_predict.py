"""`ensembles predict`, on models from the command and from Python."""

import csv
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import ensembles
from ensembles.cli import predict
from ensembles.cli.console import text_cell


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_a_line_for_each_row_with_columns_in_any_order(run, write, data, monkeypatch):
    monkeypatch.setattr(predict, "_CELLS_A_BLOCK", 35)
    run("fit classes.csv --out m.npz --trees 21")
    X = {"noise": np.zeros(41), "signal": np.linspace(-1, 1, 41), "colour": ["red"] * 41}
    write("new.csv", colour=X["colour"], extra=["?!"] * 41, signal=X["signal"], noise=X["noise"])
    outcome, model = run("predict m.npz new.csv"), ensembles.load("m.npz")
    rows, counts = outcome.rows, model.vote_counts(X)
    pvalues = [binomtest(int(no), 21).pvalue for no in counts[:, 0]]
    assert list(rows[0]) == [
        *("prediction", "votes_no", "votes_yes", "p_value", "difficult"),
        *("probability_no", "probability_yes"),
    ]
    assert column(rows, "prediction") == model.predict(X).tolist()
    assert column(rows, "votes_yes", int) == counts[:, 1].tolist()
    assert column(rows, "p_value", float) == pytest.approx(pvalues)
    assert column(rows, "difficult") == [str(p > 0.05).lower() for p in pvalues]
    assert set(column(rows, "difficult")) == {"true", "false"}
    assert run("predict m.npz new.csv --out p.csv").out == ""
    assert Path("p.csv").read_text() == outcome.out


def test_numbers_keep_every_digit(run, data):
    run("fit numbers.csv --out m.npz --trees 5")
    rows = run("predict m.npz numbers.csv").rows
    assert column(rows, "prediction", float) == ensembles.load("m.npz").predict(data[0]).tolist()


def test_the_training_rows_are_pointed_out(run, write, data):
    run("fit classes.csv --out m.npz --trees 9")
    write("new.csv", **data[0] | {"noise": -data[0]["noise"]})
    assert "training rows" in run("predict m.npz classes.csv").err
    other = run("predict m.npz new.csv")
    assert len(other.rows) == 80 and "training rows" not in other.err


def test_gaps_unseen_categories_and_line_numbers(run, data):
    run("fit classes.csv --out m.npz --trees 9")
    Path("new.csv").write_text("noise,signal,colour\nNA,NA,NA\n\n,,pink\n")
    outcome = run("predict m.npz new.csv --line-numbers")
    first, second = outcome.rows
    assert (first.pop("line"), second.pop("line")) == ("2", "4") and first == second
    assert "never saw 'pink'" in outcome.err
    Path("new.csv").write_text("noise,colour\n1,red\n")
    assert "'signal'" in run("predict m.npz new.csv").refusal


def test_the_missing_words_of_the_fit_still_hold(run, write):
    write("t.csv", x=[1, 2, 8, 9, -999] * 6, y=list("aabbb") * 6)
    run("fit t.csv --out m.npz --trees 9 --missing -999")
    write("new.csv", x=[-999, -998])
    assert column(run("predict m.npz new.csv").rows, "prediction") == ["b", "a"]


def test_after_a_fit_with_decimal_commas_a_point_may_set_off_thousands(run):
    Path("t.tsv").write_text("x\tz\ty\n" + "15\t0,5\tlow\n12.000\t0,5\thigh\n" * 10)
    run("fit t.tsv --out m.npz --trees 9 --method extra-trees")
    Path("new.tsv").write_text("x\tz\n12.000\t1\n")
    assert "--decimal" in run("predict m.npz new.tsv").refusal
    assert column(run("predict m.npz new.tsv --decimal comma").rows, "prediction") == ["high"]
    Path("new.csv").write_text("x,z\n12.000,1\n")
    assert column(run("predict m.npz new.csv").rows, "prediction") == ["low"]


def test_a_table_without_a_header_may_keep_its_target_and_dropped_columns(run, write, data):
    X, y, _ = data
    write("t.csv", header=False, y=y, id=np.arange(80), a=X["noise"], b=X["signal"])
    run("fit t.csv --out m.npz --trees 9 --target 1 --drop 2")
    write("new.csv", header=False, a=X["noise"], b=X["signal"])
    assert run("predict m.npz t.csv").rows == run("predict m.npz new.csv").rows


@pytest.mark.parametrize("header", [None, ["u", "v", "w"], ["0", "1", "2"]])
@pytest.mark.parametrize("width", [2, 3])
def test_a_model_from_python_without_names(run, write, data, header, width):
    X, y = np.column_stack([data[0]["noise"], data[0]["signal"]]), data[1] == "yes"
    model = ensembles.RandomForestClassifier(8, max_depth=2, random_state=0).fit(X, y)
    ensembles.save(model, "m.npz")
    columns = dict(zip(header or "abc", [*X.T, y * 1][:width], strict=False))
    write("new.csv", header=bool(header), **columns)
    rows = run("predict m.npz new.csv" + " --header" * (header == ["0", "1", "2"])).rows
    assert column(rows, "prediction") == list(map(str, model.predict(X)))
    write("new.csv", header=False, a=X[:, 0], b=X[:, 0], c=X[:, 0], d=X[:, 0])
    assert "4 columns" in run("predict m.npz new.csv").refusal


def test_a_model_from_python_with_names_and_a_category_called_na(run, write):
    X = {"region": ["NA", "EU", None, None] * 5, "size": [1.5] * 20}
    ensembles.save(ensembles.DecisionTreeClassifier().fit(X, list("abcc") * 5), "m.npz")
    write("new.csv", size=[1.5] * 3, region=["NA", "EU", "?"])
    assert column(run("predict m.npz new.csv").rows, "prediction") == ["a", "b", "c"]


def test_a_model_from_python_with_booleans(run, write):
    model = ensembles.DecisionTreeClassifier().fit({"on": [False, True], "x": [1, 1]}, ["a", "b"])
    ensembles.save(model, "m.npz")
    write("new.csv", on=["True", "FALSE", "1", "false"], x=[1] * 4)
    assert column(run("predict m.npz new.csv").rows, "prediction") == list("baba")


def test_several_outputs_and_an_embedding(run, data):
    X, labels, amounts = data
    for model, y in [
        (ensembles.ExtraTreesClassifier(7), np.column_stack([labels, X["colour"]])),
        (ensembles.ExtraTreesRegressor(7), np.column_stack([amounts, -amounts])),
    ]:
        ensembles.save(model.set_params(random_state=0).fit(X, y), "m.npz")
        rows = run("predict m.npz classes.csv").rows
        assert column(rows, "prediction_2") == list(map(str, model.predict(X)[:, 1]))
        assert ("votes_2_red" in rows[0]) == hasattr(model, "classes_")
    ensembles.save(ensembles.RandomTreesEmbedding(2).fit(X), "m.npz")
    assert "predicts nothing" in run("predict m.npz classes.csv").refusal


def test_formulas_reach_the_file_as_text(run, write):
    labels = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-1", "+", "-", 'a,"b"', "größer"]
    write("t.csv", x=np.arange(90) % 9 / 2, y=labels * 10)
    run("fit t.csv --out m.npz --trees 9")
    run("predict m.npz t.csv --out p.csv")
    header, *rows = csv.reader(Path("p.csv").read_text(encoding="utf-8").splitlines())
    assert [row[0] for row in rows[:9]] == ["'" + label for label in labels[:4]] + labels[4:]
    assert header[1:10] == [f"votes_{label}" for label in sorted(labels)]
    assert header[12:] == [f"probability_{label}" for label in sorted(labels)]


def test_no_piece_of_a_cell_is_a_formula_and_labels_stay_apart():
    labels = ["".join(signs) for n in range(5) for signs in product(" \t\r\n;,'\"=+-@A1", repeat=n)]
    cells = [cell for (cell,) in csv.reader(map(text_cell, labels))]
    assert len(set(cells)) == len(labels)
    for label, cell in zip(labels, cells, strict=True):
        assert cell.replace("'", "") == label.replace("'", "")
        for piece in re.findall(r'(?:^|[;\t\r\n])[ "]*([-+=@][^;\t\r\n]*)', cell):
            assert set(piece) <= set("+-") or (piece[0] in "+-" and set(piece[1:]) <= set("1,"))
