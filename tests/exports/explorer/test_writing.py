"""From the user's rows to the page's file, without a browser."""

import os
import re
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ensembles.cli import main
from ensembles.exports.explorer import write_page
from ensembles.exports.explorer.axes import MAGNIFICATIONS, Axis, cut_text
from ensembles.exports.explorer.problem import Problem, labelled
from tests.exports.explorer.cases import Case


def test_the_same_input_gives_the_same_file(tmp_path, moons):
    assert Case(tmp_path, moons.X, moons.y).path.read_bytes() == moons.path.read_bytes()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4))
@example([0.0])
@example([1e15, 1e15 + 0.125])
@example([0.0, 5e-324])
@example([-1.7976931348623157e308, 1.7976931348623157e308])
@example([-1e300, -1.0000000000000002e300])
def test_an_axis_puts_ticks_and_rows_on_one_scale(values):
    axis = Axis(np.array(values)).describe(np.array(values), 160)
    assert np.isfinite(axis["cells"]).all() and axis["cells"] == sorted(axis["cells"])
    assert axis["cells"][0] <= min(values) and max(values) <= axis["cells"][-1]

    for times, ruler in zip(MAGNIFICATIONS, axis["rulers"], strict=True):
        sign, offset, unit = re.fullmatch(
            r"(?:([−+]) ([^,]+))?(?:, )?(?:in units of (.+))?", ruler["scale"]
        ).groups()
        offset = Fraction(offset or 0) * (1 if sign == "−" else -1)
        ticks = [
            (place, offset + Fraction(label.replace("−", "-")) * Fraction(unit or 1))
            for place, label in ruler["ticks"]
        ]
        assert (
            2 <= len(ticks) <= 5 * times + 1 and max(len(label) for _, label in ruler["ticks"]) <= 6
        )
        assert all(0 <= a[0] < b[0] <= 1 and a[1] < b[1] for a, b in pairwise(ticks))
        (start, low), (end, high) = ticks[0], ticks[-1]
        read = [start + (end - start) * float((Fraction(v) - low) / (high - low)) for v in values]
        assert axis["rows"] == pytest.approx(read, abs=1e-3)


@pytest.mark.parametrize(
    ("threshold", "values", "text"),
    [
        (16.725, [16.7, 16.75], "16.73"),
        (16.725, [16.7, 16.73, 16.75], "16.725"),
        (206.49999999999997, [206, 206.5, 207], "206.49"),
        (-0.30000000000000004, [-0.3], "-0.30001"),
    ],
)
def test_a_cut_is_written_briefly(threshold, values, text):
    assert cut_text(threshold, np.array(values)) == text


@given(st.floats(-1.79e308, 1.79e308))
def test_a_cut_s_text_parts_even_neighbouring_floats(threshold):
    values = np.array([threshold, np.nextafter(threshold, np.inf)])
    assert float(cut_text(threshold, values)) == threshold


def test_a_sample_keeps_rows_with_their_labels_and_every_class():
    X = np.arange(200_000.0).reshape(-1, 2)
    y = np.where(X[:, 0] == 10, "rare", np.where(X[:, 0] < 100_000, "early", "late"))
    problem = Problem.of(X, y, ["a", "b"], seed=0)
    rows = (problem.X[:, 0] / 2).astype(int)
    assert len(set(rows)) == 1000 and 5 in rows
    assert (np.array(problem.classes)[problem.y] == y[rows]).all()
    assert 400 < np.count_nonzero(y[rows] == "late") < 600  # fails by chance under once in 1e9
    assert not np.array_equal(problem.X, Problem.of(X, y, ["a", "b"], seed=1).X)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1.0, 20.0], ["1", "20"]),
        (["a", "a "], ["1: “a”", "2: “a ”"]),
        (["", "b"], ["1: “”", "2: “b”"]),
    ],
)
def test_classes_get_names_that_differ_to_the_eye(labels, names):
    assert labelled(Problem.of(np.eye(2), labels, ["a", "b"], seed=0).classes) == names


def test_the_target_is_named_by_its_series_or_its_table(tmp_path):
    y = pytest.importorskip("pandas").Series(["a", "b"], name="espèce")
    assert Problem.of(np.eye(2), y, ["a", "b"], seed=0).target_name == "espèce"
    (table := tmp_path / "table.csv").write_text("u,kind,v\n0,a,1\n1,b,0\n2,a,2\n3,b,1\n")
    main(["explore", str(table), "--target", "kind", "--out", str(tmp_path / "page.html")])
    assert '"target":"kind"' in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones((9, 3))}, "two columns"),
        ({"X": np.ones((0, 2)), "y": []}, "some rows"),
        ({"X": [["a", "b"]] * 9}, "must hold numbers"),
        ({"X": [[np.inf, 0]] * 9}, "infinity"),
        ({"X": [[np.nan, 0]] * 9}, "no row has a value for both 'a' and 'b'"),
        ({"X": [[np.nan, 0], [0, 0]], "y": [0, 1]}, "without a missing value are of one class"),
        ({"y": [1] * 9}, "one class"),
        ({"y": range(9)}, "9 classes.*at most 8"),
        ({"y": [0, 1]}, "each of the 9 rows"),
        ({"y": np.eye(9)}, "one column"),
        ({"y": np.linspace(0, 1, 9)}, "continuous"),
        ({"y": [None] + ["a", "b"] * 4}, "missing label"),
        ({"feature_names": "ab"}, "two names"),
        ({"feature_names": ["a"]}, "two names"),
        ({"title": None}, "title must be text"),
        ({"target_name": 3}, "target_name must be text"),
        ({"seed": -1}, "seed"),
        ({"path": os.path.join("no such folder", "page.html")}, "does not exist"),
    ],
)
def test_bad_input_is_refused_and_the_old_page_stays(tmp_path, change, message):
    path = tmp_path / "page.html"
    path.write_text("old")
    good = {"X": np.eye(9, 2), "y": np.arange(9) % 2, "feature_names": ["a", "b"], "title": ""}
    with pytest.raises((ValueError, TypeError), match=message):
        write_page(**{"path": path} | good | change)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
