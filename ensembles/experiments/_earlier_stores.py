"""Stores of the formats 1 and 2, which had one digest for all tables, and for all methods.

Their lines had only values, and went by table, split, replicate and method.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from ._experiment import Experiment, Layout
from ._grid import signature
from ._lines import FIRST_FORMAT, Record, checked_values, digest, reading_line
from ._train_test import bytes_of
from ._trials import Trials, without_threads

# The first format hashed these with the library's defaults and insides, which have changed since.
_NOT_IN_FIRST_FORMAT = ("X", "ids", "the estimator's parameters", "grid")


def differences(header: dict[str, Any], experiment: Experiment) -> list[str]:
    """Name what the experiment has otherwise than the one that wrote this first line."""
    each = list(map(_facts_of, experiment.tables.values()))
    if experiment.is_study:
        facts = {key: repr([one[key] for one in each]) for key in each[0]}
        facts["the names"] = repr([experiment.arms, list(experiment.tables)])
    else:
        facts = each[0] | {"grid": signature(list(experiment.grid.items()), True)}
    changed = [
        name
        for name, stored in header["experiment"].items()
        if digest(facts.get(name, "")) != stored
        and not (header["format"] == FIRST_FORMAT and name in _NOT_IN_FIRST_FORMAT)
    ]
    # A digest may differ only because another does.
    for cause, effects in [
        ("the names", set(changed)),
        ("grid", {"the estimator's parameters"}),
        ("sample_weight", {"metrics"}),
        *((data, {"splits"}) for data in ("seed", "X", "y", "groups")),
    ]:
        if cause in changed:
            changed = [name for name in changed if name == cause or name not in effects]
    return changed


def _facts_of(trials: Trials) -> dict[str, str]:
    splits = hashlib.sha256()
    for split in trials.splits:
        splits.update(bytes_of(split))
    estimators = [without_threads(method.estimator) for method in trials.methods]
    return trials.facts() | {
        "the estimator's parameters": signature(estimators, True),
        "splits": splits.hexdigest(),
        "n_replicates": str(trials.n_replicates),
        "metrics": repr(list(trials.metrics))
        + ("" if trials.test_weights is None else " weighted"),
        "seed": str(trials.seeds[0]),
    }


def records_of(lines: list[bytes], experiment: Experiment) -> list[Record]:
    """Read the lines that this experiment wrote."""
    tables = experiment.tables
    methods = [method.arms for method in next(iter(tables.values())).methods]
    return [
        record._replace(rows=tables[record.table].digests_of_splits[record.split])
        for record in _records(lines, experiment.layout, methods)
    ]


def contents_of(about: dict[str, Any], lines: list[bytes]) -> tuple[Layout, list[Record]]:
    """Read the lines by what the first one says."""
    if about["kind"] == "sweep":
        tables, methods, (_, n_splits, n_replicates) = [""], about["arms"], about["shape"]
    else:
        tables, n_splits, n_replicates = list(about["tables"]), about["shape"][1], 1
        methods = [[number] for number in range(len(about["methods"]))]
    arms = list(map(str, range(sum(map(len, methods)))))
    layout = Layout(tables, arms, n_splits, n_replicates, about["metrics"])
    return layout, _records(lines, layout, methods)


def _records(lines: list[bytes], layout: Layout, methods: list[list[int]]) -> list[Record]:
    records = []
    for number, line in enumerate(lines):
        turn, method = divmod(number, len(methods))
        turn, replicate = divmod(turn, layout.n_replicates)
        table, split = divmod(turn, layout.n_splits)
        arms = [layout.arms[arm] for arm in methods[method]]
        with reading_line(number + 2):
            values = checked_values(json.loads(line), (len(arms), len(layout.metrics)))
        if table >= len(layout.tables):
            raise ValueError("has more results than there are fits")
        by_arm = dict(zip(arms, values, strict=True))
        records.append(Record(layout.tables[table], split, replicate, "", by_arm))
    return records
