"""`ensembles info`: what a model file holds, which columns it expects, and how it was fitted."""

from __future__ import annotations

from argparse import Namespace

import ensembles

from . import console


def run(args: Namespace) -> None:
    console.show_report(ensembles.describe(ensembles.load(args.model)), args.json)
