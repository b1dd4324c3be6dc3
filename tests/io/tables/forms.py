"""One small table whose content is known, and ways to write and read it."""

import io

import numpy as np

from ensembles.io.tables import TableOptions, read_features, read_table

NAMES = ["width", "count", "town", "kind"]
WIDTHS = [None if i == 7 else (i * 37 % 101 - 30) / 4 for i in range(24)]
COUNTS = [i * 5 % 7 for i in range(24)]
TOWNS = [None if i == 3 else ["Köln", "St.Malo", "Oslo"][i % 3] for i in range(24)]
KINDS = [["no", "yes"][i * i % 5 % 2] for i in range(24)]


def written(delimiter=",", decimal=".", gap="", cell="{}", header=True, before="", after=""):
    rows = [NAMES] * header + [
        [None if width is None else str(width).replace(".", decimal), *rest]
        for width, *rest in zip(WIDTHS, COUNTS, TOWNS, KINDS, strict=True)
    ]
    return "".join(
        before.format(number or "")
        + delimiter.join(cell.format(gap if value is None else value) for value in row)
        + f"{after}\n"
        for number, row in enumerate(rows)
    )


def as_file(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, **options):
    return read_table(as_file(content), TableOptions(**options))


def read_for(kinds, content, names=None, target=None, **options):
    return read_features(
        as_file(content), kinds, TableOptions(**options), fitted_names=names, fitted_target=target
    )


def lists(table):
    """The features as lists, with None for every missing cell."""
    return [
        [None if isinstance(value, float) and np.isnan(value) else value for value in column]
        for column in map(np.ndarray.tolist, table.columns.values())
    ]


def notes(table):
    return "\n".join(table.notes)
