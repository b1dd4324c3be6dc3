"""From θ to one member's view of the data.

A randomizer is any object with a `source`, the name of its stream, and a method
`draw(stream, data)`. If the source is "rows", "columns", "labels" or "rotation", `draw` returns
that draw as an array. With a source of its own it returns `Draws`, to say what it drew. The
sources of the trees themselves ("features", "thresholds", "ties" and "learner") are taken.

To use one of your own, change nothing here: pass it as `EnsembleClassifier(randomizers=[...])`.
To add one to the library, write it in a file of this package, and list it below. As a frozen
dataclass with `source` as a class attribute, it is then saved with a model too.
"""

from .base import Data, Draws, Randomizer
from .dropout import DropCategories
from .labels import SwitchLabels
from .rotation import Project, Rotate
from .samples import BalancedRows, Columns, GroupRows, KeyedRows, Rows, StratifiedRows, WeightedRows

__all__ = [
    "BalancedRows",
    "Columns",
    "Data",
    "Draws",
    "DropCategories",
    "GroupRows",
    "KeyedRows",
    "Project",
    "Randomizer",
    "Rotate",
    "Rows",
    "StratifiedRows",
    "SwitchLabels",
    "WeightedRows",
]
