"""What conformal intervals and sets share: ranks, ranked scores, and the checks of their input."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from . import _inputs as check
from ._inputs import Bools, Floats, Ints
from ._records import Record, record

METHODS = ("oob", "jackknife+", "split")
_STORED_LEVELS = 1000


class FewRowsWarning(UserWarning):
    """Too few rows support the confidence, so an interval is infinite or a class is in all sets."""


def conformal_size(
    n_members: int, n_rows: int, sample_size: int | None = None, replace: bool = True, seed: int = 0
) -> int:
    """Draw the number of members B for which the guarantee of `method="jackknife+"` is proved.

    The proof (Kim, Xu and Barber 2020) treats the new row as one more training row, and our members
    as those that happened not to draw it. So their number must be binomial. Use the first B members
    both to make the rule and to apply it: `oob_predictions[:B]` and `predictions[:B]`.

    Parameters
    ----------
    n_members
        How many members were fitted.
    n_rows
        The number of training rows.
    sample_size
        How many rows each member drew; by default as many as there are.
    replace
        Whether it drew them with replacement.
    seed
        Seeds the draw of B. Choose it before you see any result.

    Returns
    -------
    int
        B, which is about 37% of the members for a bootstrap.
    """
    n_members, n_rows = check.integer(n_members, "n_members"), check.integer(n_rows, "n_rows")
    draws = n_rows if sample_size is None else check.integer(sample_size, "sample_size")
    if check.flag(replace, "replace"):
        left_out = math.exp(draws * math.log1p(-1 / (n_rows + 1)))
    elif draws < n_rows:
        left_out = 1 - draws / (n_rows + 1)
    else:
        raise ValueError(
            f"without replacement, sample_size must be below the {n_rows} rows, "
            f"or no row is out of bag"
        )
    return int(check.generator(seed).binomial(n_members, left_out))


def exact_level(confidence: Any) -> Fraction:
    """Return the confidence as it was written: in floats, (1 - 0.9) * 10 is below 1."""
    check.level(confidence, "confidence")
    return Fraction(str(confidence))


def rank_for(confidence: Any, n_rows: int) -> int:
    """Return which of the rows' scores, from the smallest, a new one may reach. It can be n + 1."""
    return math.ceil(exact_level(confidence) * (n_rows + 1))


def rows_needed(confidence: Any) -> int:
    level = exact_level(confidence)
    return math.ceil(level / (1 - level))


@record
class Ranking(Record):
    """Scores in ascending order: the distinct `values`, and how many scores are at most each."""

    values: Floats
    ranks: Ints

    @classmethod
    def of(cls, scores: Floats) -> Ranking:
        values, counts = np.unique(scores, return_counts=True)
        return cls(values, np.cumsum(counts))

    @classmethod
    def merged(cls, parts: list[Ranking]) -> Ranking:
        """Return the ranking of the scores of all the parts."""
        values, place = np.unique(np.concatenate([p.values for p in parts]), return_inverse=True)
        counts = np.concatenate([np.diff(part.ranks, prepend=0) for part in parts])
        return cls(values, np.cumsum(np.bincount(place, counts)).astype(np.int64))

    def __len__(self) -> int:
        return int(self.ranks[-1]) if len(self.ranks) else 0

    def at(self, rank: int) -> float:
        """Return the score of this rank; past the last it is infinite."""
        if rank > len(self):
            return math.inf
        return float(self.values[np.searchsorted(self.ranks, rank)])

    def count_at_least(self, scores: Floats) -> Ints:
        n_below = np.concatenate([[0], self.ranks])[np.searchsorted(self.values, scores)]
        return len(self) - n_below

    def to_dict(self) -> dict[str, Any]:
        """Keep the scores that levels of three decimals need; the others are rounded up to them."""
        kept = np.arange(len(self.values))
        if len(kept) > _STORED_LEVELS:
            needed = -(-np.arange(1, _STORED_LEVELS + 1) * (len(self) + 1) // _STORED_LEVELS)
            kept = np.unique(np.searchsorted(self.ranks, np.minimum(needed, len(self))))
        values = [None if value == math.inf else value for value in self.values[kept].tolist()]
        return {"values": values, "ranks": self.ranks[kept].tolist()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], lowest: float, highest: float) -> Ranking:
        listed = [math.inf if value is None else value for value in stored["values"]]
        values = check.numbers(listed, "the scores").astype(np.float64)
        ranks = check.whole_numbers(stored["ranks"], "the ranks", 1).copy()
        if values.ndim != 1 or values.shape != ranks.shape:
            raise ValueError("the scores and their ranks must be equally long lists")
        if not np.all((values >= lowest) & (values <= highest)):
            raise ValueError(f"the scores must lie between {lowest} and {highest}")
        if np.any(values[1:] <= values[:-1]) or np.any(ranks[1:] <= ranks[:-1]):
            raise ValueError("the scores and their ranks must ascend")
        return cls(values, ranks)


def require_storable(method: Any) -> None:
    if method not in ("oob", "split"):
        raise ValueError(
            f"only a rule with method='oob' or 'split' can be written as plain values, not "
            f"{method!r}: jackknife+ needs every member's bag, so pickle it"
        )


@contextmanager
def reading_rule() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"this is not what the rule's to_dict gave: {cause}") from error


def check_calibration(answered: Bools, method: str, kind: str) -> None:
    """Refuse answers that members gave on their own training rows, as far as that shows."""
    check.choice(method, "method", METHODS)
    if not answered.any():
        raise ValueError("no member answered any row; give more members or rows")
    if method == "split" and not answered.all():
        raise ValueError(
            f"method='split' takes every member's {kind} on held-out rows, but some are missing: "
            f"for out-of-bag {kind} use method='oob' or 'jackknife+'"
        )
    if method != "split" and answered.all():
        raise ValueError(
            f"these {kind} are not out of bag, since every member answered every row: use "
            f"model.oob_{kind}(X), or method='split' if no member was trained on these rows"
        )


def check_queries(answered: Bools, n_members: int, kind: str) -> None:
    if len(answered) != n_members:
        raise ValueError(
            f"the rule was made from {n_members} members, but these {kind} come from "
            f"{len(answered)}: use the same members for both"
        )
    if not answered.all():
        raise ValueError(
            f"a rule applies to every member's {kind} on new rows, but some are missing: "
            f"use model.{kind}(X_new)"
        )
