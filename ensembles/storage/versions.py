"""The version of the format, and how the parameters of earlier versions are read."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

VERSION = 3

# Versions 1 and 2 leave these parameters out where they have these values.
_LEFT_OUT: dict[str, Any] = {
    "candidates": "shuffled",
    "categorical_features": None,
    "ccp_alpha": 0.0,
    "grower": None,
    "min_samples_level": 0,
    "monotonic_cst": None,
    "weighted_draws": False,
}


def with_left_out_parameters(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """Complete the stored parameters of a dataclass, so that an old model keeps its behaviour."""
    names = {field.name for field in fields(kind)}
    return {name: value for name, value in _LEFT_OUT.items() if name in names} | stored
