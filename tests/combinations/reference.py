"""What a model should answer, worked out in plain Python from its trees' public arrays."""

import numpy as np
import pandas as pd

from ensembles.model.holder import model_of


def members_of(model):
    return list(model) if hasattr(model, "n_estimators") else [model]


def plainly(cell):
    return cell.strip().lower() if isinstance(cell, str) else cell


def dense(X):
    return X.toarray() if hasattr(X, "toarray") else X


def code_of_new(model, column):
    has_other = column in model_of(model).schema.with_other
    return len(model.categories_[column]) if has_other else np.nan


def coded(model, X):
    """The table as numbers: a category's place, a date's seconds, and NaN for the missing."""
    table, columns = pd.DataFrame(dense(X)), []
    for name, categories in zip(table, model.categories_, strict=True):
        column = table[name].astype(object)
        if categories is not None:
            places = {plainly(category): place for place, category in enumerate(categories)}
            new = code_of_new(model, len(columns))
            codes = [places.get(plainly(cell), new) for cell in column]
            columns.append(np.where(column.isna(), np.nan, codes))
        elif name == "day":
            columns.append(
                [np.nan if pd.isna(day) else pd.Timestamp(day).timestamp() for day in column]
            )
        else:
            columns.append([float(cell) for cell in column])
    return np.array(columns, float).T


def passed(model, X):
    """The table that C and ONNX take: as `coded`, but a category that is a number as itself."""
    table = coded(model, X)
    for j, categories in enumerate(model.categories_):
        if categories and not isinstance(categories[0], str):
            table[:, j] = pd.DataFrame(X).iloc[:, j].astype(float)
    return table


def child_of(tree, node, row):
    value, levels = row[tree.feature[node]], list(tree.left_levels(node))
    if np.isnan(value):
        goes_left = tree.missing_go_to_left[node]
    else:
        goes_left = value in levels if levels else value <= tree.threshold[node]
    return tree.children_left[node] if goes_left else tree.children_right[node]


def leaf_of(tree, row):
    node = 0
    while tree.children_left[node] >= 0:
        node = child_of(tree, node, row)
    return node


def leaves(model, table):
    """(members, rows), for a coded table. Rotations round, so they are the library's own."""
    seen = model_of(model).members.inputs(table)
    pairs = zip(members_of(model), seen, strict=True)
    return np.array([[leaf_of(member.tree_, row) for row in rows] for member, rows in pairs])


def values(model, table, output=0):
    """(members, rows, classes or 1): what the leaves hold."""
    width = np.ravel(model.n_classes_)[output] if hasattr(model, "classes_") else 1
    pairs = zip(members_of(model), leaves(model, table), strict=True)
    return np.array([member.tree_.value[nodes, output, :width] for member, nodes in pairs])


def counted_values(model, table, output=0):
    """The same, but under hard voting with all of a member's weight on its vote."""
    found = values(model, table, output)
    is_hard = getattr(model, "voting", None) == "hard"
    return np.eye(found.shape[2])[found.argmax(axis=2)] if is_hard else found


def plain_means(model, X, output=0):
    return sum(counted_values(model, coded(model, X), output)) / len(members_of(model))


def calibrated(model, shares):
    if model_of(model).decision.calibration is None:
        return shares
    pairs = zip(shares.T, model_of(model).decision.calibration.weights, strict=True)
    weights = np.column_stack([np.interp(s, np.linspace(0, 1, 33) ** 2, w) for s, w in pairs])
    return weights / weights.sum(axis=1, keepdims=True)


def means(model, X, output=0):
    """(rows, classes or 1): the probabilities, the predictions, or the mean path lengths."""
    return calibrated(model, plain_means(model, X, output))


def as_new_rows(model, X):
    """The coded training table. Out of bag, a shop that only one row elsewhere has is new."""
    table = coded(model, X)
    if "shop" in pd.DataFrame(dense(X)) and X["shop"].nunique() > 10:
        j, shops = list(X).index("shop"), X["shop"].to_numpy(object)
        groups = model_of(model).provenance.by_row.get("groups")
        if groups is None or np.isnan(code_of_new(model, j)):
            groups = np.arange(len(X))
        n_elsewhere = ((shops[:, None] == shops) & (groups[:, None] != groups)).sum(axis=1)
        table[(n_elsewhere < 2) & X["shop"].notna(), j] = code_of_new(model, j)
    return table


def training_leaves(model, draft):
    """(members, rows): the leaves of the training rows, each with the member's dropped cells."""
    found, table = [], coded(model, draft.X)
    y = draft.y if draft.task and model.n_outputs_ == np.size(draft.y[0]) else None
    for member in members_of(model):
        seen, dropped = table.copy(), member.draws_on(draft.X, y).dropped
        for row, column in () if dropped is None else dropped:
            if not np.isnan(seen[row, column]):
                seen[row, column] = code_of_new(model, column)
        found.append(leaves(member, seen)[0])
    return np.array(found)


def left_out(model, draft):
    """(members, rows)"""
    y = draft.y if draft.task and model.n_outputs_ == np.size(draft.y[0]) else None
    bags = [member.draws_on(draft.X, y).rows for member in members_of(model)]
    return np.array([~np.isin(np.arange(len(draft.y)), bag) for bag in bags])


def first_output(model, answer):
    """From what `predict` or `predict_proba` gives."""
    if model.n_outputs_ == 1:
        return answer
    return answer[0] if isinstance(answer, list) else answer[:, 0]


def said(model, X):
    """What the library answers for the first output, in the form of `means`."""
    if hasattr(model, "predict_proba"):
        return first_output(model, model.predict_proba(X))
    if hasattr(model, "predict") and not hasattr(model, "offset_"):
        return first_output(model, model.predict(X))[:, None]
    return sum(member.predict(X) for member in model)[:, None] / len(model)
