"""Small public data sets, and toy problems in two dimensions. Each function returns ``(X, y)``."""

from .bundled import load_breast_cancer, load_digits, load_ionosphere, load_sonar
from .toys import make_circles, make_moons, make_spirals

__all__ = [
    "load_breast_cancer",
    "load_digits",
    "load_ionosphere",
    "load_sonar",
    "make_circles",
    "make_moons",
    "make_spirals",
]
