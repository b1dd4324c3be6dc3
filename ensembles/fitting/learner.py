"""What fits members: one recipe on one training set, for any θ."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ..data.training import Training, coded_hand_draws
from ..model.members import Members
from ..model.recipe import Recipe
from ..randomizers import Draws
from ..randomizers.drawing import draw_member
from ..roster import Roster
from ..theta import SOURCES, MemberTheta

WORK_A_BLOCK = 2**20  # members x rows x candidates: a few hundredths of a second


class Learner(ABC):
    """Threads may share one."""

    work = WORK_A_BLOCK  # roughly what one member costs
    block_size = 1  # how many members `fit` is best given

    def __init__(self, recipe: Recipe, training: Training) -> None:
        self.recipe, self.training = recipe, training

    @abstractmethod
    def check(self) -> None:
        """Refuse a recipe that does not suit the data."""

    @abstractmethod
    def fit(self, roster: Roster) -> Members: ...

    def grower_sources(self, roster: Roster) -> set[str]:
        """Find the sources of θ that a user's own grower reads, by growing a few members."""
        return set()

    def check_sources(self, roster: Roster) -> None:
        """Refuse an edit of θ to a source that nothing reads."""
        known = set(self.recipe.sources)
        if roster.edited_sources() - known - set(SOURCES):
            known |= self.grower_sources(roster)
        roster.check_sources(known)

    def prepare(self, n_members: int, n_threads: int) -> bool:
        """Get ready for so many more members, and tell whether threads would speed them up."""
        return True

    def draw(self, theta: MemberTheta) -> Draws:
        training = self.training
        by_hand = coded_hand_draws(theta, training.targets, len(training.X))
        return draw_member(self.recipe.randomizers, theta, training.data, by_hand)
