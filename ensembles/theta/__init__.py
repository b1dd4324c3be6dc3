"""θ: all the randomness of an ensemble, as a value that can be taken apart.

`streams.py` makes the numbers, `theta.py` says which stream belongs to which member and source
and holds the edits. `members.py` lists the θ of one fit.
"""

from .streams import Stream
from .theta import BY_HAND, SOURCES, MemberTheta, Theta

__all__ = ["BY_HAND", "SOURCES", "MemberTheta", "Stream", "Theta"]
