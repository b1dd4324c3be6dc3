"""Intervals and sets against worked examples, their definitions, and their guarantees."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import ensembles
import stats
from ensembles import Predictions, Votes

pytestmark = pytest.mark.filterwarnings("error")

N = np.nan
OOB = Predictions([(1, N, 2, N), (N, 3, N, 5), (3, N, N, 7), (N, 1, 4, N)])
Y, QUERY = [1, 4, 6, 2], Predictions([[2], [4], [6], [12]])
OOB_VOTES = Votes([(0, -1, 1, -1), (-1, 0, -1, 1), (0, -1, -1, 0), (-1, 1, 1, -1)], ["a", "b"])
LABELS, QUERY_VOTES = list("aabb"), Votes([[0], [0], [0], [1]], ["a", "b"])


def ends(intervals):
    return [intervals.low.tolist(), intervals.high.tolist()]


def random_predictions(n_rows, n_members=30, n_queries=40, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_members, n_rows))
    values[rng.random(values.shape) < 0.63] = N
    queries = rng.normal(size=(n_members, n_queries))
    return Predictions(values), rng.normal(size=n_rows), Predictions(queries)


def random_votes(n_rows, n_members=30, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=(n_members, n_rows))
    codes[rng.random(codes.shape) < 0.63] = -1
    queries = np.hstack([rng.integers(k, size=(n_members, 10)) for k in (1, 2, 3)])
    return Votes(codes, range(3)), rng.integers(3, size=n_rows), Votes(queries, range(3))


@pytest.mark.parametrize(
    ("confidence", "method", "scaled", "low", "high"),
    [
        (0.6, "oob", False, 3, 9),
        (0.6, "jackknife+", False, 3, 10),
        (0.6, "jackknife+", True, 0, 16),
        (0.8, "jackknife+", False, 1, 10),
        (0.8, "jackknife+", True, -8, 22),
    ],
)
def test_the_worked_intervals(confidence, method, scaled, low, high):
    rule = stats.interval_rule(OOB, Y, confidence, method=method, scaled=scaled)
    other = stats.interval_rule(OOB, Y, 0.5, method=method, scaled=scaled)
    for intervals in rule.apply(QUERY), pickle.loads(pickle.dumps(other)).apply(QUERY, confidence):
        np.testing.assert_allclose(ends(intervals), [[low], [high]], atol=1e-12)
        assert intervals.prediction == 6


def test_the_worked_scores():
    multipliers = [stats.interval_rule(OOB, Y, c).multiplier for c in (0.2, 0.4, 0.6, 0.8, 0.9)]
    assert multipliers == [1, 2, 3, 4, math.inf]
    assert "multiplier: 3" in str(stats.interval_rule(OOB, Y, 0.6))


def test_the_worked_sets():
    sets = stats.set_rule(OOB_VOTES, LABELS, 0.6, by_class=False).apply(QUERY_VOTES)
    assert sets.pvalue.tolist() == [[4 / 5, 2 / 5]]
    assert sets.labels == [["a"]]  # 2/5 is not above 1 - 0.6
    by_class = stats.set_rule(OOB_VOTES, LABELS, 0.6, by_class=True).apply(QUERY_VOTES)
    assert by_class.pvalue.tolist() == [[1, 1 / 3]]
    nothing = stats.set_rule(OOB_VOTES, LABELS, 0.2, by_class=False).apply(QUERY_VOTES)
    assert nothing.labels == [[]] and "empty: [True] (1 of 1)" in str(nothing)


@pytest.mark.parametrize("method", ["oob", "jackknife+"])
def test_too_few_rows_give_no_plausible_answer(method):
    with pytest.warns(stats.FewRowsWarning, match="needs 9 rows, and there are 4"):
        intervals = stats.interval_rule(OOB, Y, method=method).apply(QUERY)
    assert ends(intervals) == [[-math.inf], [math.inf]]
    for by_class in False, True:
        rule = stats.set_rule(OOB_VOTES, LABELS, by_class=by_class, method=method)
        with pytest.warns(stats.FewRowsWarning, match="needs 9 rows"):
            assert rule.apply(QUERY_VOTES).contains.all()
    oob, y, queries = random_predictions(9)  # which floats would find too few
    assert np.isfinite(stats.interval_rule(oob, y, method=method).apply(queries).high).all()


def test_members_that_agree_on_a_wrong_answer_need_a_floor():
    oob = Predictions([[0.1, N, 0.1]] * 3 + [[N, 0.1, N]] * 3)
    query = Predictions(np.ones((6, 1)))
    with pytest.warns(stats.FewRowsWarning, match="2 of the 3 rows .* a floor"):
        assert stats.interval_rule(oob, [0.1, 1.1, 2.1], 0.5).apply(query).high == math.inf
    assert stats.interval_rule(oob, [0.1, 1.1, 2.1], 0.25).apply(query).high == 1  # 0 / 0 is 0
    assert stats.interval_rule(oob, [0.1, 1.1, 2.1], 0.5, floor=0.5).apply(query).high == 2


@pytest.mark.parametrize(("scaled", "floor"), [(False, 0), (True, 0), (True, 0.3)])
def test_jackknife_intervals_follow_their_definition(scaled, floor):
    oob, y, queries = random_predictions(60, n_members=8)
    assert (oob.counts == 0).any()
    lows, highs = [], []
    for own, truth in zip(oob.values.T, y, strict=True):
        out = ~np.isnan(own)
        if out.sum() < (2 if scaled and not floor else 1):
            centre, reach = np.zeros(40), math.inf
        else:
            centre, reach = queries.values[out].mean(axis=0), abs(truth - own[out].mean())
            if scaled:
                reach *= (queries.values[out].std(axis=0) + floor) / (own[out].std() + floor)
        lows.append(centre - reach)
        highs.append(centre + reach)
    rule = stats.interval_rule(oob, y, 0.7, method="jackknife+", scaled=scaled, floor=floor)
    expected = [np.sort(lows, axis=0)[-43], np.sort(highs, axis=0)[42]]
    np.testing.assert_allclose(ends(rule.apply(queries)), expected)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("method", ["oob", "jackknife+"])
def test_sets_follow_their_definition(method, by_class):
    oob, y, queries = random_votes(50, n_members=7)
    sets = stats.set_rule(oob, y, 0.7, by_class=by_class, method=method).apply(queries)
    for x, c in np.ndindex(sets.pvalue.shape):
        rows, count = np.flatnonzero(y == c) if by_class else range(50), 0
        for i in rows:
            out = oob.codes[:, i] >= 0
            asked = out if method == "jackknife+" else np.ones(7, bool)
            own = Fraction(int(np.sum(oob.codes[out, i] == y[i])), max(int(out.sum()), 1))
            here = Fraction(int(np.sum(queries.codes[asked, x] == c)), max(int(asked.sum()), 1))
            count += own <= here
        pvalue = Fraction(1 + count, len(rows) + 1)
        assert (sets.pvalue[x, c], sets.contains[x, c]) == (float(pvalue), pvalue > Fraction(3, 10))


@pytest.mark.parametrize("method", ["oob", "jackknife+"])
@pytest.mark.parametrize(("factor", "shift"), [(2.0**-600, 0), (2.0**600, 0), (1, 1e9)])
def test_intervals_do_not_depend_on_the_unit_of_y(method, factor, shift):
    oob, y, queries = random_predictions(50)
    plain = ends(stats.interval_rule(oob, y, method=method).apply(queries))
    oob, queries = (Predictions(p.values * factor + shift) for p in (oob, queries))
    moved = ends(stats.interval_rule(oob, y * factor + shift, method=method).apply(queries))
    np.testing.assert_allclose((np.array(moved) - shift) / factor, plain, atol=1e-5)


def through_json(rule):
    text = json.dumps(rule.to_dict(), allow_nan=False)
    assert len(text) < 100_000
    return type(rule).from_dict(json.loads(text))


def test_a_stored_rule_is_small_and_exact_at_three_decimals():
    oob, y, queries = random_predictions(20_000, n_members=20)
    rule = stats.interval_rule(oob, y)
    stored = through_json(rule)
    for confidence in None, 0.5, 0.683, 0.99:
        assert ends(stored.apply(queries, confidence)) == ends(rule.apply(queries, confidence))
    assert np.all(stored.apply(queries, 0.9004).high > rule.apply(queries, 0.9004).high)
    oob, y, queries = random_votes(9000, n_members=400)
    for by_class in False, True:
        rule = stats.set_rule(oob, y, method="oob", by_class=by_class)
        for confidence in None, 0.5, 0.683:
            expected = rule.apply(queries, confidence).labels
            assert through_json(rule).apply(queries, confidence).labels == expected
    with pytest.raises(ValueError, match="pickle it"):
        stats.set_rule(oob, y).to_dict()


def test_a_damaged_rule_is_refused():
    stored = stats.interval_rule(OOB, Y).to_dict()
    for damage in [
        {"method": "jackknife+"},
        {"floor": -1},
        {"scores": None},
        {"scores": {"values": [1, 2]}},
        {"scores": {"values": [2, 1], "ranks": [1, 2]}},
        {"scores": {"values": [-1], "ranks": [1]}},
        {"scores": {"values": [1], "ranks": [1, 2]}},
    ]:
        with pytest.raises(ValueError, match="not what the rule's to_dict gave"):
            stats.IntervalRule.from_dict(stored | damage)
    stored = stats.set_rule(OOB_VOTES, LABELS, method="oob").to_dict()
    with pytest.raises(ValueError, match="do not match the classes"):
        stats.SetRule.from_dict(stored | {"by_class": False})


def test_bad_input_is_named():
    intervals, sets = stats.interval_rule(OOB, Y, 0.6), stats.set_rule(OOB_VOTES, LABELS, 0.6)
    for call, message in [
        (lambda: stats.interval_rule(QUERY, [1]), "not out of bag"),
        (lambda: stats.set_rule(QUERY_VOTES, ["a"]), "not out of bag"),
        (lambda: stats.interval_rule(OOB, Y, method="split"), "held-out"),
        (lambda: stats.interval_rule(Predictions([[N]]), [1]), "no member answered"),
        (lambda: stats.interval_rule(OOB.values, Y), "Predictions object"),
        (lambda: stats.interval_rule(OOB_VOTES, Y), "Predictions object"),
        (lambda: stats.interval_rule(OOB, Y[:3]), "each of the 4"),
        (lambda: stats.interval_rule(OOB, [1, 2, 3, N]), "missing"),
        (lambda: stats.interval_rule(OOB, Y, 90), "confidence"),
        (lambda: stats.interval_rule(OOB, Y, method="cv+"), "method"),
        (lambda: stats.interval_rule(OOB, Y, scaled="no"), "scaled"),
        (lambda: stats.interval_rule(OOB, Y, floor=N), "floor"),
        (lambda: intervals.apply(QUERY[:3]), "made from 4 members"),
        (lambda: intervals.apply(OOB), "new rows"),
        (lambda: intervals.apply(QUERY, 1), "confidence"),
        (lambda: sets.apply(OOB_VOTES), "new rows"),
        (lambda: sets.apply(Votes(QUERY_VOTES.codes, ["b", "a"])), "another order"),
        (lambda: stats.conformal_size(10, 5, replace=False), "no row is out of bag"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_the_random_size_is_binomial():
    """The deviation of each share is 1.1e-5, so a right p fails about once in 10^5 seeds."""
    many = 2 * 10**9
    assert stats.conformal_size(many, 100) / many == pytest.approx(0.3697112123, abs=5e-5)
    assert stats.conformal_size(many, 99, 40, False) / many == pytest.approx(0.6, abs=5e-5)
    assert len({stats.conformal_size(300, 100, seed=seed) for seed in range(20)}) > 5


@pytest.mark.parametrize("method", ["jackknife+", "oob"])
def test_by_default_classes_with_rows_enough_judge_themselves_and_the_rest_share(method):
    random = np.random.default_rng(0)
    y = np.repeat([0, 1, 2, 3], [60, 12, 6, 5])
    codes = np.where(random.random((30, 83)) < 0.5, y, random.integers(4, size=(30, 83)))
    codes[random.random(codes.shape) < 0.6] = -1
    votes, new = Votes(codes, range(4)), Votes(random.integers(4, size=(30, 20)), range(4))
    rule = stats.set_rule(votes, y, method=method)
    assert rule.n_rows.tolist() == [60, 12, 11, 11]

    def judged_by(rows):
        own = stats.set_rule(
            Votes(codes[:, rows], range(4)), y[rows], by_class=False, method=method
        )
        return own.apply(new, 0.5).pvalue

    for confidence, groups in (
        (0.9, [y == 0, y == 1, y > 1, y > 1]),
        (0.97, [y == 0] + [y >= 0] * 3),
    ):
        expected = np.column_stack([judged_by(rows)[:, c] for c, rows in enumerate(groups)])
        np.testing.assert_array_equal(rule.apply(new, confidence).pvalue, expected)


def test_bounds_cut_the_intervals_and_are_stored():
    random = np.random.default_rng(0)
    y, said = random.poisson(1.0, 200), ensembles.Predictions(random.normal(1, 0.3, (9, 200)))
    free = stats.interval_rule(said, y, method="split").apply(said)
    rule = stats.interval_rule(said, y, method="split", bounds=(0, None))
    for cut in rule.apply(said), stats.IntervalRule.from_dict(rule.to_dict()).apply(said):
        assert free.low.min() < 0 and (cut.low == np.maximum(free.low, 0)).all()
        assert (cut.high == free.high).all()
    with pytest.raises(ValueError, match="beyond the bounds"):
        stats.interval_rule(said, y, method="split", bounds=(0, 1))
