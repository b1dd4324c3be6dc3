"""What each member answers for each instance: the votes of classifiers, or predicted numbers.

Every model gives these, and `stats` takes them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .base import printing
from .base.arrays import array_of, read_only

NO_VOTE = -1

# Votes are counted in tiles that stay in the processor's cache. A tile has at most 127 members,
# so that its sums fit in one byte.
_TILE_MEMBERS = 127
_TILE_INSTANCES = 8192
# Up to this many classes, one vectorized pass a class beats a scattered histogram.
_FEW_CLASSES = 40


def code_dtype(n_classes: int) -> np.dtype[np.signedinteger]:
    """Return the smallest signed integer type that holds the codes -1 to `n_classes` - 1."""
    return np.min_scalar_type(-max(int(n_classes), 1))


class _MemberAnswers:
    """A table of (members, instances), of which indexing selects members."""

    __slots__ = ()
    _FIELDS: ClassVar[tuple[str, ...]]  # the constructor's arguments, the table first

    def _arguments(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self._FIELDS)

    def __len__(self) -> int:
        return len(self._arguments()[0])

    def __getitem__(self, members: int | slice | ArrayLike) -> Self:
        table, *others = self._arguments()
        kind: Any = type(self)
        if isinstance(members, tuple):
            raise TypeError(
                f"{kind.__name__} are indexed by members only; to select instances, make new ones "
                f"from .{self._FIELDS[0]}[:, instances]"
            )
        return kind(np.atleast_2d(table[members]), *others)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        # Without this NumPy would descend for ever into votes[0][0][0]...
        raise TypeError(f"{type(self).__name__} is not an array; use its .{self._FIELDS[0]}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()


class Votes(_MemberAnswers):
    """Which class each member of an ensemble chose for each instance. Immutable.

    `len(votes)` is the number of members, and indexing selects members: `votes[:25]`,
    `votes[[0, 7]]` and `votes[3]` are all `Votes`.

    Parameters
    ----------
    codes : integer array of shape (members, instances)
        Positions in `classes`, or -1 where a member has no vote, as for an instance that it was
        trained on. An array that already has the smallest signed type that fits is not copied,
        so do not write to it afterwards.
    classes : array of shape (classes,)
        The distinct labels, including those that got no vote.
    """

    __slots__ = ("_classes", "_codes", "_complete", "_counts")
    _FIELDS = ("codes", "classes")

    def __init__(self, codes: ArrayLike, classes: ArrayLike) -> None:
        self._classes = _checked_classes(classes)
        codes = _table(codes, "codes")
        if codes.size and codes.dtype.kind not in "iu":
            raise TypeError(
                f"codes must be integers, not {codes.dtype}; for labels use Votes.from_labels"
            )
        lowest, highest = (int(codes.min()), int(codes.max())) if codes.size else (0, 0)
        if lowest < NO_VOTE or highest >= len(self._classes):
            raise ValueError(
                f"codes must lie between -1 (no vote) and {len(self._classes) - 1} (the last "
                f"class), but they run from {lowest} to {highest}; for labels use Votes.from_labels"
            )
        self._codes = read_only(codes.astype(code_dtype(len(self._classes)), copy=False))
        self._complete = lowest > NO_VOTE
        self._counts: NDArray[np.int64] | None = None

    @property
    def codes(self) -> NDArray[np.signedinteger]:
        """Positions in `classes`, shape (members, instances); -1 where a member has no vote."""
        return self._codes

    @property
    def classes(self) -> NDArray[Any]:
        """The labels that the codes stand for."""
        return self._classes

    @property
    def counts(self) -> NDArray[np.int64]:
        """The votes for each class, shape (instances, classes). Counted on first use."""
        if self._counts is None:
            self._counts = read_only(_count(self._codes, len(self._classes), self._complete))
        return self._counts

    @property
    def majority(self) -> NDArray[Any]:
        """The most voted label of each instance. A tie goes to the first of the tied classes.

        An instance without any vote is a tie of all classes, so it gets `classes[0]`. Leave such
        instances out of a score with `votes.counts.any(axis=1)`, as `stats` does.
        """
        return self._classes[self.counts.argmax(axis=1)]

    @classmethod
    def from_labels(cls, labels: ArrayLike, classes: ArrayLike | None = None) -> Votes:
        """Make votes from predicted labels of shape (members, instances), from any library.

        `classes` defaults to the sorted labels that occur. Give it when a class may have got no
        vote, since some statistics depend on the number of classes. In a NumPy masked array, a
        masked entry is no vote. Fractions are labels only if `classes` lists them.
        """
        absent = np.ma.getmaskarray(labels) if np.ma.isMaskedArray(labels) else None
        table = _table(labels, "labels")
        cast = [row if absent is None else row[~absent[t]] for t, row in enumerate(table)]
        if classes is None:
            classes = _distinct(np.concatenate([_distinct(row) for row in cast])) if cast else []
            _refuse_fractions(classes)
        classes = _checked_classes(classes)
        codes = np.full(table.shape, NO_VOTE, code_dtype(len(classes)))
        for t, row in enumerate(cast):
            codes[t, slice(None) if absent is None else ~absent[t]] = _encode(row, classes)
        return cls(codes, classes)

    @classmethod
    def from_estimator(cls, model: Any, X: Any) -> Votes:
        """Ask each member of a fitted classifier for its hard vote on the rows of `X`.

        `model` is one of scikit-learn's forests, its bagging or its AdaBoost, or anything with a
        `votes(X)` method. Every member counts once, so `majority` can differ from the model's
        own `predict`, which averages probabilities or weighs its members.
        """
        if callable(getattr(model, "votes", None)):
            votes = model.votes(X)
            return votes if isinstance(votes, cls) else cls(votes.codes, votes.classes)
        if not all(hasattr(model, name) for name in ("estimator_", "estimators_", "classes_")):
            raise TypeError(
                f"model must be a fitted forest, bagging or AdaBoost classifier, or have a votes "
                f"method; this {type(model).__name__} is unfitted or of another kind. For other "
                f"ensembles, give their members' predictions to Votes.from_labels"
            )
        if getattr(model, "n_outputs_", 1) != 1:
            raise ValueError(
                "model has several outputs; give its members' predictions for one of them to "
                "Votes.from_labels"
            )
        classes = _checked_classes(model.classes_)
        # Boosting trains its members on the labels; forests and bagging on their positions.
        answers = classes if hasattr(model, "estimator_weights_") else np.arange(len(classes))
        kind = code_dtype(len(classes))
        codes = [_encode(own, answers).astype(kind) for own in _member_predictions(model, X)]
        return cls(codes, classes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Votes):
            return NotImplemented
        same_classes = self._classes.tolist() == other._classes.tolist()
        return same_classes and np.array_equal(self._codes, other._codes)

    def __repr__(self) -> str:
        members, instances = self._codes.shape
        shown = [repr(label) for label in self._classes[:6].tolist()]
        if len(self._classes) > len(shown):
            shown.append("...")
        classes = ", ".join(shown)
        return f"Votes(members={members}, instances={instances}, classes=[{classes}])"

    def _repr_html_(self) -> str:
        members, instances = self._codes.shape
        first = Votes(self._codes[:, :5], self._classes).counts
        standing = first.max(axis=0, initial=0)
        standing[first.argmax(axis=1)] += members  # so that each winner is shown
        columns = np.sort(np.argsort(-standing, kind="stable")[:12])
        classes, shown = self._classes[columns], "."
        if len(columns) < len(self._classes):
            shown = f", and their {len(columns)} leading classes of {len(self._classes)}."
        return printing.table(
            printing.Printout(
                f"Votes of {members:,} members on {instances:,} instances",
                ["instance", *map(str, classes)],
                ([i, *counts] for i, counts in enumerate(first[:, columns].tolist())),
                [f"The first {len(first)} instances{shown}"],
            )
        )


def _table(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        table = array_of(values)
    except ValueError as error:
        raise ValueError(f"{name} must have equally many instances for each member") from error
    if table.ndim != 2:
        raise ValueError(f"{name} must have the shape (members, instances), not {table.shape}")
    return table


def _checked_classes(classes: ArrayLike) -> NDArray[Any]:
    array = array_of(classes).copy()
    if array.ndim != 1 or not array.size:
        raise ValueError(f"classes must be a list of one label or more; its shape is {array.shape}")
    labels = array.tolist()
    if any(label is None or label != label for label in labels):
        raise ValueError("NaN or None cannot be a class; mark a missing vote with -1 or a mask")
    if len(set(labels)) < len(labels):
        raise ValueError("classes must be distinct, but a label is repeated")
    return read_only(array)


def _refuse_fractions(labels: ArrayLike) -> None:
    for label in array_of(labels).tolist():
        if isinstance(label, float) and label % 1 > 0:
            raise ValueError(
                f"labels has {label!r}, which looks like a probability or a prediction: pass each "
                "member's class, as in probabilities > 0.5. If it is a class, pass classes too"
            )


def _distinct(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.unique(labels)
    except TypeError as error:
        raise TypeError(
            "labels must be all numbers or all text, without None: make them text, and mask a "
            "missing vote"
        ) from error


def _encode(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Return each label's position in `classes`, which need not be sorted."""
    position = {label: code for code, label in enumerate(classes.tolist())}
    present = _distinct(labels)
    try:
        codes = np.array([position[label] for label in present.tolist()], np.intp)
    except KeyError as error:
        raise ValueError(f"a member voted {error.args[0]!r}, which is not in classes") from None
    return codes[np.searchsorted(present, labels)]


def _member_predictions(model: Any, X: Any) -> Iterator[NDArray[Any]]:
    """Ask each member of one of scikit-learn's ensembles, as the ensemble would."""
    options = {}
    if getattr(model, "is_categorical_", None) is None:
        X = _as_members_saw(model, X)
    else:  # only the forest knows the codes of the categories
        X, options = model._validate_X_predict(X), {"check_input": False}
    columns = getattr(model, "estimators_features_", None)
    for t, member in enumerate(model.estimators_):
        yield member.predict(X if columns is None else X[:, columns[t]], **options)


def _as_members_saw(model: Any, X: Any) -> Any:
    """Strip `X` of column names, as the ensemble does, after the checks that members cannot do."""
    names = getattr(model, "feature_names_in_", None)
    given: Any = getattr(X, "column_names", getattr(X, "columns", names))
    if names is not None and list(given) != list(names):
        raise ValueError(f"X must have the columns that the model was fitted on: {list(names)}")
    X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    if X.ndim != 2 or X.shape[1] != model.n_features_in_:
        raise ValueError(f"X must have the shape (rows, {model.n_features_in_}), not {X.shape}")
    return X


def _count(codes: NDArray[np.signedinteger], n_classes: int, complete: bool) -> NDArray[np.int64]:
    """Return `(codes[:, :, None] == arange(n_classes)).sum(axis=0)`, a tile at a time."""
    counts = np.zeros((codes.shape[1], n_classes), np.int64)
    for start in range(0, codes.shape[1], _TILE_INSTANCES):
        instances = slice(start, start + _TILE_INSTANCES)
        for first in range(0, len(codes), _TILE_MEMBERS):
            tile = codes[first : first + _TILE_MEMBERS, instances]
            _add_tile(counts[instances], tile, complete)
    return counts


def _add_tile(counts: NDArray[np.int64], tile: NDArray[np.signedinteger], complete: bool) -> None:
    n_instances, n_classes = counts.shape
    if n_classes == 2 and complete:
        ones = tile.sum(axis=0, dtype=np.int8)
        counts[:, 0] += len(tile) - ones
        counts[:, 1] += ones
    elif n_classes <= _FEW_CLASSES:
        tile = np.ascontiguousarray(tile)
        sums = [(tile == k).view(np.int8).sum(axis=0, dtype=np.int8) for k in range(n_classes)]
        counts += np.transpose(sums)
    else:
        cells = (tile + np.arange(n_instances) * n_classes)[tile > NO_VOTE]
        np.add.at(counts.reshape(-1), cells, 1)


class Predictions(_MemberAnswers):
    """What each member of an ensemble predicts for each instance. Immutable.

    `len(predictions)` is the number of members, and indexing selects members: `predictions[:25]`,
    `predictions[[0, 7]]` and `predictions[3]` are all `Predictions`.

    Parameters
    ----------
    values : array of shape (members, instances)
        NaN, or a masked entry, where a member has no answer, as for an instance that it was
        trained on. An array of float64 is not copied, so do not write to it afterwards.
    """

    __slots__ = ("_values",)
    _FIELDS = ("values",)

    def __init__(self, values: ArrayLike) -> None:
        table = _table(values, "values")
        if table.dtype.kind not in "iuf":
            raise TypeError(f"values must be numbers, not {table.dtype}; for classes use Votes")
        table = table.astype(np.float64, copy=False)
        if np.ma.isMaskedArray(values):
            table = np.where(np.ma.getmaskarray(values), np.nan, table)
        if np.isinf(table).any():
            raise ValueError("values must be finite, or NaN where a member has no answer")
        self._values = read_only(table)

    @property
    def values(self) -> NDArray[np.float64]:
        """Shape (members, instances); NaN where a member has no answer."""
        return self._values

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many members answered each instance."""
        return len(self) - np.isnan(self._values).sum(axis=0)

    @property
    def mean(self) -> NDArray[np.float64]:
        """The mean answer for each instance; NaN if it has none."""
        counts = self.counts
        return np.nansum(self._values, axis=0) / np.where(counts > 0, counts, np.nan)

    @classmethod
    def from_estimator(cls, model: Any, X: Any) -> Predictions:
        """Ask each member of a fitted regressor for its prediction on the rows of `X`.

        `model` is one of scikit-learn's forests or its bagging, or anything with a
        `predictions(X)` method. Boosting is refused, since its members are not averaged.
        """
        if callable(getattr(model, "predictions", None)):
            return cls(model.predictions(X).values)
        is_averaged = all(hasattr(model, name) for name in ("estimators_", "bootstrap", "score"))
        if not is_averaged or hasattr(model, "classes_"):
            raise TypeError(
                f"model must be a fitted forest or bagging regressor, or have a predictions "
                f"method; this {type(model).__name__} is unfitted or of another kind. For a "
                f"classifier use Votes.from_estimator"
            )
        values = list(_member_predictions(model, X))
        if np.ndim(values[0]) != 1:
            raise ValueError(
                "model has several outputs; give its members' predictions for one of them to "
                "Predictions"
            )
        return cls(values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Predictions):
            return NotImplemented
        return np.array_equal(self._values, other._values, equal_nan=True)

    def __repr__(self) -> str:
        members, instances = self._values.shape
        return f"Predictions(members={members}, instances={instances})"
