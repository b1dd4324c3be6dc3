"""An id is set aside by its name or text. Numbers alone raise a question, if they matter."""

import numpy as np
import pytest

from tests.io.tables.forms import notes, read

N = 100
RANDOM = np.random.default_rng(0)
SORTED = ["a"] * 50 + ["b"] * 50
COUNTER = list(range(1, N + 1))
NUMBERINGS = {
    "plain": COUNTER,
    "a gap": [*COUNTER[:7], "", *COUNTER[8:]],
    "a repeat": [*COUNTER[:8], 8, *COUNTER[9:]],
    "one far off": [*COUNTER[:-1], 99_999],
    "in tens": [10 * k for k in COUNTER],
    "falling": COUNTER[::-1],
    "serial": np.sort(RANDOM.choice(90_000, N, replace=False)) + 4_100_000,
}


def table(name, cells, y=SORTED, **options):
    rows = "".join(f"{k % 7}.5,{cell},{y[k]}\n" for k, cell in enumerate(cells))
    return read(f"z,{name},y\n{rows}", **options)


@pytest.mark.parametrize("name", ["id", "orderId", "Patient ID", "Sr. No.", "rownames", "#"])
@pytest.mark.parametrize("kind", NUMBERINGS)
def test_a_name_sets_an_id_aside(name, kind):
    assert table(name, NUMBERINGS[kind]).id_columns == (name,)
    assert name in table(name, NUMBERINGS[kind], feature=[name]).columns


def test_text_that_hardly_repeats_is_an_id_unless_it_has_many_gaps():
    assert "user" in table("user", [f"u{k}" if k % 3 else "" for k in COUNTER]).columns
    found = table("user", [f"u{k}" if k % 20 else "" for k in COUNTER])
    assert found.id_columns == ("user",) and "--feature" in notes(found)


@pytest.mark.parametrize("kind", NUMBERINGS)
@pytest.mark.parametrize(
    "y",
    [SORTED, 0.97 ** np.arange(N), [f"c{k // 5 * 7 % 20}" for k in range(N)]],
    ids=["two classes", "a trend", "many classes"],
)
def test_numbers_that_count_and_predict_are_asked_about(kind, y):
    with pytest.raises(ValueError, match=r"--feature 'age' if .* --drop 'age' if"):
        table("age", NUMBERINGS[kind], y)
    assert list(table("age", NUMBERINGS[kind], y, feature=["age"]).columns) == ["z", "age"]
    assert list(table("age", NUMBERINGS[kind], y, drop=["age"]).columns) == ["z"]


def test_a_counter_that_predicts_nothing_is_kept_and_noted():
    """The test's level is 0.1%, so over 2 questions in 100 have a chance under 0.1%."""
    n_asked = 0
    for _ in range(100):
        try:
            found = table("trial", COUNTER, RANDOM.permutation(SORTED))
            assert "trial" in found.columns and "perhaps an id" in notes(found)
        except ValueError:
            n_asked += 1
    assert n_asked <= 2


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("sqft", np.sort(RANDOM.choice(np.arange(500, 4000), N, replace=False))),
        ("price index", np.sort(RANDOM.choice(9000, N, replace=False))),
        ("age", np.sort(RANDOM.integers(20, 80, N))),
        ("population", 150_000 + np.cumsum(RANDOM.integers(2000, 2600, N))),
        ("season", range(1900, 2000)),
        ("week no", COUNTER),
    ],
)
def test_measurements_and_times_are_features_sorted_or_not(name, cells):
    assert name in table(name, cells).columns
