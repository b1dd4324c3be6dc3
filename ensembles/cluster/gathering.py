"""Gather each member's rows from the parts of the table, and fit it on those.

A pass reads every part once, and serves as many members as the workers have room for.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..model.members import Members
from ..model.recipe import Learner, Recipe
from ..model.samples import OwnDraws, Sample, Sampler, fit_sample
from ..theta.members import MemberThetas
from . import workers
from .room import Room
from .table import Place, Table, coded

_MOST_ROWS_A_PASS = 2**25  # the client and the scheduler hold their numbers and their y
_MOST_MEMBERS_A_TASK = 64  # each goes through all the rows of its task once


def on_samples(
    table: Table, room: Room, learner: Learner, thetas: MemberThetas, n_threads: int
) -> Generator[Members, None, None]:
    """A `Schedule`, given its first two arguments."""
    sampler = Sampler(learner)
    job = _Gathering(learner.recipe, sampler.shared())
    with workers.on_every_worker(table.client, job) as run:
        for samples in _passes(_samples(sampler, thetas, table.client, room), room):
            yield from workers.computed(table.client, _steps(table, samples, run))


def _samples(sampler: Sampler, thetas: MemberThetas, client: Any, room: Room) -> Iterator[Sample]:
    """Draw for the members, and put as many in one task as it has room for."""
    most = workers.task_size(client, len(thetas), _MOST_MEMBERS_A_TASK)
    first, n_rows, draws = 0, 0, list[OwnDraws]()
    for t, theta in enumerate(thetas):
        own = sampler.draw(theta)
        room.check(size := len(own["rows"]))
        if draws and (len(draws) == most or n_rows + size > room.rows_a_task):
            yield sampler.sample(thetas.take(slice(first, t)), draws)
            first, n_rows, draws = t, 0, []
        draws.append(own)
        n_rows += size
    if draws:
        yield sampler.sample(thetas.take(slice(first, None)), draws)


def _passes(samples: Iterator[Sample], room: Room) -> Iterator[list[Sample]]:
    most, n_rows, chosen = min(room.rows_a_pass, _MOST_ROWS_A_PASS), 0, list[Sample]()
    for sample in samples:
        size = sum(len(own["rows"]) for own in sample.draws)
        if len(chosen) >= room.n_threads and n_rows + size > most:
            yield chosen
            n_rows, chosen = 0, []
        chosen.append(sample)
        n_rows += size
    if chosen:
        yield chosen


def _steps(table: Table, samples: list[Sample], run: Any) -> list[Any]:
    """Make the tasks of a pass. Each part is cut into a piece for each sample."""
    pieces: list[list[Any]] = [[] for _ in samples]
    for part, place in zip(table.parts, table.places, strict=True):
        wanted = [place.rows_among(sample.rows) for sample in samples]
        cut = workers.step(partial(run, "cut", place, wanted), part)
        for number, rows in enumerate(wanted):
            if len(rows):  # a task of its own, so that only this piece travels
                pieces[number].append(workers.step(itemgetter(number), cut))
    return [
        workers.last_step(partial(run, "fit", sample), *own)
        for sample, own in zip(samples, pieces, strict=True)
    ]


@dataclass
class _Gathering(workers.Job):
    recipe: Recipe
    shared: dict[str, Any]  # by all samples

    def run(self, action: str, *arguments: Any) -> Any:
        return getattr(self, action)(*arguments)

    def cut(self, place: Place, wanted: list[Array], part: Any) -> list[Array]:
        X = coded(self.shared["schema"], place, part)
        return [X[rows] for rows in wanted]

    def fit(self, sample: Sample, *pieces: Array) -> Members:
        return fit_sample(self.recipe, self.shared, sample, np.concatenate(pieces))
