"""The part of a C header that turns the trees' answers into the model's."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..base.arrays import Array, unit_of
from ..base.our_stats import stats
from ..data.targets import Targets
from ..model.model import stopping_tables
from . import c_narrow
from .source import (
    bits_of,
    lines_of,
    stored,
)
from .tables import FlatForest, Outliers

_MOST_STEPS = 2**16 - 1  # in a fixed-point term
_MOST_WIDE_STEPS = 2**32 - 1


@dataclass
class Header:
    """The templates of a header so far, with their values and their arrays."""

    prefix: str
    templates: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    max_error: float = 0.0
    narrow_error: float = c_narrow.ROUNDING  # what a double of 32 bits adds to that
    fits_floats: bool = True
    text_bytes: int = 0

    def add(self, template: str, arrays: dict[str, Array] | None = None, **values: Any) -> None:
        self.templates.append(f"{template}.h")
        self.arrays |= {name: stored(array) for name, array in (arrays or {}).items()}
        self.values |= values


def add_answers(header: Header, tables: FlatForest, rule: Any) -> None:
    if tables.classes is None:
        if rule is not None:
            raise ValueError("only a classifier has a vote to stop early: leave out rule")
        add_sums(header, tables, "answer_value")
        header.add("regressor", mean="predict" if tables.outliers is None else "path_length")
        if tables.outliers is not None:
            _add_outliers(header, tables, tables.outliers)
        if tables.widths:
            _add_interval(header, tables)
        return
    p, arrays, n_classes = header.prefix, tables.arrays, len(tables.classes)
    vote = "answer" if tables.only_counts else f"{p}_answer_vote_(answer)"
    header.add("votes", n_classes=n_classes, vote=vote)
    if rule is not None or "least_clear" in arrays:
        _add_stopping(header, tables, n_classes, rule)
    if tables.only_counts:
        header.add("hard")
    else:
        add_sums(header, tables, "share")
        if tables.has_weights:
            header.add("weights")
        else:
            header.add("shares", {name: arrays[name] for name in ("answer_start", "share_class")})
        header.add("soft", {"answer_vote": arrays["answer_vote"]})

    # Where the plain shares, or their winner, are not the answer, they get private names.
    header.values |= {"shares": "predict_proba", "likeliest": "predict"}
    if {"calibration", "cost"} & arrays.keys():
        _add_probabilities(header, arrays, n_classes)
    if tables.winner == "stakes" and tables.only_counts:
        add_ranks(header, tables)
    elif tables.winner == "stakes":
        each = arrays.get("cost", np.ones(n_classes)).tolist()
        header.fits_floats &= c_narrow.fit_floats(*each)
        costs = lines_of(map(repr, each), 8)
        weigh = f"\n    {p}_weigh_(shares);" if "calibration" in arrays else ""
        header.add("decision", likeliest="likeliest_", costs=costs, weigh=weigh)
    elif tables.winner == "votes" and not tables.only_counts:
        header.add("majority", likeliest="likeliest_")


def add_ranks(header: Header, tables: FlatForest) -> None:
    """Rank what each class has at stake with each number of votes that can decide anything."""
    model = tables.model
    shares = np.arange(model.size + 1.0)[:, None] / model.size
    stakes = model.decision.stakes(np.repeat(shares, model.targets.n_out_columns, axis=1))
    fewest, most = _deciding_counts(stakes)
    ranks = np.unique(stakes[fewest : most + 1].T.ravel(), return_inverse=True)[1]
    header.add("ranks", {"rank": ranks}, fewest=fewest, most=most, likeliest="likeliest_")


def _deciding_counts(stakes: Array) -> tuple[int, int]:
    """Find the votes up to which any class loses, and those from which any class wins.

    `stakes` is (votes, classes), for each number of votes from none to all.
    """
    n_trees, n_classes = len(stakes) - 1, stakes.shape[1]
    if n_classes == 1 or (np.diff(stakes, axis=0) < 0).any():
        return 0, n_trees
    # The winner has least at stake if each vote goes where it raises the highest stake least.
    least_winning = max(np.sort(stakes[1:], axis=None)[n_trees - 1], stakes[0].max())
    n_losing = np.count_nonzero(stakes.max(axis=1) < least_winning)
    rivals = np.sort(stakes[::-1], axis=1)  # the stakes of a class that has all the other votes
    best_rival = np.where(stakes[::-1] == rivals[:, -1:], rivals[:, -2:-1], rivals[:, -1:])
    n_winning = np.count_nonzero((stakes > best_rival).all(axis=1))
    return max(int(n_losing) - 1, 0), min(n_trees + 1 - int(n_winning), n_trees)


def _add_interval(header: Header, tables: FlatForest) -> None:
    p, lines = header.prefix, []
    for column, last, slope, constant, _ in reversed(tables.widths):
        if column is not None:
            is_known = f"!{p}_is_missing_({p}_read_(x, {column}))"
            is_above = _is_above(f"{p}_cell_(x, {column})", last, tables.input)
            lines.append(f"    if ({is_known} && {is_above})")
        indent = "    " if column is None else "        "
        lines.append(f"{indent}reach = {constant!r} + {slope!r} * deviation;")
    bound, least = "", tables.widths[-1].least
    for end in () if least is None else ("*low", "*high"):
        bound += f"\n    if ({end} < {least!r})\n        {end} = {least!r};"
    # Rounding each answer moves the mean, and the deviation, by no more than it moves the answer.
    error = header.max_error * (1 + max(width.slope for width in tables.widths))
    unit = 2 * float(unit_of(np.ptp(tables.arrays["answer_value"])))
    values = {"interval_error": repr(error), "unit": repr(unit), "confidence": tables.confidence}
    largest = float(np.abs(tables.arrays["answer_value"]).max())
    narrow = header.narrow_error + c_narrow.interval_error(
        tables.widths, largest, tables.model.size
    )
    header.fits_floats &= c_narrow.fit_floats(
        *(n for w in tables.widths for n in (w.slope, w.constant))
    )
    values["narrow_interval_error"] = repr(error + narrow)
    header.add("interval", None, reach="\n".join(lines), bound=bound, **values)


def _is_above(cell: str, limit: Any, kind: np.dtype) -> str:
    """Write a comparison. An integer stays one, since a double may have too few bits for a date."""
    if kind.kind == "f":
        return f"(double){cell} > {limit!r}"
    if np.iinfo(kind).min <= limit < np.iinfo(kind).max:
        return f"{cell} >= {math.floor(limit) + 1}"
    return str(int(limit < np.iinfo(kind).min))


def _add_probabilities(header: Header, arrays: dict[str, Array], n_classes: int) -> None:
    calibrate = ""
    if "calibration" in arrays:
        header.add("calibration", {"calibration": arrays["calibration"]})
        calibrate = f"\n    {header.prefix}_calibrate_(shares);"
        # An error in a share grows by at most the steepest relative slope of a weight.
        weights = arrays["calibration"].reshape(n_classes, -1).astype(float)
        slopes = np.abs(np.diff(weights)) / np.diff(np.linspace(0, 1, weights.shape[1]) ** 2)
        steepest = (slopes / np.minimum(weights[:, 1:], weights[:, :-1])).max()
        header.max_error = min(1.0, header.max_error * float(steepest))
        header.narrow_error = c_narrow.calibration_error(weights, slopes)
    header.add("probabilities", shares="shares_", calibrate=calibrate)


def adds_doubles(tables: FlatForest) -> bool:
    """Tell whether sums of leaves are doubles. A compressed classifier's are whole numbers."""
    return tables.input.kind == "f" and not tables.has_weights


def add_sums(header: Header, tables: FlatForest, name: str) -> None:
    """Add doubles as the library does, or for integers the nearest of 2**16 even steps."""
    terms, n_trees = tables.arrays[name], tables.model.size
    if adds_doubles(tables):
        header.add("exact_sums", {name: terms})
        return
    # A class that a leaf lacks has the share 0. A step that is a power of two divides exactly.
    low, high = (0.0 if name == "share" else float(terms.min())), float(terms.max())
    largest = max(abs(low), abs(high))
    # A compressed regressor's leaves lie on a grid, which is finer if they have a heavy tail.
    is_on_grid = name == "answer_value" and not tables.model.provenance.are_independent
    n_steps = _MOST_WIDE_STEPS if is_on_grid else _MOST_STEPS
    least_step = max((high - low) / (n_steps - 1), math.ulp(largest), 2.0**-1000)
    step = 2.0 ** math.ceil(math.log2(least_step))
    while step < high - low and not (terms / (2 * step) % 1).any():
        step *= 2  # as for a compressed model's leaves, which then fit a byte
    offset = round(low / step) * step
    steps = np.rint(terms / step) - offset / step
    rounding = (n_trees + 4) * math.ulp(largest)  # of the library's sum, and of our mean
    error = float(np.abs(offset + step * steps - terms).max())
    is_exact = error == 0 and n_trees * largest < 2**53 * step
    header.max_error = 0.0 if is_exact else error + rounding
    header.narrow_error = c_narrow.mean_error(largest)
    header.fits_floats = largest == 0 or c_narrow.fit_floats(largest, step)
    header.add(
        "fixed_sums",
        {name: steps.astype(np.uint32)},
        term="uint16_t" if steps.max() <= _MOST_STEPS else "uint32_t",
        offset=offset,
        step=step,
        sum="uint32_t" if n_trees * max(steps.max(), _MOST_STEPS) < 2**32 else "uint64_t",
    )


def _add_outliers(header: Header, tables: FlatForest, outliers: Outliers) -> None:
    p, least = header.prefix, outliers.normal_length
    if tables.input.kind == "f":
        is_outlier = f"{p}_path_length(x) < {p}_double_({bits_of(least)})"
    else:
        # Training rows often lie at the very limit, where the error must not make them outliers.
        steps = (least - header.max_error - header.values["offset"]) / header.values["step"]
        least_sum = math.floor(min(max(steps, 0), _MOST_STEPS) * tables.model.size)
        is_outlier = f"{p}_exceeds_({least_sum}u, {p}_path_length_sum(x))"
    typical = outliers.typical_length
    header.add("outliers", is_outlier=is_outlier, typical_length=typical, normal_length=least)


def _add_stopping(header: Header, tables: FlatForest, n_classes: int, rule: Any) -> None:
    tables.model.provenance.require_independent("early stopping")
    n_trees = tables.model.size
    one_output = replace(tables.model, targets=Targets(1, (np.arange(n_classes),)))
    rule = stats.stopping_rule(n_trees, n_classes) if rule is None else rule
    *_, needed, risk, limit = stopping_tables(rule, one_output)
    if not np.isfinite([limit, risk.sum()]).all():
        raise ValueError("the rule has a risk that is not finite: make it with stats.stopping_rule")
    arrays = {
        "least_clear": tables.arrays["least_clear"],
        "needed": needed[: n_trees // 2 + 1].clip(0, n_trees + 1),
    }
    if risk.size:
        if tables.input.kind != "f":
            raise ValueError(
                f"this rule adds risks in floating point, which a header for {tables.input} does "
                'without: make it with the method "anytime" or "certain"'
            )
        arrays["risk"] = risk.ravel()
    header.add(
        "stopping",
        arrays,
        alpha=repr(tables.alpha),
        confidence=repr(float(rule.confidence)),
        risk_width=risk.shape[1],
        risk_limit=bits_of(limit),
    )
