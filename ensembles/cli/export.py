"""`ensembles export`: from a model file to one that runs without this library."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import ensembles

from . import console
from .files import check_output, read_rows, refuse_table_flags


def run(args: Namespace) -> None:
    check_output(args.out, args.model, *([] if args.check is None else [args.check]))
    model = ensembles.load(args.model)
    if model.n_outputs_ > 1:
        raise ValueError(
            f"{args.model} has several outputs; export each in Python, with ensembles.export("
            "ensembles.load(path), file, output=...)"
        )
    table = None
    if args.check is None:
        refuse_table_flags(args)
    else:
        table = read_rows(args.check, model, args)
    try:
        if Path(args.out).suffix.lower() == ".h" and args.input is None:
            _keep_to_budget(args, ensembles.describe(model).fit or {})
        ensembles.export(
            model,
            args.out,
            input=args.input or "float64",
            layout=args.layout or "table",
            missing=args.with_missing,
            confidence=args.interval,
            check=table,
            verbose=True,
        )
    except TypeError as error:  # a kind of model that has no export
        raise ValueError(f"{args.model}: {error}") from None
    console.notice(f"wrote {args.out}")


def _keep_to_budget(args: Namespace, notes: dict) -> None:
    """Take the input for which `fit --max-bytes` measured the header."""
    if "input" in notes:
        args.input = notes["input"]
        args.with_missing = args.with_missing and notes.get("missing") is True
