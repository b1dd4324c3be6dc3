"""Reading tables as people save them: text, workbooks and Parquet.

`read_table` reads a table to learn from, and `target_of` tells what its target is.
`read_for_model` reads one for a fitted model to predict.
"""

from .for_model import read_for_model
from .options import TableOptions
from .reader import read_features, read_table
from .table import Table
from .task import groups_of, target_of

__all__ = [
    "Table",
    "TableOptions",
    "groups_of",
    "read_features",
    "read_for_model",
    "read_table",
    "target_of",
]
