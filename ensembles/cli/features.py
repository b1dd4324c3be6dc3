"""Opening a stored model, and reading a table by the rules under which it was fitted."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.wording import listed, on_lines, quoted
from ..data.schema import Schema
from ..data.text import MISSING_ANYWHERE, clean, loosely
from ..estimators.saving import read_model
from ..io.tables import Table, read_features
from ..io.tables.cells import any_number, is_number, to_number
from ..io.tables.table import is_missing
from ..model.calibration import Calibration
from ..model.draws import known_data
from ..model.holder import model_of, with_model
from . import console
from .files import table_options


def open_model(path: str, missing: Sequence[str] | None = None) -> tuple[Any, dict[str, Any]]:
    """Open a model that reads cells as the commands do, and give what `fit` noted of its table.

    `missing` takes the place of the fit's words for a missing cell.
    """
    model, about_table = read_model(path)
    about = checked_record(about_table, path)
    words = about.get("missing") if missing is None else missing
    return reading_like_commands(model, words, about.get("decimal")), about


def reading_like_commands(model: Any, missing: Sequence[str] | None, decimal: str | None) -> Any:
    """Make a copy that takes these words' numbers as missing, and ignores the case of text."""
    fitted = model_of(model)
    schema = replace(fitted.schema, ignores_case=bool(fitted.schema.categories))
    if missing is not None:
        numbers = {to_number(clean(word), decimal or ".")[0] for word in missing}
        finite = [number for number in numbers if number is not None and np.isfinite(number)]
        schema = replace(schema, missing_numbers=tuple(sorted(finite)))
    return with_model(model, replace(fitted, schema=schema))


def open_predictor(args: Namespace) -> tuple[Any, dict[str, Any]]:
    """Return the model that `args` names, and what `fit` noted of its table."""
    model, about_table = open_model(args.model, args.missing)
    if not hasattr(model, "predict"):
        raise ValueError(
            f"{args.model} holds a {type(model).__name__}, which predicts nothing; "
            "in Python, use ensembles.load(path).transform(X)"
        )
    if hasattr(model, "n_jobs"):
        model.set_params(n_jobs=args.jobs)
    return model, about_table


def with_probabilities(model: Any, about_table: dict[str, Any], path: str) -> Any:
    """Make a copy whose `predict_proba` uses the calibration that `fit` stored beside the model."""
    if about_table.get("calibration") is None:
        return model
    try:
        calibration = Calibration.from_dict(about_table["calibration"], model_of(model).targets)
    except ValueError as error:
        raise ValueError(f"{path}: {error}; fit again") from None
    twin = with_model(model, replace(model_of(model), calibration=calibration))
    return twin.set_params(voting="soft") if hasattr(twin, "voting") else twin


def feature_names(schema: Schema) -> Sequence[str]:
    """Name the features. Without names they are numbered from 1, as in a file without a header."""
    return schema.names or [str(j + 1) for j in range(schema.n_features)]


def read_for_model(
    path: str,
    args: Namespace,
    model: Any,
    about_table: dict[str, Any] | None,
    with_target: bool = False,
) -> Table:
    """Read the model's features, and print the notes."""
    schema, about = model_of(model).schema, checked_record(about_table, args.model)
    names = feature_names(schema)
    categories = {
        names[j]: known
        for j, known in schema.categories.items()
        if all(isinstance(category, str) for category in known)
    }
    kinds = dict.fromkeys(names, "number") | dict.fromkeys(categories, "text")
    kinds |= {names[j]: kind for j, kind in schema.times.items()}

    fitted_names, target = about.get("names"), about.get("target")
    if schema.names is None:  # the features in order, perhaps followed by a target
        target = str(len(names) + 1)
        fitted_names = [*names, target]
    elif fitted_names is None:
        fitted_names, target = [*names, ""], ""

    options = table_options(args)
    if options.missing is None:
        missing, words = about.get("missing"), set[str]().union(*categories.values())
        if with_target:
            words.update(map(str, getattr(model, "classes_", ())))
        if missing is None and MISSING_ANYWHERE & words:
            missing = sorted(MISSING_ANYWHERE - words)  # a category may be called NA
        options = replace(options, missing=missing)
    table = read_features(
        path,
        kinds,
        options,
        fitted_names=fitted_names,
        fitted_target=target,
        fitted_decimal=about.get("decimal"),
        fitted_form=about.get("form"),
        categories=categories,
        with_target=with_target,
    )
    _check_percentages(path, table, about.get("form") or {})
    console.notice(*table.notes)
    for name, known in categories.items():
        _respell(path, name, table, known, expects_new=names.index(name) in schema.pooled)
    is_void = np.logical_and.reduce([is_missing(column) for column in table.columns.values()])
    if is_void.any():  # such as a row of units, written as dashes
        console.notice(f"every feature is missing on {on_lines(table.lines[is_void].tolist())}")
    if _is_training_data(model, table):
        console.notice("these are the training rows, so the predictions look better than they are")
    return table


def spellings(words: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """Match each word to the one of `known` that it equals, or that alone is `_alike`."""
    matches = _alike(words, known)
    unique = {word: match[0] for word, match in matches.items() if len(match) == 1}
    return unique | {word: word for word, match in matches.items() if word in match}


def _alike(words: Iterable[str], known: Sequence[str]) -> dict[str, list[str]]:
    """List for each word those that differ only in case, in spacing, or as 7 and 007 do."""

    def key(word: str) -> object:
        return any_number(word) if is_number(word) and len(word) < 16 else loosely(word)

    by_key: dict[object, list[str]] = {}
    for word in known:
        by_key.setdefault(key(word), []).append(word)
    return {word: by_key.get(key(word), []) for word in words}


def checked_record(about_table: dict[str, Any] | None, path: str) -> dict[str, Any]:
    """Return what `fit` noted of its table. Any entry may be absent."""
    about = about_table or {}
    form = about.get("form") or {}
    try:
        lists = [about.get("names"), about.get("missing"), form.get("percentages")]
        texts = [about.get("target"), about.get("decimal"), form.get("decimal")]
        is_sound = all(isinstance(words, list | None) for words in lists)
        texts += [word for words in lists for word in words or ()]
        is_sound = is_sound and all(isinstance(text, str | None) for text in texts)
        is_sound = is_sound and all(isinstance(day, str) for day in form.get("dates", {}).values())
    except (AttributeError, TypeError, ValueError):
        is_sound = False
    if not is_sound or not isinstance(about.get("fit", {}), dict):
        raise ValueError(f"{path}: its record of the training table is damaged; fit again")
    return about


def _check_percentages(path: str, table: Table, fitted_form: dict[str, Any]) -> None:
    """Refuse a column that has gained or lost its percent signs: 84 may mean 84% or 8400%."""
    if not ("percentages" in table.form and "percentages" in fitted_form):
        return
    before = set(fitted_form.get("percentages") or ())
    for name in sorted(before.symmetric_difference(table.form["percentages"])):
        values = table.columns.get(name)
        if name == table.target or (values is not None and not np.isnan(values).all()):
            then = "percentages" if name in before else "plain numbers"
            now = "plain numbers" if name in before else "percentages"
            raise ValueError(
                f"{path}: column {quoted(name)} has {now}, but had {then} at the fit; "
                "write them the same way"
            )


def _respell(path: str, name: str, table: Table, known: Sequence[str], expects_new: bool) -> None:
    """Write a column's categories as the model knows them, and report those that it does not."""
    column = table.columns[name]
    words = sorted(set(column.tolist()) - {None})
    spelled = spellings(words, known)
    if changed := [word for word in spelled if spelled[word] != word]:
        theirs = listed([spelled[word] for word in changed])
        console.notice(f"column {quoted(name)}: {listed(changed)} taken as the model's {theirs}")
        column[:] = [spelled.get(word, word) for word in column.tolist()]
    unseen = [word for word in words if word not in spelled]
    for word, match in _alike(unseen, known).items():
        if match:
            raise ValueError(
                f"{path}: column {quoted(name)} has {quoted(word)}, which may be the model's "
                f"{listed(match)}; write it as one of those"
            )
    if unseen and not expects_new:
        console.notice(
            f"column {quoted(name)}: the model never saw {listed(unseen)}, taken as missing"
        )


def _is_training_data(model: Any, table: Table) -> bool:
    if table.n_rows != model_of(model).n_rows:
        return False
    try:
        known_data(model_of(model), table.columns)
    except ValueError:
        return False
    return True
