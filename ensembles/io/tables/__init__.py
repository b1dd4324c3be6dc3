"""Reading tables as people save them.

    bytes ──► text ──► layout ──► cells ──► columns ──► Table
         source   layout, header   rows, bulk   columns     reader

`read_table` reads a table to learn from, `read_features` one for a fitted model to predict.
"""

from .options import TableOptions
from .reader import read_features, read_table
from .table import Table

__all__ = ["Table", "TableOptions", "read_features", "read_table"]
