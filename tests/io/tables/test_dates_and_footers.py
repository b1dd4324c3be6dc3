"""Dates in people's spellings, and the rows under a table that are no data."""

import datetime

import pytest

from tests.io.tables.forms import lists, notes, read, written

DAYS = [datetime.datetime(2021, 1, 13) + datetime.timedelta(11 * i) for i in range(30)]


def with_days(cells):
    return "x;day;y\n" + "".join(f"1;{cell};a\n" for cell in cells)


@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S"])
@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y-%m-%d",
    ],
)
def test_spellings_of_dates(form, clock):
    days = [day + datetime.timedelta(minutes=47 * i * bool(clock)) for i, day in enumerate(DAYS)]
    cells = [day.strftime(form + clock) for day in days]
    assert lists(read(with_days([*cells, "n/a"])))[1] == [*days, None]


def test_day_and_month_are_asked_only_where_they_could_be_swapped():
    content = with_days(["1/2/2024", "3/2/2024"])
    with pytest.raises(ValueError, match=r"line 2, column 'day'.*--day-first or --month-first"):
        read(content)
    assert [day.month for day in lists(read(content, day_first=True))[1]] == [2, 2]
    assert [day.month for day in lists(read(content, day_first=False))[1]] == [1, 3]
    assert read(with_days(["1/1/2024", "2/2/2024"])).kinds["day"] == "date"


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["13/01/2021", "14/01/2021", "01/15/2021"], {}, "line 4.*is not a date like 13/01/2021"),
        (["13/01/2021", "14/01/2021", "31/02/2021"], {}, "line 4.*is not a date"),
        (["13/01/2021", "14/01/2021"], {"day_first": False}, "line 2.*is not a date"),
        (["13/01/55", "14/01/85"], {}, "may be in 2055 or in 1955"),
        ([f"{day} Okt 2021" for day in range(1, 20)], {}, "dates that cannot be read"),
    ],
)
def test_dates_in_doubt_are_refused(cells, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(with_days(cells), **options)


def test_money_is_a_number_in_one_currency():
    assert lists(read(with_days(["$1,200.50", "-$3", "$ 4"])))[1] == [1200.5, -3, 4]
    assert lists(read(with_days(["1,5 €", "2 €"])))[1] == [1.5, 2]
    with pytest.raises(ValueError, match=r"line 3.*mixes money"):
        read(with_days(["$1", "£2"]))


@pytest.mark.parametrize(
    "footer",
    [
        "Total,72,,\n",
        "TOTAL:,72,,\nAverage,3,,\n\nSource: us,,,\n",
        ",,,\nNotes,,,\n,in persons,,\n",
        ",,,\n,,see the annex,\n",
        ",,counted in May,\n",
    ],
)
def test_totals_and_notes_under_a_table_are_skipped_and_reported(footer):
    table = read(written() + footer)
    assert lists(table) == lists(read(written())) and "skipped totals or a footer" in notes(table)


SALES = "shop,staff,sold\n" + "".join(f"s{i % 3},{1 + i % 4},{i + 0.5}\n" for i in range(12))


@pytest.mark.parametrize("label", ["Total", "Итого", ""])
def test_a_row_of_sums_is_skipped_whatever_it_is_called(label):
    table = read(SALES + f"{label},30,72\n")
    assert table.n_rows == len(table.target_values()) == 12 and "on line 14" in notes(table)


def test_a_subtotal_is_refused_and_a_category_called_total_is_kept():
    with pytest.raises(ValueError, match="line 14 holds a subtotal"):
        read(SALES + "Subtotal,30,72\ns1,2,3\n")
    assert read("loss,y\n" + "partial,1.5\ntotal,9.5\n" * 5).n_rows == 10
    assert read("grade,y\n" + "good,1\n" * 30 + "average,2\n" * 3).n_rows == 33


def test_signs_are_grades_where_the_table_uses_them():
    assert read("stain,grade\n" + "---,+++\nweak,---\n---,---\n---,+\n" * 5).n_rows == 20
    assert read("stain,grade\n---,---\n" + "weak,+\nstrong,++\n" * 5).n_rows == 10


def test_column_numbers_are_a_header_unless_they_could_be_data():
    assert read("0,1,2\n" + "10,1,0\n11,3,1\n" * 3).names == ("0", "1", "2")
    with pytest.raises(ValueError, match="--header or --no-header"):
        read("0,1,2\n" + "0,0,2\n1,1,0\n" * 3)
