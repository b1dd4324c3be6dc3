"""Parallel randomized ensembles whose randomness, θ, is explicit.

Names load when they are first used, so importing this costs neither numba nor SciPy.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from .base.moved import MovedModules

__version__ = "0.3.0"

# Every public name, by the module in which it lives. A new one also joins the imports below.
_NAMES = {
    "assessment.assessing": ["assess"],
    "assessment.describing": ["describe"],
    "assessment.evaluating": ["evaluate"],
    "base.scikit_learn": ["NotFittedError"],
    "compression": ["compress"],
    "engine": ["compile_kernels"],
    "estimators.ensemble": ["concatenate"],
    "estimators.forests": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
        "RandomTreesEmbedding",
        "RotationForestClassifier",
    ],
    "estimators.importing": ["from_sklearn"],
    "estimators.isolation": ["IsolationForest"],
    "estimators.sample_size": ["choose_sample_size"],
    "estimators.saving": ["load", "save"],
    "estimators.single_trees": [
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
        "ExtraTreeClassifier",
        "ExtraTreeRegressor",
        "export_text",
    ],
    "estimators.tuning": ["tune"],
    "estimators.wrappers": [
        "BaggingClassifier",
        "BaggingRegressor",
        "ClassSwitchingClassifier",
        "EnsembleClassifier",
        "EnsembleRegressor",
    ],
    "exports": ["export", "export_size"],
    "inspection.contributions": ["contributions", "to_shap"],
    "inspection.dependence": ["partial_dependence"],
    "inspection.diff": ["diff"],
    "inspection.importances": [
        "oob_impurity_importance",
        "oob_permutation_importance",
        "permutation_importance",
    ],
    "inspection.leaves": ["proximities"],
    "inspection.weights": ["forest_weights", "predict_quantiles"],
    "plot": ["plot_tree"],
    "theta": ["Theta"],
    "trees.nodes": ["Node", "Split"],
    "trees.plain": ["PlainGrower"],
    "votes": ["Predictions", "Votes"],
}
_HOME_OF = {name: home for home, names in _NAMES.items() for name in names}
_SUBPACKAGES = ("cluster", "datasets", "experiments", "plot", "randomizers")

# These never run. Type checkers read them, and so do the tools that freeze a program.
if TYPE_CHECKING:
    from . import cluster as cluster
    from . import datasets as datasets
    from . import experiments as experiments
    from . import plot as plot
    from . import randomizers as randomizers
    from .assessment.assessing import assess as assess
    from .assessment.describing import describe as describe
    from .assessment.evaluating import evaluate as evaluate
    from .base.scikit_learn import NotFittedError as NotFittedError
    from .compression import compress as compress
    from .engine import compile_kernels as compile_kernels
    from .estimators.ensemble import concatenate as concatenate
    from .estimators.forests import ExtraTreesClassifier as ExtraTreesClassifier
    from .estimators.forests import ExtraTreesRegressor as ExtraTreesRegressor
    from .estimators.forests import RandomForestClassifier as RandomForestClassifier
    from .estimators.forests import RandomForestRegressor as RandomForestRegressor
    from .estimators.forests import RandomTreesEmbedding as RandomTreesEmbedding
    from .estimators.forests import RotationForestClassifier as RotationForestClassifier
    from .estimators.importing import from_sklearn as from_sklearn
    from .estimators.isolation import IsolationForest as IsolationForest
    from .estimators.sample_size import choose_sample_size as choose_sample_size
    from .estimators.saving import load as load
    from .estimators.saving import save as save
    from .estimators.single_trees import DecisionTreeClassifier as DecisionTreeClassifier
    from .estimators.single_trees import DecisionTreeRegressor as DecisionTreeRegressor
    from .estimators.single_trees import ExtraTreeClassifier as ExtraTreeClassifier
    from .estimators.single_trees import ExtraTreeRegressor as ExtraTreeRegressor
    from .estimators.single_trees import export_text as export_text
    from .estimators.tuning import tune as tune
    from .estimators.wrappers import BaggingClassifier as BaggingClassifier
    from .estimators.wrappers import BaggingRegressor as BaggingRegressor
    from .estimators.wrappers import ClassSwitchingClassifier as ClassSwitchingClassifier
    from .estimators.wrappers import EnsembleClassifier as EnsembleClassifier
    from .estimators.wrappers import EnsembleRegressor as EnsembleRegressor
    from .exports import export as export
    from .exports import export_size as export_size
    from .inspection.contributions import contributions as contributions
    from .inspection.contributions import to_shap as to_shap
    from .inspection.dependence import partial_dependence as partial_dependence
    from .inspection.diff import diff as diff
    from .inspection.importances import oob_impurity_importance as oob_impurity_importance
    from .inspection.importances import oob_permutation_importance as oob_permutation_importance
    from .inspection.importances import permutation_importance as permutation_importance
    from .inspection.leaves import proximities as proximities
    from .inspection.weights import forest_weights as forest_weights
    from .inspection.weights import predict_quantiles as predict_quantiles
    from .plot import plot_tree as plot_tree
    from .theta import Theta as Theta
    from .trees.nodes import Node as Node
    from .trees.nodes import Split as Split
    from .trees.plain import PlainGrower as PlainGrower
    from .votes import Predictions as Predictions
    from .votes import Votes as Votes
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, *_SUBPACKAGES]


sys.meta_path.append(MovedModules())
