"""Tell the cells that hold a value from those that hold a word or nothing."""

from collections.abc import Iterable, Sequence

from ...data.dates import looks_like_date
from ...data.numerals import is_number
from ...data.text import MISSING_AMONG_NUMBERS, MISSING_ANYWHERE, clean


def is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


class MissingWords:
    """Which clean cells are missing. A file with types needs no word for that among words."""

    def __init__(self, given: Sequence[str] | None, has_types: bool = False) -> None:
        self.given = None if given is None else frozenset(map(clean, given))
        usual = frozenset({""}) if has_types else MISSING_ANYWHERE
        self.among_words = usual if self.given is None else self.given | {""}

    def among_numbers(self, cell: str) -> bool:
        return cell in self.among_words or cell.lower() in MISSING_AMONG_NUMBERS

    def mostly_values(self, cells: Iterable[str]) -> bool:
        """Tell whether some of the clean cells are numbers or dates, and no more are words."""
        votes = [is_value(cell) for cell in cells if not self.among_numbers(cell)]
        return any(votes) and 2 * sum(votes) >= len(votes)
