"""Pictures of ensembles and their votes. They need matplotlib, the `plot` extra.

Each function takes `ax=`, or makes a figure of its own, and returns what it drew on. The colours
are safe for the colour-blind, and the names of classes and columns are printed as they are.
"""

from ._experiments import bias_variance, critical_difference, fits, sweep, variance_sources
from ._importances import contributions, importances
from ._plane import growth, partition, regions
from ._trees import plot_tree as plot_tree
from ._trees import split_gains, tree
from ._uncertainty import intervals, partial_dependence, reliability
from ._voting import error_curve, kappa_error, margins, vote_convergence
from .paper import error_by_margin, error_factorization, factorization

__all__ = [
    "bias_variance",
    "contributions",
    "critical_difference",
    "error_by_margin",
    "error_curve",
    "error_factorization",
    "factorization",
    "fits",
    "growth",
    "importances",
    "intervals",
    "kappa_error",
    "margins",
    "partial_dependence",
    "partition",
    "regions",
    "reliability",
    "split_gains",
    "sweep",
    "tree",
    "variance_sources",
    "vote_convergence",
]
