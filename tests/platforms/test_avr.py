"""On an AVR a double has 32 bits and an array at most 32,767 bytes. A header must not hide that."""

import subprocess

import numpy as np
import pytest

import ensembles as en
from tests.exports.programs import needs
from tests.exports.test_headers import AVR, run_on_an_atmega

pytestmark = [pytest.mark.slow, needs("avr-g++", "simavr")]

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-900, 900, (300, 3)).astype(float)
NUMBERS = X[:, 0] / 7 + RANDOM.normal(size=300) * 40
CLASSES = np.digitize(NUMBERS, [-50, 50])
NEW = RANDOM.integers(-900, 900, (25, 3))


def on_the_chip(folder, model, rows, statements, **options):
    en.export(model, folder / "m.h", input="int32", missing=False, **options)
    table, _ = run_on_an_atmega(folder, '#include "m.h"', "m", "int32", rows, statements)
    return table.reshape(len(rows), -1)


@pytest.mark.parametrize("options", [{}, {"costs": {1: 5}}, {"min_samples_leaf": 9}], ids=str)
def test_calibrated_probabilities_are_within_the_error_that_is_claimed(tmp_path, options):
    model = en.RandomForestClassifier(15, calibrate=True, random_state=0, **options)
    statements = """double shares[3];
        m_predict_proba(x, shares);
        put(shares[0]); put(shares[1]); put(shares[2]); put(m_predict(x)); put(M_MAX_ERROR);"""
    found = on_the_chip(tmp_path, model.fit(X, CLASSES), NEW, statements)
    error, claimed = np.abs(found[:, :3] - model.predict_proba(NEW)).max(), found[0, 4]
    assert 0 < error <= claimed < (0.01 if "min_samples_leaf" in options else 1e-5)
    assert found[:, 3].tolist() == model.predict(NEW).tolist()


INTERVAL = """double low, high;
    put(m_predict_interval(x, &low, &high)); put(low); put(high);
    put(M_MAX_ERROR); put(M_INTERVAL_ERROR);"""


def assert_intervals_hold(found, model, rows):
    intervals = model.predict_interval(rows, 0.8)
    assert 0 < np.abs(found[:, 0] - model.predict(rows)).max() <= found[0, 3]
    assert np.abs(found[:, 1:3] - np.c_[intervals.low, intervals.high]).max() <= found[0, 4]
    assert found[0, 4] < (intervals.high - intervals.low).min() / 20


@pytest.mark.parametrize(
    "y", [NUMBERS, NUMBERS.round(), NUMBERS + 1e6], ids=["any", "whole", "far"]
)
def test_intervals_are_within_the_error_that_is_claimed(tmp_path, y):
    model = en.RandomForestRegressor(7, calibrate=True, random_state=0).fit(X, y)
    assert_intervals_hold(on_the_chip(tmp_path, model, NEW, INTERVAL, confidence=0.8), model, NEW)


def test_a_second_after_the_last_date_has_the_wider_interval(tmp_path):
    def table(seconds, rows):
        return {"day": seconds.astype("datetime64[s]"), "b": rows[:, 1], "x2": rows[:, 2]}

    seconds = 1_700_000_000 + 3600 * np.arange(300)
    model = en.RandomForestRegressor(7, calibrate=True, random_state=0)
    model.fit(table(seconds, X), np.arange(300.0) + NUMBERS / 99)
    rows = np.c_[seconds[-1] + np.arange(-2, 3), np.ones((5, 2), int)]
    found = on_the_chip(tmp_path, model, rows, INTERVAL, confidence=0.8)
    assert_intervals_hold(found, model, table(rows[:, 0], rows))
    widths = found[:, 2] - found[:, 1]
    assert widths[3] > 2 * widths[2]


def refusal(folder, model):
    en.export(model, folder / "m.h", input="int32", missing=False)
    (folder / "sketch.cpp").write_text('#include "m.h"\n')
    done = subprocess.run([*AVR, "-c", "sketch.cpp"], cwd=folder, capture_output=True, text=True)
    assert done.returncode != 0
    return done.stderr


@pytest.mark.parametrize("unit", [1e-45, 1e38])
def test_targets_that_no_float_holds_are_refused(tmp_path, unit):
    model = en.DecisionTreeRegressor(max_depth=2).fit(X, NUMBERS * unit)
    assert "too large or too small for a float" in refusal(tmp_path, model)


def test_one_array_that_is_too_large_is_refused_with_the_cause(tmp_path):
    names = {"name": [f"{k:03} {'long ' * 24}" for k in range(300)] * 3}
    model = en.DecisionTreeClassifier(max_depth=1).fit(names, np.tile(CLASSES, 3))
    said = refusal(tmp_path, model)
    assert "more bytes than this processor allows" in said and "64 kB" not in said
