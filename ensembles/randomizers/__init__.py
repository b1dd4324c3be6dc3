"""From θ to one member's view of the data.

A randomizer is any object with a `source`, the name of its stream, and a method
`draw(stream, data)`. If the source is "rows", "columns", "labels" or "rotation", `draw` returns
that draw as an array. With a source of its own it returns `Draws`, to say what it drew.
"""

from .base import Data, Draws, Randomizer
from .labels import SwitchLabels
from .rotation import Rotate
from .samples import BalancedRows, Columns, GroupRows, KeyedRows, Rows, StratifiedRows, WeightedRows

__all__ = [
    "BalancedRows",
    "Columns",
    "Data",
    "Draws",
    "GroupRows",
    "KeyedRows",
    "Randomizer",
    "Rotate",
    "Rows",
    "StratifiedRows",
    "SwitchLabels",
    "WeightedRows",
]
