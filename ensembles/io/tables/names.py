"""Naming columns, and finding those that a user or a model asks for."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ...base.wording import counted, listed, quoted
from ...data.text import MISSING_ANYWHERE, loosely
from .cells import is_value
from .rows import Row

ROW_NAMES = "(row names)"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|index|key|row|no|nr)\.?$|^id[\W_])|[a-z]I[Dd]$")


def header_names(header: Row, width: int, names_rows: bool) -> tuple[tuple[str, ...], list[str]]:
    """Return distinct names for the columns, and a note on those that had to change."""
    wanted = [cell or str(number) for number, cell in enumerate(header or [""] * width, 1)]
    if header and header[0] in ("", "Unnamed: 0") and names_rows:
        wanted[0] = ROW_NAMES
    written, copies = set(header), Counter[str]()
    names: dict[str, str] = {}
    for j, base in enumerate(wanted):
        name = base
        while name in names or (name in written and name != header[j]):
            copies[base] += 1
            name = f"{base}.{copies[base] + 1}"
        names[name] = base
    renamed = [name for name, base in names.items() if name != base]
    return tuple(names), [f"repeated column names became {listed(renamed)}"] if renamed else []


class ColumnFinder:
    """Looks a name up as written, or else regardless of case and spacing if that is unique."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._loose: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._loose.setdefault(loosely(name), []).append(index)

    def by_name(self, name: str) -> int | None:
        alike = self._loose.get(loosely(name), [])
        return self._exact.get(name, alike[0] if len(alike) == 1 else None)

    def by_name_or_number(self, column: str | int, flag: str) -> int:
        index = self.by_name(column) if isinstance(column, str) else None
        if index is not None:
            return index
        text = str(column)
        if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(self._names):
            return int(text) - 1
        raise ValueError(
            f"{flag} {quoted(text)} is no column; give a number from 1 to {len(self._names)} "
            f"or one of {listed(self._names, 20)}"
        )


@dataclass(frozen=True)
class Expected:
    """A model's features and, if known, the names and target of the file it was fitted on."""

    kinds: Mapping[str, str]
    file_names: Sequence[str] | None
    target: str | None
    categories: Mapping[str, Collection[str]]

    @property
    def is_numbered(self) -> bool:
        """Whether the names are only the positions in a file without a header."""
        if self.file_names is not None:
            return all(name == str(number) for number, name in enumerate(self.file_names, 1))
        return all(name.isdecimal() and len(name) < 9 and int(name) > 0 for name in self.kinds)

    @property
    def has_numbers_as_names(self) -> bool:
        return not self.is_numbered and any(map(is_value, self.kinds))

    def is_strange(self, row: Row, places: dict[str, int]) -> bool:
        """Tell if the row has words where categories belong, and the model knows none of them."""
        cells = {name: row[j] for name, j in places.items() if j < len(row)}
        known = [
            loosely(cells[name]) in map(loosely, categories)
            for name, categories in self.categories.items()
            if cells.get(name, "") not in MISSING_ANYWHERE
        ]
        return bool(known) and not any(known)

    def find_header(self, rows: list[Row]) -> int | None:
        """Return the index of the first row that names most of the features."""
        wanted = set(map(loosely, self.kinds))
        # Names that are numbers can turn up in data, so then all must be there.
        needed = len(wanted) if all(map(str.isdecimal, wanted)) else len(wanted) // 2 + 1
        for index, row in enumerate([] if self.is_numbered else rows):
            if len(wanted & {loosely(cell.removeprefix("# ")) for cell in row}) >= needed:
                return index
        return None

    def positions(self, width: int) -> dict[str, int]:
        """Return where the features stand in a file of this width, if the order alone can tell."""
        orders = [list(self.kinds)]
        if self.file_names is not None:
            for left_out in [(), (self.target,), (ROW_NAMES,), (self.target, ROW_NAMES)]:
                orders.append([name for name in self.file_names if name not in left_out])
        elif self.is_numbered and max(map(int, self.kinds)) <= width:
            orders.append([str(number) for number in range(1, width + 1)])
        for order in orders:
            place = {name: index for index, name in enumerate(order)}
            if len(order) == width and all(name in place for name in self.kinds):
                return {name: place[name] for name in self.kinds}
        return {}

    def bare_width(self, extent: int, n_cells: int) -> int:
        """The width without a header, where empty last cells may be missing values or nothing."""
        widths = range(n_cells, max(extent, n_cells - 50) - 1, -1)
        return next((width for width in widths if self.positions(width)), extent)

    def locate(self, names: Sequence[str], has_header: bool) -> tuple[dict[str, int], bool]:
        """Each feature's column in a file with these names, and whether it was found by name."""
        # A header of 0, 1, 2 counts from 0, so its "1" is not the model's first column.
        if has_header and not (self.is_numbered and "0" in names):
            found = dict(zip(self.kinds, map(ColumnFinder(names).by_name, self.kinds), strict=True))
            claims = Counter(found.values())
            places = {name: j for name, j in found.items() if j is not None}
            places = {name: j for name, j in places.items() if claims[j] == 1 or names[j] == name}
            unknown = set(names).difference(self.file_names or (), self.kinds)
            if twice := [name for name in places if f"{name}.2" in unknown]:
                raise ValueError(f"has two columns for the feature {quoted(twice[0])}; rename one")
            if not (lacking := [name for name in found if name not in places]):
                return places, True
            if not self.is_numbered:
                raise ValueError(
                    f"lacks {counted(len(lacking), 'column')} that the model needs: "
                    f"{listed(lacking, 20)}; its header has {listed(names, 20)}"
                )
        if places := self.positions(len(names)):
            return places, False
        raise ValueError(
            f"has {counted(len(names), 'column')} and no header that names the model's "
            f"{counted(len(self.kinds), 'feature')} ({listed(self.kinds)}); "
            "give just those in that order, or add a header"
        )
