"""Put the markup, the style, the scripts and the content together in one file."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.atomic import atomic_write, check_writable
from ...forest.rotations import Scaling
from .axes import MAGNIFICATIONS, planes, stretch
from .content import N_MEMBERS, fit_methods, growing_trees, statistics
from .problem import Problem, in_full, labelled, shortened

_MAX_BYTES = 5_000_000
# Cells along each axis, the finest first. The last always fits: even 8 classes voted at random
# take 5 × 201 × 40² × 3 bits, or 0.6 MB, on each of two planes before base64.
_GRIDS = (160, 112, 64, 40)
_SCRIPTS = ("content.js", "marks.js", "map.js", "point.js", "growing.js", "page.js")


def write_page(
    path: str | os.PathLike[str],
    X: ArrayLike,
    y: ArrayLike,
    feature_names: Sequence[str],
    title: str,
    seed: int = 0,
    *,
    target_name: str | None = None,
) -> None:
    """Fit five ensembles to two features, and write a page on which to explore their votes.

    It also shows one tree growing, split by split. The page is one HTML file under 5 MB, and needs
    no network. Rows with a missing value are left out, and of more than 1000 rows a random 1000 are
    used; the page says so.

    Parameters
    ----------
    path
        Where to write. If anything fails, an existing file stays as it was.
    X, y
        Two columns of numbers, and for each row one of 2 to 8 class labels.
    feature_names, title
        The names of the two columns, and the page's heading.
    seed
        The `random_state` of every ensemble. It also chooses the sample of rows.
    target_name
        The name of the column of classes. By default that of `y`, if it has one.
    """
    check_writable(path)
    seed = checks.integer("seed", seed, 0)
    if not isinstance(title, str):
        raise TypeError(f"title must be text, not {type(title).__name__}")
    problem = Problem.of(X, y, feature_names, seed, target_name)
    all_planes = planes(problem.X)
    deviations = Scaling.of(problem.X).spread
    places, spots = np.unique(problem.X + 0.0, axis=0, return_inverse=True)
    methods = fit_methods(problem, seed)
    content = {
        "title": shortened(title),
        "notes": problem.notes,
        "seed": str(seed),
        "members": N_MEMBERS,
        "classes": labelled(problem.classes),
        "features": labelled(problem.feature_names),
        "target": labelled([problem.target_name])[0],
        "inFull": in_full([title], [problem.target_name], problem.classes, problem.feature_names),
        "places": places.tolist(),
        "spots": spots.ravel().tolist(),
        "magnifications": MAGNIFICATIONS,
        "stretches": [stretch(plane, deviations) for plane in all_planes],
        "labels": problem.y.tolist(),
        "statistics": statistics(),
    }
    for n_cells in _GRIDS:
        grids = [
            [axis.describe(values, n_cells) for axis, values in zip(plane, places.T, strict=True)]
            for plane in all_planes
        ]
        described = [method.describe(grids) for method in methods]
        trees = growing_trees(problem, seed, all_planes, grids)
        page = _render(content | {"grids": grids, "methods": described, "trees": trees})
        if len(page) < _MAX_BYTES:
            break
    with atomic_write(path, "wb") as file:
        file.write(page)


def _render(content: dict[str, Any]) -> bytes:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    # Users' text enters only here. Without "<" it cannot end its element or open a comment, and
    # the template is filled in one pass, so a marker inside it is never read.
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = Template(_asset("page.html"))
    return template.substitute(policy=policy, style=style, script=script, content=data).encode()


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
