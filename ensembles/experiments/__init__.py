"""Controlled experiments on θ: change one thing, hold all other randomness, and measure.

Each experiment works on copies of the estimator, gives the same result for the same `seed`, shows
its progress with `verbose=True`, and returns a result that prints as a table. Intervals are at 95%.
"""

from ._bias_variance import BiasVariance, bias_variance
from ._variance_sources import VarianceSources, variance_sources

__all__ = [
    "BiasVariance",
    "VarianceSources",
    "bias_variance",
    "variance_sources",
]
