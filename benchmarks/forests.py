"""Fitting, and predicting batches and single rows, beside every library that offers the case."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import targets as work
from cases import GROUPS, Case
from peers import LIBRARIES, Library, Predictor, Ranger
from timing import US, Referee, Result, settle_heap

N_ASKED = 100  # single rows, or batches of 32, in one turn
N_LATER = 12  # batches that we answer before the later ones are timed


class Field:
    """The libraries on one case. Each keeps its last model, and the others predict with those."""

    def __init__(self, case: Case, libraries: list[Library], referee: Referee) -> None:
        self.case, self.referee = case, referee
        self.libraries = {one.name: one for one in libraries if one.offers(case)}
        self.models: dict[str, Any] = {}
        self.in_r: np.ndarray | None = None  # ranger's last results

    def _fit(self, library: Library) -> float:
        case, (X, y, *_) = self.case, self.case.halves
        if isinstance(library, Ranger):
            self.in_r = library.results(case)
            return self.in_r[0]
        if self.models.pop(library.name, None) is None:  # imports and loading are not timed
            library.fit(replace(case, n_trees=2), library.form(case, X[:200]), y[:200])
        X = library.form(case, X)
        settle_heap()
        seconds, self.models[library.name] = self.referee.timed(library.fit, case, X, y)
        return seconds

    def model(self, name: str) -> Any:
        if name not in self.models:
            self._fit(LIBRARIES[name])
        return self.models[name]

    def fit(self, kind: str) -> Result:
        fitting = {name: one for name, one in self.libraries.items() if one.fits}
        seconds = self.referee.race({name: partial(self._fit, fitting[name]) for name in fitting})
        if self.case.method == "isolation":
            return Result(kind, self.case.name, seconds)
        answers = {
            name: self.in_r[3:] if name == "ranger" else self.model(name).predict(self.test(name))
            for name in seconds
        }
        errors = {name: self.case.error(answers[name]) for name in seconds}
        return Result(kind, self.case.name, seconds, errors)

    def test(self, name: str, rows: slice | np.ndarray = slice(None)) -> Any:
        return LIBRARIES[name].form(self.case, self.case.halves[2][rows])

    @cached_property
    def predictors(self) -> dict[str, Callable]:
        found = {}
        for name, library in self.libraries.items():
            if isinstance(library, Predictor):
                found[name] = library.convert(self.case, self.model("scikit-learn"))
            elif not isinstance(library, Ranger):
                found[name] = self.model(name).predict
        return {name: predict for name, predict in found.items() if predict}

    def batches(self, first_kind: str, later_kind: str) -> Iterator[Result]:
        """Our first batch, and our later ones, each stand against the peers' quickest call."""
        name, referee = self.case.name, self.referee
        jobs = {one: partial(predict, self.test(one)) for one, predict in self.predictors.items()}
        for _ in range(N_LATER):
            jobs[US]()
        later = referee.contest(later_kind, name, jobs)
        if self.in_r is not None:
            later.seconds["ranger"] = self.in_r[1]
        first, second, walk = np.min([self._first_batches() for _ in range(referee.turns)], axis=0)
        yield Result(first_kind, name, later.seconds | {US: first})
        yield later
        yield Result(work.FIRST_TO_WALK, name, {US: first, "our walk": walk})
        yield Result(work.SECOND_TO_FIRST, name, {US: second, "our first": first})

    def _first_batches(self) -> list[float]:
        """Time two batches of a new model, and the first of another that may only walk."""
        X, times = self.test(US), []
        self._fit(LIBRARIES[US])
        times += [self.referee.timed(self.models[US].predict, X)[0] for _ in range(2)]
        self._fit(LIBRARIES[US])
        with patch("ensembles.engine.worth_of_program", lambda *_: 0.0):
            return [*times, self.referee.timed(self.models.pop(US).predict, X)[0]]

    def small_batches(self, kind: str, n_rows: int, are_new: bool) -> Result:
        """A processor learns the turns of a row that comes again, which helps some peers."""
        rng = np.random.default_rng(self.case.seed)
        batches = rng.integers(len(self.case.halves[3]), size=(N_ASKED if are_new else 1, n_rows))
        jobs = {}
        for name, predict in self.predictors.items():
            asked = [self.test(name, rows) for rows in batches] * (N_ASKED // len(batches))
            predict(asked[0])
            jobs[name] = partial(ask_each, predict, asked)
        return contest_of_calls(self.referee, kind, self.case.name, jobs)


def ask_each(predict: Callable, batches: list[Any], n_asked: int) -> None:
    for batch in batches[:n_asked]:
        predict(batch)


def contest_of_calls(referee: Referee, kind: str, name: str, jobs: dict[str, Callable]) -> Result:
    """Race `ask_each`. A library that needs milliseconds for a call is asked fewer."""

    def turn(job: Callable) -> float:
        n_asked = N_ASKED if referee.timed(job, 1)[0] < 2e-3 else 3
        return referee.quickest(partial(job, n_asked)) / n_asked

    return Result(kind, name, referee.race({one: partial(turn, jobs[one]) for one in jobs}))


def results(libraries: list[Library], referee: Referee) -> Iterator[Result]:
    for group, cases in GROUPS.items():
        for case in cases:
            field = Field(replace(case, seed=referee.seed), libraries, referee)
            has_rows = group == "forest" or case in GROUPS["regression"][:2]
            yield from _results_of(field, group == "forest", has_rows)


def _results_of(field: Field, is_of_the_five: bool, has_rows: bool) -> Iterator[Result]:
    def wants(kind: str) -> bool:
        return field.referee.wants(kind, field.case.name) and len(field.libraries) > 1

    fit, first, later = work.OTHER_FIT, work.OTHER_FIRST, work.OTHER_LATER
    if is_of_the_five:
        fit, first, later = work.FIT, work.FIRST, work.LATER
    if wants(fit):
        yield field.fit(fit)
    if any(map(wants, [first, later, *work.OWN_PEER])):
        yield from (one for one in field.batches(first, later) if wants(one.work))
    small = [(work.SAME_ROW, 1, False), (work.NEW_ROW, 1, True), (work.FEW_ROWS, 32, True)]
    for kind, n_rows, are_new in small if has_rows else []:
        if wants(kind):
            yield field.small_batches(kind, n_rows, are_new)
