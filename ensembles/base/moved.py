"""Where the classes that old pickles name are today."""

from __future__ import annotations

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# By a module that is gone: the module that has its classes now.
MODULES = {
    "analysis._contributions": "inspection.contributions",
    "analysis.importance": "inspection.importances",
    "criteria": "trees.criteria",
    "data.view": "data.training",
    "estimators.explanation.records": "inspection.explanation",
    "estimators.importances": "inspection.importances",
    "estimators.scikit_learn": "base.scikit_learn",
    "experiments._feature_influence": "experiments._influences",
    "experiments._influence": "experiments._influences",
    "experiments._splits": "experiments._train_test",
    "explain.records": "inspection.explanation",
    "forest.axes": "forest.rotations",
    "forest.inspection": "inspection.nodes",
    "model.comparing": "inspection.diff",
    "model.nodes": "inspection.nodes",
    "predictions": "votes",
    "randomizers.keyed": "randomizers.samples",
    "roster": "theta.members",
    "storage.values": "io.model_file.values",
    "trees.inspection": "inspection.nodes",
    "trees.packed": "forest.forest",
}
# The classes of those modules that have other names now, and the fields of any class that do.
CLASSES = {"Axes": "Rotations", "Roster": "MemberThetas", "Split": "TrainTest", "Trees": "Forest"}
FIELDS = {"axes": "rotations", "roster": "thetas", "rotations": "by_member", "slots": "out_columns"}


class MovedModules:
    """The last of Python's finders of modules, and so asked only for those that do not exist."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if any(f"ensembles.{old}.".startswith(f"{name}.") for old in MODULES):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if new := MODULES.get(module.__name__.removeprefix("ensembles.")):
            found = vars(import_module(f"ensembles.{new}"))
            classes = {name: one for name, one in found.items() if isinstance(one, type)}
            renamed = {old: classes[name] for old, name in CLASSES.items() if name in classes}
            vars(module).update(classes | renamed)


class RenamedFields:
    """A base for the dataclasses whose old pickles have fields under other names."""

    def __setstate__(self, state: dict[str, object]) -> None:
        known = self.__dataclass_fields__  # type: ignore[attr-defined]
        for name, value in state.items():
            vars(self)[name if name in known else FIELDS.get(name, name)] = value
