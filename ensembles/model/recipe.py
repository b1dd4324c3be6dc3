"""A method as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..randomizers import Randomizer
from ..randomizers.samples import ThinByWeight, WeightedBootstrap
from ..trees.parameters import IsolationSpec, TreeSpec


@dataclass(frozen=True)
class Recipe:
    """What each member learns with, and which draws it learns from."""

    learner: Any  # a TreeSpec, or any estimator
    randomizers: tuple[Randomizer, ...] = ()

    @property
    def grows_trees(self) -> bool:
        return isinstance(self.learner, TreeSpec)

    @property
    def isolates(self) -> bool:
        return isinstance(self.learner, IsolationSpec)

    @property
    def weighs_repeats(self) -> bool:
        """Whether a tree takes a row's repeats as its weight, so that limits count it once.

        A heavy row is drawn many times, and would otherwise fill a leaf by itself.
        """
        return any(isinstance(one, WeightedBootstrap | ThinByWeight) for one in self.randomizers)

    @property
    def sources(self) -> list[str]:
        """Those of θ that the randomizers read."""
        return [randomizer.source for randomizer in self.randomizers]
