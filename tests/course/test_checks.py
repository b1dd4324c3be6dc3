"""A check accepts every right answer, and only answers that the rest of the lesson can use."""

import functools
import importlib
import sys
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy.special import factorial
from scipy.stats import binom

from ensembles import EnsembleClassifier, datasets
from ensembles.randomizers import Draws
from tests.course.lessons import build


@pytest.fixture
def checks(monkeypatch):
    monkeypatch.syspath_prepend(build.NOTEBOOKS)
    return importlib.import_module("checks")


def randomizer(name, body):
    """A `Half` or a `Flip` that draws what `body` makes of a stream, the rows' number and y."""

    def draw(self, stream, data):
        return body(stream, data.n_rows, data.y)

    source = {"half": "rows", "flip": "labels"}[name]
    return type(name.title(), (), {"source": source, "draw": draw})()


def answer_for(name, body):
    return randomizer(name, body) if name in ("half", "flip") else body


def seeded(stream):
    return np.random.default_rng(stream.integers(2**31))


def flipped_at(rows, y):
    return np.where(np.isin(np.arange(len(y)), rows), 1 - y, y)


def flipped_in_place(stream, n, y):
    y[stream.uniform(size=n) < 0.2] ^= 1
    return y


def sorted_in_place(y):
    y.sort()
    return 1 - np.sum((np.bincount(y) / len(y)) ** 2)


def search(p, confidence, most):
    for size in range(1, most, 2):
        if binom.sf(size // 2, size, p) >= confidence:
            return size
    return None


def endless_below_a_half(p, confidence):
    size = 1
    while binom.sf(size // 2, size, p) < confidence:
        size += 2
    return size


def by_float_factorials(p, n):
    k = np.arange(n // 2 + 1, n + 1)
    with np.errstate(all="ignore"):
        return np.sum(factorial(n) / factorial(k) / factorial(n - k) * p**k * (1 - p) ** (n - k))


def exact_p_value(first, second):
    n = first + second
    return min(1, Fraction(2 * sum(comb(n, k) for k in range(second + 1)), 2**n))


# By chance, a check refuses fewer than one right answer in a million. WRONG holds the controls.
RIGHT = [
    ("bootstrap", lambda n, stream: np.sort(stream.integers(n, size=n))),
    ("bootstrap", lambda n, stream: seeded(stream).choice(n, n).tolist()),
    ("bootstrap", lambda n, stream: (n * stream.uniform(size=n)).astype(int)),
    ("half", lambda stream, n, y: sorted(seeded(stream).choice(n, n // 2, replace=False))),
    ("half", lambda stream, n, y: Draws(rows=stream.uniform(size=n).argsort()[-(n // 2) :])),
    ("flip", lambda stream, n, y: (stream.integers(5, size=n) == 0) != y),
    ("flip", lambda stream, n, y: flipped_at(stream.permutation(n)[: round(n / 5)], y)),
    ("p_value", exact_p_value),
    ("majority_is_right", functools.cache(lambda p, n: binom.sf(n // 2, n, p))),
    ("trees_needed", lambda p, confidence: search(max(p, 1 - p), confidence, 1000)),
]
WRONG = [
    ("bootstrap", lambda n, stream: np.floor(n * stream.uniform(size=n)), "floats"),
    ("bootstrap", lambda n, stream: stream.integers(max(n - 1, 1), size=n), "Row 3 is drawn 0.0%"),
    ("bootstrap", lambda n, stream: 1 + stream.integers(n, size=n), "numbered from 0"),
    ("bootstrap", lambda n, stream: np.random.default_rng(0).choice(n, n), "the same draw"),
    ("half", lambda stream, n, y: 1.0 * stream.permutation(n)[: n // 2], "floats"),
    ("half", lambda stream, n, y: set(stream.permutation(n)[: n // 2]), "list or array"),
    ("half", lambda stream, n, y: stream.permutation(n) < n // 2, "a mask"),
    ("half", lambda stream, n, y: stream.permutation(n - 1)[: n // 2], "Row 9 is drawn 0.0%"),
    ("half", lambda stream, n, y: (stream.integers(n) + np.arange(n // 2)) % n, "together"),
    ("half", lambda stream, n, y: 2 * stream.permutation(n // 2), "the same draw"),
    ("half", lambda stream, n, y: 2 * np.arange(n // 2) + stream.integers(2), "together"),
    ("flip", lambda stream, n, y: np.abs(y - 1.0 * (stream.uniform(size=n) < 0.2)), "floats"),
    ("flip", lambda stream, n, y: flipped_at(stream.integers(n, size=n // 5), y), "replacement"),
    ("flip", lambda stream, n, y: y ^ (stream.uniform() < 0.2), "flipped"),
    ("flip", flipped_in_place, "work on a copy"),
    ("gini", lambda y: (0.375,), r"gives \(0.375,\), and not 0.375.\nThe value is right"),
    ("gini", lambda y: "0.375", "That is text"),
    ("gini", sorted_in_place, "changes an array"),
    ("majority_is_right", by_float_factorials, "overflow"),
    ("trees_needed", lambda p, level: search(max(p, 1 - p), level, 100), "hundreds of trees"),
    ("trees_needed", lambda p, level: search(p, level, 1000), "returns nothing.*\nBelow 1/2"),
]


@pytest.mark.parametrize(("name", "body"), RIGHT)
def test_a_right_answer_passes_in_any_form(checks, capsys, name, body):
    getattr(checks, name)(answer := answer_for(name, body))
    assert capsys.readouterr().out == "Right.\n"
    if hasattr(answer, "draw"):
        X, y = datasets.make_moons(40)
        assert EnsembleClassifier(None, [answer], 15, random_state=0).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(("name", "body", "hint"), WRONG)
def test_a_wrong_answer_is_told_its_cause(checks, name, body, hint):
    with pytest.raises(checks.NotYet, match=hint) as failure:
        getattr(checks, name)(answer_for(name, body))
    lines = "\n".join(failure.value._render_traceback_()).splitlines()
    assert len(lines) < 10 and max(map(len, lines)) <= 64


def test_an_endless_loop_is_stopped_with_the_hint(checks, monkeypatch):
    monkeypatch.setattr("judging.PATIENCE", 0.2)
    tracer = sys.gettrace()
    with pytest.raises(checks.NotYet, match=r"(?s)\(0.3, 0.9\) was stopped.*line \d+.*Below 1/2"):
        checks.trees_needed(endless_below_a_half)
    assert sys.gettrace() is tracer


def test_a_blank_names_its_exercise_and_its_class(checks):
    class Flip:
        source = "labels"

        def draw(self, stream, data):
            """A label for each row."""

    with pytest.raises(checks.NotYet, match=r"Exercise 5, .*Flip\.draw returns nothing"):
        checks.flip(Flip())
