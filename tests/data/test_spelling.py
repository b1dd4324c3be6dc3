"""A model reads new rows as the file of its fit wrote them, and so do its two modules."""

import io
import runpy
import shutil
from dataclasses import replace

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
    **{form: [form.format(n) for n in NUMBERS] for form in ("R$ {:.2f}", "₹{:,.2f}", "CHF {:.2f}")},
    **{form: [form.format(n) for n in NUMBERS] for form in ("{:.2f} EUR", "Rs. {:.2f}", "{}kg")},
    "kroner": [f"{n:.2f} kr.".replace(".", ",", 1) for n in NUMBERS],
    "accounts": ["$ (1,250.50)", "($7.25)", " $-   ", "$2,40,500.00", "$9.75-", "-$3", "$5.-"] * 6,
    "brackets": ["(5.00)", "5.50-", "(1,200)", "7", "#DIV/0!"] * (N // 5),
    "losses": ["(5%)", "7.5%", "(0.5)%", "1,200%"] * (N // 4),
    **{form: DAYS.strftime(form) for form in ("%y-%m-%d", "%y/%m/%d %H:%M", "%y-%b-%d")},
    "seasons": [f"{1998 + k % 8}-{(99 + k % 8) % 100:02}" for k in range(N)],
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
    table = read_table(io.BytesIO(text.encode()), replace(options, year_first=name[:2] == "%y"))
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
    [
        ("percent", "5"),
        ("money", "5%"),
        ("money", "€5"),
        ("money", "R$ 5"),
        ("CHF {:.2f}", "EUR 5.00"),
        ("{}kg", "5g"),
        ("brackets", "(-5)"),
        ("euros", "1.5"),
        ("%d/%m/%Y", "01/13/2021"),
    ],
)
def test_what_could_mean_another_value_is_refused(name, cell, tmp_path):
    model = text_and_model(name)[1]
    en.export(model, tmp_path / "m.py")
    for predict in model.predict, runpy.run_path(str(tmp_path / "m.py"))["predict"]:
        with pytest.raises(ValueError, match="column"):
            predict({"value": cell})
    if shutil.which("node"):
        en.export(model, tmp_path / "m.mjs")
        script = 'const m = await import("./m.mjs"); try { m.predict(given) } catch { result = 1 }'
        assert run_node(tmp_path, script, {"value": cell}) == 1


def test_repeated_names_are_found_as_pandas_numbers_them():
    text = "x,x,x,,y\n" + "".join(f"{k % 2},{k % 3},{k % 5},{k % 7},{k % 4}\n" for k in range(N))
    table = read_table(io.BytesIO(text.encode()))
    model = en.DecisionTreeClassifier().fit(table.columns, table.labels)
    assert (model.encode(pd.read_csv(io.StringIO(text))) == model.encode(table.columns)).all()
