"""`ensembles export` passes on its options, and --check runs the file that it wrote."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import ensembles
from ensembles import exports
from tests.exports.programs import TARGETS, needs, needs_gcc


@pytest.fixture
def sensor(run, write):
    """A model of whole numbers, with gaps and categories."""
    rng = np.random.default_rng(0)
    level, mode = rng.integers(0, 256, 60), rng.choice(["on", "off"], 60)
    gappy = np.where(np.arange(60) % 7 == 3, "", level.astype(str))
    write("t.csv", level=gappy, mode=mode, y=np.where(level + 80 * (mode == "on") > 170, "a", "b"))
    assert run("fit t.csv --out m.npz --trees 7").status == 0


@pytest.mark.parametrize("out", TARGETS)
@pytest.mark.parametrize("table", ["classes.csv", "numbers.csv"])
def test_the_check_passes_a_true_export_and_fails_another(run, data, monkeypatch, out, table):
    run(f"fit {table} --out m.npz --trees 5")
    assert "agrees with the model on all 80 rows" in run(f"export m.npz {out} --check {table}").out

    def write_another(model, path, *options):
        exported = write_export(model, path, *options)
        write_export(model[:4], path, *options)
        return exported

    write_export = exports.write_export
    monkeypatch.setattr(exports, "write_export", write_another)
    failed = run(f"export m.npz {out} --check {table}")
    assert failed.status == 2
    assert re.search(
        r"disagrees with the model on \d+ of 80 rows, first at the lines \d", failed.err
    )


@pytest.mark.parametrize("out", TARGETS)
def test_the_check_compares_outliers(run, data, monkeypatch, out):
    forest = ensembles.IsolationForest(5, contamination=0.1, random_state=0).fit(data[0])
    ensembles.save(forest, "m.npz")
    assert "all 80 rows" in run(f"export m.npz {out} --check numbers.csv").out

    forest.set_params(contamination=0.3).fit(data[0])  # the same trees
    write_export = exports.write_export

    def write_another(model, path, *options):
        exported = write_export(model, path, *options)
        write_export(forest, path)
        return exported

    monkeypatch.setattr(exports, "write_export", write_another)
    assert "disagrees" in run(f"export m.npz {out} --check numbers.csv").err


@needs_gcc
@pytest.mark.parametrize("layout", ["table", "code"])
def test_integers_with_gaps_and_categories(run, sensor, layout):
    done = run(f"export m.npz m.h --input uint8 --layout {layout} --check t.csv")
    assert "all 60 rows" in done.out
    written = Path("m.h").read_text()
    ensembles.export(ensembles.load("m.npz"), "m.h", input="uint8", layout=layout)
    assert written == Path("m.h").read_text()


def test_the_size_is_that_of_the_tables_in_the_header(run, sensor):
    printed = run("export m.npz m.h --input int16").out
    header = Path("m.h").read_text()
    tables = re.findall(r"static const \D+(\d*)\w* \w+\[\] M_FLASH_ = \{(.*?)\}", header, re.S)
    size = sum(int(bits or 8) // 8 * cells.count(",") for bits, cells in tables)
    assert printed.startswith(f"tables: {size:,} bytes\n")


@needs_gcc
def test_fixed_point_is_announced_and_checked_within_its_bound(run, write):
    write("t.csv", level=np.arange(40), y=np.sqrt(np.arange(40)))
    run("fit t.csv --out m.npz --trees 3")
    printed = run("export m.npz m.h --input int16 --check t.csv").out
    assert "a prediction is off by at most" in printed and "all 40 rows" in printed


@needs_gcc
def test_float32_is_blamed_where_it_rounds_a_value_across_a_threshold(run, write):
    write("t.csv", time=2**24 + np.arange(20), y=["a", "b"] * 10)
    run("fit t.csv --out m.npz --trees 3")
    assert "float32 rounds" in run("export m.npz m.h --input float32 --check t.csv").err


def test_rows_that_the_export_cannot_take_are_named(run, write, sensor):
    assert (
        "line 5, column 'level' is missing"
        in run("export m.npz m.h --no-missing --check t.csv").err
    )
    for cell in 1.5, 256.0, -1.0:
        write("new.csv", level=[3, cell], mode=["on", "on"])
        message = run("export m.npz m.h --input uint8 --check new.csv").err
        assert f"line 3, column 'level' holds {cell}, which is no uint8" in message


@pytest.mark.parametrize(
    ("out", "hint"), [("m.h", "cc, gcc or clang"), ("m.mjs", "Node.js"), ("m.onnx", "onnxruntime")]
)
def test_an_absent_tool_is_named(run, sensor, monkeypatch, out, hint):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    failed = run(f"export m.npz {out} --check t.csv")
    assert failed.status == 2 and f"install {hint}" in failed.err and Path(out).exists()


@needs("gcc", "node")
@pytest.mark.parametrize(
    "flags", ["m.h", "m.h --input float32", "m.h --input int16", "m.mjs", "m.py", "m.onnx"]
)
def test_an_export_knows_the_fits_number_for_missing(run, write, flags):
    size = np.arange(90) % 30
    label = np.where(size > 14, "large", "small")
    size[(size > 20) & (np.arange(90) < 60)] = -999
    write("t.csv", size=size, town=["Bern", "Graz", "Oslo"] * 30, label=label)
    assert run("fit t.csv --out m.npz --trees 5 --missing=-999").status == 0
    assert ensembles.load("m.npz").predict({"size": -999, "town": "Bern"}).tolist() == ["large"]
    write("new.csv", size=[-999, 3, 17], town=["BERN", "Wien", "oslo"])
    assert "agrees" in run(f"export m.npz {flags} --check new.csv").out


def test_the_check_fails_if_an_export_forgets_that_number(run, write, monkeypatch):
    write("t.csv", size=[1, 2, 8, -999] * 9, label=["small", "small", "large", "large"] * 9)
    assert run("fit t.csv --out m.npz --trees 5 --missing=-999").status == 0
    monkeypatch.setattr("ensembles.exports.onnx_graph._without_missing_numbers", lambda *_: "X")
    assert "disagrees" in run("export m.npz m.onnx --check t.csv").err


def test_several_outputs_are_sent_to_python(run):
    ensembles.save(ensembles.DecisionTreeRegressor().fit([[0], [1]], np.eye(2)), "m.npz")
    assert "export each in Python" in run("export m.npz m.h").refusal
