"""Workbooks and Parquet files keep their types, and else give what CSV gives."""

import datetime
import io
import sys
import zipfile
from pathlib import Path

import pytest

from ensembles.io.tables import read_table
from tests.io.tables.forms import (
    COUNTS,
    KINDS,
    NAMES,
    TOWNS,
    WIDTHS,
    lists,
    notes,
    read,
    read_for,
    written,
)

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
    ("content", "module", "package"),
    [
        (workbook(data=ROWS), "python_calamine", "python-calamine"),
        (parquet(ROWS), "pyarrow", "pyarrow"),
    ],
    ids=["workbook", "parquet"],
)
def test_damage_and_a_lacking_extra_are_named(content, module, package, monkeypatch):
    with pytest.raises(ValueError, match="damaged"):
        read(content[:-40])
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {package}$"):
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


PRICES = [1.125 + k / 4 for k in range(12)]


@pytest.mark.parametrize("save", [parquet, lambda rows: workbook(data=rows)])
@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}])
def test_a_stored_target_is_not_read_by_the_mark_of_text(save, options):
    rows = [["size", "price"], *([f"{k},5", price] for k, price in enumerate(PRICES))]
    table = read(save(rows), **options)
    assert table.target_values().tolist() == PRICES and lists(table)[0][:2] == [0.5, 1.5]


@pytest.mark.parametrize(
    ("stored", "text", "value"),
    [
        (PRICES, "2,5", 2.5),
        (PRICES, "$2.50", 2.5),
        ([0.125, 0.5], "2,5%", 0.025),
        (
            [datetime.datetime(2020, 1, 2), datetime.datetime(2020, 1, 20)],
            "13/01/2020",
            datetime.datetime(2020, 1, 13),
        ),
        (
            [datetime.timedelta(hours=-30), datetime.timedelta(3)],
            "26:00:00",
            datetime.timedelta(hours=26),
        ),
    ],
)
def test_stored_cells_keep_their_values_beside_text(stored, text, value):
    content = workbook(data=[["x", "y"], *([cell, "a"] for cell in [*stored, text])])
    table = read(content)
    assert lists(table) == [[*stored, value]]
    assert lists(read_for(table.kinds, content)) == lists(table)


def test_dates_that_a_spreadsheet_has_swapped_are_refused():
    cells = [datetime.datetime(2020, 2, 1), "13/01/2020"] * 3
    with pytest.raises(ValueError, match="swaps day and month"):
        read(workbook(data=[["x", "y"], *([cell, "a"] for cell in cells)]))


def test_a_duration_out_of_range_is_named():
    def spoil(book, sheet):
        sheet["B5"], sheet["B5"].number_format = 1e12, "[h]:mm:ss"

    with pytest.raises(ValueError, match=r"line 5.* out of range"):
        read(edited(ROWS, spoil))


def test_a_far_cell_is_passed_over_or_named():
    table = read(edited(ROWS, lambda book, sheet: sheet.cell(50_000, 30, "note")))
    assert lists(table) == lists(read(written()))
    with pytest.raises(ValueError, match="column AD and row 1,048,576 but is nearly empty"):
        read(edited(ROWS, lambda book, sheet: sheet.cell(2**20, 30, "note")))

    def only_formatted(book, sheet):
        sheet.cell(2**20, 30).number_format = "0.00"

    assert lists(read(edited(ROWS, only_formatted))) == lists(read(written()))


def test_stored_long_codes_stay_apart():
    codes = [9100000000000000001 + k // 3 for k in range(12)]
    frame = pandas.DataFrame({"a": codes, "b": pandas.array([None, *codes[1:]], "Int64"), "y": 1})
    texts = list(map(str, codes))
    assert lists(read(frame.to_parquet())) == [texts, [None, *texts[1:]]]


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (1, 1.5, [1, 1.5]),
        (None, "a", [None, "a"]),
        (
            datetime.date(2024, 1, 2),
            datetime.datetime(2024, 1, 3, 17),
            [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 3, 17)],
        ),
        (1, "a", None),
    ],
)
def test_parts_are_joined_in_a_type_that_holds_them_all(tmp_path, first, second, both):
    for k, cell in enumerate([first, second]):
        pandas.DataFrame({"a": [cell], "y": [k]}).to_parquet(tmp_path / f"{k}.parquet")
    if both is None:
        with pytest.raises(ValueError, match="column 'a' has the types"):
            read_table(tmp_path)
    else:
        assert lists(read_table(tmp_path)) == [both]


@pytest.mark.parametrize("keys", [["01", "02", "1"], [0.5, 1.125, 2.0], [False, True], [-1, 7]])
def test_a_folders_keys_are_what_the_frame_had(tmp_path, keys):
    pandas.DataFrame({"key": keys, "y": 1.5}).to_parquet(tmp_path, partition_cols=["key"])
    assert lists(read_table(tmp_path)) == [keys]


@pytest.mark.parametrize("unit", ["Y", "Y-JUN", "Q-FEB", "M", "W", "W-WED", "2D", "h", "min", "s"])
def test_periods_are_the_moments_at_which_they_start(unit):
    periods = pandas.period_range("1969-12-01", periods=9, freq=unit).insert(3, pandas.NaT)
    found = read(pandas.DataFrame({"a": periods, "y": 1}).to_parquet()).columns["a"]
    assert found.astype("M8[s]").tolist() == periods.start_time.to_numpy("M8[s]").tolist()
