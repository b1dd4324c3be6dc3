"""Each parameter's meaning, written once, in the order in which signatures and reprs list them."""

from __future__ import annotations

import inspect
import textwrap
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cache
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)

MEANINGS = {
    "estimator": "The base learner: any object with `fit` and `predict`. None is our full tree.",
    "randomizers": "A list of randomizers, ours or yours. None is the bootstrap of bagging.",
    "n_estimators": "The number of members.",
    "relative_switch_rate": "In [0, 1): the share of switched labels, as a part of the highest "
    "share at which the true label stays the likeliest.",
    "switching": '"uniform" moves a label to any other class alike; "proportional" keeps the '
    "classes' shares.",
    "group_size": "How many features are rotated together.",
    "sample_fraction": "The size of the bootstrap sample that gives a group its axes, in (0, 1].",
    "criterion": 'The impurity that splits lower: "gini", or "entropy" (also named "log_loss").',
    "splitter": '"best" tries every threshold of a candidate feature, "random" draws one.',
    "max_depth": "The most splits on the way to a leaf, or None for no limit.",
    "min_samples_split": "The fewest rows in a node that is split: a count, or a fraction of the "
    "tree's rows. A row counts as often as it was drawn.",
    "min_samples_leaf": "The fewest rows in a leaf, counted in the same way.",
    "min_weight_fraction_leaf": "The least share of the tree's weight in a leaf, up to 0.5.",
    "max_features": 'How many candidate features a node draws: a count, a fraction, "sqrt", '
    '"log2", or None for all. It draws more only while none of them can split.',
    "max_leaf_nodes": "The most leaves, grown best split first, or None for no limit.",
    "min_impurity_decrease": "The least fall in impurity that a split must bring, weighted by its "
    "node's share of the tree's weight.",
    "categorical_features": 'The columns whose categories are split as sets: "from_dtype" for '
    "those of text or of a categorical type, or their names, their indices or a mask. Other "
    "categories are cut in sorted order, and an ordered category always in its declared order.",
    "min_samples_level": "A node with fewer rows than this for each category that it holds cuts "
    "them in sorted order, since sets would fit noise there.",
    "category_dropout": "In a column of over ten categories that is split as sets, the share of "
    'the cells in which a member sees "other", as rare and new categories are. So it learns what '
    "to answer for those.",
    "monotonic_cst": "For each feature 1 if the prediction may only rise with it, -1 if it may "
    "only fall, or 0; or a dict of those by column. With two classes it binds the second's "
    "probability.",
    "ccp_alpha": "Prunes each branch whose splits lower the weighted impurity by no more than this "
    "on average.",
    "candidates": '"shuffled" draws a node\'s features by their places. "keyed" draws them, their '
    "thresholds and ties by their names, so that a new column changes only nodes that draw it.",
    "grower": "A subclass of `PlainGrower` that grows the trees, in NumPy; None for ours.",
    "class_weight": 'A dict from class to weight, or a list with one for each output; "balanced" '
    'to give every class the same total; or "balanced_subsample" to do so within each bag.',
    "bootstrap": "Whether a member's rows are drawn with replacement.",
    "max_samples": "How many rows a member draws: a count, a fraction, or None for as many as "
    "there are.",
    "honest": "Whether half of a member's rows choose its splits, and the other half fill its "
    "leaves. The limits on growth count the first half, and a leaf that stays empty is pruned.",
    "weighted_draws": 'With "auto" or True, uneven weights set the chance that a row is drawn, '
    "every row is still out of some bags, and limits count a row once. With False they change no "
    "draw.",
    "contamination": 'The share of the training rows to call outliers, up to 0.5; or "auto" for '
    "those whose anomaly score is over 0.5.",
    "bootstrap_features": "Whether the columns are drawn with replacement.",
    "sparse_output": "Whether `transform` gives a sparse matrix or an array.",
    "voting": '"soft" averages the members\' class shares, "hard" counts their votes.',
    "calibrate": "Whether `predict_proba` is corrected so that it matches how often each class is "
    "right, and `predict_sets` works. Both are learned out of bag, or else on five folds, which "
    "take five more fits.",
    "costs": "A dict from class to the cost of missing it, which is 1 for the others. `predict` "
    "then takes the class with the least expected cost. It works best with `calibrate=True`.",
    "oob_score": "Whether `fit` also judges each row by the members that did not draw it. A "
    "function of `(y_true, y_predicted)` takes the place of `score`. It gets hard labels: for the "
    "AUC, use `roc_auc_score(y, forest.oob_decision_function_[:, 1])`.",
    "theta": "The randomness: a `Theta`, or a list with a `theta[t]` for each member.",
    "random_state": "A seed or a NumPy generator. Alone it means `theta=Theta(seed)`; beside "
    "`theta` it replaces the seed and keeps the edits. With neither, `fit` takes fresh entropy.",
    "n_jobs": "Threads for fitting and predicting: None is one, -1 all. Results do not change.",
    "verbose": "If not 0, `fit` shows its progress on standard error.",
    "warm_start": "Whether `fit` keeps the fitted members and adds more, on the same data.",
}

# Where a name means something else, by the base class of the estimators concerned.
OTHER_MEANINGS = {
    "Regressor": {
        "criterion": 'The impurity that splits lower: "squared_error" (also named "friedman_mse"), '
        '"absolute_error", whose leaves answer medians, or "poisson", for counts.',
        "calibrate": "Whether `fit` keeps the errors that `predict_interval` needs. They are found "
        "out of bag, or else on five folds, which take five more fits.",
    },
    "Tree": {"theta": "The randomness: a member's `theta[t]`, or a `Theta` for its member 0."},
    "IsolationForest": {
        "max_features": "How many columns a member draws: a count or a fraction.",
        "bootstrap": "Whether the rows are drawn with replacement.",
        "max_samples": 'A member\'s rows: a count, a fraction, or "auto" for up to 256.',
    },
    "Bagging": {
        "max_features": "How many columns a member draws: a count or a fraction.",
    },
}


@cache
def _indented(meaning: str) -> str:
    return textwrap.indent(textwrap.fill(meaning, 88), "    ")


@dataclass_transform(kw_only_default=True, eq_default=False)
def named_method(cls: Class) -> Class:
    """Make a constructor from the fields, in the order above, and document them."""
    parameters = fields(dataclass(init=False, eq=False, repr=False, kw_only=True)(cls))
    in_order = sorted(parameters, key=lambda one: (one.kw_only, list(MEANINGS).index(one.name)))
    # A dataclass would take its arguments in the order of its base classes.
    ordered = [(one.name, Any, field(default=one.default, kw_only=one.kw_only)) for one in in_order]
    init = vars(make_dataclass(cls.__name__, ordered, eq=False, repr=False))["__init__"]
    init.__annotations__, init.__qualname__ = {}, f"{cls.__name__}.__init__"
    cls.__init__ = init  # type: ignore[misc]

    meanings = dict(MEANINGS)
    for base in cls.__mro__:
        meanings |= OTHER_MEANINGS.get(base.__name__, {})
    introduction, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition(
        "\n\nExamples\n"
    )
    lines = [introduction, "", "Parameters", "----------"]
    for parameter in in_order:
        lines.append(f"{parameter.name} : default {parameter.default!r}")
        lines += [_indented(meanings[parameter.name])]
    cls.__doc__ = "\n".join(lines) + heading + examples
    return cls
