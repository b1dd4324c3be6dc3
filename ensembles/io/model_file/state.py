"""Whole estimators as a state. A pickle adds to it whatever is not ours, as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...base.arrays import Array
from ...model.model import Model
from .arrays import ArrayStore, count, require
from .earlier import upgraded
from .models import describe_model, restore_model
from .values import VERSION, ValueReader, ValueWriter, is_shallow

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError)
_REFUSALS = {
    "estimator": "base estimator: use our trees",
    "randomizers": "randomizer: use those of ensembles.randomizers",
    "categories": "category: make it text or a number",
    "classes": "class: make it text or a number",
}


class State(NamedTuple):
    """JSON values, and the arrays that they refer to by name."""

    description: dict[str, Any]
    arrays: dict[str, Array]


class Parts(NamedTuple):
    """All that is stored of an estimator."""

    name: str  # of its class
    parameters: dict[str, Any]
    model: Model | None


class Catalogue(NamedTuple):
    """How to get from the classes of estimators, which lie in a later layer, to parts and back."""

    take_apart: Callable[[Any], Parts | None]  # None for what is not exactly one of those classes
    assemble: Callable[[Parts], Any]


def stored(estimator: Any, catalogue: Catalogue) -> State:
    """Return the state of one of our estimators. Raises TypeError if any part of it is not ours."""
    parts = catalogue.take_apart(estimator)
    if parts is None:
        raise TypeError(
            f"a model file holds only the estimators of ensembles, not a {type(estimator).__name__}"
            " or any subclass, since it holds no code: use pickle"
        )
    return _Writer(catalogue).state(parts)


def restored(state: State, catalogue: Catalogue) -> Any:
    """Return the estimator that `stored` described. Raises ValueError for anything else."""
    with _refusing_malformed():
        return catalogue.assemble(_Reader(state, catalogue, []).read())


def pickled(parts: Parts) -> dict[str, Any]:
    """Return the state, and beside it the `foreign` parts, for pickle to carry as they are."""
    writer = _Writer(None)
    description, arrays = writer.state(parts)
    return {"description": description, "arrays": arrays, "foreign": writer.foreign}


def unpickled(content: dict[str, Any]) -> Parts:
    """Return the reverse of `pickled`. Raises ValueError for anything else."""
    with _refusing_malformed():
        state = State(content["description"], content["arrays"])
        check_version(state.description["version"])
        return _Reader(state, None, content["foreign"]).read()


def check_version(version: Any) -> None:
    if count(version, "its version") > VERSION:
        raise ValueError(
            f"it has version {version} of the format, which is newer than this library's "
            f"{VERSION}: upgrade theta-ensembles"
        )


@contextmanager
def _refusing_malformed() -> Iterator[None]:
    """Treat a key that is absent, or a value of the wrong type, as damage like any other."""
    try:
        yield
    except _MALFORMED as error:
        raise ValueError(f"its description is malformed ({error!r:.200})") from error


class _Writer(ValueWriter):
    """With a catalogue it writes for a file. Without, it lists what is not ours for a pickle."""

    def __init__(self, catalogue: Catalogue | None) -> None:
        super().__init__()
        self._catalogue, self.foreign = catalogue, list[Any]()

    def state(self, parts: Parts) -> State:
        described = self.estimator(parts)
        return State({"version": VERSION, **described, "thetas": self.thetas}, self.store.arrays)

    def estimator(self, parts: Parts) -> dict[str, Any]:
        parameters = self.parameters(parts.parameters)
        model = None if parts.model is None else describe_model(parts.model, self)
        return {"class": parts.name, "parameters": parameters, "model": model}

    def other(self, value: Any, role: str) -> Any:
        if self._catalogue is None:
            self.foreign.append(value)
            return {"foreign": len(self.foreign) - 1}
        if (parts := self._catalogue.take_apart(value)) is not None:
            return {"estimator": self.estimator(parts)}
        if is_shallow(value) and (substitute := self.substitute(value, role)) is not None:
            return substitute
        what = _REFUSALS.get(role, f"value of {role}: set a plain one")
        raise TypeError(
            f"a model file holds no code, so it cannot hold the {type(value).__name__} that "
            f"is a {what}, or use pickle"
        )


class _Reader(ValueReader):
    def __init__(self, state: State, catalogue: Catalogue | None, foreign: list[Any]) -> None:
        super().__init__(ArrayStore(state.arrays), state.description["thetas"])
        self._description, self._catalogue, self._foreign = state.description, catalogue, foreign

    def read(self) -> Parts:
        parts = self._parts(self._description)
        require(not self.store.arrays, f"it has unused arrays: {list(self.store.arrays)!r:.80}")
        return parts

    def _parts(self, plain: dict[str, Any]) -> Parts:
        parameters = self.fields(plain["parameters"])
        require("_fitted" not in parameters, "_fitted is no parameter")
        model = plain["model"]
        if model is not None and self._description["version"] < 4:
            model = upgraded(model, parameters, plain.get("table"))
        model = None if model is None else restore_model(model, self)
        return Parts(plain["class"], parameters, model)

    def other(self, tag: str, content: Any) -> Any:
        if tag == "estimator" and self._catalogue is not None:
            return self._catalogue.assemble(self._parts(content))
        require(tag == "foreign", f"it has a malformed value, tagged {tag!r:.40}")
        return self._foreign[count(content, "a foreign part", 0, len(self._foreign) - 1)]
