"""Exact statistics on the votes of a parallel randomized ensemble.

Members that are built from one training set and independent random draws cast independent,
identically distributed votes on each instance. Every probability here is over those draws, given
the training set. It measures how stable a vote is. It does not say whether the vote is right, and
it does not detect outliers: an ensemble is often unanimous far from its training data.

A function takes anything shaped like `VotesLike`, such as `ensembles.Votes`. Those that need only
the totals also take `counts=`, an array of shape (instances, classes). Only hard votes are
covered, not averaged probabilities.
"""

from stats._difficulty import (
    BinomialTest,
    MarginTest,
    VoteInterval,
    binomial_test,
    margin_test,
    vote_interval,
)
from stats._distribution import majority_probability, vote_probability
from stats._error_curve import ErrorCurve, error_curve
from stats._factorization import (
    ErrorFactorization,
    Factorization,
    error_factorization,
    factorization,
)
from stats._independence import IndependenceTest, independence_test
from stats._infinite import EnsembleSize, InfiniteAgreement, ensemble_size, infinite_agreement
from stats._inputs import FewVotesWarning, VotesLike
from stats._reports import (
    CoverageCurve,
    DifficultyReport,
    ErrorByMargin,
    coverage_curve,
    difficulty_report,
    error_by_margin,
)
from stats._stopping import StoppingRule, stopping_rule

__all__ = [
    "BinomialTest",
    "CoverageCurve",
    "DifficultyReport",
    "EnsembleSize",
    "ErrorByMargin",
    "ErrorCurve",
    "ErrorFactorization",
    "Factorization",
    "FewVotesWarning",
    "IndependenceTest",
    "InfiniteAgreement",
    "MarginTest",
    "StoppingRule",
    "VoteInterval",
    "VotesLike",
    "binomial_test",
    "coverage_curve",
    "difficulty_report",
    "ensemble_size",
    "error_by_margin",
    "error_curve",
    "error_factorization",
    "factorization",
    "independence_test",
    "infinite_agreement",
    "majority_probability",
    "margin_test",
    "stopping_rule",
    "vote_interval",
    "vote_probability",
]
