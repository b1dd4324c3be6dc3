"""Controlled experiments on θ: change one thing, hold all other randomness, and measure.

Each experiment works on copies of the estimator, gives the same result for the same `seed`, shows
its progress with `verbose=True`, and returns a result that prints as a table. Intervals are at 95%.
"""

from ._bias_variance import BiasVariance, bias_variance
from ._compare import Comparison, compare
from ._growth import Growth, grow_until_stable
from ._influences import FeatureInfluence, RowInfluence, feature_influence, row_influence
from ._study import read_store, study
from ._study_results import Study, StudySummary
from ._sweep import sweep
from ._sweep_results import Sweep, SweepSummary
from ._variance_sources import VarianceSources, variance_sources

__all__ = [
    "BiasVariance",
    "Comparison",
    "FeatureInfluence",
    "Growth",
    "RowInfluence",
    "Study",
    "StudySummary",
    "Sweep",
    "SweepSummary",
    "VarianceSources",
    "bias_variance",
    "compare",
    "feature_influence",
    "grow_until_stable",
    "read_store",
    "row_influence",
    "study",
    "sweep",
    "variance_sources",
]
