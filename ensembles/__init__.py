"""Parallel randomized ensembles whose randomness, θ, is explicit.

Names load when they are first used, so importing this costs neither numba nor SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis import (
        contributions,
        forest_weights,
        oob_impurity_importance,
        predict_quantiles,
        proximities,
        to_shap,
    )
    from .estimators.combining import concatenate, diff
    from .estimators.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
        RandomTreesEmbedding,
        RotationForestClassifier,
    )
    from .estimators.importances import oob_permutation_importance, permutation_importance
    from .estimators.isolation import IsolationForest
    from .estimators.sample_size import choose_sample_size
    from .estimators.single_trees import (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ExtraTreeClassifier,
        ExtraTreeRegressor,
        export_text,
    )
    from .estimators.wrappers import (
        BaggingClassifier,
        BaggingRegressor,
        ClassSwitchingClassifier,
        EnsembleClassifier,
        EnsembleRegressor,
    )
    from .exports import export
    from .fitting.compiling import compile_kernels
    from .io.model_file import load, save
    from .plot import plot_tree
    from .predictions import Predictions
    from .theta import Theta
    from .trees.plain import PlainGrower
    from .votes import Votes

__version__ = "0.2.0"

_HOMES = {
    "theta": "Theta",
    "votes": "Votes",
    "predictions": "Predictions",
    "analysis": "contributions forest_weights oob_impurity_importance predict_quantiles "
    "proximities to_shap",
    "trees.plain": "PlainGrower",
    "estimators.single_trees": "DecisionTreeClassifier DecisionTreeRegressor "
    "ExtraTreeClassifier ExtraTreeRegressor export_text",
    "estimators.forests": "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier "
    "ExtraTreesRegressor RotationForestClassifier RandomTreesEmbedding",
    "estimators.wrappers": "BaggingClassifier BaggingRegressor ClassSwitchingClassifier "
    "EnsembleClassifier EnsembleRegressor",
    "estimators.isolation": "IsolationForest",
    "estimators.importances": "permutation_importance oob_permutation_importance",
    "estimators.combining": "concatenate diff",
    "estimators.sample_size": "choose_sample_size",
    "io.model_file": "save load",
    "exports": "export",
    "plot": "plot_tree",
    "fitting.compiling": "compile_kernels",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
_SUBPACKAGES = ("cluster", "datasets", "experiments", "plot", "randomizers")

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "ClassSwitchingClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "EnsembleClassifier",
    "EnsembleRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "IsolationForest",
    "PlainGrower",
    "Predictions",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "RotationForestClassifier",
    "Theta",
    "Votes",
    "choose_sample_size",
    "compile_kernels",
    "concatenate",
    "contributions",
    "diff",
    "export",
    "export_text",
    "forest_weights",
    "load",
    "oob_impurity_importance",
    "oob_permutation_importance",
    "permutation_importance",
    "plot_tree",
    "predict_quantiles",
    "proximities",
    "save",
    "to_shap",
]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
