"""`predict` reads a table as `fit` did, and copies columns as they were written."""

import datetime
from pathlib import Path

import numpy as np
import pytest

import ensembles


def predictions(outcome):
    return [row["prediction"] for row in outcome.rows]


def fit(run, text, flags="", encoding="utf-8"):
    Path("t.csv").write_text(text, encoding=encoding)
    outcome = run(f"fit t.csv --out m.npz --trees 9 {flags}")
    assert outcome.status == 0, outcome.err


def predict(run, text, flags="", encoding="utf-8"):
    Path("new.csv").write_text(text, encoding=encoding)
    return run(f"predict m.npz new.csv {flags}")


def test_the_models_spelling_of_a_category(run):
    fit(run, "on,y\n" + "True,a\nFalse,b\n" * 10)
    outcome = predict(run, "on\nTRUE\nfalse\n")
    assert predictions(outcome) == ["a", "b"] and "taken as the model's" in outcome.err
    X = {"town": [" New\xa0York", "oslo", "Oslo"]}
    ensembles.save(ensembles.DecisionTreeClassifier().fit(X, list("abc")), "m.npz")
    outcome = predict(run, "town,x\nnew york,1\noslo,1\nOslo,1\n")
    assert predictions(outcome) == list("abc")
    assert "may be the model's 'Oslo', 'oslo'" in predict(run, "town,x\nOSLO,1\n").err


def test_a_code_that_lost_its_zeros_is_the_models_category(run):
    fit(run, "zip,y\n" + "007,a\n012,b\n5,c\n" * 10, "--text zip")
    assert predictions(predict(run, "zip\n7\n12.0\n05\n")) == list("abc")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-16-le"])
def test_other_encodings_are_never_guessed(run, encoding):
    fit(run, "c,y\n" + "да,a\nнет,b\n" * 10, "--encoding cp1251", "cp1251")
    assert predictions(predict(run, "c\nда\nнет\n")) == ["a", "b"]
    assert "cp1252 or utf-16" in predict(run, "c\nда\nнет\n", encoding=encoding).refusal
    told = predict(run, "c\nда\nнет\n", f"--encoding {encoding}", encoding=encoding)
    assert predictions(told) == ["a", "b"]


@pytest.mark.parametrize(("form", "answer"), [("%d/%m/%Y", "2"), ("%m/%d/%Y", "1")])
def test_the_fit_settles_day_and_month(run, form, answer):
    days = (np.datetime64("2024-01-01") + np.arange(60)).tolist()
    fit(run, "day,y\n" + "".join(f"{day:{form}},{day.month}\n" for day in days))
    assert predictions(predict(run, "day\n01/02/2024\n")) == [answer]
    assert predictions(predict(run, "day\n10/02/2024\n", "--day-first")) == ["2"]
    assert "--day-first" in predict(run, "day\n01.02.2024\n").refusal


def test_a_code_for_missing_values_is_pointed_out(run, write):
    x = np.random.default_rng(0).normal(20, 5, 200).round(1)
    write("t.csv", x=np.where(np.arange(200) % 9, x, -200), skewed=np.exp(x).round(), y=x)
    said = run("fit t.csv --out m.npz --trees 5").err
    assert "-200 fills many cells of column 'x'," in said and said.count("fills") == 1
    assert "fills" not in run("fit t.csv --out m.npz --trees 5 --missing=-200").err


def test_the_models_decimal_mark(run):
    fit(run, "x;z;y\n" + "20,5;2;low\n9000,5;2;high\n" * 10, "--method extra-trees")
    assert predictions(predict(run, "20,250;2\n")) == ["low"]
    fit(run, "x;z;y\n" + "20.5;2;low\n9000.5;2;high\n" * 10, "--method extra-trees")
    assert predictions(predict(run, "20.250;2\n")) == ["low"]
    fit(run, "x,z,y\n" + "20.5,2,low\n9000.5,2,high\n" * 10, "--method extra-trees")
    assert predictions(predict(run, "20.250\t2\n")) == ["low"]
    assert "--decimal" in predict(run, "20.250;2\n").refusal  # semicolons suggest the other mark
    fit(run, "x;z;y\n" + "20;2;low\n9000;2;high\n" * 10)  # which shows no mark
    assert "--decimal" in predict(run, "20.250;2\n").refusal


@pytest.mark.parametrize("header", ["color,form", "colour,form"])
def test_a_renamed_header_is_no_row(run, header):
    fit(run, "colour,shape,y\n" + "red,round,a\nblue,square,b\n" * 10)
    assert "--header" in predict(run, f"{header}\nred,round\n").refusal
    assert "lacks" in predict(run, f"{header}\nred,round\n", "--header").refusal
    assert predictions(predict(run, "red,round\nblue,square\n")) == ["a", "b"]


def test_percentages_are_numbers_and_stay_percentages(run):
    fit(run, "p,y\n" + "".join(f"{p}%,{'ab'[p > 50]}\n" for p in range(0, 100, 2)))
    assert predictions(predict(run, "P\n85%\n15%\n")) == ["b", "a"]
    assert "had percentages" in predict(run, "p\n15\n").refusal


def test_the_day_after_the_last_is_like_the_last(run):
    days = np.datetime64("2024-01-01") + np.arange(101)
    fit(run, "day,y\n" + "".join(f"{day},{y}\n" for y, day in enumerate(days[:-1])))
    (from_shell,) = map(float, predictions(predict(run, f"day\n{days[-1]}\n")))
    assert from_shell > 95 and from_shell == ensembles.load("m.npz").predict({"day": days[-1:]})
    assert "not a date" in predict(run, "day\n10th April\n").refusal


def test_kept_columns_are_as_written_and_never_formulas(run):
    fit(run, "x,y\n" + "1,a\n2,b\n" * 10)
    ids = ["007", "NA", "", "1e3", "e\u0301", "=1+1"]
    text = "id,x\n" + "".join(f"{name},1.50\n" for name in ids)
    rows = predict(run, text, "--keep x id").rows
    assert list(rows[0])[:3] == ["x", "id", "prediction"]
    assert [row["id"] for row in rows] == [*ids[:-1], "'=1+1"] and rows[0]["x"] == "1.50"
    assert "--keep 'key' is no column" in predict(run, text, "--keep key").refusal


def test_csv_workbook_and_parquet_give_one_output(run):
    pandas = pytest.importorskip("pandas")
    for module in "openpyxl", "python_calamine", "pyarrow":
        pytest.importorskip(module)
    frame = pandas.DataFrame(
        {
            "id": [f"{i:03}" for i in range(40)],
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(9 * i) for i in range(40)],
            "n": np.arange(40) % 7,
            "x": [np.nan, *np.arange(39) / 4 + 0.125],
            "town": ["Köln", "Oslo", None, "a, b"] * 10,
            "y": list("aabab") * 8,
        }
    )
    frame.to_csv("t.csv", index=False)
    frame.to_excel("t.xlsx", index=False, startrow=2)
    frame.to_parquet("t.parquet")
    outputs = []
    for name in "t.csv", "t.xlsx", "t.parquet":
        run(f"fit {name} --out m.npz --trees 9 --drop id")
        outputs.append(run(f"predict m.npz {name} --keep id day n x town").rows)
    assert outputs[0] == outputs[1] == outputs[2] and outputs[0][1]["id"] == "001"


def test_a_row_without_any_feature_is_pointed_out(run):
    fit(run, "x,z,y\n" + "1,p,a\n2,q,b\n" * 10)
    outcome = predict(run, "x,z\n-,NA\n1,\n2,q\n")
    assert len(outcome.rows) == 3 and "every feature is missing on line 2\n" in outcome.err
