"""Workbooks and Parquet files keep their types, and else give what CSV gives."""

import datetime
import io
import sys
import zipfile
from pathlib import Path

import pytest

from ensembles.io.tables import read_table
from tests.io.tables.forms import COUNTS, KINDS, NAMES, TOWNS, WIDTHS, lists, notes, read, written

openpyxl = pytest.importorskip("openpyxl")
pandas = pytest.importorskip("pandas")
pytest.importorskip("python_calamine")
pytest.importorskip("pyarrow")

ROWS = [NAMES, *map(list, zip(WIDTHS, COUNTS, TOWNS, KINDS, strict=True))]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(rows):
    return pandas.DataFrame(rows[1:], columns=rows[0]).to_parquet()


@pytest.mark.parametrize(
    "content",
    [
        lambda: workbook(data=ROWS),
        lambda: workbook(data=[[], [], *ROWS]),
        lambda: workbook(data=[["Results"], [], *ROWS[:5], [], *ROWS[5:], ["Source: us"]]),
        lambda: workbook(data=[[None, None, *row] for row in ROWS]),
        lambda: parquet(ROWS),
        lambda: pandas.DataFrame(ROWS[1:], list("abcdefghijklmnopqrstuvwx"), NAMES).to_parquet(),
    ],
)
def test_the_same_as_csv(content):
    table, plain = read(content()), read(written())
    assert lists(table) == lists(plain) and table.kinds == plain.kinds
    assert (table.target, table.labels.tolist()) == ("kind", KINDS)


@pytest.mark.parametrize("save", [parquet, lambda rows: workbook(data=[["Made", 2024], *rows])])
def test_text_dates_and_numbers_keep_their_types(save):
    moments = [datetime.datetime(2024, 2, 29), datetime.datetime(2024, 3, 1, 10, 30)]
    rows = [["zip", "when", "x", "y"], ["007", moments[0], 1.234, 1], ["1e3", moments[1], 1 / 4, 2]]
    table = read(save(rows))
    assert lists(table) == [["007", "1e3"], moments, [1.234, 0.25]]
    assert table.labels.tolist() == ["1", "2"]


def test_text_stored_as_bytes():
    table = read(parquet([["a", "b", "y"], ["Köln".encode(), "p\rq", 1], [b"Oslo", "p\r\nq", 2]]))
    assert lists(table) == [["Köln", "Oslo"], ["p\rq", "p\r\nq"]]


def test_lines_are_the_rows_of_the_sheet():
    table = read(workbook(data=[[], [], *ROWS]))
    assert table.lines[0] == 4 and "workbook" in notes(table)


def test_several_sheets_need_a_choice():
    content = workbook(old=ROWS[:9], new=ROWS)
    with pytest.raises(ValueError, match="'old', 'new'; choose one with --sheet"):
        read(content)
    assert read(content, sheet="old").n_rows == 8
    with pytest.raises(ValueError, match="no sheet 'nwe'"):
        read(content, sheet="nwe")
    with pytest.raises(ValueError, match="is no workbook"):
        read(written(), sheet="old")


@pytest.mark.parametrize(
    ("content", "module", "extra"),
    [(workbook(data=ROWS), "python_calamine", "excel"), (parquet(ROWS), "pyarrow", "parquet")],
    ids=["workbook", "parquet"],
)
def test_damage_and_a_lacking_extra_are_named(content, module, extra, monkeypatch):
    with pytest.raises(ValueError, match="damaged"):
        read(content[:-40])
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install 'theta-ensembles\[{extra}\]'"):
        read(content)


def edited(rows, edit):
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(data=rows))), io.BytesIO()
    edit(book, book["data"])
    book.save(file)
    return file.getvalue()


def test_merged_cells_fill_their_rows_and_a_merged_title_stays_a_title():
    rows = [
        ["Sales"],
        ["shop", "a", "b", "y"],
        *([f"s{i // 3}", i % 2, i % 2, i] for i in range(9)),
    ]

    def merge(book, sheet):
        for cells in "A1:D1", "A3:A5", "A6:A8", "A9:A11", "B4:C4":
            sheet.merge_cells(cells)

    table = read(edited(rows, merge))
    assert table.names == ("shop", "a", "b", "y")
    assert lists(table) == lists(read(workbook(data=rows)))


def test_hidden_sheets_charts_and_a_summary_beside_the_table_are_passed_over():
    def clutter(book, sheet):
        hidden, chart = book.create_sheet("lookup"), openpyxl.chart.BarChart()
        hidden.append(["a", 1])
        hidden.sheet_state = "hidden"
        chart.add_data(openpyxl.chart.Reference(sheet, 1, 1, 1, 5))
        book.create_chartsheet("picture").add_chart(chart)
        sheet["F2"], sheet["G2"] = "Mean width", 4.2

    table = read(edited(ROWS, clutter))
    assert lists(table) == lists(read(written())) and table.target == "kind"
    assert "sheets 'lookup', 'picture'" in notes(table) and "beside the table" in notes(table)


@pytest.mark.parametrize("save", [parquet, lambda rows: workbook(data=rows)])
def test_stored_words_durations_and_times_keep_their_meaning(save):
    waits = [datetime.timedelta(hours=30), datetime.timedelta(days=2, seconds=5)]
    clock = [datetime.time(9, 30), datetime.time(17, 5, 1)]
    rows = zip(["NA", "EU"], ["12", "1.5"], waits, clock, ["NA", "x"], strict=True)
    table = read(save([["region", "n", "wait", "at", "y"], *map(list, rows)]))
    assert list(table.kinds.values()) == ["text", "number", "duration", "time"]
    assert [list(column) for column in table.columns.values()] == [
        ["NA", "EU"],
        [12, 1.5],
        waits,
        clock,
    ]
    assert table.labels.tolist() == ["NA", "x"]


def test_words_among_a_sheets_numbers_are_missing_or_named():
    rows = [["x", "y"], [1.5, "a"], ["n/a", "b"], [2.5, "a"], [3.5, "b"]]
    assert lists(read(workbook(data=rows))) == [[1.5, None, 2.5, 3.5]]
    for odd in "oops", datetime.date(2024, 1, 1):
        with pytest.raises(ValueError, match="line 6, column 'x'"):
            read(workbook(data=[*rows, [odd, "a"]]))


def test_lists_are_refused_by_name_unless_dropped():
    content = parquet([["tags", "x", "y"], [[1, 2], 1.0, "a"], [[3], 2.0, "b"]])
    with pytest.raises(ValueError, match="column 'tags' holds lists"):
        read(content)
    assert lists(read(content, drop="tags")) == [[1, 2]]


def test_a_folder_of_parts(tmp_path):
    frame = pandas.DataFrame({"year": [2020, 2020, 2021], "x": [1.5, 2.5, 3.5], "y": list("aba")})
    frame.to_parquet(tmp_path / "t", partition_cols=["year"])
    table = read_table(tmp_path / "t")
    assert lists(table) == [[2020, 2020, 2021], [1.5, 2.5, 3.5]] and table.target == "y"
    frame[["x"]].to_parquet(tmp_path / "t/year=2021/other.parquet")
    with pytest.raises(ValueError, match="different columns"):
        read_table(tmp_path / "t")


def test_an_open_document_sheet_gives_what_a_workbook_gives():
    # Saved by LibreOffice. The table starts at C4, with a merged title, shops and D6:E6.
    content = Path(__file__).with_name("merged.ods").read_bytes()
    rows = [["shop", "a", "b", "y"], *([f"s{i // 3}", i % 2, i % 2, i] for i in range(9))]
    assert lists(read(content, sheet="data")) == lists(read(workbook(data=rows)))
    assert lists(read(content, sheet="other"))[0] == ["a", "a", "b"]


def test_an_open_document_duration_may_exceed_a_day():
    def row(hours):
        time = f'office:value-type="time" office:time-value="PT{hours:02}H30M00S"'
        return f'<table:table-cell {time}/><table:table-cell office:value="{hours % 2}"/>'

    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [word.format("taken") + word.format("y"), *map(row, [4, 25, 30, 209])]
    lines = "".join(f"<table:table-row>{one}</table:table-row>" for one in rows)
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office", "text")
    )
    content = f'<table:table {names} table:name="t">{lines}</table:table>'
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    text = "taken,y\n04:30:00,0\n25:30:00,1\n30:30:00,0\n209:30:00,1\n"
    assert lists(read(file.getvalue())) == lists(read(text))
