"""`ensembles compile`: put the kernels on disk."""

from argparse import Namespace

import ensembles

from . import console


def run(_: Namespace) -> None:
    if not ensembles.compile_kernels():
        raise ValueError(
            "the kernels could not be saved beside the library, nor in the user's cache: "
            "set NUMBA_CACHE_DIR to a folder that can be written"
        )
    console.show("The kernels are compiled for this machine.")
