"""`ensembles paper`."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from ensembles import RandomForestClassifier
from ensembles.experiments.paper import PUBLISHED, half_splits

SMALL = "--trees 20 --splits 3"


@pytest.mark.slow
def test_the_full_experiment_meets_the_published_table(run):
    """A mean of 100 splits has a tenth of the published spread, so at a fixed seed a miss by the
    whole spread is no accident. Too few trees are the negative control."""

    def misses(table):
        return [
            (name, measure)
            for name, row in table.items()
            for measure, (mean, std) in PUBLISHED[name].items()
            if abs(row[measure]["mean"] - mean) > std
        ]

    outcome = run("paper --json")
    assert list(outcome.json) == ["breast_cancer", "ionosphere", "sonar"]
    assert misses(outcome.json) == [] and "Sonar: 100/100" in outcome.err
    assert ("sonar", "share_difficult") in misses(run(f"paper --json {SMALL}").json)


def test_the_table_stands_beside_the_published_one_with_three_figures(run):
    image = pytest.importorskip("matplotlib.image")
    lines = run(f"paper {SMALL} --method class_switching --out new/figures").out.splitlines()
    below_sonar = lines[[line.split(" ")[0] for line in lines].index("Sonar") + 1]
    assert (
        " ".join(below_sonar.split())
        == "published 9.5 +/- 3.0 47.5 +/- 16.6 16.9 +/- 4.7 19.9 +/- 4.5"
    )
    assert "class-switching" in lines[0]
    for number in 1, 2, 3:
        assert image.imread(f"new/figures/figure{number}.png").std() > 0.01


def test_a_users_tables(run, data):
    Path("other").mkdir()
    for name in "other/classes.csv", "mine.csv":
        shutil.copy("classes.csv", name)
    table = run(f"paper classes.csv other/classes.csv mine.csv {SMALL} --seed 5 --json").json
    assert list(table) == ["classes.csv", "other/classes.csv", "mine"]
    expected = half_splits(RandomForestClassifier(20), *data[:2], n_splits=3, seed=5).summary
    assert table["mine"] == {measure: cell._asdict() for measure, cell in expected.items()}
    assert "published" not in run(f"paper mine.csv {SMALL}").out


def test_pima_is_known_by_its_shape(run, write):
    columns = dict(zip("abcdefgh", np.random.RandomState(0).normal(size=(8, 768)), strict=True))
    write("diabetes.csv", header=False, **columns, y=[0] * 500 + [1] * 268)
    assert "published (Pima)" in run("paper diabetes.csv --trees 6 --splits 1").out


def test_what_is_undefined_is_null(run, write):
    write("easy.csv", x=np.arange(60) % 2, y=np.arange(60) % 2)
    row = run("paper easy.csv --trees 20 --splits 1 --json").json["easy"]
    assert row["error_difficult"] == {"mean": None, "std": None}
    assert row["error_total"] == {"mean": 0, "std": None}
    assert "nan" not in run("paper easy.csv --trees 20 --splits 1").out


def test_missing_matplotlib_is_told_before_the_work(run, monkeypatch):
    for module in "matplotlib", "matplotlib.pyplot":
        monkeypatch.setitem(sys.modules, module, None)
    assert "pip install matplotlib" in run("paper --out figures").refusal
    assert not Path("figures").exists()
    assert run("paper --trees 6 --splits 1").status == 0
