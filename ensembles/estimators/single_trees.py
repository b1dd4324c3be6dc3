"""Lone trees. A forest's members are of these classes too."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.aliases import ColumnLike, Floats, Ints, Labels, TableLike, TargetLike
from ..base.parameters import unfitted_copy
from ..data.training import Task, Training
from ..forest.pruning import PruningPath, pruning_path
from ..inspection.explanation import Explanation
from ..inspection.nodes import TreeNodes, decision_paths
from ..inspection.replay import explain
from ..inspection.tree_text import outline, tree_text
from ..model.learn import on_threads
from ..model.recipe import Recipe
from ..theta import MemberTheta
from ..trees.parameters import ClassWeight, GrowthParameters, SplitParameters, TreeSpec
from .glossary import named_method
from .tasks import Classifier, Predictor, Regressor

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def _with_check_input(docstring: str | None) -> str:
    """Add the one parameter that a tree's method has beyond an ensemble's."""
    entry = "check_input\n    Ignored. It is there for programs written for scikit-learn.\n"
    return inspect.cleandoc(docstring or "").replace("\nReturns\n", f"{entry}\nReturns\n")


@dataclass(init=False, eq=False, repr=False, kw_only=True)
class Tree(Predictor, GrowthParameters, SplitParameters):
    """A lone tree, or one member of a forest. Input is checked, whatever `check_input` says."""

    splitter: str = "best"
    max_features: int | float | str | None = None

    def _spec(self) -> TreeSpec:
        spec = TreeSpec.of(self)
        # Inside an ensemble, a tree's own training set is its bag.
        is_balanced = isinstance(spec.class_weight, str) and spec.class_weight == "balanced"
        return replace(spec, class_weight="balanced_subsample") if is_balanced else spec

    def _recipe(self, training: Training) -> Recipe:
        return Recipe(self._spec())

    def fit(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ArrayLike | None = None,
        groups: ColumnLike | None = None,
        ids: ColumnLike | None = None,
        check_input: bool = True,
    ) -> Self:
        return self._fit(self._training(X, y, sample_weight, groups, ids), on_threads)

    def predict(self, X: TableLike, check_input: bool = True) -> Labels:
        return super().predict(X)

    fit.__doc__ = _with_check_input(Predictor.fit.__doc__)
    predict.__doc__ = _with_check_input(Predictor.predict.__doc__)

    @property
    def theta_(self) -> MemberTheta:
        """The θ that was used, also when unseeded."""
        return self._model.provenance.require_thetas("theta_")[0]

    @property
    def tree_(self) -> TreeNodes:
        """The node arrays and their methods, under scikit-learn's names."""
        memo = self._model.memo
        if "tree_" not in memo:
            memo["tree_"] = TreeNodes(self._model)
        return memo["tree_"]

    @property
    def max_features_(self) -> int:
        """How many candidates a node draws, of all the features."""
        n_axes = self._model.members.rotations.n_axes(0, self.n_features_in_)
        return self._model.recipe.learner.n_candidates(n_axes)

    def get_depth(self) -> int:
        """Return the number of splits on the longest way from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: TableLike, check_input: bool = True) -> Ints:
        """Return the leaf that each row reaches, as an index into `tree_`."""
        return self._leaves(X)[0].astype(np.int64)

    def decision_path(self, X: TableLike, check_input: bool = True) -> csr_matrix:
        """Return a sparse matrix, rows by nodes, with 1 for each node that the row passes."""
        return decision_paths(self._model.forest, self._leaves(X))

    def cost_complexity_pruning_path(
        self, X: TableLike, y: TargetLike, sample_weight: ArrayLike | None = None
    ) -> PruningPath:
        """The `ccp_alphas` at which a tree grown on this data loses a branch, and its leaves'
        total `impurities` after each. This tree itself does not change."""
        grown = unfitted_copy(self, ccp_alpha=0.0).fit(X, y, sample_weight)
        return pruning_path(grown._model.forest)

    def to_text(
        self, feature_names: Sequence[str] | None = None, max_depth: int | None = None
    ) -> str:
        """The tree as indented lines, cut at `max_depth`. A rotated feature is named z0, z1, ..."""
        model = self._model
        if feature_names is not None and len(feature_names) != self.n_features_in_:
            raise ValueError(f"feature_names must have {self.n_features_in_} names")
        if max_depth is not None:
            checks.integer("max_depth", max_depth, 0)
        return tree_text(model, feature_names, max_depth)

    def explain(
        self,
        X: TableLike,
        y: TargetLike,
        sample_weight: ArrayLike | None = None,
        groups: ColumnLike | None = None,
        max_depth: int | None = 3,
    ) -> Explanation:
        """How this tree grew from its θ, node by node down to `max_depth`. Pass what `fit` had.

        The result prints for a terminal. It has the fields `rows`, `left_out`, `columns`, `labels`,
        `switched`, `rotation` and `nodes`. A node has its `path`, `rows`, `candidates` and
        `winner`, and a candidate its `feature`, `threshold` and `gain`.
        """
        return explain(self._model, X, y, sample_weight, groups, max_depth)


@named_method
class DecisionTreeClassifier(Classifier, Tree):
    """A classification tree with exact best splits. Given a whole θ, it uses member 0's.

    Examples
    --------
    >>> from ensembles import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit({"age": [4, 9, 30, 50]}, ["child"] * 2 + ["adult"] * 2)
    >>> tree.predict({"age": [19, 20]}).tolist()
    ['child', 'adult']
    """

    criterion: str = "gini"
    class_weight: ClassWeight = None

    def predict_proba(self, X: TableLike, check_input: bool = True) -> Floats:
        """Give the class shares of each row's leaf.

        Parameters
        ----------
        X
            Rows with the columns of the fit.
        check_input
            Ignored. It is there for programs written for scikit-learn.

        Returns
        -------
        array of shape (rows, classes)
            The columns follow `classes_`. With several outputs it is a list of such tables.
        """
        return super().predict_proba(X)


@named_method
class DecisionTreeRegressor(Regressor, Tree):
    """A regression tree with exact best splits. Given a whole θ, it uses member 0's."""

    criterion: str = "squared_error"

    if TYPE_CHECKING:

        def predict(self, X: TableLike, check_input: bool = True) -> Floats: ...


@named_method
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A classification tree that draws one random threshold for each candidate feature."""

    splitter: str = "random"
    max_features: int | float | str | None = "sqrt"


@named_method
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A regression tree that draws one random threshold for each candidate feature."""

    splitter: str = "random"
    max_features: int | float | str | None = 1.0


TREES = DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor


def export_text(
    decision_tree: Tree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Write a tree as text, with the arguments and the layout of scikit-learn's function.

    Columns, categories and dates go by their names. `to_text` also says where missing values go.

    Parameters
    ----------
    decision_tree
        A fitted tree, or a member such as `forest[0]`.
    feature_names, class_names
        Names to show in place of the model's own, in the order of its columns and of `classes_`.
    max_depth
        Where deeper branches are cut off, or None to show all.
    spacing
        How far each level is indented.
    decimals
        How many digits a number has after the point.
    show_weights
        Whether a classifier's leaves also show the weight of each class.

    Returns
    -------
    str
        A line for each branch and each leaf.
    """
    require_tree(decision_tree, "decision_tree")
    model = decision_tree._model
    return outline(model, feature_names, class_names, max_depth, spacing, decimals, show_weights)


def require_tree(tree: Any, name: str = "member") -> None:
    if not isinstance(tree, Tree):
        raise TypeError(f"{name} must be one of our trees, such as forest[0]; not {tree!r}")


def tree_for(spec: TreeSpec, task: Task, theta: MemberTheta | None) -> Tree:
    """Return the unfitted tree that grows by this spec."""
    params: dict[str, Any] = dict(vars(spec), theta=theta)
    params["class_weight"] = copy.deepcopy(spec.class_weight)
    is_random = spec.splitter == "random"
    if task is not Task.CLASSES:
        del params["class_weight"]
        return (ExtraTreeRegressor if is_random else DecisionTreeRegressor)(**params)
    if isinstance(spec.class_weight, str):
        params["class_weight"] = "balanced"
    return (ExtraTreeClassifier if is_random else DecisionTreeClassifier)(**params)
