"""The θ of an endless ensemble, and of one member.

A random number is a pure function of (seed, member, source, position).
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base import checks, printing
from .streams import _MASK, GOLDEN, Stream, _integer, mix

SOURCES = ("rows", "columns", "labels", "rotation", "features", "thresholds", "ties", "learner")
BY_HAND = SOURCES[:4]

_KEYS = {"seed", "redrawn", "frozen", "replaced", "redrawn_in_part", "splits"}  # of `to_dict`

NODE_SOURCES = ("features", "thresholds", "ties")
_FINITE = sys.float_info.max


class Redraw(NamedTuple):
    """New draws of one source for some members, or for all if None, at and below a path."""

    source: str
    members: tuple[int, ...] | None
    path: str
    seed: int

    @classmethod
    def checked(cls, source: str, members: tuple[int, ...] | None, path: Any, seed: int) -> Redraw:
        if checked_path(path) and source not in NODE_SOURCES:
            raise ValueError(f"only {', '.join(NODE_SOURCES)} are drawn at a node: leave out path")
        return cls(source, members, path, seed)

    def concerns(self, member: int) -> bool:
        return self.members is None or member in self.members

    def __str__(self) -> str:
        members = "" if self.members is None else f", members={list(self.members)}"
        path = f", path={self.path!r}" if self.path else ""
        return f"redraw({self.source!r}, seed={self.seed}{members}{path})"


class HandSplit(NamedTuple):
    """The split that one node must take. `feature` is a column's name or index."""

    member: int
    path: str
    feature: int | str
    threshold: float

    @classmethod
    def checked(cls, member: int, path: Any, feature: Any, threshold: Any) -> HandSplit:
        if not isinstance(feature, str):
            feature = checks.integer("feature, unless it is a column's name,", feature, 0)
        if checks.is_fraction(threshold):
            threshold = float(threshold)
        is_number = checks.is_integer(threshold) or checks.is_fraction(threshold)
        if not is_number or not -_FINITE <= threshold <= _FINITE:
            raise ValueError(f"threshold must be a finite number, not {threshold!r}")
        return cls(member, checked_path(path), feature, float(threshold))

    def __str__(self) -> str:
        test = f"feature={self.feature!r}, threshold={self.threshold!r}"
        return f"replace({self.member}, path={self.path!r}, {test})"


def checked_path(path: Any) -> str:
    if not isinstance(path, str) or set(path) - {"L", "R"}:
        raise ValueError(f"a path is a string of L and R, such as 'LRL', not {path!r}")
    return path


def _entropy() -> int:
    return int.from_bytes(os.urandom(8)) >> 11  # 53 bits survive every JSON reader


@lru_cache(maxsize=256)
def _source_key(seed: int, source: str, redraw: int | None) -> int:
    text = json.dumps([seed, source, redraw]).encode()
    return int.from_bytes(hashlib.sha256(text).digest()[:8], "little")


def _source_names(sources: Sequence[Any]) -> set[str]:
    if not sources or not all(isinstance(name, str) and name for name in sources):
        raise TypeError(f"name one source or more, such as {', '.join(SOURCES)}; got {sources!r}")
    return set(sources)


def _hand_draw(source: str, draw: ArrayLike) -> NDArray[Any]:
    """Return a private copy, checked as far as it can be without the data."""
    if source not in BY_HAND:
        raise ValueError(f"only {', '.join(BY_HAND)} can be given by hand, not {source!r}")
    values = np.array(np.asarray(draw).tolist())
    kind, shape = values.dtype.kind, values.shape
    if source == "labels":
        wanted, fits = "a label for each row", values.ndim in (1, 2) and kind in "biufU"
    elif source == "rotation":
        wanted, fits = "a matrix", len(shape) == 2 and kind in "iuf"
    else:
        wanted = "a list of whole numbers from 0 up"
        fits = values.ndim == 1 and kind == "i" and bool((values >= 0).all())
    if not fits or values.size == 0 or (kind == "f" and not np.isfinite(values).all()):
        raise ValueError(f"{source} given by hand must be {wanted}, not empty and all finite")
    values.flags.writeable = False
    return values


class Theta:
    """The randomness of an endless ensemble; `theta[t]` is member t's share of it.

    It is immutable: `redraw`, `freeze` and `replace` return a changed copy. Its sources are `rows`,
    `columns`, `labels`, `rotation`, `features`, `thresholds`, `ties`, `learner`, and any that a
    randomizer names.

    Parameters
    ----------
    seed
        A whole number from 0 up. Without one it takes fresh entropy, which `seed` then holds.

    Examples
    --------
    >>> from ensembles import RandomForestClassifier, Theta, datasets
    >>> X, y = datasets.make_moons()
    >>> first = RandomForestClassifier(3, theta=Theta(0)).fit(X, y)
    >>> second = RandomForestClassifier(3, theta=Theta(0).redraw("features")).fit(X, y)
    >>> bool((first.bag_counts() == second.bag_counts()).all())
    True
    >>> first.fingerprint() == second.fingerprint()
    False
    """

    __slots__ = ("_by_hand", "_frozen", "_redrawn", "_redrawn_in_part", "_seed", "_splits")

    def __init__(self, seed: int | None = None) -> None:
        self._seed = _entropy() if seed is None else _integer(seed, "seed")
        self._redrawn: dict[str, int] = {}
        self._frozen: frozenset[str] = frozenset()
        self._by_hand: dict[tuple[int, str], NDArray[Any]] = {}
        self._redrawn_in_part: tuple[Redraw, ...] = ()  # the last that applies counts
        self._splits: dict[tuple[int, str], HandSplit] = {}

    @property
    def seed(self) -> int:
        """The seed that was given, or the entropy that was taken."""
        return self._seed

    def _with(self, **changes: Any) -> Theta:
        changed = object.__new__(Theta)
        for slot in self.__slots__:
            setattr(changed, slot, changes.get(slot[1:], getattr(self, slot)))
        return changed

    def redraw(
        self,
        *sources: str,
        seed: int | None = None,
        members: Iterable[int] | None = None,
        path: str | None = None,
    ) -> Theta:
        """Draw these sources anew, also where they were given by hand. The rest stay.

        Parameters
        ----------
        sources
            Their names, such as "rows".
        seed
            The seed of the new draws; by default fresh entropy.
        members
            If any are listed, only these members get new draws.
        path
            With one such as "LR", only that node and those below it do, for the sources `features`,
            `thresholds` and `ties`.

        Returns
        -------
        Theta
            A changed copy.
        """
        names, seed = _source_names(sources), Theta(seed).seed
        path = "" if path is None else checked_path(path)
        chosen = None if members is None else self._numbers(members)
        if chosen and chosen[0] == 0 and any((0, s) in self._by_hand for s in names & self._frozen):
            raise ValueError(
                "all members share the frozen draw that member 0 was given by hand, so it cannot "
                "be redrawn for that member alone: leave 0 out of members, or leave out members"
            )
        by_hand = {
            (member, source): draw
            for (member, source), draw in self._by_hand.items()
            if source not in names or (chosen is not None and member not in chosen)
        }
        if chosen is not None or path:
            new = (Redraw.checked(source, chosen, path, seed) for source in sorted(names))
            return self._with(redrawn_in_part=(*self._redrawn_in_part, *new), by_hand=by_hand)
        return self._with(
            redrawn=self._redrawn | dict.fromkeys(names, seed),
            redrawn_in_part=tuple(one for one in self._redrawn_in_part if one.source not in names),
            by_hand=by_hand,
        )

    def _numbers(self, members: Any) -> tuple[int, ...]:
        if not isinstance(members, Iterable) or not (listed := list(members)):
            raise TypeError(f"members must list one number or more, as in [3]; not {members!r}")
        return tuple(sorted({self[_integer(member, "each of members")].index for member in listed}))

    def freeze(self, *sources: str) -> Theta:
        """Give every member the draw that member 0 has of these sources.

        Parameters
        ----------
        sources
            Their names, such as "rows". Without any, nothing changes.

        Returns
        -------
        Theta
            A copy whose members differ only in the other sources.
        """
        if not sources:
            return self
        names = _source_names(sources)
        kept = {at: draw for at, draw in self._by_hand.items() if at[0] == 0 or at[1] not in names}
        in_part = tuple(
            one._replace(members=None) if one.source in names else one
            for one in self._redrawn_in_part
            if one.source not in names or one.concerns(0)
        )
        return self._with(frozen=self._frozen | names, by_hand=kept, redrawn_in_part=in_part)

    def replace(self, member: int, **draws: Any) -> Theta:
        """Set one member's `rows`, `columns`, `labels` or `rotation` by hand, or one of its splits.

        Rows and columns are indices and may repeat. Labels stand for all of `y`. A rotation is
        a matrix that multiplies the standardized features from the right.

        A split takes `path`, such as "" for the root or "LR"; `feature`, a column's name or index;
        and `threshold`. The tree grows on below it. If it cannot apply, `fit` raises ValueError.
        """
        if not draws:
            raise TypeError(f"replace needs one of {', '.join(BY_HAND)}, as in rows=[0, 0, 5]")
        index, splits = self[_integer(member, "member")].index, self._splits
        if of_split := {k: draws.pop(k) for k in ("path", "feature", "threshold") if k in draws}:
            if len(of_split) < 3:
                raise TypeError("a split by hand needs all of path, feature and threshold")
            split = HandSplit.checked(index, **of_split)
            splits = splits | {(index, split.path): split}
        given = {(index, source): _hand_draw(source, draw) for source, draw in draws.items()}
        return self._with(by_hand=self._by_hand | given, splits=splits)

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values, from which `Theta.from_dict` makes an equal θ."""
        by_hand = sorted(self._by_hand.items())
        values: dict[str, Any] = {
            "seed": self._seed,
            "redrawn": dict(sorted(self._redrawn.items())),
            "frozen": sorted(self._frozen),
            "replaced": [[member, source, draw.tolist()] for (member, source), draw in by_hand],
        }
        if self._redrawn_in_part:
            values["redrawn_in_part"] = [
                [source, members and list(members), path, seed]
                for source, members, path, seed in self._redrawn_in_part
            ]
        if self._splits:
            values["splits"] = [list(split) for _, split in sorted(self._splits.items())]
        return values

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Theta:
        """Return the θ that `to_dict` described."""
        try:
            if unknown := set(values) - _KEYS:
                raise ValueError(f"unknown keys {sorted(unknown)}")
            theta = cls(_integer(values["seed"], "seed"))
            for source, seed in values.get("redrawn", {}).items():
                theta = theta.redraw(source, seed=_integer(seed, "seed"))
            if frozen := values.get("frozen"):
                theta = theta.freeze(*(frozen if isinstance(frozen, list) else [None]))
            in_part = tuple(
                Redraw.checked(
                    _source_names([source]).pop(),
                    None if members is None else theta._numbers(members),
                    path,
                    _integer(seed, "seed"),
                )
                for source, members, path, seed in values.get("redrawn_in_part", [])
            )
            splits = {
                (member, path): HandSplit.checked(theta[member].index, path, *test)
                for member, path, *test in values.get("splits", [])
            }
            by_hand = {
                (theta[_integer(member, "member")].index, source): _hand_draw(source, draw)
                for member, source, draw in values.get("replaced", [])
            }
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"this is not what Theta.to_dict() writes: {error!r}") from error
        return theta._with(by_hand=by_hand, redrawn_in_part=in_part, splits=splits)

    def _keys(self, source: str, members: Any, path: str = "") -> Any:
        """Give the key of each member's stream at a path: for an int, or for an array of uint64."""
        counter = 0 * members + 1 if source in self._frozen else members + 1
        key: Any = _source_key(self._seed, source, self._redrawn.get(source))
        for one in self._redrawn_in_part:
            if one.source == source and path.startswith(one.path):
                new = _source_key(self._seed, source, one.seed)
                if isinstance(members, int):
                    key = new if one.concerns(members) else key
                else:
                    listed = np.array(one.members or (), np.uint64)
                    is_new = one.members is None or np.isin(members, listed)
                    key = np.where(is_new, np.uint64(new), np.uint64(key))
        return mix((counter * GOLDEN + key) & _MASK)

    @overload
    def __getitem__(self, member: int) -> MemberTheta: ...
    @overload
    def __getitem__(self, member: slice) -> tuple[MemberTheta, ...]: ...
    def __getitem__(self, member: int | slice) -> MemberTheta | tuple[MemberTheta, ...]:
        if not isinstance(member, slice):
            return MemberTheta(self, _integer(member, "a member's number", 2**63 - 1))
        if member.stop is None:
            raise ValueError("a Theta is endless: give the slice an end, as in theta[:100]")
        start, stop = _integer(member.start or 0, "start"), _integer(member.stop, "stop")
        return tuple(self[t] for t in range(start, stop, 1 if member.step is None else member.step))

    def __iter__(self) -> Iterator[MemberTheta]:
        raise TypeError("a Theta is endless, so it is not iterable: take theta[:100] or theta[t]")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Theta) and (self is other or self.to_dict() == other.to_dict())

    def __hash__(self) -> int:
        return hash((self._seed, self._frozen, frozenset(self._redrawn.items())))

    def __reduce__(self) -> tuple[Any, ...]:
        return Theta.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        edits = [f".redraw({name!r}, seed={seed})" for name, seed in sorted(self._redrawn.items())]
        edits += [f".freeze({name!r})" for name in sorted(self._frozen)]
        edits += [f".replace({member}, {source}=...)" for member, source in sorted(self._by_hand)]
        edits += [f".{one}" for one in (*self._redrawn_in_part, *self._splits.values())]
        if len(edits) > 8:
            edits[8:] = ["..."]
        return f"Theta({self._seed}){''.join(edits)}"

    def _repr_html_(self) -> str:
        redrawn = (f"{name} (seed {seed})" for name, seed in sorted(self._redrawn.items()))
        by_hand = (f"{source} of member {member}" for member, source in sorted(self._by_hand))
        edits = {
            "redrawn": printing.some([*redrawn, *self._redrawn_in_part]),
            "frozen": printing.some(sorted(self._frozen)),
            "by hand": printing.some([*by_hand, *self._splits.values()]),
        }
        facts = {name: text or "nothing" for name, text in edits.items()}
        return printing.card(repr(self), {"seed": self._seed, **facts})


@dataclass(frozen=True, repr=False)
class MemberTheta:
    """One member's θ, from `theta[t]`: member `index` of the Theta `whole`."""

    whole: Theta
    index: int

    def stream(self, source: str, path: str | None = None) -> Stream:
        """Return this member's numbers from one source.

        With a `path` from the root, such as "" or "LRL", they are the numbers of that node.
        """
        _source_names([source])
        if path is None:
            return Stream(self.whole._keys(source, self.index))
        key, place = self.whole._keys(source, self.index, checked_path(path)), 0
        for side in path:
            place = mix((place + GOLDEN * (1 + (side == "R"))) & _MASK)
        return Stream(mix(key ^ place))

    def redraw(
        self, *sources: str, seed: int | None = None, path: str | None = None
    ) -> MemberTheta:
        """Return this member of `whole.redraw(...)`."""
        return self.whole.redraw(*sources, seed=seed, path=path)[self.index]

    def __repr__(self) -> str:
        return f"{self.whole!r}[{self.index}]"

    def _repr_html_(self) -> str:
        return printing.card(repr(self), {"member": self.index, "of": self.whole})


def hand_draws(theta: MemberTheta) -> dict[str, NDArray[Any]]:
    """Return the member's draws that were given by hand, by source."""
    given, draws = theta.whole._by_hand, {}
    for source in BY_HAND if given else ():
        inherited = given.get((0, source)) if source in theta.whole._frozen else None
        for one in theta.whole._redrawn_in_part:
            if one.source == source and one.members and theta.index in one.members:
                inherited = None
        if (draw := given.get((theta.index, source), inherited)) is not None:
            draws[source] = draw
    return draws


def hand_splits(theta: MemberTheta) -> dict[str, tuple[int | str, float]]:
    """Give the member's splits that were given by hand: by path, the feature and the threshold."""
    splits = theta.whole._splits.values()
    return {one.path: (one.feature, one.threshold) for one in splits if one.member == theta.index}


def node_edits(theta: MemberTheta) -> list[Redraw | HandSplit]:
    """Return the edits of single nodes or branches that concern this member."""
    whole, member = theta.whole, theta.index
    redraws = [one for one in whole._redrawn_in_part if one.path and one.concerns(member)]
    return [*redraws, *(one for one in whole._splits.values() if one.member == member)]


def edited_paths(theta: MemberTheta) -> list[str]:
    """List the paths that the member's tree must have. An edit of all applies where it can."""
    edits = node_edits(theta)
    return [one.path for one in edits if isinstance(one, HandSplit) or one.members is not None]


def frozen_sources(theta: Theta) -> frozenset[str]:
    return theta._frozen


def identity(theta: Theta) -> Hashable:
    """Make a key that is equal only for equal θ, and quicker than `==` on draws given by hand."""
    by_hand = id(theta._by_hand) if theta._by_hand else None
    in_part = theta._redrawn_in_part, frozenset(theta._splits.values())
    return theta.seed, frozenset(theta._redrawn.items()), theta._frozen, by_hand, in_part
