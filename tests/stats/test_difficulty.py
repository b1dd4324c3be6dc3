import subprocess
import sys
from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, multinomial

from stats import FewVotesWarning, binomial_test, margin_test, vote_interval
from tests.stats.support import exactly, fair_tail, outcomes, printed, votes_with

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

count_tables = st.integers(1, 5).flatmap(
    lambda k: st.lists(st.lists(st.integers(0, 60), min_size=k, max_size=k), min_size=1, max_size=6)
)


def splits(total):
    """Two-class counts; row k has k votes for the second class."""
    return np.column_stack([np.arange(total, -1, -1), np.arange(total + 1)])


@pytest.mark.parametrize(
    ("counts", "pvalue"),
    [
        ((8, 2), 7 / 64),
        ((6, 0), 1 / 32),
        ((61, 40), 0.046044066929),
        ((532, 468), 0.046291197360),
        ((531, 469), 0.053677849645),
        ((10, 2, 1), 79 / 2048),
        ((50, 30, 20), 0.032992618426),
    ],
)
def test_pvalue(counts, pvalue):
    result = binomial_test(votes_with([counts, counts[::-1]]))
    assert result.pvalue == printed([pvalue] * 2)
    assert result.difficult.tolist() == [pvalue > 0.05] * 2


def test_ties_and_no_votes_give_exactly_one():
    counts = [(5, 5, 0), (500, 500, 0), (51, 50, 0), (4, 4, 1), (0, 0, 0)]
    result = binomial_test(counts=counts)
    assert result.pvalue.tolist() == [1] * 5
    assert result.log_pvalue.tolist() == [0] * 5


@pytest.mark.filterwarnings("ignore::stats.FewVotesWarning")
@given(count_tables)
def test_pvalue_equals_the_exact_doubled_tail(counts):
    leading = [sorted([0, *row])[-2:] for row in counts]
    expected = [min(1, 2 * fair_tail(n2, n1 + n2)) for n2, n1 in leading]
    result = binomial_test(counts=counts)
    assert result.pvalue == exactly(expected)
    assert np.exp(result.log_pvalue) == exactly(expected)
    assert margin_test(counts=counts, delta=0).clear_pvalue == exactly(expected)


def test_a_large_batch_equals_its_instances_one_at_a_time():
    counts = np.random.default_rng(0).multinomial(30, [0.5, 0.3, 0.2], 50_000).astype(np.uint8)
    alone = [binomial_test(counts=row[None]).pvalue[0] for row in counts[::499]]
    assert binomial_test(counts=counts).pvalue[::499].tolist() == alone


def test_log_pvalue_survives_underflow():
    result = binomial_test(counts=[(2000, 0), (1900, 100), (9000, 1000)])
    assert result.pvalue.tolist() == [0, 0, 0]
    assert result.log_pvalue == exactly([-1385.601213939331, -991.713434145153, -3684.151392878728])
    tails = np.cumsum([comb(1500, k) for k in range(750)], dtype=object)
    expected = [log(tail) - 1499 * log(2) for tail in tails]
    assert binomial_test(counts=splits(1500)[:750]).log_pvalue == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("total", "least"),
    [(6, 1), (10, 2), (25, 8), (100, 40), (101, 41), (500, 228), (1000, 469), (10000, 4902)],
)
def test_the_difficult_band(total, least):
    difficult = binomial_test(counts=splits(total)).difficult
    assert np.flatnonzero(difficult).tolist() == list(range(least, total - least + 1))


@pytest.mark.parametrize(("total", "share"), [(101, 0.8376), (1000, 0.1199), (10000, 0)])
def test_a_fixed_instance_is_flagged_less_often_as_members_are_added(total, share):
    chance = multinomial.pmf(splits(total), total, [0.55, 0.45])
    assert chance @ binomial_test(counts=splits(total)).difficult == pytest.approx(share, abs=5e-5)


@pytest.mark.parametrize(("alpha", "too_few"), [(0.05, 5), (0.01, 7), (1 / 32, 5)])
@pytest.mark.filterwarnings("error")
def test_warning_when_no_vote_could_pass(alpha, too_few):
    with pytest.warns(FewVotesWarning, match=f"needs {too_few + 1}"):
        assert binomial_test(counts=[[too_few, 0]], alpha=alpha).difficult.all()
    assert not binomial_test(counts=[[too_few + 1, 0]], alpha=alpha).difficult.any()


def test_the_level_holds_with_three_classes():
    counts = outcomes(101, 3)
    rejected = ~binomial_test(counts=counts).difficult
    levels = [
        multinomial.pmf(counts, 101, [p, p, 1 - 2 * p]) @ rejected for p in (1 / 3, 0.4, 0.45, 0.5)
    ]
    assert levels[0] == pytest.approx(0.0085, abs=5e-5)
    assert 0.04 < max(levels) < 0.0461


def test_false_discovery_control():
    counts = [(10, 0), (8, 0), (6, 0), (9, 1), (7, 3)]
    raw = np.array([1 / 512, 1 / 128, 1 / 32, 11 / 512, 11 / 32])
    stepped = raw * 5 / [1, 2, 4, 3, 5]
    plain, bh, by = (binomial_test(counts=counts, false_discovery=m) for m in (None, "bh", "by"))
    assert plain.adjusted_pvalue == exactly(raw)
    assert by.pvalue == exactly(raw)
    assert bh.adjusted_pvalue == exactly(stepped)
    assert by.adjusted_pvalue == exactly(stepped * 137 / 60)
    assert by.difficult.tolist() == [False, False, True, True, True]
    assert binomial_test(counts=[(6, 0)], false_discovery="by").adjusted_pvalue.shape == (1,)


def test_margin_pvalues():
    result = margin_test(counts=[(520, 480), (640, 360), (60, 40), (0, 0)])
    assert result.close_pvalue[0] == pytest.approx(1.80079975e-7, rel=1e-8)
    assert result.clear_pvalue[1] == printed(0.010378728372)
    assert result.close_pvalue[2] == printed(0.537924659114)
    assert result.undecided.tolist() == [False, False, True, True]


def test_margin_verdicts():
    counts = splits(1000)[:501]
    result = margin_test(counts=counts)
    assert np.array_equal(result.close, counts[:, 0] <= 573)
    assert np.array_equal(result.clear, counts[:, 0] >= 631)
    assert [margin_test(counts=splits(t)).close.any() for t in range(77)] == [False] * 76 + [True]


def test_close_keeps_its_level_only_by_allowing_for_each_rival():
    counts = np.array(outcomes(600, 3))
    chance = multinomial.pmf(counts, 600, [3 / 7, 2 / 7, 2 / 7])  # on the edge against both rivals
    result = margin_test(counts=counts)
    assert chance @ result.close <= 0.05 < chance @ (result.close_pvalue / 2 <= 0.05)


@given(count_tables, st.floats(0, 0.49), st.floats(0.001, 0.999))
def test_exactly_one_margin_verdict_holds(counts, delta, alpha):
    result = margin_test(counts=counts, delta=delta, alpha=alpha)
    assert np.all(np.sum([result.clear, result.close, result.undecided], axis=0) == 1)


def test_vote_interval():
    result = vote_interval(counts=[(0, 10), (7, 3), (469, 531), (0, 0)])
    assert result.low[:, 0] == printed([0, 0.347547149940, 0.437700142049, 0])
    assert result.high[:, 0] == printed([0.308497107819, 0.933260488822, 0.500482855563, 1])
    assert result.high[0, 1] == 1


def test_simultaneous_intervals_split_the_risk_among_classes():
    result = vote_interval(counts=[(12, 5, 0)], confidence=0.7, simultaneous=True)
    expected = [binomtest(k, 17).proportion_ci(0.9) for k in (12, 5, 0)]
    assert np.column_stack([result.low[0], result.high[0]]) == pytest.approx(np.array(expected))


@given(st.integers(12, 300), st.sampled_from([0.2, 0.05, 0.001]))
def test_the_interval_holds_one_half_exactly_when_the_instance_is_difficult(total, alpha):
    interval = vote_interval(counts=splits(total), confidence=1 - alpha)
    holds = (interval.low[:, 0] < 0.5) & (interval.high[:, 0] > 0.5)
    assert np.array_equal(holds, binomial_test(counts=splits(total), alpha=alpha).difficult)


def test_scipys_special_functions_are_imported_only_when_used():
    script = "import sys, stats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "stats" in loaded and "scipy.special" not in loaded
