"""Bring the description of a model of the formats 1 to 3 up to today's.

Those kept what `ensembles fit` had learned beside the model, in a record called `table`.
"""

from __future__ import annotations

from typing import Any


def upgraded(model: dict[str, Any], parameters: dict[str, Any], table: Any) -> dict[str, Any]:
    """Return the description with its `decision`, `spelling` and `notes`."""
    decision = {"hard": parameters.get("voting") == "hard", "costs": None, "coverage": None}
    decision |= {"calibration": model.get("calibration"), "leader_wins": False}
    if table is None:
        return model | {"decision": decision, "notes": None}
    if table.get("calibration") is not None:  # it gave the probabilities, but not the class
        decision |= {"calibration": table["calibration"], "leader_wins": True}
    if table.get("rule") is not None:
        beyond = []
        if later := table.get("later"):
            column = model["feature_names"].index(later["column"])
            beyond.append([column, float(later["last"]), later["rule"]])
        decision["coverage"] = {"usual": table["rule"], "beyond": beyond, "by_votes": True}
    form = table.get("form") or {}
    spelling = {
        "file_names": table.get("names"),
        "target": table.get("target"),
        "missing": table.get("missing"),
        "delimiter": form.get("delimiter"),
        "decimal": form.get("decimal") if "decimal" in form else table.get("decimal"),
        "percentages": form.get("percentages"),
        "dates": form.get("dates", {}),
    }
    return model | {"decision": decision, "spelling": spelling, "notes": table.get("fit")}
