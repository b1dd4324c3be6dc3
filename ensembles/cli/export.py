"""`ensembles export`: from a model file to source code."""

from argparse import Namespace

import ensembles

from . import console
from .files import check_output


def run(args: Namespace) -> None:
    check_output(args.out, args.model)
    model = ensembles.load(args.model)
    try:
        ensembles.export(model, args.out)
    except TypeError as error:  # a kind of model that has no export
        raise ValueError(f"{args.model}: {error}") from None
    console.notice(f"wrote {args.out}")
