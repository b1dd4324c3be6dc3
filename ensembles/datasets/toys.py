"""Seeded problems for pictures and lessons: classes in the plane, and regressions."""

import math
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np

from ..base.aliases import Floats, Ints

_Curves = Callable[[np.ndarray, np.ndarray], np.ndarray]


def make_moons(n_samples: int = 200, noise: float = 0.2, seed: int = 0) -> tuple[Floats, Ints]:
    """Make two interlocking half circles of radius 1, labelled 0 and 1.

    Parameters
    ----------
    n_samples
        The number of points on both moons together.
    noise
        The standard deviation of the Gaussian noise on each coordinate.
    seed
        The same seed gives the same points.

    Returns
    -------
    X : array of shape (n_samples, 2)
        The points.
    y : array of shape (n_samples,)
        0 for the upper moon, and 1 for the lower.
    """

    def moons(position: np.ndarray, y: np.ndarray) -> np.ndarray:
        arc = np.exp(1j * np.pi * position)
        return np.where(y == 0, arc, 1 + 0.5j - arc)

    return _sample(moons, 2, n_samples, noise, seed)


def make_circles(n_samples: int = 200, noise: float = 0.1, seed: int = 0) -> tuple[Floats, Ints]:
    """Return a circle of radius 1, labelled 0, around a circle of radius 0.5, labelled 1.

    Parameters
    ----------
    n_samples
        The number of points on both circles together.
    noise
        The standard deviation of the Gaussian noise on each coordinate.
    seed
        The same seed gives the same points.

    Returns
    -------
    X : array of shape (n_samples, 2)
        The points.
    y : array of shape (n_samples,)
        Each point's circle.
    """

    def circles(position: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (1 - y / 2) * np.exp(2j * np.pi * position)

    return _sample(circles, 2, n_samples, noise, seed)


def make_spirals(
    n_samples: int = 300, noise: float = 0.05, seed: int = 0, *, n_classes: int = 2
) -> tuple[Floats, Ints]:
    """Make spiral arms labelled 0 to ``n_classes - 1``, each one turn from radius 0.1 to 1.

    Parameters
    ----------
    n_samples
        The number of points on all arms together.
    noise
        The standard deviation of the Gaussian noise on each coordinate.
    seed
        The same seed gives the same points.
    n_classes
        The number of arms, at least 2.

    Returns
    -------
    X : array of shape (n_samples, 2)
        The points.
    y : array of shape (n_samples,)
        Each point's arm.
    """
    _check_whole("n_classes", n_classes, 2)

    def spirals(position: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (0.1 + 0.9 * position) * np.exp(2j * np.pi * (position + y / n_classes))

    return _sample(spirals, n_classes, n_samples, noise, seed)


def make_friedman(
    n_samples: int = 200, noise: float = 1.0, seed: int = 0, *, n_features: int = 10
) -> tuple[Floats, Floats]:
    """Make Friedman's first regression problem, on features that are uniform from 0 to 1.

    Parameters
    ----------
    n_samples
        The number of rows.
    noise
        The standard deviation of the Gaussian noise on y. It does not change X, so 0 gives the true
        function at the same rows.
    seed
        The same seed gives the same table.
    n_features
        At least 5. Only the first five matter.

    Returns
    -------
    X : array of shape (n_samples, n_features)
        The features x0, x1 and so on.
    y : array of shape (n_samples,)
        `10 sin(pi x0 x1) + 20 (x2 - 0.5)**2 + 10 x3 + 5 x4`, plus the noise.
    """
    _check_whole("n_samples", n_samples, 1)
    _check_whole("n_features", n_features, 5)
    random = _generator(seed, noise)
    X = random.uniform(size=(n_samples, n_features))
    x0, x1, x2, x3, x4 = X.T[:5]
    y = 10 * np.sin(np.pi * x0 * x1) + 20 * (x2 - 0.5) ** 2 + 10 * x3 + 5 * x4
    return X, y + float(noise) * random.standard_normal(n_samples)


def make_uneven_noise(
    n_samples: int = 500, noise: float = 1.0, seed: int = 0, *, n_features: int = 1
) -> tuple[Floats, Floats]:
    """A sine wave whose noise grows from left to right, on features that are uniform from 0 to 1.

    Parameters
    ----------
    n_samples
        The number of rows.
    noise
        The Gaussian noise on y has the standard deviation `noise * (0.1 + 0.9 x0)`. It does not
        change X.
    seed
        The same seed gives the same table.
    n_features
        Only the first, x0, matters.

    Returns
    -------
    X : array of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,)
        `2 sin(2 pi x0)`, plus the noise.
    """
    _check_whole("n_samples", n_samples, 1)
    _check_whole("n_features", n_features, 1)
    random = _generator(seed, noise)
    X = random.uniform(size=(n_samples, n_features))
    deviation = float(noise) * (0.1 + 0.9 * X[:, 0])
    return X, 2 * np.sin(2 * np.pi * X[:, 0]) + deviation * random.standard_normal(n_samples)


def _sample(
    curves: _Curves, n_classes: int, n_samples: int, noise: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw balanced, shuffled, noisy points; `curves` maps [0, 1) and a class to x + iy."""
    _check_whole("n_samples", n_samples, n_classes)
    random = _generator(seed, noise)
    y = random.permutation(np.arange(n_samples, dtype=np.int64) % n_classes)
    points = curves(random.uniform(size=n_samples), y)
    X = np.column_stack([points.real, points.imag])
    return X + float(noise) * random.standard_normal(X.shape), y


def _generator(seed: int, noise: float) -> np.random.RandomState:
    """Return the random numbers for a problem, once its seed and its noise are checked."""
    _check_whole("seed", seed, 0)
    if not isinstance(noise, Real):
        raise TypeError(f"noise must be a number, not {noise!r}")
    if not 0 <= noise < math.inf:
        raise ValueError(f"noise must be finite and at least 0, not {noise!r}")
    # RandomState is the one generator whose streams NumPy keeps fixed across versions.
    return np.random.RandomState(np.random.MT19937(seed))


def _check_whole(name: str, value: int, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
