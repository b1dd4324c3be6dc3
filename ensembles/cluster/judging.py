"""Answer the training rows part by part: out of bag, or with their anomaly scores."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.parallel import slices
from ..data.parts import Cells
from ..data.schema import Schema
from ..data.training import Training
from ..model.draws import draws_of
from ..model.model import Model
from ..model.out_of_bag import HeldOutSums, NoRowOut, Trial
from ..model.provenance import Joined
from . import workers
from .table import Place, Table, coded

_CELLS_A_BLOCK = 2**22  # members x rows


def oob_means(table: Table, model: Model, training: Training) -> Array:
    """Give each row's mean answer from the members that did not draw it."""
    bags: list[list[Array]] = [[] for _ in table.places]  # by part, each member's rows in it
    any_out = False
    for t in range(model.size):
        drawn = draws_of(model, t, training.data, ["rows"]).rows
        rows = np.unique(np.arange(model.n_rows) if drawn is None else drawn).astype(np.int32)
        any_out = any_out or len(rows) < model.n_rows
        for own, place in zip(bags, table.places, strict=True):
            own.append(place.rows_among(rows))
    if not any_out:
        raise NoRowOut()
    whole = model.provenance.require_bags().by_row.get("groups")
    groups = [None if whole is None else whole[one.start : one.stop] for one in table.places]
    job = _OutOfBag(_only_members(model), _few_cells(table, groups))
    means = np.empty((model.n_rows, model.targets.n_out_columns))
    with closing(table.map(job, bags, groups)) as results:
        for place, own_means in zip(table.places, results, strict=True):
            means[place.start : place.stop] = own_means
    return means


def anomaly_scores(table: Table, model: Model) -> Array:
    with closing(table.map(_Scoring(_only_members(model)))) as results:
        return np.concatenate(list(results))


def _only_members(model: Model) -> Model:
    """Leave out the provenance, which may have a weight or a group for every row."""
    return replace(model, provenance=Joined(None))


def _cells(place: Place, groups: Array | None, codes: Array) -> Cells:
    rows = np.arange(place.start, place.stop)
    return Cells(codes, rows if groups is None else groups, rows)


def _few_cells(table: Table, groups: list[Array | None]) -> dict[int, Cells]:
    """Out of bag a rare category counts as new. Find enough cells to tell which are rare."""
    found: dict[int, Cells] = {}
    if table.schema.pooled:
        with closing(table.map(_FindingCells(table.schema), groups)) as results:
            for own in results:
                for j, cells in own.items():
                    found[j] = found[j].followed_by(cells).few() if j in found else cells
    return found


@dataclass
class _FindingCells(workers.Job):
    schema: Schema

    def run(self, place: Place, groups: Array | None, part: Any) -> dict[int, Cells]:
        X = coded(self.schema, place, part)
        return {j: _cells(place, groups, X[:, j]).few() for j in self.schema.pooled}


@dataclass
class _OutOfBag(workers.Job):
    model: Model
    few_cells: dict[int, Cells]

    def run(self, place: Place, bags: list[Array], groups: Array | None, part: Any) -> Array:
        model, X = self.model, self._as_new_rows(place, groups, part)
        sums = HeldOutSums(model.targets, len(X), model.decision.hard)
        model.members.expect(len(X))
        for some in slices(model.size, max(1, _CELLS_A_BLOCK // len(X))):
            in_bag = np.zeros((some.stop - some.start, len(X)), bool)
            for own, rows in zip(in_bag, bags[some], strict=True):
                own[rows] = True
            sums.add(Trial(model.take(some), X, in_bag))
        return sums.means()

    def _as_new_rows(self, place: Place, groups: Array | None, part: Any) -> Array:
        schema = self.model.schema
        X = coded(schema, place, part)
        X = X.copy() if self.few_cells else X  # it may be the part itself
        for j, few in self.few_cells.items():
            elsewhere = few.take((few.rows < place.start) | (few.rows >= place.stop))
            cells = _cells(place, groups, X[:, j]).followed_by(elsewhere)
            column = schema.select([j]).as_new_rows(cells.codes[:, None], cells.groups)
            X[:, j] = column[: len(X), 0]
        return X


@dataclass
class _Scoring(workers.Job):
    model: Model

    def run(self, place: Place, part: Any) -> Array:
        X = coded(self.model.schema, place, part)
        return self.model.by_rows(self.model.negative_anomaly_score, X, None)
