"""Naming columns, and finding those that a user or a model asks for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .cells import normalized
from .rows import Row
from .wording import counted, listed, quoted

ROW_NAMES = "(row names)"


def loosely(name: str) -> str:
    """What is left of a name or label when case and spacing do not count."""
    return " ".join(normalized("NFKC", name).casefold().split())


def header_names(cells: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Distinct names for a header's cells, and notes on those that had to change."""
    written = set(cells)
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    renamed = []
    for number, cell in enumerate(cells, 1):
        name = base = cell or (ROW_NAMES if number == 1 else str(number))
        while name in names or (name != cell and name in written):
            copies[base] += 1
            name = f"{base}.{copies[base] + 1}"
        names[name] = None
        if name != base:
            renamed.append(name)
    notes = [f"repeated column names became {listed(renamed)}"] if renamed else []
    return tuple(names), notes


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

    @property
    def is_numbered(self) -> bool:
        """Whether the names are only the positions in a file without a header."""
        if self.file_names is not None:
            return all(name == str(number) for number, name in enumerate(self.file_names, 1))
        return all(name.isdecimal() and len(name) < 9 and int(name) > 0 for name in self.kinds)

    def find_header(self, rows: list[Row]) -> int | None:
        """The index of the first row that names most of the features."""
        if self.is_numbered:
            return None
        wanted = set(map(loosely, self.kinds))
        # Names that are numbers can turn up in data, so then all must be there.
        needed = len(wanted) if all(map(str.isdecimal, wanted)) else len(wanted) // 2 + 1
        for index, row in enumerate(rows):
            found = wanted.intersection(loosely(cell.removeprefix("# ")) for cell in row.cells)
            if len(found) >= needed:
                return index
        return None

    def positions(self, width: int) -> dict[str, int] | None:
        """Where the features stand in a file of this width, if only the order can tell."""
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
        return None

    def bare_width(self, extent: int, n_cells: int) -> int:
        """The width without a header, where empty last cells may be missing values or nothing."""
        widths = range(n_cells, max(extent, n_cells - 50) - 1, -1)
        return next((width for width in widths if self.positions(width)), extent)

    def number_positions(self, width: int) -> list[int]:
        positions = self.positions(width) or {}
        return [index for name, index in positions.items() if self.kinds[name] == "number"]

    def locate(self, names: Sequence[str], has_header: bool) -> tuple[dict[str, int], list[str]]:
        """Each feature's column in a file with these names, and notes on how they were found."""
        # A header of 0, 1, 2 counts from 0, so its "1" is not the model's first column.
        if has_header and not (self.is_numbered and "0" in names):
            finder = ColumnFinder(names)
            found = {name: finder.by_name(name) for name in self.kinds}
            claims = Counter(found.values())
            places = {
                name: index
                for name, index in found.items()
                if index is not None and (claims[index] == 1 or names[index] == name)
            }
            if len(places) == len(found):
                self._refuse_repeats(names)
                return places, []
            if not self.is_numbered:
                lacking = [name for name in found if name not in places]
                raise ValueError(
                    f"lacks {counted(len(lacking), 'column')} that the model needs: "
                    f"{listed(lacking, 20)}; its header has {listed(names, 20)}"
                )
        positions = self.positions(len(names))
        if positions is None:
            raise ValueError(
                f"has {counted(len(names), 'column')} and no header that names the model's "
                f"{counted(len(self.kinds), 'feature')} ({listed(self.kinds)}); "
                "give just those in that order, or add a header"
            )
        numbers = listed((index + 1 for index in positions.values()), 20)
        return positions, [f"matched the model's features by position, to columns {numbers}"]

    def _refuse_repeats(self, names: Sequence[str]) -> None:
        unknown = set(names).difference(self.file_names or (), self.kinds)
        for name in self.kinds:
            if f"{name}.2" in unknown:
                raise ValueError(f"has two columns for the feature {quoted(name)}; rename one")
