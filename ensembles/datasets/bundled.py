"""Data sets from the UCI Machine Learning Repository (CC BY 4.0; see ``data/CREDITS.md``)."""

import gzip
from importlib import resources

import numpy as np

from ..base.aliases import Floats, Ints


def load_breast_cancer(complete: bool = True) -> tuple[Floats, np.ndarray]:
    """Load Wolberg's Wisconsin data: 9 scores from 1 to 10, ``"benign"`` or ``"malignant"``.

    scikit-learn's function of this name loads another data set (569 rows by 30).

    Parameters
    ----------
    complete
        Whether to give only the 683 complete rows, or all 699, with NaN in 16 cells.

    Returns
    -------
    X : array of shape (rows, 9)
        The scores of each sample of cells.
    y : array of shape (rows,)
        The diagnosis.
    """
    X, y = _load("breast_cancer")
    if not complete:
        return X, y
    kept = ~np.isnan(X).any(axis=1)
    return X[kept], y[kept]


def load_ionosphere() -> tuple[Floats, np.ndarray]:
    """Load radar returns from the ionosphere.

    Returns
    -------
    X : array of shape (351, 34)
        The features of each return. The second is constant.
    y : array of shape (351,)
        "good" or "bad".
    """
    return _load("ionosphere")


def load_sonar() -> tuple[Floats, np.ndarray]:
    """Load sonar echoes from a metal cylinder and from a rock.

    Returns
    -------
    X : array of shape (208, 60)
        The energy in each frequency band.
    y : array of shape (208,)
        "M" for metal, or "R" for rock.
    """
    return _load("sonar")


def load_digits() -> tuple[Floats, Ints]:
    """Load small pictures of handwritten digits.

    Returns
    -------
    X : array of shape (1797, 64)
        The 8 × 8 pixels of each, valued 0 to 16.
    y : array of shape (1797,)
        The digit, an integer from 0 to 9.
    """
    X, y = _load("digits")
    return X, y.astype(np.int64)


def load_concrete() -> tuple[Floats, Floats]:
    """Load 1,030 samples of concrete, and their compressive strength in MPa.

    Returns
    -------
    X : array of shape (1030, 8)
        Cement, slag, fly ash, water, superplasticizer, coarse aggregate and fine aggregate, each in
        kg per cubic metre, and the age in days.
    y : array of shape (1030,)
        The strength.
    """
    X, y = _load("concrete")
    return X, y.astype(float)


def _load(name: str) -> tuple[np.ndarray, np.ndarray]:
    packed = resources.files("ensembles.datasets").joinpath(f"data/{name}.csv.gz").read_bytes()
    rows = [line.split(",") for line in gzip.decompress(packed).decode().splitlines()[1:]]
    X = np.array([[float(cell or "nan") for cell in row[:-1]] for row in rows])
    return X, np.array([row[-1] for row in rows])
