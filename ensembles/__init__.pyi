# Every public name, and where it lives. `__init__.py` reads this list, as type checkers do.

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

__version__: str
