"""Writes reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

from __future__ import annotations

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import ensembles
from ensembles.estimators.glossary import MEANINGS, OTHER_MEANINGS

INNER = sorted([*ensembles._SUBPACKAGES, "experiments.paper", "exports.explorer", "io.tables"])
MODULES = ["ensembles", "stats", *(f"ensembles.{name}" for name in sorted([*INNER, "assessment"]))]


class Shown(str):
    __repr__ = str.__str__


def signature(name: str, thing: Any) -> str:
    """Without annotations, which say little to a reader and vary with Python's version."""
    parameters = [
        p.replace(
            annotation=p.empty,
            default=Shown("...")
            if "<" in repr(p.default) and p.default is not p.empty
            else p.default,
        )
        for p in inspect.signature(thing).parameters.values()
        if p.name != "self" and not p.name.startswith("_")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def prose(thing: Any) -> str:
    """A docstring as Markdown: a numpydoc section becomes a list."""
    head, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        items = re.sub(r"^(\S.*)\n {4}", r"- `\1`: ", body, flags=re.MULTILINE)
        head += f"\n\n{title}:\n\n" + items.replace("\n    ", "\n  ")
    return head


def members(cls: type) -> dict[str, Any]:
    """Its documented public methods and properties."""
    found = {name: getattr(cls, name) for name in dir(cls) if not name.startswith("_")}
    if "__getitem__" in dir(cls) and cls.__getitem__.__doc__:
        found["__getitem__"] = cls.__getitem__
    kinds = inspect.isfunction, inspect.ismethod, lambda member: isinstance(member, property)
    return {n: m for n, m in found.items() if any(kind(m) for kind in kinds) and m.__doc__}


def entry(name: str, member: Any) -> str:
    title = name if isinstance(member, property) else signature(name, member)
    return f"- `{title}`: {' '.join(prose(member).split())}"


def shared_parameters() -> list[str]:
    parts = ["## Parameters of estimators"]
    for base, meanings in {"": MEANINGS, **OTHER_MEANINGS}.items():
        titles = {"Regressor": "regressors", "Tree": "lone trees", "Bagging": "bagging"}
        parts += [f"In {titles.get(base, base)}:"] if base else []
        parts.append("\n".join(f"- `{name}`: {text}" for name, text in meanings.items()))
    return parts


def shared_members(estimators: list[type]) -> list[str]:
    """Each method or attribute once, under the estimators that have it."""
    owners: dict[tuple[str, Any], list[str]] = {}
    for estimator in estimators:
        for pair in members(estimator).items():
            owners.setdefault(pair, []).append(estimator.__name__)
    groups: dict[tuple[str, ...], list[str]] = {}
    for pair, names in owners.items():
        groups.setdefault(tuple(names), []).append(entry(*pair))
    parts = ["## Methods and attributes of estimators"]
    for names in sorted(groups, key=len, reverse=True):
        others = [e.__name__ for e in estimators if e.__name__ not in names]
        title = (
            ", ".join(names)
            if len(others) > 3
            else "All" + f" but {', '.join(others)}" * bool(others)
        )
        parts += [f"**{title}**", "\n".join(groups[names])]
    return parts


def reference() -> str:
    parts = [
        "# Reference",
        "Every public name, from its docstring. `make_reference.py` writes this page.",
    ]
    for module in map(import_module, MODULES):
        parts += [f"## `{module.__name__}`", prose(module)]
        things = {name: getattr(module, name) for name in module.__all__}
        estimators = [thing for thing in things.values() if hasattr(thing, "get_params")]
        for name, thing in things.items():
            parts.append(f"### `{name}`")
            is_class = inspect.isclass(thing)
            if not (
                is_class and (issubclass(thing, Warning) or getattr(thing, "_is_protocol", False))
            ):
                parts.append(f"`{signature(name, thing)}`")
            parts.append(
                prose(thing).split("\n\nParameters:")[0] if thing in estimators else prose(thing)
            )
            if is_class and thing not in estimators:
                parts.append("\n".join(entry(*pair) for pair in members(thing).items()))
        if estimators:
            parts += [*shared_parameters(), *shared_members(estimators)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
