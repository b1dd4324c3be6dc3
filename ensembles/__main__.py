"""`python -m ensembles` is the `ensembles` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
