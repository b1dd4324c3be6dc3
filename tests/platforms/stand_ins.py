"""What Pyodide under node has in place of SciPy, and of the NumPy that a browser gets.

PyPI has no SciPy for Pyodide. So each call goes through a pipe, to the SciPy of the test outside.
"""

import base64
import pickle
import pkgutil
import sys
from types import ModuleType

import numpy as np

MARK = "SciPy: "


def packed(value):
    return base64.b64encode(pickle.dumps(value)).decode() + "\n"


def unpacked(line):
    return pickle.loads(base64.b64decode(line))


def answer_to(line):
    """Outside: make the call that this line of Pyodide's output asks for."""
    name, arguments, options = unpacked(line.removeprefix(MARK))
    return packed(pkgutil.resolve_name(name)(*arguments, **options))


class Outside(ModuleType):
    """A module or a function of SciPy."""

    def __getattr__(self, name):
        if name.startswith("_") or name == "sparse":  # a sparse matrix cannot be sent
            raise AttributeError(name)
        return Outside(f"{self.__name__}.{name}")

    def __call__(self, *arguments, **options):
        sys.__stdout__.write("\n" + MARK + packed((self.__name__, arguments, options)))
        sys.__stdout__.flush()
        return unpacked(sys.__stdin__.readline())


def install():
    for name in "scipy", "scipy.special", "scipy.stats":
        sys.modules[name] = Outside(name)
    sys.modules["scipy"].__version__ = "outside"
    lenient = np.repeat

    def repeat(values, counts, axis=None):
        """Older releases of NumPy, which Pyodide still ships, take no counts of 64 bits."""
        return lenient(values, np.asarray(counts).astype(np.intp, casting="safe"), axis)

    np.repeat = repeat
