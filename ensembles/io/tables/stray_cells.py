"""Refusing a sheet that one far cell makes huge, before calamine gives memory to all of it."""

import re
import zipfile
import zlib
from collections.abc import Collection
from xml.etree import ElementTree

from ...base.wording import quoted

_SMALL_AREA = 4_000_000  # cells, of 32 bytes each in calamine
_CELLS_PER_BYTE = 2  # of a sheet's XML; with more, under one cell in fifty is filled
_MOST_BYTES = 1 << 26
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]{0,99}>\s*<[vif]')


def refuse_stray_cells(archive: zipfile.ZipFile, names: Collection[str]) -> None:
    """Look at these sheets of an .xlsx file. Whatever else is wrong with it, calamine reports."""
    try:
        for name, path in _sheets(archive).items():
            if name in names and (corner := _far_corner(archive, path)):
                raise ValueError(
                    f"the sheet {quoted(name)} reaches to {corner} but is nearly empty; delete "
                    "the stray cells that lie far from the table"
                )
    except (KeyError, ElementTree.ParseError, zipfile.BadZipFile, zlib.error, RuntimeError):
        return


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the path of each sheet in the archive, by its name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    paths = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        paths[sheet.get("name", "")] = "xl/" + targets[link].removeprefix("/xl/")
    return paths


def _far_corner(archive: zipfile.ZipFile, path: str) -> str | None:
    size = archive.getinfo(path).file_size
    most = max(_SMALL_AREA, _CELLS_PER_BYTE * size)
    with archive.open(path) as content:
        start = content.read(4096)
        claimed = _DIMENSION.search(start)
        if not claimed or _area(claimed[1], int(claimed[2])) <= most or size > _MOST_BYTES:
            return None
        cells = _FILLED_CELL.findall(start + content.read())  # the claim counts formatted ones too
    column = max((letters for letters, _ in cells), key=lambda one: (len(one), one), default=b"A")
    row = max((int(digits) for _, digits in cells), default=1)
    return f"column {column.decode()} and row {row:,}" if _area(column, row) > most else None


def _area(column: bytes, row: int) -> int:
    return row * sum((letter - ord("@")) * 26**k for k, letter in enumerate(reversed(column)))
