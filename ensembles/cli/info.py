"""`ensembles info`: what a model file holds, which columns it expects, and how it was fitted."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ..base.wording import counted, listed, quoted
from ..data.schema import Schema
from ..estimators.saving import read_model
from ..model.holder import model_of
from . import console
from .features import checked_record, feature_names
from .task import task_of


def run(args: Namespace) -> None:
    estimator, about_table = read_model(args.model)
    model, about = model_of(estimator), checked_record(about_table, args.model)
    classes = [list(map(str, labels.tolist())) for labels in model.targets.classes or ()]
    parameters = estimator.get_params(deep=False)
    report = {
        "estimator": type(estimator).__name__,
        "task": task_of(estimator),
        "trees": len(model.forest),
        "nodes": model.forest.n_nodes,
        "depth": int(model.forest.depths().max()),
        "rows": model.n_rows,
        "target": about.get("target"),
        "classes": classes[0] if len(classes) == 1 else classes or None,
        "features": _features(model.schema),
        "parameters": {name: _plain(value) for name, value in parameters.items()},
        "fit": about.get("fit"),
        "intervals": about.get("rule") is not None,
    }
    if args.json:
        console.show_json(report)
    else:
        _show(report, " ".join(repr(estimator).split()))


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else repr(value)


def _features(schema: Schema) -> list[dict[str, Any]]:
    features: list[dict[str, Any]] = []
    for j, name in enumerate(feature_names(schema)):
        features.append({"name": name, "kind": schema.times.get(j, "number")})
        if j in schema.categories:
            categories = list(map(_plain, schema.categories[j]))
            is_text = all(isinstance(category, str) for category in categories)
            features[j] |= {"kind": "text" if is_text else "number", "categories": categories}
    return features


def _show(report: dict[str, Any], estimator: str) -> None:
    size = f"{counted(report['trees'], 'tree')}, {counted(report['nodes'], 'node')}"
    target = report["task"]
    if report["target"] is not None:
        target += f" of {quoted(report['target'])}"
    if report["classes"]:
        target += f", with classes {listed(report['classes'], 8)}"
    lines = [
        ("Model", estimator),
        ("Size", f"{size}, depth {report['depth']}"),
        ("Task", target),
        ("Fitted on", counted(report["rows"], "row")),
    ]
    if report["fit"]:
        said = [
            f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in report["fit"].items()
            if value is not None
        ]
        lines.append(("Fit", ", ".join(said)))
    lines.append(("Intervals", "ready for predict --interval" if report["intervals"] else "none"))
    console.show_columns(lines, "<<")
    console.show("", "Columns that it expects")
    rows = [
        ("", feature["name"], feature["kind"], listed(feature.get("categories", ())))
        for feature in report["features"]
    ]
    console.show_columns(rows, "<<<<")
