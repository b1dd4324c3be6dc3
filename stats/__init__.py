"""Statistics on the votes and predictions of a parallel randomized ensemble.

Members that are built from one training set and independent random draws give independent,
identically distributed answers on each instance. Most probabilities here are over those draws,
given the training set. They measure how *stable* an answer is. They do not say whether it is right,
and do not detect outliers: an ensemble is often unanimous far from its training data.

`interval_rule` and `set_rule` say how often an answer is *right*, over training sets and new rows.
`sampling_error` says how it would change with another training set.

A function takes anything shaped like `VotesLike` or `PredictionsLike`, such as `ensembles.Votes`
and `ensembles.Predictions`. Those that need only the totals also take `counts=`, an array of shape
(instances, classes). Only hard votes are covered, not averaged probabilities.
"""

from ._conformal import FewRowsWarning, conformal_size
from ._difficulty import (
    BinomialTest,
    MarginTest,
    VoteInterval,
    binomial_test,
    margin_test,
    vote_interval,
)
from ._distribution import majority_probability, vote_probability
from ._diversity import Diversity, Strength, diversity, strength
from ._error_curve import ErrorCurve, error_curve
from ._factorization import ErrorFactorization, Factorization, error_factorization, factorization
from ._independence import IndependenceTest, independence_test
from ._infinite import EnsembleSize, InfiniteAgreement, ensemble_size, infinite_agreement
from ._inputs import FewVotesWarning, PredictionsLike, VotesLike
from ._intervals import IntervalRule, Intervals, interval_rule
from ._ranking import RankingStability, ranking_stability
from ._ranks import RankTest, rank_test
from ._regression import MeanInterval, mean_interval, regression_size, squared_error_curve
from ._reliability import Reliability, reliability
from ._reports import (
    CoverageCurve,
    DifficultyReport,
    ErrorByMargin,
    coverage_curve,
    difficulty_report,
    error_by_margin,
)
from ._sampling import SamplingError, sampling_error
from ._sets import PredictionSets, SetRule, set_rule
from ._stopping import StoppingRule, stopping_rule

__all__ = [
    "BinomialTest",
    "CoverageCurve",
    "DifficultyReport",
    "Diversity",
    "EnsembleSize",
    "ErrorByMargin",
    "ErrorCurve",
    "ErrorFactorization",
    "Factorization",
    "FewRowsWarning",
    "FewVotesWarning",
    "IndependenceTest",
    "InfiniteAgreement",
    "IntervalRule",
    "Intervals",
    "MarginTest",
    "MeanInterval",
    "PredictionSets",
    "PredictionsLike",
    "RankTest",
    "RankingStability",
    "Reliability",
    "SamplingError",
    "SetRule",
    "StoppingRule",
    "Strength",
    "VoteInterval",
    "VotesLike",
    "binomial_test",
    "conformal_size",
    "coverage_curve",
    "difficulty_report",
    "diversity",
    "ensemble_size",
    "error_by_margin",
    "error_curve",
    "error_factorization",
    "factorization",
    "independence_test",
    "infinite_agreement",
    "interval_rule",
    "majority_probability",
    "margin_test",
    "mean_interval",
    "rank_test",
    "ranking_stability",
    "regression_size",
    "reliability",
    "sampling_error",
    "set_rule",
    "squared_error_curve",
    "stopping_rule",
    "strength",
    "vote_interval",
    "vote_probability",
]
