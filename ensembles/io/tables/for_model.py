"""Read a table for a fitted model, by what that model knows of its columns and of its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import as_floats
from ...base.wording import counted, listed, on_lines, quoted
from ...data.categories import Coder
from ...data.spelling import Spelling
from ...data.text import MANY_LEVELS, MISSING_ANYWHERE
from ...model.draws import known_data
from ...model.holder import ModelHolder, model_of
from ...model.model import Model
from .columns import KEPT_APART
from .options import TableOptions
from .reader import read_features
from .source import Source, source_name
from .table import Table, is_missing


def read_for_model(
    source: Source,
    model: ModelHolder,
    options: TableOptions | None = None,
    *,
    with_target: bool = False,
) -> Table:
    """Read the columns that a fitted estimator needs, as `ensembles predict` does.

    What the file leaves open is settled by the file that the model was fitted on.

    Parameters
    ----------
    source, options
        As for `read_table`.
    model
        One of our estimators, fitted.
    with_target
        Whether to read the target too, so that the model can be judged.

    Returns
    -------
    Table
        Its `columns` can be the model's `X`.
    """
    fitted = model_of(model)
    schema, spelling = fitted.schema, fitted.schema.spelling or Spelling()
    names = schema.names_in_a_file
    kinds = {name: schema.kind(j) for j, name in enumerate(names)}
    coders = {name: schema.coders[j] for j, name in enumerate(names) if kinds[name] == "text"}

    file_names, target = spelling.file_names, spelling.target
    if not file_names:  # the features, perhaps followed by a target
        target = "" if schema.names else str(len(names) + 1)
        file_names = (*names, target)
    options = options or TableOptions()
    if options.missing is None:
        options = replace(options, missing=_missing_words(fitted, coders, with_target))
    table = read_features(
        source,
        kinds,
        options,
        fitted_names=file_names,
        fitted_target=target,
        fitted_form=vars(spelling),
        categories={name: coder.lookup for name, coder in coders.items()},
        with_target=with_target,
    )
    # Which spellings are one category is for the model to say, below.
    theirs = tuple(f"column {quoted(name)}:" for name in coders)
    notes = [one for one in table.notes if not (one.startswith(theirs) and KEPT_APART in one)]
    try:
        _check_percentages(table, spelling)
        for name, coder in coders.items():
            notes += _respell(name, table.columns[name], coder)
    except ValueError as error:
        raise ValueError(f"{source_name(source)}: {error}") from None
    return replace(table, notes=(*notes, *_remarks(fitted, table)))


def _missing_words(model: Model, coders: dict[str, Coder], with_target: bool) -> Any:
    """Return the fit's words for a missing cell, or the usual ones but for those it learned."""
    if model.schema.spelling and model.schema.spelling.missing is not None:
        return model.schema.spelling.missing
    known = [*(coder.lookup for coder in coders.values()), *model.class_names * with_target]
    words = set[str]().union(*known)
    return sorted(MISSING_ANYWHERE - words) if MISSING_ANYWHERE & words else None


def _check_percentages(table: Table, spelling: Spelling) -> None:
    if "percentages" not in table.form:  # a file with types has plain numbers
        return
    for name in table.columns.keys() | {table.target or ""}:
        values = table.columns.get(name)
        if name == table.target or (values is not None and not is_missing(values).all()):
            spelling.check_percentages(name, name in table.form["percentages"])


def _respell(name: str, column: np.ndarray, coder: Coder) -> Iterator[str]:
    """Write a column's categories as the model knows them, and report those that it does not."""
    words = sorted(set(column.tolist()) - {None})
    known = {word: found for word in words if (found := coder.category_for(word, name)) is not None}
    if changed := [word for word in known if known[word] != word]:
        theirs = listed([known[word] for word in changed])
        yield f"column {quoted(name)}: {listed(changed)} taken as the model's {theirs}"
        column[:] = [known.get(word, word) for word in column.tolist()]
    unseen = [word for word in words if word not in known]
    is_all_new = coder.lookup and not known and (~is_missing(column)).sum() > MANY_LEVELS
    if unseen and (is_all_new or not coder.expects_new):
        fate = f"taken as {coder.new_is_taken_as}"
        yield f"column {quoted(name)}: the model never saw {listed(unseen)}, {fate}"


def _remarks(model: Model, table: Table) -> Iterator[str]:
    is_void = np.logical_and.reduce([is_missing(column) for column in table.columns.values()])
    if is_void.any():  # such as a row of units, written as dashes
        yield f"every feature is missing on {on_lines(table.lines[is_void].tolist())}"
    if table.n_rows == model.n_rows and _is_training_data(model, table):
        yield "these are the training rows, so the predictions look better than they are"
    if (coverage := model.decision.coverage) is not None and coverage.beyond:
        kinds = coverage.kinds_of(as_floats(model.schema.read(table.columns, "the model")))
        n_rows: Counter[str] = Counter()
        for kind, (j, _, _) in enumerate(coverage.beyond):
            cause = "after the fit's last date"
            if j in model.schema.with_other:
                cause = f"with a new or rare category in {quoted(model.schema.names_in_a_file[j])}"
            n_rows[cause] += int((kinds == kind).sum())
        for cause, count in (+n_rows).items():
            yield f"{cause}, and so less sure: {counted(count, 'row')}"


def _is_training_data(model: Model, table: Table) -> bool:
    try:
        known_data(model, table.columns)
    except ValueError:
        return False
    return True
