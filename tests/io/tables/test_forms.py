"""Every everyday way to save a table gives the same table."""

import gzip
import io
import re
import sys
import unicodedata

import numpy as np
import pytest

from ensembles.io.tables import read_table
from tests.io.tables.forms import (
    COUNTS,
    KINDS,
    NAMES,
    TOWNS,
    WIDTHS,
    as_file,
    lists,
    notes,
    read,
    written,
)

CLEAN = written()
HEADER, BODY = CLEAN.split("\n", 1)
CELL_FORMS = {
    "clean": {},
    "semicolons": {"delimiter": ";"},
    "tabs": {"delimiter": "\t"},
    "bars": {"delimiter": " | "},
    "aligned": {"delimiter": " ", "cell": "{:>9}", "gap": "?"},
    "decimal commas": {"delimiter": ";", "decimal": ","},
    "decimal commas, tabs": {"delimiter": "\t", "decimal": ",", "gap": "NA"},
    "decimal commas, spaces": {"delimiter": " ", "decimal": ",", "gap": "NA"},
    "decimal commas, quoted": {"decimal": ",", "cell": '"{}"'},
    "quoted": {"cell": '"{}"'},
    "quoted, padded": {"cell": ' "{}" '},
    "quoted, spaces": {"delimiter": " ", "cell": '"{}"'},
    "padded": {"cell": "  {} "},
    "no-break spaces": {"cell": "\xa0{}"},
    "trailing delimiter": {"after": ","},
    **{f"gap {gap}": {"gap": gap} for gap in ["NA", "NaN", "?", "#N/A", "null", "n/a"]},
}
FILE_FORMS = {
    "aligned by tabs": re.sub(r"\t(?=\d\t[KO])", "\t\t", written("\t", gap="?")),
    "BOM": CLEAN.encode("utf-8-sig"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n"]},
    "mixed line ends": CLEAN.replace("yes\n", "yes\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode("utf-8-sig")),
    "title": "Results, spring 2024\n\n" + CLEAN,
    "title one cell short": "Our spring results\n" + written(" ", gap="?"),
    "padded title": "Results,,,\nRows:,24,,\nBy:,the lab,,\n,,,\n" + CLEAN,
    "comments": f"# one, two, three, four, five\n{HEADER}\n# more\n{BODY}",
    "commented header": "# " + CLEAN,
    "Excel's hint": "sep=;\n" + written(";"),
    "empty rows": "\n\n" + CLEAN.replace("yes\n", "yes\n,,,\n  \n\n"),
    "ruled": f"{HEADER}\n---,---,---,---\n{BODY}",
    "fenced": f"```csv\n{CLEAN}```\n",
    "trailing delimiter in the header": f"{HEADER},\n{BODY}",
    "trailing delimiter in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "write.csv": written(before='"{}",', gap="NA"),
    "write.table": written(" ", before='"{}" ', gap="NA").removeprefix('"" '),
    "write.table unquoted": written(" ", before="{} ", gap="NA").lstrip(),
    "footer": CLEAN + "Source: survey 2020\n",
    "footer of several lines": CLEAN + "\nNotes\nSource: survey, 2020\n\n",
    "padded footer": CLEAN + ",,,\nSource: survey 2020,,,\n",
    "footer between spaces": written(" ", gap="?") + "Source: our survey 2020\n",
    "empty first column": written(before=","),
}


def assert_clean(table):
    assert lists(table) == [WIDTHS, COUNTS, TOWNS]
    assert table.labels.tolist() == KINDS
    assert table.missing_cells == 2


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", CELL_FORMS)
def test_forms_of_cells(form, header):
    table = read(written(**CELL_FORMS[form], header=header))
    assert_clean(table)
    assert list(table.names) == (NAMES if header else ["1", "2", "3", "4"])
    assert table.lines.tolist() == list(range(1 + header, 25 + header))


@pytest.mark.parametrize("form", FILE_FORMS)
def test_forms_of_files(form):
    table = read(FILE_FORMS[form])
    assert_clean(table)
    assert [*table.columns, table.target] == NAMES


@pytest.mark.parametrize("title", ["Results\n", "Results,,,\n", "# made, by, hand\n"])
def test_a_title_above_a_table_without_header(title):
    table = read(title + BODY)
    assert_clean(table)
    assert "skipped line 1" in notes(table)


def test_paths_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "plain").write_bytes(CLEAN.encode())
    assert_clean(read_table(tmp_path / "plain"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(as_file(gzip.compress(CLEAN.encode()))))
    assert_clean(read_table("-"))
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(
            ValueError, match=re.escape(f"{path}: ") + "(cannot be read|is a folder)"
        ):
            read_table(path)


def test_what_was_understood_comes_first():
    assert read(written(";", ",", "?").encode("cp1252"), encoding="cp1252").notes == (
        "read 24 rows and 3 features, with the target 'kind' "
        "(semicolon-separated, decimal comma, header, cp1252)",
        "text in column 'town'",
        "2 missing cells; '?' read as missing",
    )


def test_quoted_cells_keep_their_content_and_rows_their_lines():
    table = read('"a\nb",c,y\n"x, ""y""",1,p\n"two\nlines",2,q\n5" nail,3,p\n"Big" Joe,4,q\n')
    assert table.names == ("a\nb", "c", "y")
    assert lists(table)[0] == ['x, "y"', "two\nlines", '5" nail', '"Big" Joe']
    assert table.lines.tolist() == [3, 4, 6, 7]
    assert "past the end of line 4" in notes(table)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2,5", "1.000"], [1234.5, 2.5, 1000]),
        (["1,234.5", "2.5", "1,000"], [1234.5, 2.5, 1000]),
        (["1\xa0234,5", "−2,5", "1,5E+3"], [1234.5, -2.5, 1500]),
        (["+.5", "007", "1e-320"], [0.5, 7, 1e-320]),
        (["84%", "7,1 %", "", "-100%"], [0.84, 0.071, None, -1]),
        (["1"] * 40_000 + ["1,5"], [1] * 40_000 + [1.5]),
        (["None", "-", "3"], [None, None, 3]),
    ],
)
def test_spellings_of_numbers(cells, values):
    assert lists(read("x;y\n" + "".join(f"{cell};a\n" for cell in cells))) == [values]


def test_a_title_is_not_taken_for_a_header_above_row_names():
    assert read("My data\na b c\n1 2 x\n3 4 y\n").names == ("a", "b", "c")


def test_a_pandas_index_and_numbered_columns():
    assert lists(read(",0,1\n0,1.5,2\n1,2.5,3\n")) == [[1.5, 2.5]]


def test_tables_of_words_alone():
    body = "".join(f"{'yn'[i % 2]},{'yn'[i % 3 > 0]},{'ab'[i % 2]}\n" for i in range(12))
    assert read(body).n_rows == read("p,q,class\n" + body).n_rows == 12


def test_a_delimiter_inside_cells_does_not_mislead():
    assert read("tags,y\n" + "a;b;c,1\nd;e;f,2\n" * 9).names == ("tags", "y")
    assert read("1.5\t2\tclass 1\n2.5\t3\tclass 2\n").labels.tolist() == ["class 1", "class 2"]
    assert lists(read("1,5;2,5;1\n2,5;3,5;0\n")) == [[1.5, 2.5], [2.5, 3.5]]


def test_a_footer_is_reported_and_a_row_of_one_phrase_is_none():
    assert "skipped totals or a footer on line 26" in notes(read(FILE_FORMS["footer"]))
    table = read("name,x,y\nthe old mill,1,a\nthe new mill,2,b\nthe last mill,,\n")
    assert "footer" not in notes(table) and "without a target, on line 4" in notes(table)


@pytest.mark.parametrize("header", ["when,y\n", ""])
def test_iso_dates_are_dates(header):
    cells = ["2024-02-29", "2024-03", "NA", "2024-03-01 10:30", "2024-03-01T10:30:00.5+02:00"]
    table = read(header + "".join(f"{cell},a\n" for cell in cells))
    expected = ["2024-02-29", "2024-03-01", "NaT", "2024-03-01T10:30", "2024-03-01T08:30:00.5"]
    np.testing.assert_array_equal(*table.columns.values(), np.array(expected, "datetime64[us]"))
    assert list(table.kinds.values()) == ["date"] and table.missing_cells == 1


def test_seasons_are_no_months():
    assert read("x,y\n2010-11,a\n2011-12,b\n2012-13,a\n").kinds == {"x": "text"}
