"""The benchmark's problems. Each is split half and half, into a part to fit and a part to test."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ensembles import datasets

FIVE = {"ionosphere": 1000, "sonar": 1000, "letter": 100, "satellite": 100, "synthetic": 20}
SIXTH = "five classes"  # it is shown beside those, but is not in their means


@dataclass(frozen=True)
class Case:
    data: str
    method: str  # "forest" or "extra"
    n_trees: int
    candidates: int | None = None  # by default √d for classes, and all features for numbers
    min_leaf: int = 1
    max_depth: int | None = None

    @property
    def name(self) -> str:
        parts = [self.data]
        if self.method == "extra":
            parts.append("extra trees")
        if self.min_leaf > 1:
            parts.append(f"leaves of {self.min_leaf}")
        if self.max_depth is not None:
            parts.append(f"depth {self.max_depth}")
        return ", ".join(parts)

    @property
    def has_missing(self) -> bool:
        return bool(np.isnan(halves(self.data)[0]).any())

    @property
    def set_columns(self) -> list[int]:
        return [0, 1, 2, 3] if self.data == "categories" else []

    @property
    def is_regression(self) -> bool:
        return halves(self.data)[1].dtype.kind == "f"

    @property
    def max_features(self) -> int:
        n_features = halves(self.data)[0].shape[1]
        return self.candidates or (n_features if self.is_regression else math.isqrt(n_features))

    def error(self, predicted: np.ndarray) -> float:
        """The percentage of wrong classes, or the root mean squared error."""
        truth = halves(self.data)[3]
        if self.is_regression:
            return float(np.sqrt(np.mean((predicted - truth) ** 2)))
        return 100 * float(np.mean(predicted != truth))


GROUPS = {
    "forest": [Case(data, "forest", size) for data, size in (FIVE | {SIXTH: 100}).items()],
    "extra": [Case(data, "extra", size) for data, size in FIVE.items()],
    "regression": [
        Case("friedman", "forest", 50),
        Case("friedman", "extra", 50),
        Case("satellite band", "forest", 50),
    ],
    "mixed": [
        Case("satellite", "forest", 100, min_leaf=5),
        Case("letter", "forest", 100, max_depth=10),
        Case("sonar", "forest", 1000, max_depth=3),
    ],
    "other": [
        Case("categories", "forest", 100),
        Case("wide", "extra", 1000, 128),
        Case("satellite, 10% missing", "forest", 100),
        Case("satellite, 10% missing", "extra", 100),
    ],
}


def synthetic(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, 40))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.4 * X[:, 3:10].sum(axis=1)
    return X, (signal + 0.5 * rng.standard_normal(n_rows) > 0).astype(int)


def whole_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    match name:
        case "ionosphere" | "sonar" | "digits" | "concrete":
            return getattr(datasets, f"load_{name}")()
        case "letter" | "satellite":
            path = Path(__file__).parent / "data" / f"{name}.csv.gz"
            cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
            return cells[:, :-1].astype(float), cells[:, -1]
        case "synthetic":
            return synthetic(200_000)
        case "five classes":  # bands of a noisy score, so that the trees are large
            X, noise = rng.standard_normal((20_000, 25)), rng.standard_normal(20_000)
            signal = (
                X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.4 * X[:, 3:10].sum(axis=1) + noise / 2
            )
            return X, np.digitize(signal, np.quantile(signal, [0.2, 0.4, 0.6, 0.8]))
        case "friedman":
            X = rng.random((20_000, 10))
            y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
            return X, y + 10 * X[:, 3] + 5 * X[:, 4] + rng.standard_normal(len(X))
        case "satellite band":  # the centre pixel's last band, from the eight pixels around it
            X = whole_set("satellite")[0]
            return np.delete(X, range(16, 20), axis=1), X[:, 19]
        case "categories":  # four columns of 5 to 40 levels, each with an effect, and five numbers
            sizes = 5, 10, 20, 40
            codes, numbers = rng.integers(sizes, size=(10_000, 4)), rng.standard_normal((10_000, 5))
            signal = sum(rng.standard_normal(size)[codes[:, j]] for j, size in enumerate(sizes))
            signal += numbers[:, 0] + 0.5 * rng.standard_normal(len(codes))
            return np.hstack([codes, numbers]), signal > np.median(signal)
        case "wide":
            y = np.arange(100) % 5
            return rng.standard_normal((100, 4096)) + 0.3 * rng.standard_normal((5, 4096))[y], y
        case "satellite, 10% missing":
            X, y = whole_set("satellite")
            return np.where(rng.random(X.shape) < 0.1, np.nan, X), y
    raise ValueError(f"no such data: {name}")


@cache
def halves(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(X, y, X_test, y_test), with classes as integers."""
    X, y = whole_set(name)
    y = y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]
    train, test = np.array_split(np.random.default_rng(1).permutation(len(X)), 2)
    return X[train], y[train], X[test], y[test]
