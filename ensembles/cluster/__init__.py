"""Fit members and predict blocks of rows on a Dask cluster. Needs the extra `dask`.

A member is a pure function of its θ and the data, so it does not matter which worker fits it, or
whether a lost task is run again.
"""

from .fitting import fit
from .predicting import predict

__all__ = ["fit", "predict"]
