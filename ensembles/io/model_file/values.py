"""Parameters, labels and categories as JSON. What JSON lacks is an object with one key, its tag."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

import numpy as np

from ... import randomizers
from ...randomizers.halves import Halves
from ...randomizers.samples import ThinByWeight, WeightedBootstrap
from ...theta import MemberTheta, Theta
from ...theta.theta import identity
from .arrays import ArrayStore, count, is_plain, listed, require

# Nothing is ever looked up by a name that is not among these.
_RANDOMIZERS = {
    kind.__name__: kind
    for kind in (*vars(randomizers).values(), Halves, ThinByWeight, WeightedBootstrap)
    if isinstance(getattr(kind, "source", None), str)
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_SCALARS = {
    name: np.dtype(name).type
    for name in (
        *("bool", "str", "float16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
_MOST_SOURCES = 256  # that one θ redraws; reading them takes quadratic time

VERSION = 4

# Earlier versions leave these parameters out where they have these values.
_LEFT_OUT: dict[str, Any] = {
    "calibrate": False,
    "candidates": "shuffled",
    "categorical_features": None,
    "category_dropout": 0.0,
    "ccp_alpha": 0.0,
    "costs": None,
    "grower": None,
    "honest": False,
    "min_samples_level": 0,
    "monotonic_cst": None,
    "weighted_draws": False,
}


@dataclass(frozen=True)
class AbsentFunction:
    """Stands in for code that was a parameter: a model file holds its name, but no code."""

    name: str

    def __call__(self, *_: Any) -> Any:
        raise ValueError(
            f"oob_score was the function {self.name}, and a model file holds no code: "
            "before fitting again, pass it to set_params(oob_score=...)"
        )


class ValueWriter:
    """Collects the arrays and the θs that values refer to. `other` takes what has no tag here."""

    def __init__(self) -> None:
        self.store = ArrayStore()
        self.thetas: list[dict[str, Any]] = []
        self._theta_numbers: dict[Any, int] = {}

    def other(self, value: Any, role: str) -> Any:
        raise NotImplementedError

    def value(self, value: Any, role: str) -> Any:
        """Write one value. `role` names it in errors, and any array that it needs."""
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is list:
            return self.values(value, role)
        if kind is tuple:
            return {"tuple": self.values(value, role)}
        if kind is dict:
            return {"dict": [self.values(pair, role) for pair in value.items()]}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is date:
            return {"date": value.isoformat()}
        if kind is getattr(sys.modules.get("fractions"), "Fraction", None):  # slow to import
            return {"fraction": [value.numerator, value.denominator]}
        if isinstance(value, np.generic):
            name = "str" if kind is np.str_ else value.dtype.name
            if name in _SCALARS:
                return {"scalar": [name, self.value(value.item(), role)]}
        if kind is np.ndarray and is_plain(value):
            return {"array": self.store.put(role, value)}
        if kind is np.ndarray and value.dtype == object and value.ndim == 1:
            return {"objects": self.values(value, role)}
        if kind is Theta:
            return {"theta": self._theta(value)}
        if kind is MemberTheta:
            return {"member_theta": [self._theta(value.whole), value.index]}
        if _RANDOMIZERS.get(kind.__name__) is kind:
            return {"randomizer": [kind.__name__, self.fields(vars(value))]}
        return self.other(value, role)

    def values(self, values: Any, role: str) -> list[Any]:
        return [self.value(value, role) for value in values]

    def fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(value, name) for name, value in values.items()}

    def parameters(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Write the parameters of an estimator, or of a tree."""
        return {
            name: (self.value if is_shallow(value) else self.other)(value, name)
            for name, value in values.items()
        }

    def substitute(self, value: Any, role: str) -> Any:
        """Return the nearest that a file can hold to what a pickle carries as it is; or None."""
        state: Any
        if type(value) is np.random.RandomState:
            tag, state = "random_state", value.get_state(legacy=False)
        elif type(value) is np.random.Generator:
            tag, state = "generator", value.bit_generator.state
        elif isinstance(value, Mapping):
            return self.value(dict(value), role)
        elif role in ("oob_score", "grower") and callable(value):
            name = value.name if isinstance(value, AbsentFunction) else type(value).__name__
            return {"function": str(getattr(value, "__qualname__", name))}
        else:
            return None
        return {tag: self.value(state, role)} if state["bit_generator"] in _BIT_GENERATORS else None

    def _theta(self, theta: Theta) -> int:
        key = identity(theta)
        if key not in self._theta_numbers:
            self._theta_numbers[key] = len(self.thetas)
            plain = theta.to_dict()
            for edit in plain["replaced"]:
                edit[2] = self.store.put(f"hand_{edit[1]}", np.array(edit[2]))
            self.thetas.append(plain)
        return self._theta_numbers[key]


class ValueReader:
    """The reverse of `ValueWriter`. `other` takes the tags that are not known here."""

    def __init__(self, store: ArrayStore, thetas: Any) -> None:
        self.store = store
        self._thetas = [self._read_theta(plain) for plain in listed(thetas, "thetas")]

    def other(self, tag: str, content: Any) -> Any:
        raise NotImplementedError

    def value(self, plain: Any) -> Any:
        if type(plain) is list:
            return [self.value(item) for item in plain]
        if type(plain) is not dict:
            return plain
        ((tag, content),) = plain.items()
        match tag, content:
            case "float", "nan" | "inf" | "-inf":
                return float(content)
            case "tuple", list():
                return tuple(self.value(content))
            case "dict", list():
                return dict(self.value(content))
            case "bytes", str():
                return bytes.fromhex(content)
            case "date", str():
                return date.fromisoformat(content)
            case "fraction", [int(numerator), int(denominator)]:
                from fractions import Fraction

                return Fraction(numerator, denominator)
            case "scalar", [str(name), item]:
                item = self.value(item)
                require(type(item) is type(_SCALARS[name]().item()), f"a {name} is of another type")
                with np.errstate(over="raise"):
                    return _SCALARS[name](item)
            case "array", str():
                return self.store.take(content)
            case "objects", list():
                return np.fromiter(self.value(content), object, len(content))
            case "theta", int():
                return self._theta(content)
            case "member_theta", [int(whole), int(index)]:
                return self._theta(whole)[index]
            case "randomizer", ["KeyedRows", {"size": int(size)}]:  # as version 2 may have it
                return randomizers.KeyedRows(float(size))
            case "randomizer", [str(name), dict(fields)]:
                return _RANDOMIZERS[name](**self.fields(fields))
            case "random_state" | "generator", dict():
                return _generator(tag, self.value(content))
            case "function", str():
                return AbsentFunction(content)
        return self.other(tag, content)

    def fields(self, plain: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in plain.items()}

    def _theta(self, number: int) -> Theta:
        return self._thetas[count(number, "the number of a θ", 0, len(self._thetas) - 1)]

    def _read_theta(self, plain: dict[str, Any]) -> Theta:
        count(len(plain["redrawn"]), "the number of redrawn sources", 0, _MOST_SOURCES)
        edits = [[t, source, self.store.take(name)] for t, source, name in plain["replaced"]]
        return Theta.from_dict(plain | {"replaced": edits})


def _generator(tag: str, state: dict[str, Any]) -> Any:
    # NumPy reads its buffers at these positions without a check.
    count(state["state"].get("pos", 0), "a generator's position", 0, 624)
    count(state.get("buffer_pos", 0), "a generator's position", 0, 4)
    require(state["bit_generator"] in _BIT_GENERATORS, "a generator is of an unknown kind")
    bits = getattr(np.random, state["bit_generator"])(0)
    if tag == "generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy


def is_shallow(value: Any, room: int = 16) -> bool:
    """Tell whether a value is nested no deeper than any valid parameter is."""
    if type(value) not in (list, tuple, dict):
        return True
    items = value.values() if type(value) is dict else value
    return room > 0 and all(is_shallow(item, room - 1) for item in items)


def with_left_out_parameters(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """Complete the stored parameters of a dataclass, so that an old model keeps its behaviour."""
    names = {field.name for field in fields(kind)}
    return {name: value for name, value in _LEFT_OUT.items() if name in names} | stored
