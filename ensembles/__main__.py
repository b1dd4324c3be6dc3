"""`python -m ensembles` is the `ensembles` command."""

import sys

from .cli import main

if __name__ == "__main__":
    if not sys.flags.safe_path:
        # Python put the working folder first, where a user's own stats.py would hide ours.
        sys.path.append(sys.path.pop(0))
    sys.exit(main())
