"""Fit an estimator's members on the workers."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import ArrayLike

from ..base.aliases import ColumnLike, TableLike, TargetLike
from ..base.parallel import slices
from ..data.training import Training
from ..estimators.estimator import Estimator, fit_by, training_for
from ..model.learn import learner_for, on_threads
from ..model.members import Members, join
from ..model.recipe import Learner, Recipe
from ..theta.members import MemberThetas
from . import workers
from .in_parts import fit_in_parts
from .table import at_hand, is_collection

if TYPE_CHECKING:
    from distributed import Client

Fitted = TypeVar("Fitted", bound=Estimator)

_WORK_A_TASK = 2**24  # under a second, which hides the cost of scheduling


def fit(
    estimator: Fitted,
    X: TableLike,
    y: TargetLike | None,
    client: Client,
    sample_weight: ArrayLike | None = None,
    groups: ColumnLike | None = None,
    ids: ColumnLike | None = None,
) -> Fitted:
    """Run `estimator.fit`, with the members fitted by `client`'s workers.

    The result equals a local fit's, also if workers die or join meanwhile. An error or Ctrl-C
    cancels the tasks and leaves the estimator as it was.

    Parameters
    ----------
    estimator
        One of ours.
    X
        Whatever `fit` takes, and then each worker gets all of it once. Or a Dask array or frame,
        which stays in its parts: then each member's rows are gathered from those, and
        `max_samples` must make them few enough for a worker.
    y, sample_weight, groups, ids
        As for `fit`, or Dask collections. They go with the rows of X by position, and the client
        holds them.
    client
        A `distributed.Client`.

    Returns
    -------
    estimator
        The one that was given, fitted.
    """
    workers.check_client(client)
    workers.check_estimator(estimator)
    sample_weight, groups, ids = (at_hand(client, one) for one in (sample_weight, groups, ids))
    if is_collection(X):
        return fit_in_parts(client, estimator, X, y, sample_weight, groups, ids)
    training = training_for(estimator, X, at_hand(client, y), sample_weight, groups, ids)
    return fit_by(partial(_on_workers, client), estimator, training)


def _on_workers(
    client: Any, learner: Learner, thetas: MemberThetas, n_threads: int
) -> Generator[Members, None, None]:
    if len(thetas):
        size = workers.task_size(client, len(thetas), _WORK_A_TASK // learner.work)
        training = replace(learner.training)  # the copy has no cached arrays
        job = _Fitting(learner.recipe, training, thetas)
        yield from workers.in_order(client, job, slices(len(thetas), size))


class _Fitting(workers.Job):
    """A fit on a table that each worker holds whole."""

    def __init__(self, recipe: Recipe, training: Training, thetas: MemberThetas) -> None:
        self.recipe, self.training, self.thetas = recipe, training, thetas

    def start(self) -> None:
        self.learner = learner_for(self.recipe, self.training)

    def run(self, members: slice) -> Members:
        thetas = self.thetas.take(members)
        return join(on_threads(self.learner, thetas, 1), len(thetas))
