"""The θ of each member of one finite ensemble."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .theta import SOURCES, MemberTheta, Theta, hand_draws, node_edits


@dataclass(frozen=True)
class MemberThetas:
    """Member i has the θ `source[numbers[i]]`. No object is made for a member until it is asked."""

    source: Theta | tuple[MemberTheta, ...]
    numbers: range

    @classmethod
    def of(cls, theta: Any, random_state: Any, size: int) -> MemberThetas:
        """Return the list of θ that an estimator's `theta` and `random_state` stand for."""
        seed = seed_of(random_state)
        if theta is None:
            return cls(Theta(seed), range(size))
        if isinstance(theta, Theta):
            return cls(theta if seed is None else theta._with(seed=seed), range(size))
        members = [theta] if isinstance(theta, MemberTheta) else theta
        if not isinstance(members, Sequence) or not all(
            isinstance(member, MemberTheta) for member in members
        ):
            raise TypeError(
                "theta must be a Theta, or a list of members' θ such as [theta[0], theta[5]], "
                f"not {theta!r}; a seed goes in random_state"
            )
        if len(members) != size:
            raise ValueError(f"theta lists {len(members)} members, but n_estimators is {size}")
        return cls(tuple(members) if seed is None else _reseeded(members, seed), range(size))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, member: int) -> MemberTheta:
        return self.source[self.numbers[member]]

    def __iter__(self) -> Iterator[MemberTheta]:
        return (self.source[number] for number in self.numbers)

    def take(self, members: slice) -> MemberThetas:
        return MemberThetas(self.source, self.numbers[members])

    @property
    def theta(self) -> Theta | tuple[MemberTheta, ...]:
        """What to pass as `theta=` to get these members again."""
        is_prefix = isinstance(self.source, Theta) and self.numbers == range(len(self))
        if is_prefix and self._last_edited() < len(self):
            return self.source
        return tuple(self)

    def starts_with(self, other: MemberThetas) -> bool:
        mine = self.take(slice(len(other)))
        return mine == other or list(mine) == list(other)

    def keys(self, source: str) -> NDArray[np.uint64]:
        """Return the key of each member's stream of this source."""
        if isinstance(self.source, Theta):
            numbers = np.arange(self.numbers.start, self.numbers.stop, self.numbers.step)
            return self.source._keys(source, numbers.astype(np.uint64))
        return np.array([member.whole._keys(source, member.index) for member in self], np.uint64)

    def _wholes(self) -> list[Theta]:
        if isinstance(self.source, Theta):
            return [self.source]
        return list({id(member.whole): member.whole for member in self}.values())

    def sources_by_hand(self) -> set[str]:
        """Return the sources of which some member has a draw given by hand."""
        if not any(whole._by_hand for whole in self._wholes()):
            return set()
        return {source for member in self for source in hand_draws(member)}

    def has_node_edits(self) -> bool:
        is_edited = any(whole._splits or whole._redrawn_in_part for whole in self._wholes())
        return is_edited and any(map(node_edits, self))

    def _last_edited(self) -> int:
        """Give the last member that a whole θ names in a redraw or a split; -1 if there is none."""
        if not isinstance(self.source, Theta):
            return -1
        redrawn = (one.members[-1] for one in self.source._redrawn_in_part if one.members)
        return max([-1, *redrawn, *(member for member, _ in self.source._splits)])

    def check_node_edits(self, grows_trees: bool) -> None:
        if self._last_edited() >= len(self):
            raise ValueError(
                f"theta edits member {self._last_edited()}, but only {len(self)} are fitted: fit "
                "more, or pass the θ of those that you want, as theta[:10] or theta[3]"
            )
        if not grows_trees and self.has_node_edits():
            raise ValueError(
                "theta edits a node, but only our trees have nodes: use estimator=None"
            )

    def edited_sources(self) -> set[str]:
        """Return the sources that are redrawn or frozen."""
        names: set[str] = set()
        for whole in self._wholes():
            names.update(whole._redrawn, whole._frozen)
            names.update(one.source for one in whole._redrawn_in_part)
        return names

    def check_sources(self, extra: Collection[str]) -> None:
        """Refuse an edit to a source that is neither built in nor among `extra`."""
        known = [*SOURCES, *sorted(set(extra) - set(SOURCES))]
        for name in sorted(self.edited_sources() - set(known)):
            import difflib  # slow to import, and seldom needed

            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(known)}"
            raise ValueError(f"theta names the unknown source {name!r}, unread by this fit: {hint}")


def seed_of(random_state: Any) -> int | None:
    """Return a seed from what scikit-learn accepts as `random_state`; a generator is advanced."""
    if random_state is None:
        return None
    if isinstance(random_state, Integral) and not isinstance(random_state, bool):
        if int(random_state) < 0:
            raise ValueError(f"random_state must be 0 or more, not {random_state}")
        return int(random_state)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(6), "little")
    message = (
        f"random_state must be a whole number, a NumPy generator or None, not {random_state!r}"
    )
    if isinstance(random_state, Theta | MemberTheta):
        message += "; a Theta goes in theta="
    raise TypeError(message)


def _reseeded(members: Sequence[MemberTheta], seed: int) -> tuple[MemberTheta, ...]:
    # Members whose seeds differed must not become copies of each other.
    old = list(dict.fromkeys(member.whole.seed for member in members))
    others = Theta(seed)[0].stream("seeds").integers(2**53, size=len(old) - 1).tolist()
    new = dict(zip(old, [seed, *others], strict=True))
    return tuple(m.whole._with(seed=new[m.whole.seed])[m.index] for m in members)
