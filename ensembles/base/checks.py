"""Checks of single arguments, with errors that name the argument and what it may be."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

LARGEST = 2**31 - 1  # of any count that reaches a kernel
MOST_DRAWS = 10**8  # in one sample, or 100 for each row if that is more
LIMIT = 1e150  # on targets, standardized values and rotations, so that no product overflows


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_fraction(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral)


def integer(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if not is_integer(value) or not least <= value <= most:
        bounds = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number, {bounds}; not {value!r}")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    is_number = is_integer(value) or is_fraction(value)
    if not is_number or not least <= value <= most or value == math.inf:
        bounds = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a finite number, {bounds}; not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; not {value!r}")
    return value


def sample_size(name: str, value: Any, n: int, replace: bool = False) -> int:
    """Return a count, or a fraction of `n` rounded down to no less than 1."""
    most = min(max(MOST_DRAWS, 100 * n), LARGEST) if replace else n
    if is_integer(value) and 1 <= value <= most:
        return int(value)
    if is_fraction(value) and 0 < value * n <= most:
        return max(1, math.floor(value * n + 1e-9))  # 0.29 * 100 is 28.999...
    if replace:
        raise ValueError(
            f"{name} must be a count from 1 to {most} or a fraction that gives one, not {value!r}"
        )
    raise ValueError(f"{name} must be a count from 1 to {n} or a fraction in (0, 1], not {value!r}")


def infinite_value_error() -> ValueError:
    return ValueError("X holds an infinite value: use a finite number, or NaN for a missing one")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, and blame the line of the user's code that called the library."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "ensembles":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
