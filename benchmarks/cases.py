"""The benchmark's problems. Each is split half and half, into a part to fit and a part to test."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ensembles import datasets

FIVE = {"ionosphere": 1000, "sonar": 1000, "letter": 100, "satellite": 100, "synthetic": 20}
METHODS = {"forest": "RandomForest", "extra": "ExtraTrees", "isolation": "IsolationForest"}
N_CATEGORIES = {
    "text": (5, 6, 8),
    "text, four classes": (5, 6, 8),
    "many categories": (5, 10, 20, 40),
}


@dataclass(frozen=True)
class Case:
    data: str
    method: str  # a key of METHODS
    n_trees: int
    candidates: int | None = None  # by default √d for classes, and all features for numbers
    min_leaf: int = 1
    max_depth: int | None = None
    option: tuple[str, Any] | None = None  # one more parameter, by scikit-learn's name
    is_weighted: bool = False
    threads: int = 1
    seed: int = 0  # of the data, its halves and the forests

    @property
    def name(self) -> str:
        parts = [self.data]
        if self.method != "forest":
            parts.append("extra trees" if self.method == "extra" else self.method)
        if self.candidates:
            parts.append(f"{self.candidates} candidates")
        if self.min_leaf > 1:
            parts.append(f"leaves of {self.min_leaf}")
        if self.max_depth is not None:
            parts.append(f"depth {self.max_depth}")
        if self.option:
            parts.append("{}={}".format(*self.option))
        if self.is_weighted:
            parts.append("weighted rows")
        if self.threads > 1:
            parts.append(f"{self.threads} threads")
        return ", ".join(parts)

    @property
    def halves(self) -> tuple[Any, np.ndarray, Any, np.ndarray]:
        return halves(self.data, self.seed)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.halves[0])

    @property
    def has_missing(self) -> bool:
        return not self.is_sparse and bool(np.isnan(self.halves[0]).any())

    @property
    def text_columns(self) -> list[int]:
        """Those that hold codes here, and text in a frame."""
        return list(range(len(N_CATEGORIES.get(self.data, ()))))

    @property
    def is_regression(self) -> bool:
        return self.halves[1].dtype.kind == "f"

    @property
    def class_name(self) -> str:
        if self.method == "isolation":
            return METHODS[self.method]
        return METHODS[self.method] + ("Regressor" if self.is_regression else "Classifier")

    @property
    def max_features(self) -> int:
        n_features = self.halves[0].shape[1]
        return self.candidates or (n_features if self.is_regression else math.isqrt(n_features))

    def frame(self, X: np.ndarray) -> pd.DataFrame:
        columns = {f"x{j}": column for j, column in enumerate(X.T)}
        for j in self.text_columns:
            columns[f"x{j}"] = [f"level {code:.0f}" for code in X[:, j]]
        return pd.DataFrame(columns)

    def error(self, predicted: np.ndarray) -> float:
        """The percentage of wrong classes, or the root mean squared error."""
        truth = self.halves[3]
        if self.is_regression:
            return float(np.sqrt(np.mean((predicted.ravel() - truth) ** 2)))
        return 100 * float(np.mean(predicted != truth))


GROUPS = {
    "forest": [Case(data, "forest", size) for data, size in FIVE.items()],
    "extra": [Case(data, "extra", FIVE[data] // 2) for data in ("sonar", "letter", "satellite")],
    "regression": [
        Case("friedman", "forest", 20),
        Case("friedman", "forest", 50, candidates=3, min_leaf=5),
        Case("friedman", "extra", 20),
        Case("satellite band", "forest", 20),
        Case("concrete", "forest", 50, option=("criterion", "poisson")),
        Case("concrete", "forest", 20, option=("criterion", "absolute_error")),
    ],
    "mixed": [
        Case("five classes", "forest", 30),
        Case("satellite", "forest", 50, min_leaf=5),
        Case("letter", "forest", 50, max_depth=10),
        Case("sonar", "forest", 500, max_depth=3),
        Case("two classes", "forest", 50, option=("max_leaf_nodes", 64)),
        Case("two classes", "forest", 30, option=("criterion", "entropy")),
        Case("two classes", "forest", 30, is_weighted=True),
        Case("two classes", "isolation", 100),
    ],
    "other": [
        Case("text", "forest", 50),
        Case("text, four classes", "forest", 50),
        Case("many categories", "forest", 50),
        Case("wide", "extra", 300, 128),
        Case("satellite, 10% missing", "forest", 50),
        Case("binary", "forest", 20),
        Case("words", "forest", 10),
    ],
    "threads": [
        Case("letter", "forest", 50, threads=2),
        Case("friedman", "forest", 20, threads=2),
    ],
}


def _score(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.4 * X[:, 3:10].sum(axis=1)
    return signal + 0.5 * rng.standard_normal(len(X))


def _bands(score: np.ndarray, n_classes: int) -> np.ndarray:
    """Cut a score into classes of equal size."""
    return np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))


def synthetic(n_rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 40))
    return X, (_score(X, rng) > 0).astype(int)


def _words(n_rows: int, n_words: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Count the 60 words of each text. They follow Zipf's law, which each class bends."""
    y = rng.integers(2, size=n_rows)
    chances = np.exp(0.5 * rng.standard_normal((2, n_words))) / np.arange(1, n_words + 1)
    by_class = [rng.choice(n_words, (n_rows, 60), p=own / own.sum()) for own in chances]
    words = np.where(y[:, None], *by_class).ravel()
    places = np.repeat(np.arange(n_rows), 60), words
    return sparse.csr_matrix((np.ones(len(words)), places), (n_rows, n_words)), y


def whole_set(name: str, seed: int = 0) -> tuple[Any, np.ndarray]:
    rng = np.random.default_rng(seed)
    match name:
        case "ionosphere" | "sonar" | "digits" | "concrete":
            return getattr(datasets, f"load_{name}")()
        case "letter" | "satellite":
            path = Path(__file__).parent / "data" / f"{name}.csv.gz"
            cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
            return cells[:, :-1].astype(float), cells[:, -1]
        case "synthetic":
            return synthetic(200_000, seed)
        case "two classes":
            X = rng.standard_normal((12_000, 24))
            return X, _bands(_score(X, rng), 2)
        case "five classes":  # whose trees are large
            X = rng.standard_normal((20_000, 25))
            return X, _bands(_score(X, rng), 5)
        case "friedman":
            X = rng.random((20_000, 10))
            y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
            return X, y + 10 * X[:, 3] + 5 * X[:, 4] + rng.standard_normal(len(X))
        case "satellite band":  # the centre pixel's last band, from the eight pixels around it
            X = whole_set("satellite")[0]
            return np.delete(X, range(16, 20), axis=1), X[:, 19]
        case _ if name in N_CATEGORIES:  # each category has an effect; five numbers follow
            sizes = N_CATEGORIES[name]
            codes = rng.integers(sizes, size=(12_000, len(sizes)))
            numbers = rng.standard_normal((len(codes), 5))
            score = sum(rng.standard_normal(size)[codes[:, j]] for j, size in enumerate(sizes))
            score += numbers[:, 0] + 0.5 * rng.standard_normal(len(codes))
            return np.hstack([codes, numbers]), _bands(score, 4 if "four" in name else 2)
        case "binary":
            X = 1.0 * (rng.random((10_000, 1000)) < 0.05)
            return X, _bands(X[:, :100] @ rng.standard_normal(100), 2)
        case "words":
            return _words(10_000, 10_000, rng)
        case "wide":
            y = np.arange(100) % 5
            return rng.standard_normal((100, 4096)) + 0.3 * rng.standard_normal((5, 4096))[y], y
        case "satellite, 10% missing":
            X, y = whole_set("satellite")
            return np.where(rng.random(X.shape) < 0.1, np.nan, X), y
    raise ValueError(f"no such data: {name}")


@cache
def halves(name: str, seed: int = 0) -> tuple[Any, np.ndarray, Any, np.ndarray]:
    """(X, y, X_test, y_test), with classes as integers."""
    X, y = whole_set(name, seed)
    y = y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]
    train, test = np.array_split(np.random.default_rng(seed + 1).permutation(len(y)), 2)
    return X[train], y[train], X[test], y[test]
