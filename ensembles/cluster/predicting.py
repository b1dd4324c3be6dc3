"""Answer blocks of rows, or the parts of a Dask collection, on the workers."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import checks
from ..base.aliases import TableLike
from ..base.arrays import Array
from ..base.parallel import slices
from ..base.sparse import SparseTable
from ..estimators.estimator import Estimator
from ..model.holder import model_of, on_numbers, with_model
from . import workers
from .table import is_collection, on_parts, parts_of

if TYPE_CHECKING:
    from distributed import Client

_METHODS = ("predict", "predict_proba", "predict_log_proba", "vote_counts")
_BYTES_A_TASK = 2**22  # of rows to predict


def predict(
    estimator: Estimator,
    X: TableLike,
    client: Client,
    method: str = "predict",
    *,
    output: int | None = None,
) -> Array | list[Array]:
    """Run `estimator.predict(X)`, with blocks of rows answered by `client`'s workers.

    Parameters
    ----------
    estimator
        One of ours, fitted. Each worker gets it once.
    X
        Whatever `predict` takes, or a Dask array or frame, whose parts stay on the workers.
    client
        A `distributed.Client`.
    method
        May also be "predict_proba", "predict_log_proba" or "vote_counts".
    output
        For "vote_counts": which of several outputs.

    Returns
    -------
    array, or list of arrays
        What that method would return here, for all the rows.
    """
    workers.check_client(client)
    workers.check_estimator(estimator)
    if not hasattr(estimator, checks.choice("method", method, _METHODS)):
        raise ValueError(f"a {type(estimator).__name__} has no method {method!r}")
    if output is not None and method != "vote_counts":
        raise ValueError("output is for method='vote_counts': leave it out")
    options = {} if output is None else {"output": output}
    if is_collection(X):
        job = _Predicting(estimator, method, options)
        with closing(on_parts(client, job, parts_of(X, "X"))) as numbered:
            parts = [answer for _, answer in numbered]
    else:
        schema = model_of(estimator).schema
        table = schema.read_lazily(X, type(estimator).__name__)
        width = (
            len(table.values) // len(table) if isinstance(table, SparseTable) else schema.n_features
        )
        size = workers.task_size(client, len(table), _BYTES_A_TASK // (8 * max(width, 1)))
        blocks = (table[rows] for rows in slices(len(table), size))
        job = _PredictingCoded(estimator, method, options)
        with closing(workers.in_order(client, job, blocks)) as answers:
            parts = list(answers)
    if isinstance(parts[0], list):  # a table for each output
        return [np.concatenate(tables) for tables in zip(*parts, strict=True)]
    return np.concatenate(parts)


class _Predicting(workers.Job):
    def __init__(self, estimator: Estimator, method: str, options: dict[str, Any]) -> None:
        model = model_of(estimator)
        model = replace(model, provenance=model.provenance.without_results())
        self.estimator, self.method, self.options = with_model(estimator, model), method, options
        if hasattr(self.estimator, "n_jobs"):
            self.estimator.n_jobs = None  # Dask has the threads

    def run(self, rows: Any) -> Any:
        return getattr(self.estimator, self.method)(rows, **self.options)


class _PredictingCoded(_Predicting):
    """For rows that the client has checked and coded."""

    def start(self) -> None:
        self.estimator = on_numbers(self.estimator)
