"""Nothing is misread silently: a doubt is an error that names its flag, or a note."""

import gzip

import pytest

from ensembles.io.tables import TableOptions
from tests.io.tables.forms import lists, notes, read

ROWS = "".join(f"{i % 7}.5,{i % 3},{'ab'[i % 2]}\n" for i in range(30))
TABLE = "x,z,y\n" + ROWS


@pytest.mark.parametrize(
    ("content", "message", "flag", "first_value"),
    [
        (TABLE + "oops,1,a\n", "line 32, column 'x': 'oops'.*--missing", {"missing": "oops"}, 0.5),
        (TABLE + "1_0,1,a\n", "line 32, column 'x'.*--text", {"text": "x"}, "0.5"),
        (TABLE + "1e999,1,a\n", "is infinite.*--drop", {"drop": [1]}, 0),
        ("x,z,y\n" + ROWS * 900 + "oops,1,a\n", "line 27002, column 'x'", {"drop": "x"}, 0),
        ("x;y\n1,234;a\n5,678;b\n", "line 2.*--decimal", {"decimal": "comma"}, 1.234),
        ("x;y\n1,234;a\n5,678;b\n", "line 2.*--decimal", {"decimal": "point"}, 1234),
        ("x;y\n1.234;a\n5.678;b\n", "line 2.*--decimal", {"decimal": ","}, 1234),
        ("x;y\n" + "1;a\n" * 999 + "1.500;b\n", "line 1001.*--decimal", {"decimal": ","}, 1),
        ("x\ty\n950\ta\n1.200\tb\n12.500\ta\n", "line 3.*--decimal", {"decimal": ","}, 950),
        ("x|y\n1.200|a\n950|b\n", "line 2.*--decimal", {"decimal": ","}, 1200),
        ("x y\n1.200 a\n950 b\n", "line 2.*--decimal", {"decimal": "."}, 1.2),
        ("country,2000,2005,class\nc0,0.5,0.1,a\n", "line 1.*--header", {"header": True}, "c0"),
        ("2000,y\n" + "0.5,a\n" * 3, "line 1.*--header", {"header": True}, 0.5),
        ("400.5,410.25,y\n" + ROWS, "line 1.*--header", {"header": True}, 0.5),
        ("2024-01-01,2024-02-01,y\n" + ROWS, "line 1.*--header", {"header": True}, 0.5),
        ("id,a,y\n0,5,0,note\n1,6,1,more\n", "3 names for 4.*--row-names", {"row_names": True}, 5),
        ("p,a,y\n1,5,0,note\n2,6,1,more\n", "3 names for 4.*--row-names", {"row_names": True}, 5),
        ('"id","a","y"\n"u",5,0,1\n"v",6,1,0\n', "--row-names", {"row_names": True}, 5),
        ("x,y\n84%,a\n85,b\n", "line 3.*percentages.*--text", {"text": "x"}, "84%"),
        ("x,y\n2024-01-31,a\n2024-02-31,b\n", "line 3.*not a date", {"text": 1}, "2024-01-31"),
        ("2019,2020,y\n" + ROWS, "line 1.*--header", {"header": True}, 0.5),
        ("0,1\n" + "1.5,2.5\n" * 12, "line 1.*--no-header", {"header": False}, 0),
        ("1,2\n" + ROWS, "line 1 has 2 cells.*--skip-lines 1", {"skip_lines": 1}, 0.5),
        ("Our,own,data\n" + TABLE, "line 2.*--skip-lines 1", {"skip_lines": 1}, 0.5),
        ("x:y\n1:a\n2:b\n", "--delimiter", {"delimiter": ":"}, 1),
        ("x,y\n1,あ\n2,、\n".encode("shift_jis"), "--encoding", {"encoding": "sjis"}, 1),
        ("x,z,y\n1,3,\n2,3,\n", "--target", {"target": 2}, 1),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubt_names_the_flag_that_settles_it(content, message, flag, first_value):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert lists(read(content, **flag))[0][0] == first_value


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        (TABLE + "1,a\n", "line 32 has 2 cells where the header has 3"),
        (TABLE + "Source: survey\n" + ROWS, "line 32 has 1 cell"),
        (TABLE + "1.5\n", "line 32 has 1 cell"),
        (TABLE + "1,5,2,a\n", "line 32 has 4 cells"),
        ("x,z,y\ncm,kg,-\n" + ROWS, "line 2, column 'x': 'cm'"),
        (TABLE + '1,2,"a\n1,2,b\n', "line 32: a quote"),
        (TABLE + '1,2,"a\n1,2,"b"\n', "line 32: a quote"),
        (TABLE + "1,2,\0\n", "line 32 holds a NUL"),
        ("x;z;y\n1,5;1.5;a\n2,5;2.5;b\n", "--decimal"),
        ("x,y\n" + "".join(f"1,{i}.5\n" for i in range(30)) + "1,high\n", "line 32, column 'y'"),
        ("x,y\n1,é\n".encode() + b"2,\xe9\n", "is not UTF-8"),
        ('{"x": 1, "y": 2}\n' * 3, "is JSON"),
        ("a,b,y\n1,2,x,note\n3,4,y,\n5,6,x,\n", "line 1 has 3 cells"),
        ("x,z,y\n" + ROWS.replace(".", ","), "line 1 has 3 cells.*decimal commas"),
        ("x,z,y\noops,1,a\n" + ROWS, "line 2, column 'x'.*--drop$"),
        ('"x,y"\n"1,a"\n"2,b"\n', "quotes around its whole lines"),
        (b"PK\x03\x04rest", "workbook"),
        (gzip.compress(TABLE.encode())[:-9], "cut short"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_fault_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (TABLE + "1,1,A\n", "'a', 'A' differ only in case"),
        (TABLE + "1,1,a \n", "'a', 'a ' differ only in padding"),
        ("x,y\n1,1\n2,01\n", "'1', '01' are one number"),
        ("x,y\n5 kg,a\n7 kg,b\n", "'5 kg' are no plain numbers"),
        ("x,n,y\np,1,a\nq,1,a\n3,1,b\n", "mixes numbers with words"),
        (TABLE + "1,1,a.\n", "'a', 'a.' differ only"),
        (TABLE + "1,1,y\n", "line 32 may repeat the header"),
        ("p,q,y\n" + "+,+,a\n" * 9 + "---,---,---\n", "ruled lines on line 11"),
        ("x,x,y\n1,2,a\n", "became 'x.2'"),
        ("x,z,y\n1,,a\n2,,b\n", "every cell is missing in column 'z'"),
        (",x,y\n0,1,a\n0,2,b\n", "without a name, but kept unless given to --drop: column '1'"),
        ("x;y\n1.234,5;a\n", "'1.234,5' is 1234.5"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_is_pointed_out(content, note):
    assert note in notes(read(content))


@pytest.mark.parametrize("labels", [["-1", "+1", "01"], ["+", "-"], ["=1+1", "None", "Na"]])
def test_labels_stay_as_written(labels):
    assert read("x,y\n" + "".join(f"1,{label}\n" for label in labels)).labels.tolist() == labels


@pytest.mark.parametrize("other", ["EU", "7"])
def test_a_class_may_be_called_na(other):
    content = f"x,y\n1,{other}\nNA,{other}\n3,NA\n4,\n"
    table = read(content)
    assert table.lines.tolist() == [2, 3] and "on lines 4, 5" in notes(table)
    assert "if 'NA' is a class, give --missing ''" in notes(table)
    table = read(content, missing=[""])
    assert table.labels.tolist() == [other, other, "NA"]
    assert lists(table) == [[1, None, 3]]


def test_a_missing_code_is_matched_by_value():
    table = read("x,y\n-999,1.5\n-999.0,2\n3,-999.00\n4,5\n", missing=["-999"])
    assert lists(table) == [[None, None, 4]]
    assert table.target_values().tolist() == [1.5, 2, 5]


def test_choosing_columns():
    assert read(TABLE, target="X").target == read(TABLE, target="1").target == "x"
    assert read(TABLE, drop=["y"]).target_is_numeric
    assert not read(TABLE, drop=["y"], text=["z"]).target_is_numeric
    with pytest.raises(ValueError, match="'y' holds words such as 'a' and no numbers"):
        read(TABLE).target_values()
    with pytest.raises(ValueError, match=r"--target 'w' is no column.*'x', 'z', 'y'"):
        read(TABLE, target="w")
    with pytest.raises(ValueError, match="at least one feature"):
        read(TABLE, drop=[1, 2])


@pytest.mark.parametrize(
    "bad",
    [
        {"delimiter": ";;"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"header": "yes"},
        {"skip_lines": -1},
        {"drop": [1.5]},
        {"target": True},
    ],
)
def test_bad_options(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad)).replace("_", "-")):
        TableOptions(**bad)
