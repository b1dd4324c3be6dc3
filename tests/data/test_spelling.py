"""A model reads new rows as the file of its fit wrote them, and so do its two modules."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest

import ensembles as en
from ensembles.io.tables import TableOptions, read_table
from tests.exports.programs import needs, run_node

N = 40
DAYS = pd.Timestamp("1999-12-13 17:30") + pd.to_timedelta(np.arange(N) * 211, "h")
NUMBERS = np.arange(N) * 77.25 - 500
COLUMNS = {
    **{form: DAYS.strftime(form) for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M")},
    **{form: DAYS.strftime(form) for form in ("%d %b %Y", "%B %d, %Y", "%b %Y", "%I:%M %p")},
    "%m/%d/%Y %I:%M:%S %p": DAYS.strftime("%m/%d/%Y %I:%M:%S %p"),
    "durations": [f"{20 + k}:30:00" for k in range(N)],
    "percent": [f"{k / 4}%" for k in range(N)],
    "money": [f"${number:,.2f}" for number in NUMBERS],
    "euros": [f"{n:,.2f} €".translate(str.maketrans(".,", ",.")) for n in NUMBERS],
    "gaps": [["-999", "n.a.", "unknown", f"{k}.5", str(k)][k % 5] for k in range(N)],
    "booleans": ["TRUE", "FALSE", "", "TRUE"] * (N // 4),
    "codes": ["007", "012", "", "3"] * (N // 4),
    "padded": [" a", "b ", "unknown", "c"] * (N // 4),
}


def text_and_model(name):
    text = " id;value ;y\n" + "".join(
        f"{k};{cell};{k % 13}\n" for k, cell in enumerate(COLUMNS[name])
    )
    options = TableOptions(missing=["-999", "unknown"], text=["value"] * (name == "codes"))
    table = read_table(io.BytesIO(text.encode()), options)
    assert list(table.columns) == ["value"]
    model = en.ExtraTreesRegressor(3, random_state=0).fit(table.columns, table.target_values())
    return text, model, table.columns


@pytest.mark.parametrize("name", COLUMNS)
def test_python_reads_the_file_as_pandas_gives_it(name, tmp_path):
    text, model, columns = text_and_model(name)
    en.save(model, tmp_path / "m.npz")
    en.export(model, tmp_path / "m.py")
    for options in {}, {"dtype": str}, {"header": None, "skiprows": 1}:
        frame = pd.read_csv(io.StringIO(text), sep=";", **options)
        np.testing.assert_array_equal(
            en.load(tmp_path / "m.npz").encode(frame), model.encode(columns)
        )
        found = runpy.run_path(str(tmp_path / "m.py"))["predict"](frame)
        np.testing.assert_array_equal(found, model.predict(columns))


@needs("node")
@pytest.mark.parametrize("name", COLUMNS)
def test_javascript_reads_it_too(name, tmp_path):
    _, model, columns = text_and_model(name)
    en.export(model, tmp_path / "m.mjs")
    records = [{"id": "1", "Value": cell} for cell in COLUMNS[name]]
    found = run_node(tmp_path, 'result = given.map((await import("./m.mjs")).predict);', records)
    assert found == model.predict(columns).tolist()


@pytest.mark.parametrize(
    ("name", "cell"),
    [("percent", "5"), ("money", "5%"), ("euros", "1.5"), ("%d/%m/%Y", "01/13/2021")],
)
def test_what_could_mean_another_value_is_refused(name, cell, tmp_path):
    model = text_and_model(name)[1]
    en.export(model, tmp_path / "m.py")
    for predict in model.predict, runpy.run_path(str(tmp_path / "m.py"))["predict"]:
        with pytest.raises(ValueError, match="column"):
            predict({"value": cell})


def test_repeated_names_are_found_as_pandas_numbers_them():
    text = "x,x,x,,y\n" + "".join(f"{k % 2},{k % 3},{k % 5},{k % 7},{k % 4}\n" for k in range(N))
    table = read_table(io.BytesIO(text.encode()))
    model = en.DecisionTreeClassifier().fit(table.columns, table.labels)
    assert (model.encode(pd.read_csv(io.StringIO(text))) == model.encode(table.columns)).all()
