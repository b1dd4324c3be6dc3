"""An estimator as plain JSON values and arrays: the versioned state of pickles and model files.

`docs/file-format.md` describes it. Restoring trusts nothing, since the kernels trust everything.
"""

from .estimators import VERSION, State, check_version, pickled, restored, stored, unpickle

__all__ = ["VERSION", "State", "check_version", "pickled", "restored", "stored", "unpickle"]
