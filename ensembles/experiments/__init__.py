"""Controlled experiments on θ: change one thing, hold all other randomness, and measure.

Each experiment works on copies of the estimator, gives the same result for the same `seed`, shows
its progress with `verbose=True`, and returns a result that prints as a table. Intervals are at 95%.
"""

from ._bias_variance import BiasVariance, bias_variance
from ._compare import Comparison, compare
from ._growth import Growth, grow_until_stable
from ._influence import RowInfluence, row_influence
from ._variance_sources import VarianceSources, variance_sources

__all__ = [
    "BiasVariance",
    "Comparison",
    "Growth",
    "RowInfluence",
    "VarianceSources",
    "bias_variance",
    "compare",
    "grow_until_stable",
    "row_influence",
    "variance_sources",
]
