"""Conformal sets of classes for a new row, from the votes on rows that members did not see."""

from __future__ import annotations

import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _conformal as conformal
from . import _inputs as check
from ._conformal import FewRowsWarning, Ranking
from ._counts import tiles
from ._inputs import NO_VOTE, Bools, Floats, Ints, VotesLike
from ._records import Record, record


@record
class PredictionSets(Record):
    """The result of `SetRule.apply`.

    Attributes
    ----------
    contains
        Shape (instances, classes); whether the class is in the instance's set.
    pvalue
        Of the same shape; a class is in the set if this exceeds 1 - confidence.
    classes
        The labels of those columns.
    size
        The number of classes in each set.
    empty
        Where it is 0. The members are then more divided than on nearly all known rows.
    labels
        Each set as a list of labels.
    """

    contains: Bools
    pvalue: Floats
    classes: NDArray[Any]

    _DERIVED = ("size", "empty")

    @property
    def size(self) -> Ints:
        return self.contains.sum(axis=1)

    @property
    def empty(self) -> Bools:
        return self.size == 0

    @property
    def labels(self) -> list[list[Any]]:
        return [self.classes[row].tolist() for row in self.contains]


@record
class SetRule(Record):
    """The result of `set_rule`. `apply` turns votes into sets of classes.

    Attributes
    ----------
    method, confidence, by_class
        As they were given.
    n_members, classes
        Those of the votes.
    n_rows
        For each class, the number of rows that judge it.
    """

    method: str
    confidence: float
    by_class: bool | Literal["auto"]
    n_members: int
    classes: NDArray[Any]
    # A score is minus the true class's share of the votes. One ranking, or one for each class.
    _rankings: tuple[Ranking, ...]
    _truth: Ints | None = None  # of each row; only jackknife+ needs these three
    _true_votes: Ints | None = None
    _left_out: Bools | None = None  # (members, rows)

    _DERIVED = ("n_rows",)

    @property
    def n_rows(self) -> Ints:
        return np.array([len(ranking) for _, ranking in self._judges(self.confidence)])

    def apply(self, votes: VotesLike, confidence: float | None = None) -> PredictionSets:
        """Return a set for each new row, from the same members' `votes` on them.

        A `confidence` replaces the rule's own. A class with too few rows to support it is in every
        set, and a `FewRowsWarning` says so.
        """
        confidence = self.confidence if confidence is None else confidence
        codes = check.codes_of(votes)
        counts = check.counts_of(votes)
        conformal.exact_level(confidence)
        conformal.check_queries(codes != NO_VOTE, self.n_members, "votes")
        if check.classes_of(votes).tolist() != self.classes.tolist():
            raise ValueError(
                f"the rule was made for the classes {self.classes[:5].tolist()}, but these votes "
                f"have others or another order: use the same members for both"
            )
        return self._sets(counts / self.n_members, confidence, codes)

    def apply_to_shares(self, shares: ArrayLike, confidence: float | None = None) -> PredictionSets:
        """Do what `apply` does, from each class's share of the votes: (instances, classes).

        A jackknife+ rule needs the votes themselves.
        """
        table = check.numbers(shares, "shares").astype(np.float64)
        if self.method == "jackknife+":
            raise ValueError("a jackknife+ rule compares the members' votes: use apply")
        if table.shape[1:] != self.classes.shape or not np.all((table >= 0) & (table <= 1)):
            raise ValueError(
                f"shares must have a column for each of the {len(self.classes)} classes, and "
                "values from 0 to 1"
            )
        return self._sets(table, self.confidence if confidence is None else confidence)

    def _sets(self, shares: Floats, confidence: float, codes: Ints | None = None) -> PredictionSets:
        judges = self._judges(confidence)
        n_rows = np.array([len(ranking) for _, ranking in judges])
        ranks = np.array([conformal.rank_for(confidence, n) for n in n_rows.tolist()])
        if np.any(ranks > n_rows):
            warnings.warn(self._why_full(confidence, ranks > n_rows), FewRowsWarning, stacklevel=3)
        # How many known rows had no more support for their true class than this class has here.
        as_strange = np.empty(shares.shape, np.int64)
        for c, (group, ranking) in enumerate(judges):
            as_strange[:, c] = ranking.count_at_least(-shares[:, c])
            if self.method == "jackknife+" and codes is not None:
                # With none of the votes or all of them, it does not matter which members are asked.
                divided = (shares[:, c] > 0) & (shares[:, c] < 1)
                as_strange[divided, c] = self._jackknife(codes[:, divided] == c, group)
        pvalue = (1 + as_strange) / (n_rows + 1)
        return PredictionSets(as_strange > n_rows - ranks, pvalue, self.classes)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON values, with at most 1,000 scores a class; not for jackknife+.

        `from_dict` then gives the same sets at any confidence of three decimals, and at any other
        none that is smaller. The classes must be numbers or text.
        """
        conformal.require_storable(self.method)
        return {
            "method": self.method,
            "confidence": float(conformal.exact_level(self.confidence)),
            "by_class": self.by_class,
            "n_members": self.n_members,
            "classes": self.classes.tolist(),
            "scores": [ranking.to_dict() for ranking in self._rankings],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> SetRule:
        """Check and rebuild what `to_dict` gave."""
        with conformal.reading_rule():
            conformal.require_storable(stored["method"])
            by_class, classes = _checked_by_class(stored["by_class"]), stored["classes"]
            rankings = tuple(Ranking.from_dict(one, -1.0, 0.0) for one in stored["scores"])
            if np.ndim(classes) != 1 or len(rankings) != (len(classes) if by_class else 1):
                raise ValueError("the scores do not match the classes")
            return cls(
                stored["method"],
                check.level(stored["confidence"], "confidence"),
                by_class,
                check.integer(stored["n_members"], "n_members"),
                np.array(classes),
                rankings,
            )

    def _judges(self, confidence: float) -> list[tuple[Ints, Ranking]]:
        """Return for each class the classes whose rows judge it, and those rows' scores."""
        every = np.arange(len(self.classes))
        if not self.by_class:
            return [(every, self._rankings[0])] * len(every)
        judges = [(every[c : c + 1], ranking) for c, ranking in enumerate(self._rankings)]
        sizes, needed = np.array(list(map(len, self._rankings))), conformal.rows_needed(confidence)
        small = every[sizes < needed]
        if self.by_class == "auto" and len(small):
            group = small if sizes[small].sum() >= needed else every
            shared = Ranking.merged([self._rankings[c] for c in group])
            for c in small:
                judges[c] = group, shared
        return judges

    def _jackknife(self, chosen: Bools, group: Ints) -> Ints:
        """Compare each known row with each query, among the members that left that row out."""
        assert not (self._truth is None or self._true_votes is None or self._left_out is None)
        rows = np.isin(self._truth, group) if self.by_class else slice(None)
        exact: type[np.floating] = np.float32 if self.n_members <= 2**24 else np.float64
        left_out = self._left_out[:, rows].astype(exact)
        true_votes = self._true_votes[rows].astype(exact)
        as_strange = np.empty(chosen.shape[1], np.int64)
        for some in tiles(len(as_strange), len(true_votes)):
            votes_here = chosen[:, some].T.astype(exact) @ left_out
            as_strange[some] = np.count_nonzero(true_votes <= votes_here, axis=1)
        return as_strange

    def _why_full(self, confidence: float, is_short: Bools) -> str:
        needs = f"a confidence of {confidence} needs {conformal.rows_needed(confidence)} rows"
        if self.by_class is True:
            short = self.classes[is_short][:5].tolist()
            cause = f"classes such as {short} are in every set: {needs} of each class"
        else:
            n_rows = sum(map(len, self._rankings))
            cause = f"every set holds all classes: {needs}, and there are {n_rows}"
        return f"{cause}; lower it, or give more rows"


def _checked_by_class(value: Any) -> bool | Literal["auto"]:
    is_auto = isinstance(value, str) and value == "auto"
    return "auto" if is_auto else check.flag(value, "by_class, unless it is 'auto',")


def set_rule(
    oob_votes: VotesLike,
    y: ArrayLike,
    confidence: float = 0.9,
    *,
    by_class: bool | Literal["auto"] = "auto",
    method: str = "jackknife+",
) -> SetRule:
    """Learn how few votes a true class can get, so that `apply` gives sets of classes for new rows.

    Coverage is an average over training sets and new rows, never a promise for one row. It needs
    new rows that are exchangeable with the old: time series, shifted data, grouped rows, tuning on
    these rows, and bags or weights that depend on the labels all void it. A class that the
    training rows lack is in no set. A set can be empty.

    Parameters
    ----------
    oob_votes, y
        From `forest.oob_votes(X)`, and the training labels in the same order.
    confidence : float
        The share of new rows whose class the sets are to hold; 1 - alpha.
    by_class : "auto" or bool
        True judges each class by its own rows, so that the coverage holds for each. False judges
        all alike, and can miss a rare class most of the time. With "auto", each class that has rows
        enough for the confidence is judged by its own. The rest share one threshold, from their
        rows together, or from all rows if those are too few as well.
    method : "jackknife+", "oob" or "split"
        "jackknife+" covers at least 1 - 2 alpha if the number of members comes from
        `conformal_size`, and costs rows x members for each new row and class. "oob" compares the
        whole ensemble's shares with those out of bag, and is a heuristic. "split" takes
        `forest.votes` on held-out rows instead, and covers at least 1 - alpha.

    Returns
    -------
    SetRule
        Give its `apply` the same members' votes on new rows.
    """
    codes, classes = check.codes_of(oob_votes), check.classes_of(oob_votes).copy()
    answered, by_class = codes != NO_VOTE, _checked_by_class(by_class)
    conformal.exact_level(confidence)
    conformal.check_calibration(answered, method, "votes")
    truth = check.truth_of(oob_votes, y, codes.shape[1])
    true_votes = np.count_nonzero(codes == truth, axis=0)
    # Equal fractions of small integers are equal floats, so ties stay ties.
    scores = -true_votes / np.maximum(answered.sum(axis=0), 1)
    groups = [scores[truth == c] for c in range(len(classes))] if by_class else [scores]
    by_row = (truth, true_votes, answered) if method == "jackknife+" else (None, None, None)
    rankings = tuple(map(Ranking.of, groups))
    return SetRule(method, confidence, by_class, len(codes), classes, rankings, *by_row)
