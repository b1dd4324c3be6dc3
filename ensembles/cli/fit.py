"""`ensembles fit`: from a table to a model file, and a report on how good the model is."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

import ensembles

from ..assessment.report import Assessment
from ..base.wording import counted, listed, quoted
from ..io.tables import Table, groups_of, read_table, target_of
from ..io.tables.task import CLASSIFICATION, Target
from . import console
from .arguments import FIT_TREES
from .files import check_output, table_options

_POOR_RECALL = 0.1
_FEW_ROWS = 10  # of the rarest class, for a balanced sample
_NOTED = ["method", "seed", "balance", "costs", "groups", "evaluation", "error", "rmse"]
_NOTED += ["bytes", "input", "missing"]  # of a compressed model


def run(args: Namespace) -> None:
    _settle_flags(args)
    check_output(args.out, args.table, holds="a model")
    grouping = () if args.groups is None else (args.groups,)
    table = read_table(args.table, replace(table_options(args), keep=grouping))
    if table.n_rows < 2:
        raise ValueError(f"{args.table}: has one row with a target, and learning needs more")
    target, groups = target_of(table, args.task), groups_of(table, args.missing)
    costs = _costs(args, target)
    estimator = _estimator(args, table, target, groups, costs)
    console.notice(*table.notes, *target.notes)

    X, y = table.columns, target.y
    if args.max_bytes is not None:
        with redirect_stdout(sys.stderr):  # what it tried is no part of the report
            input = args.input or "auto"
            model = ensembles.compress(
                estimator, X, y, args.max_bytes, input, "auto", groups=groups
            )
    elif args.tune:
        model = ensembles.tune(_set(estimator, verbose=1), X, y, groups=groups)
    else:
        # A balanced bag splits groups, so it is fitted without them, and judged on folds.
        splits_groups = args.balance and args.no_calibration
        model = _set(estimator, verbose=1).fit(X, y, groups=None if splits_groups else groups)
    found = ensembles.assess(_set(model, verbose=0), X, y, groups=groups, verbose=True)
    flags: Any = {"method": args.method.name, "balance": args.balance}
    flags |= {"costs": args.cost and dict(args.cost), "groups": next(iter(table.kept), None)}
    found = replace(found, categories=args.categories, **flags)

    # How this run was carried out is no part of the model, so the file does not keep it.
    notes = {key: value for key, value in found.to_dict().items() if key in _NOTED}
    ensembles.save(_set(model, n_jobs=None), args.out, notes=notes)
    console.notice(f"wrote {args.out}", *_warnings(found, args.method.can_balance))
    console.show_report(found, args.json)


def _settle_flags(args: Namespace) -> None:
    """Refuse flags that do not go together, and fill in the defaults that depend on others."""
    method = args.method
    if method.is_lone_tree and args.trees not in (None, 1):
        raise ValueError(f"--method {method.name} is one tree; leave out --trees")
    if args.balance and not method.can_balance:
        raise ValueError(f"--balance samples rows, which --method {method.name} cannot; drop one")
    if args.categories == "sets" and not method.can_split_sets:
        raise ValueError(f"--method {method.name} mixes columns; leave out --categories sets")
    if args.max_bytes is None and args.input is not None:
        raise ValueError("--input goes with --max-bytes; else give it to ensembles export")
    if args.max_bytes is not None and args.balance:
        raise ValueError("--max-bytes refits the leaves, which undoes --balance; use --cost")
    if args.max_bytes is not None and args.tune:
        raise ValueError("--max-bytes searches for its own settings; leave out --tune")
    if args.no_calibration and (args.cost or args.max_bytes):
        raise ValueError("--cost and --max-bytes need a calibration; leave out --no-calibration")
    if args.max_bytes is not None and args.trees is not None:
        console.notice("warning: --max-bytes chooses the number of trees, whatever --trees says")
    args.categories = args.categories or ("sets" if method.can_split_sets else "order")
    args.trees = 1 if method.is_lone_tree else args.trees or FIT_TREES


def _costs(args: Namespace, target: Target) -> dict[Any, float] | None:
    """Return the cost of missing each class: by --cost, or else so that --balance counts."""
    if args.balance and target.task != CLASSIFICATION:
        raise ValueError("--balance needs classes, but the task is regression")
    if args.cost is None:
        if not args.balance or args.no_calibration:
            return None
        classes, counts = np.unique(target.y, return_counts=True)
        return dict(zip(classes.tolist(), (counts.max() / counts).tolist(), strict=True))
    if target.task != CLASSIFICATION or args.method.is_lone_tree:
        raise ValueError(
            "--cost needs classes and an ensemble; leave it out, or change --task or --method"
        )
    costs = {target.class_named(word, "--cost"): cost for word, cost in args.cost}
    if len(costs) < len(args.cost):
        raise ValueError("--cost names a class twice; give each one cost")
    return costs


def _estimator(args: Namespace, table: Table, target: Target, groups: Any, costs: Any) -> Any:
    if isinstance(args.max_features, int) and args.max_features > len(table.columns):
        raise ValueError(f"--max-features exceeds the {counted(len(table.columns), 'feature')}")
    rows = None
    if args.balance and (groups is None or args.no_calibration):
        rows = "BalancedRows"
    elif groups is not None and args.method.samples_rows:
        rows = "GroupRows"
    limits = {"max_features": args.max_features, "max_leaf_nodes": args.max_leaf_nodes}
    given = {name: value for name, value in limits.items() if value is not None}
    if args.categories == "order" and args.method.can_split_sets:
        given["categorical_features"] = None
    estimator = args.method.estimator(target.task, args, rows, **given)
    if args.no_calibration:
        return estimator
    if target.task == CLASSIFICATION:
        _set(estimator, voting="soft", costs=costs)
    return _set(estimator, calibrate=True)


def _set(model: Any, **parameters: Any) -> Any:
    """Set parameters that ensembles have and a lone tree lacks."""
    return model.set_params(**parameters) if hasattr(model, "n_estimators") else model


def _warnings(found: Assessment, can_balance: bool) -> list[str]:
    warnings, counts = [], found.class_counts or {}
    recall = found.scores.recall or {}
    if poor := [label for label in recall if recall[label] < _POOR_RECALL]:
        how = "hardly ever" if any(recall[label] for label in poor) else "never"
        warning = f"warning: the model {how} finds the class {listed(poor)}"
        if not found.balance:
            flags = "--balance" if can_balance else "--method random-forest --balance"
            warning += f"; --cost CLASS=N or {flags} finds it more often, with more false alarms"
        warnings.append(warning)
    if found.balance and counts[rarest := min(counts, key=counts.__getitem__)] < _FEW_ROWS:
        warnings.append(
            f"warning: the class {quoted(rarest)} has {counted(counts[rarest], 'row')}, so "
            "--balance gives a tree no more of any class; merge it with another, or remove it"
        )
    return warnings
