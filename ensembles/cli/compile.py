"""`ensembles compile`: put the kernels on disk."""

from argparse import Namespace

from ..engine import cache, compile_kernels
from . import console


def run(_: Namespace) -> None:
    compile_kernels()
    if not cache.exists("grow_block"):
        raise ValueError(
            f"the kernels could not be saved in {' or '.join(cache.folders())}: "
            "set NUMBA_CACHE_DIR to a folder that can be written"
        )
    console.show("The kernels are compiled for this machine.")
