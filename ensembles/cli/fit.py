"""`ensembles fit`: from a table to a model file, and a report on how good the model is."""

from __future__ import annotations

import math
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.wording import counted, in_columns, listed, quoted
from ..compression import compress
from ..data.given import take_rows
from ..data.targets import Targets
from ..data.text import clean
from ..estimators.estimator import fit_by, training_for
from ..estimators.saving import write_model
from ..exports.inputs import unfit_cell
from ..io.tables import Table, read_table
from ..io.tables.cells import MissingWords
from ..model.calibration import checked_costs
from ..model.holder import model_of, with_model
from ..model.learn import on_threads
from ..model.out_of_bag import FOLDS
from . import console
from .arguments import FIT_TREES
from .assessment import (
    AGREEMENT,
    EXCESS,
    OUT_OF_BAG,
    Assessment,
    assess,
    copies_of,
    latest_rows,
    on_distinct_rows,
    on_later_rows,
    scores_of_predictions,
    stored_rule,
)
from .features import reading_like_commands, spellings
from .files import check_output, table_options
from .scores import about_error
from .task import CLASSIFICATION, Target, target_of

_TOP_FEATURES = 10
_MANY_LEVELS = 10
_POOR_RECALL = 0.1
_FEW_ROWS = 10  # of the rarest class, for a balanced sample
_REMEMBERED = ["method", "seed", "balance", "costs", "groups", "evaluation", "error", "rmse"]
_REMEMBERED += ["bytes", "input", "missing"]  # of a compressed model


def run(args: Namespace) -> None:
    method = args.method
    if method.is_lone_tree and args.trees not in (None, 1):
        raise ValueError(f"--method {method.name} is one tree; leave out --trees")
    if args.balance and not method.can_balance:
        raise ValueError(f"--balance samples rows, which --method {method.name} cannot; drop one")
    if args.categories == "sets" and not method.can_split_sets:
        raise ValueError(f"--method {method.name} mixes columns; leave out --categories sets")
    args.categories = args.categories or ("sets" if method.can_split_sets else "order")
    args.trees = 1 if method.is_lone_tree else args.trees or FIT_TREES
    check_output(args.out, args.table, holds="a model")
    grouping = () if args.groups is None else (args.groups,)
    table = read_table(args.table, replace(table_options(args), keep=grouping))
    if table.n_rows < 2:
        raise ValueError(f"{args.table}: has one row with a target, and learning needs more")
    target, groups = target_of(table, args.task), _groups(table, args)
    # A balanced bag splits groups, so with both flags the folds keep them whole instead.
    samples_groups = groups is not None and method.samples_rows and not args.balance
    out_of_bag = samples_groups or (groups is None and (method.samples_rows or args.balance))
    model = _estimator(args, table, target, samples_groups)
    console.notice(*table.notes, *target.notes, *_codes_for_missing(table, target))
    if (target.y == target.y[0]).all():
        console.notice("warning: the target is the same in every row; is it the right --target?")

    if args.max_bytes is not None:
        _compress(args, model, table, target, groups)
        return
    if args.input is not None:
        raise ValueError("--input goes with --max-bytes; else give it to ensembles export")

    # How this run was carried out is no part of the model, so the file does not keep it.
    bag_groups = groups if samples_groups else None
    training = training_for(model, table.columns, target.y, None, bag_groups)
    by_class = _costs(args, training.targets)
    costs = None if by_class is None else checked_costs(by_class, training.targets)
    fit_by(on_threads, _set(model, verbose=1), training)
    found = assess(_set(model, verbose=0), training, groups, out_of_bag, costs)
    later, later_answers = on_later_rows(model, training, found, costs) or (None, None)
    distinct = on_distinct_rows(model, training, found, costs) if groups is None else None
    report = _report(args, table, target, found) | {"distinct_rows": distinct, "later_rows": later}
    about_table: dict[str, Any] = {}
    if found.held_out is not None:
        about_table["rule"] = stored_rule(training, found.held_out, args.balance or "auto")
        if later and later_answers:
            last = np.nanmax(training.X[:, list(table.columns).index(later["column"])])
            rule = stored_rule(training, later_answers, args.balance or "auto", "split")
            about_table["later"] = {"column": later["column"], "last": float(last), "rule": rule}
    if by_class is not None:
        model.set_params(voting="soft", calibrate=True, costs=by_class)
        model = with_model(model, replace(model_of(model), calibration=found.calibration))
    elif found.calibration is not None:  # beside the model, whose exports then only count votes
        about_table["calibration"] = found.calibration.to_dict()
    _write(args, model, table, report, about_table)
    console.notice(*_warnings(report, method.can_balance))
    if args.json:
        console.show_json(report)
    else:
        _show(report, found)


def _write(args: Namespace, model: Any, table: Table, report: dict, more: dict[str, Any]) -> None:
    about_table = {
        "names": list(table.names),
        "target": table.target,
        "missing": args.missing,
        "decimal": table.decimal,
        "form": table.form,
        "fit": console.finite({key: report[key] for key in _REMEMBERED if key in report}),
    }
    model = reading_like_commands(model, args.missing, table.decimal)
    write_model(_set(model, n_jobs=None), args.out, about_table | more)
    console.notice(f"wrote {args.out}")


def _compress(args: Namespace, model: Any, table: Table, target: Target, groups: Any) -> None:
    """Fit the best model for --max-bytes, for the narrowest input that holds the table."""
    if args.balance:
        raise ValueError("--max-bytes refits the leaves, which undoes --balance; use --cost")
    training = training_for(model, table.columns, target.y, None, None)
    targets, missing = training.targets, training.has_missing
    by_class = _costs(args, targets)
    fitting = (one for one in ("int16", "int32") if not unfit_cell(training.X, np.dtype(one), True))
    input = args.input or next(fitting, "float32")

    def compressed(rows: Any, groups: Any, verbose: bool = False) -> Any:
        X, y = take_rows(table.columns, rows), target.y[rows]
        if by_class is not None:  # some rows may lack a class
            model.set_params(costs={k: cost for k, cost in by_class.items() if k in y} or None)
        groups = None if groups is None else groups[rows]
        with redirect_stdout(sys.stderr):  # what it tried is no part of the report
            return compress(
                model, X, y, args.max_bytes, input, missing, groups=groups, verbose=verbose
            )

    def held_out_scores(small: Any) -> dict[str, Any]:
        found = small.compression_
        return scores_of_predictions(targets, found.held_out_y, found.held_out_predictions)

    every = np.arange(table.n_rows)
    small = compressed(every, groups, verbose=True)
    report: dict[str, Any] = {"rows": table.n_rows, "target": table.target, "task": target.task}
    report |= {"method": args.method.name, "seed": args.seed, "trees": len(small), "input": input}
    report |= {"missing": missing, "bytes": small.compression_.n_bytes, "max_bytes": args.max_bytes}
    report |= {"costs": args.cost and dict(args.cost), **held_out_scores(small)}
    report |= {"distinct_rows": None, "later_rows": None}
    if groups is None and (copies := copies_of(training)) is not None:
        with _another_search("unseen rows"):
            scores = held_out_scores(compressed(every, copies))
            report["distinct_rows"] = {"rows": int(copies.max()) + 1, **scores}
    if latest := latest_rows(training):
        rows, about = latest
        with _another_search("later rows"):
            earlier = compressed(np.delete(every, rows), groups)
            predicted = earlier.predict(take_rows(table.columns, rows))
            report["later_rows"] = about | scores_of_predictions(targets, target.y[rows], predicted)
    about_table = {}
    if by_class is not None and (leaning := model_of(small).calibration):
        about_table["calibration"] = leaning.without(checked_costs(by_class, targets)).to_dict()
    _write(args, small, table, report, about_table)
    if args.json:
        console.show_json(report | {"tried": small.compression_.tried})
        return
    how = "compressed, deciding by cost" if by_class else "compressed"
    lines = [
        ("Model", f"{args.method.name}, {counted(len(small), 'tree')}, {how}"),
        ("Size", f"{report['bytes']:,} of {args.max_bytes:,} bytes, as a C header for {input}"),
        ("Judged by", f"{len(small.compression_.held_out_y):,} held-out rows"),
    ]
    console.show_columns([*lines, *about_error(report), *_about_other_rows(report)], "<<")


@contextmanager
def _another_search(what: str) -> Iterator[None]:
    """A search on other rows can fail, as when they are too few. The model is no worse for that."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are not about the saved model
            yield
    except ValueError as error:
        console.notice(f"warning: the error on {what} may be higher, and is not known: {error}")


def _costs(args: Namespace, targets: Targets) -> dict[Any, float] | None:
    """Return the costs of --cost by class."""
    if args.cost is None:
        return None
    if not targets.has_classes or args.method.is_lone_tree:
        raise ValueError(
            "--cost needs classes and an ensemble; leave it out, or change --task or --method"
        )
    classes = {str(label): label for label in targets.classes[0].tolist()}
    spelled = spellings([word for word, _ in args.cost], list(classes))
    for word, _ in args.cost:
        if word not in spelled:
            raise ValueError(
                f"--cost {quoted(word)} is no class; choose from {listed(classes, 20)}"
            )
    return {classes[spelled[word]]: cost for word, cost in args.cost}


def _groups(table: Table, args: Namespace) -> np.ndarray | None:
    """Return each row's group, as a code from 0."""
    if not table.kept:
        return None
    ((name, cells),) = table.kept.items()
    if name == table.target:
        raise ValueError(f"column {quoted(name)} is given to --target and --groups")
    names, missing = list(map(clean, cells)), MissingWords(args.missing).among_words
    for line, group in zip(table.lines, names, strict=True):
        if group in missing:
            raise ValueError(f"{args.table}: line {line} has no group in column {quoted(name)}")
    codes = {group: code for code, group in enumerate(sorted(set(names)))}
    if len(codes) < 2:
        raise ValueError(f"--groups {quoted(name)} has one group, and judging needs another")
    return np.array([codes[group] for group in names])


def _codes_for_missing(table: Table, target: Target) -> Iterator[str]:
    """Point out a value such as -200 that fills many cells, and lies far from all the others."""
    columns = table.columns | ({} if target.task == CLASSIFICATION else {table.target: target.y})
    found: dict[float, list[str]] = {}
    for name, column in columns.items():
        if column.dtype != float:
            continue
        values, counts = np.unique(column[~np.isnan(column)][:100_000], return_counts=True)
        for end, rest in [(0, values[1:]), (-1, values[:-1])] if len(values) > 5 else ():
            is_far = np.abs(rest - values[end]).min() > np.ptp(rest)
            is_far |= end == 0 and values[0] <= -99 and rest[0] >= 0
            if is_far and values[end] != 0 and counts[end] >= max(3, counts.sum() / 200):
                found.setdefault(float(values[end]), []).append(str(name))
    for value, names in found.items():
        yield (
            f"warning: {value:.15g} fills many cells of {in_columns(names)}, far from the other "
            f"values; if it stands for a missing one, give --missing={value:.15g}"
        )


def _estimator(args: Namespace, table: Table, target: Target, samples_groups: bool) -> Any:
    rows = "GroupRows" if samples_groups else None
    if args.balance:
        if target.task != CLASSIFICATION:
            raise ValueError("--balance needs classes, but the task is regression")
        rows = "BalancedRows"
    if isinstance(args.max_features, int) and args.max_features > len(table.columns):
        raise ValueError(f"--max-features exceeds the {counted(len(table.columns), 'feature')}")
    limits = {"max_features": args.max_features, "max_leaf_nodes": args.max_leaf_nodes}
    given = {name: value for name, value in limits.items() if value is not None}
    if args.categories == "order" and args.method.can_split_sets:
        given["categorical_features"] = None
    return args.method.estimator(target.task, args, rows, **given)


def _warnings(report: dict[str, Any], can_balance: bool) -> list[str]:
    found, counts = [], report.get("class_counts", {})
    if poor := [label for label in counts if report["recall"][label] < _POOR_RECALL]:
        how = "hardly ever" if any(report["recall"][label] for label in poor) else "never"
        warning = f"warning: the model {how} finds the class {listed(poor)}"
        if not report["balance"]:
            flags = "--balance" if can_balance else "--method random-forest --balance"
            warning += f"; --cost CLASS=N or {flags} finds it more often, with more false alarms"
        found.append(warning)
    if report["balance"] and counts[rarest := min(counts, key=counts.get)] < _FEW_ROWS:
        found.append(
            f"warning: the class {quoted(rarest)} has {counted(counts[rarest], 'row')}, so "
            "--balance gives a tree no more of any class; merge it with another, or remove it"
        )
    return found


def _set(model: Any, **parameters: Any) -> Any:
    """Set parameters that ensembles have and a lone tree lacks."""
    return model.set_params(**parameters) if hasattr(model, "n_estimators") else model


def _report(args: Namespace, table: Table, target: Target, found: Assessment) -> dict[str, Any]:
    report: dict[str, Any] = {
        "rows": table.n_rows,
        "features": len(table.columns),
        "missing_cells": table.missing_cells,
        "target": table.target,
        "task": target.task,
    }
    if target.task == CLASSIFICATION:
        classes, counts = np.unique(target.y, return_counts=True)
        report["class_counts"] = dict(zip(map(str, classes), counts.tolist(), strict=True))
    names, needed = list(table.columns), found.members_needed
    texts = [name for name, kind in table.kinds.items() if kind == "text"]
    top = np.argsort(-found.importances, kind="stable")[:_TOP_FEATURES]
    return report | {
        "feature_names": names,
        "text_features": texts,
        "method": args.method.name,
        "trees": args.trees,
        "seed": args.seed,
        "balance": args.balance,
        "costs": args.cost and dict(args.cost),
        "groups": next(iter(table.kept), None),
        "n_groups": len({clean(cell) for cells in table.kept.values() for cell in cells}) or None,
        "categories": args.categories,
        "many_levels": [name for name in texts if _has_many_levels(table, name)],
        "evaluation": found.source,
        "rows_judged": found.rows_judged,
        "votes_per_row": found.votes_per_row,
        **found.scores,
        "members_needed": needed,
        "enough_members": None if needed is None else needed <= args.trees,
        "top_features": [{"name": names[j], "importance": found.importances[j]} for j in top],
    }


def _has_many_levels(table: Table, name: str) -> bool:
    levels = set(table.columns[name].tolist()) - {None}
    return len(levels) >= _MANY_LEVELS


def _show(report: dict[str, Any], found: Assessment) -> None:
    size = f"{counted(report['rows'], 'row')}, {counted(report['features'], 'feature')}"
    method = report["method"] + (", balanced" if report["balance"] else "")
    method += ", deciding by cost" if report["costs"] else ""
    lines = [
        ("Table", f"{size}, {counted(report['missing_cells'], 'missing cell')}"),
        ("Target", _about_target(report)),
        ("Model", f"{method}, {counted(report['trees'], 'tree')}, seed {report['seed']}"),
        ("Judged by", _about_source(report)),
        *about_error(report),
        *_about_other_rows(report),
    ]
    if "share_difficult" in report:
        lines += _about_difficulty(report)
    if report["trees"] > 1:
        lines.append(("Members", _about_members(report, found.members_needed)))
    console.show_columns(lines, "<<")

    top = [feature for feature in report["top_features"] if feature["importance"] > 0]
    if not top:
        console.show("", "Top features: none, since shuffling any one does not raise the error.")
        return
    unit = "points" if report["task"] == CLASSIFICATION else "% of the target's variance"
    console.show("", f"Top features, by what shuffling adds to a tree's error ({unit})")
    rows = [("", f"{100 * feature['importance']:.1f}", feature["name"]) for feature in top]
    console.show_columns(rows, "<><")


def _about_target(report: dict[str, Any]) -> str:
    name = quoted(report["target"])
    if "class_counts" not in report:
        return f"{name}, a quantity"
    counts = report["class_counts"]
    shown = ", ".join(f"{listed([label])} ({n:,})" for label, n in list(counts.items())[:8])
    if len(counts) > 8:
        shown += f" and {len(counts) - 8:,} more"
    return f"{name}, with classes {shown}"


def _about_source(report: dict[str, Any]) -> str:
    grouped = ""
    if report["groups"] is not None:
        grouped = f", keeping the {report['n_groups']:,} groups of {quoted(report['groups'])} whole"
    if report["evaluation"] != OUT_OF_BAG:
        n_folds = min(FOLDS, report["n_groups"] or report["rows"])
        return f"{n_folds}-fold cross-validation{grouped or ', since no row is out of bag'}"
    what = "votes" if report["task"] == CLASSIFICATION else "predictions"
    text = f"out-of-bag {what}, about {report['votes_per_row']:,} a row{grouped}"
    if unjudged := report["rows"] - report["rows_judged"]:
        text += f"; {counted(unjudged, 'row')} had none"
    return text


def _about_other_rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    """Say what error to expect on rows that are unlike the table's own."""
    lines = []
    if scores := report["distinct_rows"]:
        lines.append(("Unseen", about_error(scores)[0][1]))
        lines.append(
            ("", f"only {scores['rows']:,} rows differ: expect this of a row that is none of them")
        )
    if scores := report["later_rows"]:
        lines.append(("Later", about_error(scores)[0][1]))
        since = f"{quoted(scores['column'])} from {scores['from']} on"
        lines.append(
            ("", f"with {since} held out: expect this of rows after the table's last date")
        )
    return lines


def _about_difficulty(report: dict[str, Any]) -> list[tuple[str, str]]:
    share = report["share_difficult"]
    lines = [("Difficult", f"{share:.1%} of rows have a vote that could be a coin flip")]
    if 0 < share < 1:
        errors = f"{report['error_difficult']:.1%} on them, {report['error_rest']:.1%} on the rest"
        whose = "the majority's error" if report["costs"] else "the error"
        lines.append(("", f"{whose} is {errors}"))
    if share > 0 and report["evaluation"] == OUT_OF_BAG:
        lines.append(("", "predict asks all the trees, and so will flag fewer"))
    return lines


def _about_members(report: dict[str, Any], needed: float | None) -> str:
    if needed is None:
        return "too few votes to tell whether they are enough; raise --trees"
    if report["task"] == CLASSIFICATION:
        goal = f"settle the probabilities, and the votes on {AGREEMENT:.0%} of rows"
    else:
        goal = f"come within {EXCESS:.0%} of an endless ensemble's squared error"
    if needed == math.inf:
        return f"not enough to {goal}; raise --trees"
    if report["enough_members"]:
        return f"enough: about {needed:,} would {goal}"
    return f"not enough: about {needed:,} would {goal}; raise --trees"
