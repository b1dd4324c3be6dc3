"""The `ensembles` command. Each subcommand is a module with a `run(args)`, imported when used."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from . import console, process
from .arguments import parser

__all__ = ["main"]

_BUG, _BAD_INPUT = 1, 2
_INTERRUPTED, _CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and return its status."""
    if argv is None:  # the process ends with this command
        process.prepare()
    try:
        console.escape_what_streams_cannot_encode()
        status = _run(argv)
        if sys.stdout is not None:
            sys.stdout.flush()  # here, where a failure can still be told properly
        return status
    except KeyboardInterrupt:
        console.complain("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _CLOSED_PIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        console.complain(f"error: {place}{error.strerror or error}")
    except MemoryError:
        console.complain("error: out of memory; use fewer rows, fewer --trees or a --max-depth")
    except (ValueError, ImportError) as error:
        console.complain(f"error: {error}")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        console.complain(f"internal error: {error!r}; PYTHONDEVMODE=1 shows where it arose")
        return _BUG
    finally:
        console.let_go_of_dead_streams()
    return _BAD_INPUT


def _run(argv: Sequence[str] | None) -> int:
    try:
        args = parser().parse_args(argv)
    except SystemExit:  # after --help or --version; a mistake raises ValueError
        return 0
    if argv is None:
        process.put_off_unused_imports()
    command = import_module(f"{__name__}.{args.command}")
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", DeprecationWarning)  # libraries' notes to each other
        # The reader of tables has said this already.
        warnings.filterwarnings("ignore", "column .* were not seen at fit time")
        warnings.showwarning = console.warning_printer()
        command.run(args)
    return 0
