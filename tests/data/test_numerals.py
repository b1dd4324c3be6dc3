"""The quick look at a number's decimal mark, beside reading it with either mark."""

from itertools import product

from ensembles.data.numerals import SURE_DECIMAL, to_number


def test_a_sure_decimal_is_a_number_with_its_own_mark_alone():
    digits = ["", "0", "7", "00", "12", "012", "123", "1234", "12345", "1,23", "123.456", "5e1"]
    cells = map("".join, product(["", "-"], digits, ".,", digits))
    sure = {match[0]: match[1] for match in map(SURE_DECIMAL.fullmatch, cells) if match}
    assert {"0.123", "-12,12", "1234.123", "7.1234"} <= sure.keys()
    for cell, mark in sure.items():
        assert [one for one in ".," if to_number(cell, one)[0] is not None] == [mark], cell
