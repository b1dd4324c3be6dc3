"""`ensembles evaluate`: a stored model's error on a table that holds the truth."""

from __future__ import annotations

from argparse import Namespace

import ensembles

from . import console
from .files import open_predictor, read_rows


def run(args: Namespace) -> None:
    model = open_predictor(args)
    if hasattr(model, "score_samples"):
        raise ValueError(f"{args.model} detects outliers, and has no target to be judged by")
    if model.n_outputs_ > 1:
        raise ValueError(f"{args.model} has several outputs; score it in Python")
    table = read_rows(args.table, model, args, with_target=True)
    y = table.labels if hasattr(model, "classes_") else table.target_values()
    assert y is not None
    console.show_report(ensembles.evaluate(model, table.columns, y), args.json)
