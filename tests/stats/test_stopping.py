from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, factorial, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import beta, binom

from ensembles.votes import Votes
from stats import stopping_rule
from tests.stats.support import exactly, fair_tail, iid_votes, out_of_bag, outcomes, random_pi

pytestmark = pytest.mark.filterwarnings("error")

METHODS = ("polya", "bound", "anytime", "certain")


@cache
def polya_posterior(counts, n_members):
    """The chance that the first class ends strictly ahead, summed over the urn's outcomes."""

    def rising(a, r):
        return Fraction(factorial(a + r - 1), factorial(a - 1))

    remaining, total = n_members - sum(counts), 0
    for extra in outcomes(remaining, len(counts)):
        final = np.add(counts, extra)
        if final[0] > final[1:].max():
            total += prod(
                rising(c + 1, r) / factorial(r) for c, r in zip(counts, extra, strict=True)
            )
    return total * factorial(remaining) / rising(sum(counts) + len(counts), remaining)


def stops_by_definition(counts, remaining, n_members, confidence, method):
    """Each rule's criterion in exact arithmetic, without its table."""
    n1, *rivals = sorted(counts, reverse=True)
    n2 = rivals[0]
    if remaining == 0 or n1 - n2 > remaining:
        return True
    if n1 == n2 or method == "certain":
        return False
    if method == "polya":
        return polya_posterior((n1, n2), n_members) >= confidence
    if method == "bound":
        return 2 * sum(fair_tail(c, n1 + c + 1) for c in rivals) <= 1 - confidence
    likelihood_ratio = Fraction(2 ** (n1 + n2), (n1 + n2 + 1) * comb(n1 + n2, n2))
    return likelihood_ratio >= len(rivals) / (1 - confidence)


@pytest.mark.parametrize(
    ("method", "needed"),
    [
        ("polya", [6, 8, 10, 12, 13, 15, 16, 18, 19, 20, 21, 23]),
        ("bound", [7, 10, 12, 14, 16, 18, 19, 21]),
        ("anytime", [11, 14, 17, 19, 21, 24, 26, 28]),
        ("certain", [102] * 102),
    ],
)
def test_the_tables_for_101_members(method, needed):
    rule = stopping_rule(101, 2, method=method)
    assert rule.needed[: len(needed)].tolist() == needed
    assert (rule.needed.shape, rule.needed.dtype) == ((102,), np.int64)
    assert (rule.risk.shape, rule.risk.dtype) == ((0, 0), np.float64)


def test_the_end_of_the_polya_table():
    assert (
        stopping_rule(101, 2, method="polya").needed[44:].tolist() == [50] + [51] * 6 + [102] * 51
    )


@pytest.mark.parametrize(
    ("n1", "n2", "n_members", "posterior"),
    [
        (2, 0, 5, 19 / 20),
        (3, 1, 11, 29 / 33),
        (5, 0, 101, 0.98662546667),
        (6, 0, 101, 0.993730687502),
    ],
)
def test_the_polya_rule_fires_up_to_its_posterior(n1, n2, n_members, posterior):
    assert polya_posterior((n1, n2), n_members) == pytest.approx(posterior, abs=1e-12)
    assert stopping_rule(n_members, 2, posterior - 1e-11, "polya").needed[n2] == n1
    assert stopping_rule(n_members, 2, posterior + 1e-11, "polya").needed[n2] == n1 + 1


def test_a_posterior_equal_to_the_confidence_is_enough():
    assert stopping_rule(5, 2, 0.95, "polya").needed[0] == 2
    assert stopping_rule(9, 2, 11 / 12, "polya").needed[0] == 2
    assert stopping_rule(99, 2, 0.5).needed[0] == 3  # a likelihood ratio of exactly 2


def test_the_risk_table_bounds_the_polya_posterior():
    assert polya_posterior((3, 1, 0), 11) == Fraction(362, 429)
    risk = stopping_rule(11, 3, method="bound").risk
    assert risk == exactly([[2 * fair_tail(c, n1 + c + 1) for c in range(6)] for n1 in range(12)])
    for n1, a, b, _ in outcomes(11, 4):
        if n1 > a >= b:
            assert 1 - polya_posterior((n1, a, b), 11) <= risk[n1, a] + risk[n1, b]


@given(
    n_members=st.integers(1, 36),
    n_classes=st.integers(2, 4),
    confidence=st.sampled_from([Fraction(3, 10), Fraction(4, 5), Fraction(99, 100)]),
    method=st.sampled_from(METHODS),
    thin=st.booleans(),
)
def test_apply_stops_where_the_definition_does(n_members, n_classes, confidence, method, thin):
    n_classes = 2 if method == "polya" else n_classes
    votes = iid_votes(random_pi(15, n_classes), n_members)
    votes = out_of_bag(votes) if thin and method != "polya" else votes
    votes = Votes(votes.codes, list("dcba")[:n_classes])
    labels, asked = stopping_rule(n_members, n_classes, float(confidence), method).apply(votes)
    for i, column in enumerate(votes.codes.T.tolist()):
        for t in range(1, n_members + 1):
            counts = [column[:t].count(k) for k in range(n_classes)]
            if stops_by_definition(counts, n_members - t, n_members, confidence, method):
                break
        assert (labels[i], asked[i]) == (votes.classes[np.argmax(counts)], t)


@pytest.mark.parametrize(("n_members", "n_classes"), [(10, 2), (7, 3)])
def test_the_certain_rule_never_changes_an_answer(n_members, n_classes):
    votes = Votes(np.transpose(list(product(range(n_classes), repeat=n_members))), range(n_classes))
    labels, asked = stopping_rule(n_members, n_classes, method="certain").apply(votes)
    assert np.array_equal(labels, votes.majority)
    assert asked.min() == n_members // 2 + 1


@pytest.mark.parametrize("method", METHODS)
def test_one_class_is_settled_by_the_first_vote(method):
    labels, asked = stopping_rule(9, 1, method=method).apply(Votes([[0, 0]] * 9, ["only"]))
    assert (labels.tolist(), asked.tolist()) == (["only"] * 2, [1, 1])


@cache
def fates(method, n_members=101):
    """By the first class's final votes: the orders that end wrongly, and the members asked."""
    needed = stopping_rule(n_members, 2, method=method).needed
    final, running = np.arange(n_members + 1), np.ones(1)
    wrong, asked = np.zeros((2, n_members + 1))
    for t in range(1, n_members + 1):
        running = np.convolve(running, [1, 1])
        for a in np.flatnonzero(running):
            n2, n1 = sorted([a, t - a])
            if n1 - n2 > n_members - t or n1 >= needed[n2]:
                possible = (final >= a) & (final - a <= n_members - t)
                orders = running[a] * binom(n_members - t, final - a) * possible
                wrong += orders * ((2 * final > n_members) != (2 * a > t))
                asked += orders * t
                running[a] = 0
    return wrong, asked


@pytest.mark.parametrize(
    ("method", "pi", "percent", "members"),
    [
        ("polya", "uniform", 0.681, 26.5),
        ("bound", "uniform", 0.134, 37.0),
        ("anytime", "uniform", 0.003, 48.8),
        ("polya", 0.6, 1.254, 47.9),
        ("bound", 0.6, 0.265, 70.8),
        ("anytime", 0.6, 0.006, 82.9),
        ("polya", 0.5, 4.061, 71.6),
        ("bound", 0.5, 0.750, 89.5),
        ("anytime", 0.5, 0.022, 93.7),
    ],
)
def test_exact_disagreement_and_mean_members(method, pi, percent, members):
    k = np.arange(102)
    chance_of_an_order = beta(k + 1, 102 - k) if pi == "uniform" else pi**k * (1 - pi) ** (101 - k)
    wrong, asked = fates(method)
    assert 100 * wrong @ chance_of_an_order == pytest.approx(percent, abs=5e-4)
    assert asked @ chance_of_an_order == pytest.approx(members, abs=0.05)


@pytest.mark.parametrize(
    ("method", "n_members", "percent", "digits"),
    [
        ("polya", 101, 9.434, 3),
        ("bound", 101, 1.38, 3),
        ("anytime", 101, 0.048, 3),
        ("anytime", 1001, 0.22, 2),
    ],
)
def test_the_closest_final_vote_is_the_worst_case(method, n_members, percent, digits):
    shares = fates(method, n_members)[0] / binom(n_members, np.arange(n_members + 1))
    assert (
        round(100 * shares[n_members // 2], digits) == round(100 * shares.max(), digits) == percent
    )


def test_rules_that_do_not_fit_are_refused():
    votes = iid_votes(random_pi(3, 2), 9)
    for rule in (stopping_rule(8, 2), stopping_rule(9, 3)):
        with pytest.raises(ValueError, match=r"stopping_rule\(9, 2\)"):
            rule.apply(votes)
    with pytest.raises(ValueError, match="every member"):
        stopping_rule(9, 2, method="polya").apply(out_of_bag(votes))
    with pytest.raises(ValueError, match="two classes"):
        stopping_rule(9, 3, method="polya")
    with pytest.raises(ValueError, match='use "anytime"'):
        stopping_rule(4096, 3, method="bound")
