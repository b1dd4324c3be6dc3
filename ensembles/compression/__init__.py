"""The most accurate model for a given flash.

`search.py` tries sizes of trees on rows that it holds out. `refitting.py` picks the members and
fits their leaves together.
"""

from .search import Compression, compress

__all__ = ["Compression", "compress"]
