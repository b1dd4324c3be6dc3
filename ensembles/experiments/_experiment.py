"""All the fits of a sweep or a study. A sweep has one table, and a study's arms are its methods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ._grid import Grid
from ._trials import Trials

MOST_RESULTS = 10**7


class Layout(NamedTuple):
    """The axes of an experiment's values. A store knows a table and an arm by these names."""

    tables: list[str]
    arms: list[str]
    n_splits: int
    n_replicates: int
    metrics: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.tables), len(self.arms), self.n_splits, self.n_replicates, len(self.metrics)


class Fit(NamedTuple):
    """One fit, and the arms whose values are wanted of it. All count from 0."""

    table: int
    split: int
    replicate: int
    method: int
    arms: list[int]


Keep = Callable[[Fit, Array], object]
Runner = Callable[[list[Fit], Keep], None]  # hands each fit's values to `Keep`, in any order


@dataclass(frozen=True)
class Experiment:
    """`facts` has a text for each thing that decides all results, by the user's name for it."""

    about: dict[str, Any]  # what it is, for people
    tables: dict[str, Trials]
    arms: list[str]
    facts: dict[str, str]
    arm_facts: dict[str, str] = field(default_factory=dict)  # where an arm's name does not tell
    grid: Grid = field(default_factory=dict)  # of a sweep

    @property
    def is_study(self) -> bool:
        return self.about["kind"] == "study"

    @property
    def layout(self) -> Layout:
        first = next(iter(self.tables.values()))
        sizes = first.n_splits, first.n_replicates
        return Layout(list(self.tables), self.arms, *sizes, list(first.metrics))

    def fits(self, is_wanted: Array) -> list[Fit]:
        """List the fits that give the wanted ones of (tables, arms, splits, replicates)."""
        fits = []
        for table, trials in enumerate(self.tables.values()):
            for split, replicate in np.argwhere(is_wanted[table].any(axis=0)).tolist():
                wanted = is_wanted[table, :, split, replicate].tolist()
                for number, method in enumerate(trials.methods):
                    if arms := [arm for arm in method.arms if wanted[arm]]:
                        fits.append(Fit(table, split, replicate, number, arms))
        return fits

    def run(self, fit: Fit) -> Array:
        """Run one fit, and give its values as (arms, metrics)."""
        name = list(self.tables)[fit.table]
        try:
            return self.tables[name].run(fit.split, fit.replicate, fit.method, fit.arms)
        except Exception as error:
            if self.is_study:
                error.add_note(f"in the method {self.arms[fit.method]!r}, on the table {name!r}")
            raise
