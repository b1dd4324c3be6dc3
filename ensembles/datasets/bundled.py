"""Data sets from the UCI Machine Learning Repository (CC BY 4.0; see ``data/CREDITS.md``)."""

import gzip
from importlib import resources

import numpy as np


def load_breast_cancer(complete: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Load Wolberg's Wisconsin data: 9 scores from 1 to 10, ``"benign"`` or ``"malignant"``.

    Gives the 683 complete rows, or with ``complete=False`` all 699, with NaN in 16 cells.
    scikit-learn's function of this name loads another data set (569 rows by 30).
    """
    X, y = _load("breast_cancer")
    if not complete:
        return X, y
    kept = ~np.isnan(X).any(axis=1)
    return X[kept], y[kept]


def load_ionosphere() -> tuple[np.ndarray, np.ndarray]:
    """Load 351 radar returns by 34 features (the second is constant), ``"good"`` or ``"bad"``."""
    return _load("ionosphere")


def load_sonar() -> tuple[np.ndarray, np.ndarray]:
    """Load 208 sonar echoes by 60 frequency bands, from a metal cylinder ("M") or rock ("R")."""
    return _load("sonar")


def load_digits() -> tuple[np.ndarray, np.ndarray]:
    """Load 1,797 digits of 8 × 8 pixels valued 0 to 16, labelled by the integers 0 to 9."""
    X, y = _load("digits")
    return X, y.astype(np.int64)


def load_concrete() -> tuple[np.ndarray, np.ndarray]:
    """Load 1,030 samples of concrete, and their compressive strength in MPa.

    The features are cement, slag, fly ash, water, superplasticizer, coarse aggregate and fine
    aggregate, each in kg per cubic metre, and the age in days.
    """
    X, y = _load("concrete")
    return X, y.astype(float)


def _load(name: str) -> tuple[np.ndarray, np.ndarray]:
    packed = resources.files("ensembles.datasets").joinpath(f"data/{name}.csv.gz").read_bytes()
    rows = [line.split(",") for line in gzip.decompress(packed).decode().splitlines()[1:]]
    X = np.array([[float(cell or "nan") for cell in row[:-1]] for row in rows])
    return X, np.array([row[-1] for row in rows])
