"""Where a model's members came from. Each kind holds just what is known of that kind.

| Kind | Independent members | Their bags | Their θ |
|---|---|---|---|
| `Grown`, by our `fit` | yes | drawn again from θ | yes |
| `Imported`, from scikit-learn | yes | drawn again from their seeds, if known | no |
| `Joined`, from unlike fits | yes | no | if all were grown |
| `Refitted`, by `compress` | no | no | no |
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from .. import engine
from ..base import checks
from ..base.arrays import Array
from ..base.parameters import described
from ..data.targets import Targets
from ..data.training import Data, coded_hand_draws, digest_of, table_digest
from ..randomizers import Draws, Randomizer
from ..randomizers.drawing import draw_block, draw_member, draws_in_blocks
from ..theta import SOURCES, MemberTheta
from ..theta.members import MemberThetas
from ..theta.theta import hand_draws
from .imported_bags import Bags, bags_in_a_row, some_bags
from .members import Members, TreeMembers

NO_BAGS = {  # why an import has none
    "left_out": "they were left out: import it with bags=True",
    "warm_start": "scikit-learn has lost them, as after a warm start: fit the model in one go",
    "unknown": "we do not know how this version of scikit-learn draws them: upgrade ensembles",
}


class NotKept(ValueError, AttributeError):
    """Also an AttributeError, so that tools which list a model's attributes pass it by."""


@dataclass(frozen=True, eq=False)
class Provenance:
    """The base answers for members that are independent, and of which nothing else is known."""

    name: ClassVar[str]
    are_independent: ClassVar[bool] = True

    def lacks(self, purpose: str) -> NotKept:
        """Return the error that says why such a model has no `purpose`."""
        raise NotImplementedError

    @property
    def known_thetas(self) -> MemberThetas | None:
        return None

    def take(self, members: slice) -> Self:
        return self

    def require_independent(self, purpose: str) -> None:
        if not self.are_independent:
            raise self.lacks(purpose)

    def require_thetas(self, purpose: str) -> MemberThetas:
        if (thetas := self.known_thetas) is None:
            raise self.lacks(purpose)
        return thetas

    def require_bags(self) -> Bagged:
        if not isinstance(self, Bagged):
            raise self.lacks("draws or out-of-bag figures")
        return self

    def require_grown(self, purpose: str) -> Grown:
        if not isinstance(self, Grown):
            raise self.lacks(purpose)
        return self

    def without_results(self) -> Self:
        """Leave out what was measured on the training rows."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Bagged(Provenance):
    """Members of one training set, who know which of its rows they learned from."""

    by_row: dict[str, Array] = field(default_factory=dict)  # ids, weights and groups of the draws
    oob_values: Array | None = None  # (rows, output columns)
    oob_score: float | None = None

    def without_results(self) -> Self:
        return replace(self, oob_values=None, oob_score=None)

    def had(self, argument: str) -> bool:
        """Tell whether the fit was given "sample_weight", or "groups"."""
        raise NotImplementedError

    def is_own(self, argument: str, values: Array | None) -> bool:
        """Tell whether these may be the "y", "sample_weight" or "groups" of the fit."""
        raise NotImplementedError

    def is_own_table(self, X: Array, members: Members, n_rows: int) -> bool:
        raise NotImplementedError

    def draws(self, member: int, sampling: Sampling, known: dict, wanted: Collection[str]) -> Draws:
        """Give a member's `wanted` draws, with labels as codes. Some may be `known` already."""
        raise NotImplementedError

    def bag_counts(self, members: slice, sampling: Sampling) -> Array:
        """Count how often each of these members drew each row."""
        n_rows, numbers = sampling.data.n_rows, range(members.start, members.stop)
        counts = np.ones((len(numbers), n_rows), np.uint32)
        for t, own in zip(numbers, counts, strict=True):
            if (rows := self.draws(t, sampling, {}, ["rows"]).rows) is not None:
                own[:] = np.bincount(rows, minlength=n_rows)
        return counts

    @property
    def identity(self) -> Any:
        """What the members of one training set have in common."""
        raise NotImplementedError

    def followed_by(self, others: Sequence[Self]) -> Self:
        """Add the members of others that have the same `identity`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Sampling:
    """What a draw is made from."""

    randomizers: Sequence[Randomizer]
    targets: Targets
    data: Data


@dataclass(frozen=True, eq=False)
class Grown(Bagged):
    """Member t is `learn(data, thetas[t])`."""

    thetas: MemberThetas
    digests: dict[str, str]  # it keeps no training data, but knows it again
    tuning: Any = None  # the `Tuning`, if `tune` chose its settings; a model file does not keep it

    name: ClassVar[str] = "grown"

    @property
    def known_thetas(self) -> MemberThetas:
        return self.thetas

    def take(self, members: slice) -> Grown:
        return Grown(self.thetas.take(members), self.digests, by_row=self.by_row)

    def had(self, argument: str) -> bool:
        return bool(self.digests[argument])

    def is_own(self, argument: str, values: Array | None) -> bool:
        return digest_of(values) == self.digests[argument]

    def is_own_table(self, X: Array, members: Members, n_rows: int) -> bool:
        if len(X) != n_rows:
            return False
        may_be_infinite = not isinstance(members, TreeMembers)
        return table_digest(X, engine.digest_table, may_be_infinite)[0] == self.digests["X"]

    def draws(self, member: int, sampling: Sampling, known: dict, wanted: Collection[str]) -> Draws:
        theta = self.thetas[member]
        known = coded_hand_draws(theta, sampling.targets, sampling.data.n_rows) | known
        if all(part in known for part in wanted):
            return Draws(**{part: known[part] for part in wanted})
        return draw_member(sampling.randomizers, theta, sampling.data, known, wanted)

    def bag_counts(self, members: slice, sampling: Sampling) -> Array:
        thetas = self.thetas.take(members)
        if not draws_in_blocks(sampling.randomizers, thetas):
            return super().bag_counts(members, sampling)
        counts = np.ones((len(thetas), sampling.data.n_rows), np.uint32)
        samplers = [one for one in sampling.randomizers if one.source == "rows"]
        if (drawn := draw_block(samplers, thetas, sampling.data).counts) is not None:
            counts[:] = drawn
        return counts

    @property
    def identity(self) -> Any:
        return described(self.by_row), self.digests

    def followed_by(self, others: Sequence[Grown]) -> Grown:
        thetas = in_a_row([one.thetas for one in [self, *others]])
        return Grown(thetas, self.digests, by_row=self.by_row)


@dataclass(frozen=True, eq=False)
class Imported(Bagged):
    """Trees that scikit-learn grew, from a training set that we never saw."""

    fit_id: str  # tells one import from another
    bags: Bags | None
    columns: tuple[Array, ...] | None  # each member's, if members drew columns
    is_weighted: bool
    why_no_bags: str | None = None  # a key of `NO_BAGS`

    name: ClassVar[str] = "imported"

    def lacks(self, purpose: str) -> NotKept:
        return NotKept(
            f"a model from scikit-learn has no θ, and so no {purpose}: fit one of ours for that"
        )

    def take(self, members: slice) -> Imported:
        columns = None if self.columns is None else self.columns[members]
        bags = None if self.bags is None else some_bags(self.bags, members)
        return replace(self.without_results(), bags=bags, columns=columns)

    def _known_bags(self) -> Bags:
        if self.bags is None:
            raise NotKept(
                "this imported model has no bags, and so no out-of-bag figures, since "
                + NO_BAGS[self.why_no_bags or "unknown"]
            )
        return self.bags

    def had(self, argument: str) -> bool:
        return argument == "sample_weight" and self.is_weighted

    def is_own(self, argument: str, values: Array | None) -> bool:
        if argument == "sample_weight" and (self.is_weighted or values is not None):
            raise self.lacks("record of its rows' weights")
        return argument == "y" or values is None

    def is_own_table(self, X: Array, members: Members, n_rows: int) -> bool:
        bags = self._known_bags()
        if len(X) > n_rows and isinstance(bags, tuple):
            raise ValueError(
                f"X has more than the {n_rows} rows that this model's bags reach. If it is "
                "the training data, import the model again"
            )
        if len(X) != n_rows:
            return False
        # Each member's bag must fill its leaves. After a warm start on other rows only some do.
        members.expect(n_rows)
        for t in range(len(members)):
            tree: Any = members.member(t)
            found = np.bincount(tree.leaves(X[np.unique(bags[t])])[0], None, tree.forest.n_nodes)
            if (found < tree.forest.count)[tree.forest.is_leaf].any():
                return False
        return True

    def draws(self, member: int, sampling: Sampling, known: dict, wanted: Collection[str]) -> Draws:
        columns = None if self.columns is None else self.columns[member]
        return Draws(rows=self._known_bags()[member] if "rows" in wanted else None, columns=columns)

    @property
    def identity(self) -> Any:
        return self.fit_id, self.why_no_bags

    def followed_by(self, others: Sequence[Imported]) -> Imported:
        parts = [self, *others]
        bags = None if self.bags is None else bags_in_a_row([one._known_bags() for one in parts])
        columns = tuple(own for one in parts for own in one.columns or ())
        return replace(self.without_results(), bags=bags, columns=columns or None)


@dataclass(frozen=True, eq=False)
class Joined(Provenance):
    """Members of fits with unlike parameters or training data."""

    thetas: MemberThetas | None  # None if some were imported

    name: ClassVar[str] = "joined"

    def lacks(self, purpose: str) -> NotKept:
        return NotKept(
            "these members were joined from fits with unlike parameters or training data, so they "
            f"have no common {purpose}: ask the ensembles that they came from"
        )

    @property
    def known_thetas(self) -> MemberThetas | None:
        return self.thetas

    def take(self, members: slice) -> Joined:
        return self if self.thetas is None else Joined(self.thetas.take(members))


@dataclass(frozen=True, eq=False)
class Refitted(Provenance):
    """Trees that `compress` picked, and whose leaves it fitted together."""

    search: Any = None  # the `Compression`, which a model file does not keep

    name: ClassVar[str] = "refitted"
    are_independent: ClassVar[bool] = False

    def lacks(self, purpose: str) -> NotKept:
        return NotKept(
            f"a compressed model has no {purpose}: its members were chosen and refitted "
            "together on all the rows, so they are not independent. Fit a plain forest for that"
        )

    def take(self, members: slice) -> Refitted:
        return Refitted()

    def without_results(self) -> Refitted:
        return Refitted()


def in_a_row(parts: Sequence[MemberThetas]) -> MemberThetas:
    """Join lists of θ, and warn if one comes twice."""
    listed: list[MemberTheta] = [theta for part in parts for theta in part]
    # The first members of one `Theta` are kept as such, so that a warm start can add the next.
    thetas = MemberThetas(listed[0].whole, range(len(listed)))
    if list(thetas) != listed:
        thetas = MemberThetas(tuple(listed), range(len(listed)))
    keys = np.stack([thetas.keys(source) for source in SOURCES], axis=1)
    if n_repeated := len(thetas) - len(np.unique(keys, axis=0)):
        checks.warn(
            f"{n_repeated} of the {len(thetas)} members share a theta with an earlier one, but the "
            "statistics take members to be independent: list each member once, and fit each "
            "ensemble with its own random_state"
        )
    return thetas


def from_earlier_format(origin: str, grown: Grown) -> Provenance:
    """Find the provenance of a model of the formats 1 to 3, which stored each as if grown."""
    if origin == "compressed":
        return Refitted()
    if not grown.digests["X"]:
        return Joined(None if origin == "imported" else grown.thetas)
    if origin != "imported":
        return grown
    drawn = list(map(hand_draws, grown.thetas))
    bags = tuple(one["rows"] for one in drawn)
    columns = tuple(one["columns"] for one in drawn) if "columns" in drawn[0] else None
    imported = Imported(grown.digests["X"], bags, columns, grown.had("sample_weight"))
    return replace(imported, oob_values=grown.oob_values, oob_score=grown.oob_score)
