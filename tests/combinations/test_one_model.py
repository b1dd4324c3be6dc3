"""The shell, Python and the four exports give one class, one probability and one interval."""

import io
import json
import runpy

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles as en
from ensembles.cli import main
from ensembles.io.tables import TableOptions, groups_of, read_table, target_of
from tests.combinations import reference
from tests.exports.programs import needs, run_c, run_node

N_FITTED = 240
FLAGS = {
    "default": "",
    "mixed leaves": "--min-samples-leaf 6",
    "folds": "--method extra-trees",
    "groups": "--groups ward",
    "small": "--max-bytes 4000",
    "small with groups": "--max-bytes 4000 --groups ward",
}
OF_CLASSES = {
    "cost": "--cost TRUE=6",
    "cost on mixed leaves": "--cost TRUE=6 --max-depth 3 --groups ward",
    "small with cost": "--max-bytes 4000 --cost TRUE=6",
    "balance": "--balance",
    "balance with groups": "--balance --groups ward",
    "majority": "--no-calibration --max-depth 3",
}


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Writes a table as people save it, of which `fit.csv` has the earlier rows."""
    monkeypatch.chdir(tmp_path)
    random, n = np.random.default_rng(0), 300
    size, off, is_member = (
        random.normal(size=n),
        random.integers(40, size=n),
        random.random(n) < 0.5,
    )
    signal = size + off / 20 + is_member + random.normal(size=n)
    table = {
        "id": np.arange(n),
        "day": pd.date_range("2021-01-13", periods=n).strftime("%d/%m/%Y"),
        "size": [f"{one:.2f}".replace(".", ",") if one < 1.8 else "-999" for one in size],
        "off": [f"{one}%" for one in off],
        "member": is_member,
        "shop": random.choice(["007", "12", "A b", "NA"], n),
        "ward": [f"w{row % 9}" for row in range(n)],
        "amount": [f"{one:.1f}".replace(".", ",") for one in np.exp(signal / 2)],
        "late": np.where(signal > 3, "TRUE", "FALSE"),
    }
    pd.DataFrame(table)[:N_FITTED].to_csv("fit.csv", sep=";", index=False)
    pd.DataFrame(table).iloc[:, ::-1].to_csv("new.csv", sep=";", index=False)

    def run(line):
        status = main(line.split())
        said = capsys.readouterr()
        assert status == 0, said.err
        return said.out

    return run


def fit(shell, target, flags):
    other = "late" if target == "amount" else "amount"
    options = f"--target {target} --drop {other} --text shop --missing -999 --trees 30 --json"
    return json.loads(shell(f"fit fit.csv --out m.npz {options} {flags}"))


def in_c(folder, rows, width, call):
    cells = str(rows.tolist()).replace("[", "{").replace("]", "}").replace("nan", "NAN")
    source = f"""
        #include <math.h>
        #include <stdio.h>
        #include "m.h"
        static const double x[][M_N_FEATURES] = {cells};
        int main(void) {{
            double out[{width}];
            for (int i = 0; i < {len(rows)}; i++) {{
                {call};
                for (int k = 0; k < {width}; k++) printf("%.17g ", out[k]);
            }}
        }}
    """
    return np.array(run_c(folder, source).split(), float).reshape(-1, width)


def everywhere(shell, folder, flags, c_call, js_call, of_module):
    """Each export's answers on the new rows. Python and JavaScript get the cells as written."""
    model, frame = en.load("m.npz"), pd.read_csv("new.csv", sep=";", keep_default_na=False)
    for name in "m.py", "m.mjs", "m.onnx", "m.h --input float64":
        assert "agrees" in shell(f"export m.npz {name} {flags} --check new.csv")
    rows = model.encode(frame)
    texts = pd.read_csv("new.csv", sep=";", dtype=str, keep_default_na=False).to_dict("records")
    script = f'const m = await import("./m.mjs"); result = given.map((row) => {js_call});'
    yield np.column_stack(of_module(runpy.run_path("m.py"), frame))
    yield np.array(run_node(folder, script, texts), float)
    yield np.column_stack(onnxruntime.InferenceSession("m.onnx").run(None, {"X": rows}))
    yield in_c(folder, rows, 3, c_call)


@needs("gcc")
@needs("node")
@pytest.mark.slow
@pytest.mark.parametrize("name", FLAGS | OF_CLASSES)
def test_one_class_and_one_probability(name, shell, tmp_path):
    fit(shell, "late", flags := (FLAGS | OF_CLASSES)[name])
    en.save(model := en.load("m.npz"), "m.npz")
    asks_sets = "--interval 0.8" if name != "majority" else ""
    said = pd.read_csv(io.StringIO(shell(f"predict m.npz new.csv {asks_sets}")), na_filter=False)
    expected = said[["prediction", "probability_FALSE", "probability_TRUE"]].to_numpy(float)
    costs = [(model.costs or {}).get(label, 1) for label in (False, True)]
    assert ("--cost" in flags) == (costs == [1, 6])
    assert_array_equal(expected[:, 0], (expected[:, 1:] * costs).argmax(axis=1))
    assert 0 < expected[:, 0].mean() < 1

    frame = pd.read_csv("new.csv", sep=";", keep_default_na=False)
    assert model.predict(frame).dtype == bool
    assert_allclose(np.column_stack([model.predict(frame), model.predict_proba(frame)]), expected)
    if asks_sets:
        sets = ["|".join(map(str, one)).upper() for one in model.predict_sets(frame, 0.8).labels]
        assert sets == said.classes.astype(str).str.upper().tolist()
    for answers in everywhere(
        shell,
        tmp_path,
        "",
        "out[0] = m_predict(x[i]); m_predict_proba(x[i], out + 1)",
        "[m.predict(row), ...m.predictProba(row)]",
        lambda module, X: (module["predict"](X), module["predict_proba"](X)),
    ):
        assert_allclose(answers, expected, rtol=1e-12)


@needs("gcc")
@needs("node")
@pytest.mark.slow
@pytest.mark.parametrize("name", FLAGS)
def test_one_prediction_and_one_interval(name, shell, tmp_path):
    fit(shell, "amount", FLAGS[name])
    en.save(model := en.load("m.npz"), "m.npz")
    expected = pd.read_csv(io.StringIO(shell("predict m.npz new.csv --interval 0.8"))).to_numpy()
    found = model.predict_interval(pd.read_csv("new.csv", sep=";", keep_default_na=False), 0.8)
    assert_allclose(np.column_stack([found.prediction, found.low, found.high]), expected)
    assert (
        expected[:, 1].min() == 0 and np.ptp(found.high[N_FITTED:] - expected[N_FITTED:, 0]) < 1e-9
    )
    for answers in everywhere(
        shell,
        tmp_path,
        "--interval 0.8",
        "out[0] = m_predict_interval(x[i], out + 1, out + 2)",
        "[m.predict(row), ...m.predictInterval(row)]",
        lambda module, X: (module["predict"](X), *module["predict_interval"](X)),
    ):
        assert_allclose(answers, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("target", "other"), [("late", "amount"), ("amount", "late")])
@pytest.mark.parametrize("groups", [(), ("ward",)])
def test_python_fits_and_assesses_the_shell_s_model(target, other, groups, shell):
    report = fit(shell, target, " ".join(f"--groups {name}" for name in groups))
    options = {"drop": other, "text": "shop", "missing": "-999", "keep": groups}
    table = read_table("fit.csv", TableOptions(target=target, **options))
    X, y, wards = table.columns, target_of(table).y, groups_of(table)
    kind = en.RandomForestClassifier if target == "late" else en.RandomForestRegressor
    model = kind(30, calibrate=True, random_state=0).fit(X, y, groups=wards)
    frame = pd.read_csv("new.csv", sep=";", keep_default_na=False)
    assert_array_equal(reference.said(model, frame), reference.said(en.load("m.npz"), frame))
    assert en.assess(model, X, y, groups=wards).to_dict() == report | {"groups": None}
