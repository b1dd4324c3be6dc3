"""Money, units, long codes, years, and tables that were joined."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import ensembles as en
from ensembles.io.tables import read_for_model
from tests.io.tables.forms import as_file, lists, notes, read, written

AMOUNTS = [5.25 + 70.5 * k for k in range(30)]


def with_cells(cells):
    return "x;value;y\n" + "".join(f"{k % 3};{cell};{k % 2}\n" for k, cell in enumerate(cells))


def column(cells, **options):
    return lists(read(with_cells(cells), **options))[1]


@pytest.mark.parametrize(
    "form", ["R$ {}", "US${}", "₹{}", "{} ₽", "CHF {}", "{} EUR", "Rs. {}", "RM{}", "{} zł", "{}kg"]
)
@pytest.mark.parametrize("marks", [".,", ",."])
def test_any_one_unit_may_stand_beside_the_numbers(form, marks):
    cells = [form.format(f"{a:,.2f}".translate(str.maketrans(".,", marks))) for a in AMOUNTS]
    assert column(cells) == AMOUNTS
    as_target = read("x;y\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert as_target.target_values().tolist() == AMOUNTS


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(5.00)", "5.50-", "(1,200)", "2,40,500.00", "5.-"], [-5, -5.5, -1200, 240500, 5]),
        (["$ (5.00)", "($6.00)", " $-  ", "-$1", "$-2", "$3.00-"], [-5, -6, 0, -1, -2, -3]),
        (["(5,00 €)", "5,50- €", "– €", "5,- €"], [-5, -5.5, 0, 5]),
        (["CHF 1'200.50", "CHF -", "CHF -3.00", "CHF 5.–"], [1200.5, 0, -3, 5]),
        (["(5%)", "2.5%"], [-0.05, 0.025]),
        (["1.5", "#DIV/0!", "#VALUE!", "#REF!"], [1.5, None, None, None]),
    ],
)
def test_amounts_as_accountants_write_them(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize("form", ["Room {}", "INV {}", "A{}.1", "0{} B"])
def test_names_with_numbers_in_them_stay_names(form):
    cells = [form.format(10 + k // 2) for k in range(40)]
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"CHF {a}" for a in AMOUNTS] + ["EUR 5.00"], "line 32.*no number in CHF"),
        ([f"{('CHF', 'EUR')[k % 2]} {a}" for k, a in enumerate(AMOUNTS)], "cannot be read"),
        (["1", "2", "2-", "3"], "line 4.*'2-' is not a number"),  # a grade, perhaps
    ],
)
def test_amounts_in_doubt_are_refused(cells, cause):
    with pytest.raises(ValueError, match=cause):
        column(cells)


def fitted(cells, **options):
    table = read(with_cells(cells), **options)
    return en.DecisionTreeClassifier().fit(table.columns, table.labels)


def for_model(model, cell):
    return read_for_model(as_file(f"x;value\n1;{cell}\n"), model).columns["value"].tolist()


@pytest.mark.parametrize("unit", ["$", "CHF "])
def test_new_rows_have_the_unit_of_the_fit_or_none(unit):
    model = fitted([f"{unit}{a}" for a in AMOUNTS])
    assert for_model(model, f"{unit}7") == for_model(model, "7") == [7]
    with pytest.raises(ValueError, match=f"no number in .?{unit[1:-1]}"):
        for_model(model, "€7")


@pytest.mark.parametrize("n_short", [0, 700])
def test_long_codes_stay_apart_wherever_they_start(n_short):
    codes = ["12"] * n_short + [str(9100000000000000001 + k // 4) for k in range(60)]
    assert column(codes) == codes
    assert for_model(fitted(codes), codes[-1]) == codes[-1:]


def test_nanoseconds_stay_numbers():
    stamps = [1_700_000_000_000_000_000 + 10**9 * k * k for k in range(60)]
    stamps[1] = stamps[0] + 1
    assert column(stamps[::-1]) == list(map(float, stamps[::-1]))


def days(first, step, n):
    return [dt.datetime(*first) + dt.timedelta(step * k) for k in range(n)]


MONTHLY = [dt.datetime(2001 + k // 12, 1 + k % 12, 1) for k in range(12 * 30)]


@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M"])
@pytest.mark.parametrize(
    "truth",
    [days((2024, 1, 1), 1, 90), days((1995, 5, 5), 97, 90), days((2023, 11, 20), 1, 1), MONTHLY],
)
def test_a_year_of_two_digits_that_may_come_first_is_asked_about(form, truth):
    cells = [day.strftime(form) for day in truth]
    with pytest.raises(ValueError, match="--year-first"):
        column(cells)
    assert column(cells, year_first=True) == truth


def test_the_fit_settles_where_the_year_is():
    truth = days((2024, 1, 1), 1, 90)
    first = fitted([f"{day:%y-%m-%d}" for day in truth], year_first=True)
    assert for_model(first, "23-11-20") == [dt.datetime(2023, 11, 20)]
    for form in "%d-%m-%y", "%d-%m-%Y":
        last = fitted([day.strftime(form) for day in truth])
        assert for_model(last, "23-11-20") == [dt.datetime(2020, 11, 23)]


def test_a_named_month_is_asked_about_only_where_the_year_seems_first():
    assert column(["23-Nov-20", "24-Nov-20"]) == days((2020, 11, 23), 1, 2)
    with pytest.raises(ValueError, match="--year-first"):
        column([f"{day:%y-%b-%d}" for day in days((2024, 1, 1), 1, 90)])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1960-64", "1965-69", "1970-79"], "text"),
        (["2009-10", "2010-11", "2011-12"], "text"),
        (["1999-00", "2011-12", "2012-13"], "text"),
        (["2001-05", "2006-10"], "text"),
        (["2005-06", "2005-07", "2005-08"], "date"),
        (["2011-12", "2012-01"], "date"),
        (["2001-12", "2002-12", "2003-12"], "date"),
    ],
)
def test_spans_of_years_are_categories_unless_they_show_themselves_months(cells, kind):
    assert read(with_cells(cells * 2)).kinds["value"] == kind
    model = en.DecisionTreeClassifier().fit(pd.DataFrame({"value": cells}), np.arange(len(cells)))
    assert bool(model.categories_[0]) == (kind == "text")


@pytest.mark.parametrize(
    "between", ["", "\n", ",,,\nSouth,,,\n", "Total,72,,\n\nSouth\n", "\ufeff"]
)
@pytest.mark.parametrize("n_parts", [2, 400])
def test_files_that_were_joined_are_one_table(between, n_parts):
    table, whole = read(between.join([written()] * n_parts)), read(written())
    assert lists(table) == [values * n_parts for values in lists(whole)]
    assert table.labels.tolist() == whole.labels.tolist() * n_parts
    assert "skipped a repeated header" in notes(table)


def test_a_header_among_words_is_skipped_unless_it_could_be_data():
    assert read("a,b\n" + "p,q\n" * 9 + "A, b\n" + "p,r\n" * 9, header=True).n_rows == 18
    assert read("a,b\n" + "a,a\na,b\nb,b\n" * 5, header=True).n_rows == 15


@pytest.mark.parametrize(
    "content",
    [
        written() + "\n" + written().replace("width,count,town,kind", "size,n,place,sort"),
        written() + written().replace("width,count", "count,width"),
        written() + "\nname,age\nAnn,3\nBo,4\n",
        "a,b\n" + "p,q\np,r\n" * 9 + "\nc,d\n" + "p,q\n" * 9,
    ],
)
def test_a_second_table_is_named(content):
    with pytest.raises(ValueError, match="header of a second table"):
        read(content)
