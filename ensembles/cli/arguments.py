"""The commands and their flags. This imports nothing heavy, so that `--help` is instant."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from .. import __version__
from .methods import METHODS, method_named

FIT_TREES = 500
PROBLEMS = ("moons", "circles", "spirals")
_INPUTS = ("float64", "float32", "int32", "int16", "uint8")
_MODEL = "a file from ensembles fit, or from ensembles.save"
_TABLE = "a CSV or similar file, a workbook, a Parquet file, or - for standard input"


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A script that shortened a flag would break on the day a similar one is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: TABLE"):  # --drop and its like may have swallowed it
            message += "; name it before the flags"
        raise ValueError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses what it does not know itself, and so points to its own help."""
        parsed, unknown = super().parse_known_args(args, namespace)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return parsed, unknown


def parser() -> ArgumentParser:
    top = _Parser(
        prog="ensembles",
        description="Fit randomized ensembles to tables, and learn which of their predictions are "
        "coin flips.",
        epilog="Each command has its own --help.",
    )
    top.add_argument("--version", action="version", version=f"ensembles {__version__}")
    commands = top.add_subparsers(dest="command", required=True, title="commands")
    for name, add_flags, summary in [
        ("fit", _fit, "learn from a table, report how well, and save the model"),
        ("predict", _predict, "predict a table's rows as CSV, and flag the difficult ones"),
        ("evaluate", _evaluate, "measure a model's error on a table that holds the target"),
        ("info", _info, "show what a model file holds, and which columns it expects"),
        ("export", _export, "write a model as C, Python, ONNX or JavaScript"),
        ("explore", _explore, "write a web page for playing with an ensemble in two dimensions"),
        ("paper", _paper, "repeat the paper's experiment, on its data sets or on your tables"),
        ("compile", lambda _: None, "compile the kernels now, so that no later run waits for it"),
    ]:
        description = f"{summary[0].upper()}{summary[1:]}."
        add_flags(commands.add_parser(name, help=summary, description=description))
    return top


def _fit(command: ArgumentParser) -> None:
    add = command.add_argument
    add("table", metavar="TABLE", help=_TABLE)
    add("--out", metavar="MODEL", required=True, help="the model file to write, such as model.npz")
    add(
        "--task",
        choices=("classification", "regression"),
        help="whether a target of numbers holds classes or quantities (default: by its values)",
    )
    add("--json", action="store_true", help="print the report as JSON")
    add = _add_model_flags(command, None).add_argument
    add(
        "--max-features",
        metavar="F",
        type=_feature_count,
        help="the features that a node tries: a count, a fraction, sqrt or log2",
    )
    add("--max-leaf-nodes", metavar="N", type=_integer(2), help="the most leaves of a tree")
    add(
        "--categories",
        choices=("order", "sets"),
        help="split text columns into any two sets (the default), or in alphabetical order",
    )
    add("--tune", action="store_true", help="choose the features at a node and the leaves' size")
    add("--balance", action="store_true", help="give each tree equally many rows of each class")
    cost = "decide by cost: missing this class costs N, and missing another 1"
    add("--cost", metavar="CLASS=N", type=_cost, action="append", help=cost)
    plain = "decide by the plain majority, and keep no errors for intervals"
    add("--no-calibration", action="store_true", help=plain)
    budget = "search for the best model whose C header needs at most N bytes of flash"
    add("--max-bytes", metavar="N", type=_integer(1), help=budget)
    add("--input", choices=_INPUTS, help="the type that this header takes (default: by the table)")
    add("--groups", metavar="COLUMN", help="rows that belong together, such as a patient's")
    _add_table_flags(command, with_target=True)


def _predict(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("table", metavar="TABLE", help=_TABLE)
    add("--out", metavar="FILE", help="the CSV file to write (default: standard output)")
    add("--line-numbers", action="store_true", help="begin each row with its line in TABLE")
    copy = "copy these columns, such as an id, to the output"
    add("--keep", metavar="COLUMN", nargs="+", action="extend", help=copy)
    add(
        "--interval",
        metavar="P",
        type=_share,
        help="add a range, or a set of classes, that holds the truth for this share of rows",
    )
    add("--explain", metavar="N", type=_integer(1), help="add each row's N largest reasons")
    _add_jobs(command)
    _add_table_flags(command, with_target=False)


def _evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("table", metavar="TABLE", help=_TABLE)
    add("--target", metavar="COLUMN", help="the column of true values (default: as in the fit)")
    add("--json", action="store_true", help="print the report as JSON")
    _add_jobs(command)
    _add_table_flags(command, with_target=False)


def _info(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help=_MODEL)
    command.add_argument("--json", action="store_true", help="print it as JSON")


def _export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("out", metavar="OUT", help="the file to write: NAME.h (C99), .py, .onnx or .mjs")
    add(
        "--input",
        choices=_INPUTS,
        help="the type of the features that the export takes (default: float64, or the fit's)",
    )
    add("--layout", choices=("table", "code"), help="in C, trees as arrays or as branches")
    add(
        "--no-missing",
        dest="with_missing",
        action="store_false",
        help="leave out the handling of missing values",
    )
    interval = "give a regression a range that holds the truth for this share of rows"
    add("--interval", metavar="P", type=_share, help=interval)
    add("--check", metavar="TABLE", help="compare the export with the model on this table's rows")
    _add_table_flags(command, with_target=False)


def _explore(command: ArgumentParser) -> None:
    add = command.add_argument
    add("table", metavar="TABLE", nargs="?", help=f"{_TABLE} (default: a built-in problem)")
    add("--out", metavar="PAGE", required=True, help="the HTML file to write")
    add("--problem", choices=PROBLEMS, help=f"the built-in problem (default: {PROBLEMS[0]})")
    add(
        "--columns",
        nargs=2,
        metavar=("A", "B"),
        help="the number columns of TABLE for the two axes (default: the two most telling)",
    )
    _add_seed(command)
    _add_table_flags(command, with_target=True)


def _paper(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "tables",
        metavar="TABLE",
        nargs="*",
        help=f"{_TABLE} (default: Breast Cancer, Ionosphere and Sonar)",
    )
    add("--out", metavar="DIR", help="also draw the three figures there; this needs matplotlib")
    add(
        "--splits",
        metavar="S",
        type=_integer(1),
        default=100,
        help="random halvings (default: 100)",
    )
    add("--json", action="store_true", help="print the table as JSON, in percent")
    _add_model_flags(command, 1000)
    _add_table_flags(command, with_target=True)


def _add_model_flags(command: ArgumentParser, trees: int | None) -> Any:
    group = command.add_argument_group("the ensemble")
    add = group.add_argument
    add(
        "--method",
        metavar="M",
        type=method_named,
        default=METHODS["random-forest"],
        help=f"one of {', '.join(METHODS)} (default: random-forest)",
    )
    members = f"the number of members (default: {trees or FIT_TREES})"
    add("--trees", metavar="T", type=_integer(1), default=trees, help=members)
    add(
        "--max-depth", metavar="D", type=_integer(1), help="the depth of a tree (default: no limit)"
    )
    leaf = "the fewest rows in a leaf (default: 1)"
    add("--min-samples-leaf", metavar="N", type=_integer(1), default=1, help=leaf)
    _add_seed(group)
    _add_jobs(group)
    return group


def _add_seed(group: Any) -> None:
    seed = "the seed of all randomness (default: 0)"
    group.add_argument("--seed", metavar="N", type=_integer(0, 2**64 - 1), default=0, help=seed)


def _add_jobs(group: Any) -> None:
    threads = "threads, which never change a result (default: one for each core)"
    group.add_argument("--jobs", metavar="N", type=_integer(1), default=-1, help=threads)


def _add_table_flags(command: ArgumentParser, with_target: bool) -> None:
    """Add a flag for each field of `TableOptions`. None stands for a flag that is absent."""
    about = "A COLUMN is a name from the header, or a number from 1." if with_target else None
    group = command.add_argument_group("reading TABLE", about)
    add = group.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    if with_target:
        add("--target", metavar="COLUMN", help="the column to predict (default: the last)")
        add("--drop", metavar="COLUMN", help="leave these out", **several)
        add("--feature", metavar="COLUMN", help="keep these, though they look like ids", **several)
        add("--text", metavar="COLUMN", help="read these as categories or classes", **several)
    words = "the words for a missing cell, such as -999; '' keeps a class called NA"
    add("--missing", metavar="WORD", help=words, **several)
    add("--delimiter", metavar="D", help="comma, semicolon, tab, bar, space or a character")
    add("--decimal", metavar="MARK", help="point or comma")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    order = group.add_mutually_exclusive_group().add_argument
    flag: dict[str, Any] = {"dest": "day_first", "default": None}
    order("--day-first", action="store_true", help="01/02/2024 is 1 February", **flag)
    order("--month-first", action="store_false", help="01/02/2024 is 2 January", **flag)
    add("--year-first", action="store_true", default=None, help="23-11-20 is in 2023")
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names")
    add("--skip-lines", metavar="N", type=_integer(0), help="the lines above the table")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    names = "the header lacks the name of the first column, which names the rows"
    add("--row-names", action="store_true", default=None, help=names)


def _integer(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 30 and least <= int(text) <= most):
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"must lie between 0 and 1, such as 0.9, not {text!r}")


def _cost(text: str) -> tuple[str, float]:
    label, sign, number = text.rpartition("=")
    with suppress(ValueError):
        if sign and 0 <= float(number) < 1e100:
            return label, float(number)
    raise ArgumentTypeError(f"must be a class and a cost of 0 or more, as in bad=10, not {text!r}")


def _feature_count(text: str) -> int | float | str:
    if text in ("sqrt", "log2"):
        return text
    if text.isdecimal():
        return _integer(1)(text)
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise ArgumentTypeError(f"must be a count, a fraction up to 1.0, sqrt or log2, not {text!r}")
