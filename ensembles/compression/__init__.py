"""The most accurate model for a given flash.

`search.py` tries sizes of trees on rows that it holds out. `building.py` fills the budget with
trees of one size, and `refitting.py` picks those trees and fits their leaves together.
"""

from .search import Compression, compress

__all__ = ["Compression", "compress"]
