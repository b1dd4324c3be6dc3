"""A method as plain data, and the learner that fits its members on one training set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from ..base.sparse import SparseTable, require_dense_size
from ..data.training import Training, coded_hand_draws
from ..randomizers import Draws, Randomizer
from ..randomizers.drawing import draw_member
from ..randomizers.samples import ThinByWeight, WeightedBootstrap
from ..theta import SOURCES, MemberTheta
from ..theta.members import MemberThetas
from ..trees.parameters import IsolationSpec, TreeSpec
from .members import Members

WORK_A_BLOCK = 2**20  # members x rows x candidates: a few hundredths of a second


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


class Learner(ABC):
    """Threads may share one."""

    work = WORK_A_BLOCK  # roughly what one member costs
    block_size = 1  # how many members `fit` is best given

    def __init__(self, recipe: Recipe, training: Training) -> None:
        self.recipe, self.training = recipe, training
        if "rotation" in recipe.sources and isinstance(training.X, SparseTable):
            require_dense_size(training.X.shape, "X", "a rotation, which fills in the zeros,")

    @abstractmethod
    def check(self) -> None:
        """Refuse a recipe that does not suit the data."""

    @abstractmethod
    def fit(self, thetas: MemberThetas) -> Members: ...

    def grower_sources(self, thetas: MemberThetas) -> set[str]:
        """Find the sources of θ that a user's own grower reads, by growing a few members."""
        return set()

    def check_sources(self, thetas: MemberThetas) -> None:
        """Refuse an edit of θ to a source that nothing reads."""
        known = set(self.recipe.sources)
        if thetas.edited_sources() - known - set(SOURCES):
            known |= self.grower_sources(thetas)
        thetas.check_sources(known)

    def prepare(self, n_members: int, n_threads: int) -> bool:
        """Get ready for so many more members, and tell whether threads would speed them up."""
        return True

    def draw(self, theta: MemberTheta) -> Draws:
        training = self.training
        by_hand = coded_hand_draws(theta, training.targets, len(training.X))
        return draw_member(self.recipe.randomizers, theta, training.data, by_hand)
