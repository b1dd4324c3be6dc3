"""The methods that `--method` names. Reading this table imports no estimator."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError, Namespace
from typing import Any, NamedTuple

import ensembles


class Method(NamedTuple):
    name: str
    family: str  # the estimator's name without Classifier or Regressor
    parameters: dict[str, Any]
    samples_rows: bool = False  # whether each member leaves some rows out of bag
    regresses: bool = True

    @property
    def is_lone_tree(self) -> bool:
        return self.family.endswith("Tree")

    def estimator(self, task: str, args: Namespace, rows: str | None = None, **limits: Any) -> Any:
        """Return an unfitted estimator with hard voting, as the flags in `args` describe it.

        `rows` names a randomizer to sample rows with, and `limits` are further tree parameters.
        """
        is_classifier = task == "classification"
        if not (is_classifier or self.regresses):
            raise ValueError(
                f"--method {self.name} needs classes, but the task is regression; "
                "choose another method, or give --task classification"
            )
        kind = "Classifier" if is_classifier else "Regressor"
        limits |= {"max_depth": args.max_depth, "min_samples_leaf": args.min_samples_leaf}
        estimator = getattr(ensembles, self.family + kind)(**self.parameters)
        tree = "ExtraTree" if self.family == "ExtraTrees" else "DecisionTree"
        if rows is not None:
            if self.family != "Bagging":
                limits.setdefault("max_features", estimator.max_features)
            estimator = getattr(ensembles, "Ensemble" + kind)(randomizers=self._samplers(rows))
        if hasattr(estimator, "estimator"):
            limits = {"estimator": getattr(ensembles, tree + kind)(**limits)}
        if not self.is_lone_tree:
            estimator.set_params(n_estimators=args.trees, n_jobs=args.jobs)
        if hasattr(estimator, "voting"):
            estimator.set_params(voting="hard")
        return estimator.set_params(random_state=args.seed, **limits)

    @property
    def can_balance(self) -> bool:
        return self.family in ("RandomForest", "ExtraTrees", "Bagging")

    @property
    def can_split_sets(self) -> bool:
        return self.family != "RotationForest"

    def _samplers(self, rows: str) -> list[Any]:
        """Return the method's randomizers, with that kind of sample for the rows."""
        size = self.parameters.get("max_samples", 1.0)
        samplers = [getattr(ensembles.randomizers, rows)(size, replace=size == 1.0)]
        if "max_features" in self.parameters:
            samplers.append(ensembles.randomizers.Columns(self.parameters["max_features"]))
        return [*samplers, ensembles.randomizers.DropCategories()]


_HALF_THE_ROWS = {"bootstrap": False, "max_samples": 0.5}
_HALF_THE_COLUMNS = {"bootstrap": False, "max_features": 0.5}

METHODS = {
    method.name: method
    for method in [
        Method("random-forest", "RandomForest", {}, samples_rows=True),
        Method("extra-trees", "ExtraTrees", {}),
        Method("bagging", "Bagging", {}, samples_rows=True),
        Method("pasting", "Bagging", _HALF_THE_ROWS, samples_rows=True),
        Method("random-subspaces", "Bagging", _HALF_THE_COLUMNS),
        Method("random-patches", "Bagging", _HALF_THE_ROWS | _HALF_THE_COLUMNS, samples_rows=True),
        Method("class-switching", "ClassSwitching", {}, regresses=False),
        Method("rotation-forest", "RotationForest", {}, regresses=False),
        Method("decision-tree", "DecisionTree", {}),
        Method("extra-tree", "ExtraTree", {}),
    ]
}
_SHORT_NAMES = {
    "rf": "random-forest",
    "forest": "random-forest",
    "subspaces": "random-subspaces",
    "randomsubspace": "random-subspaces",
    "patches": "random-patches",
    "switching": "class-switching",
    "rotation": "rotation-forest",
    "tree": "decision-tree",
}


def method_named(text: str) -> Method:
    """Find a method by its name, in which case, hyphens, underscores and spaces do not count."""
    names = {name.replace("-", ""): name for name in METHODS} | _SHORT_NAMES
    name = names.get(re.sub(r"[-_ ]", "", text.lower()))
    if name is None:
        raise ArgumentTypeError(f"{text!r} is no method; choose from {', '.join(METHODS)}")
    return METHODS[name]
