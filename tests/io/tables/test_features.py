"""Reading with the kinds that a model knows."""

import pytest

from tests.io.tables.forms import lists, read_for

KINDS = {"size": "number", "code": "text"}
FITTED = {"names": ("id", "size", "code", "y"), "target": "y"}


@pytest.mark.parametrize(
    "content",
    [
        "size,code\n1.5,01\n",
        "junk,CODE ,y,size\n1e999,01,,1.5\n",
        "New cases\ncode;size;junk\n01;1,5;1.5\n",
        "size code\n1.5 01\n",
        "size,code,y\n1.5,01,\n",
        "1.5,01",
        "1,5;01",
        "u7,1.5,01,\n",
        "u7,1.5,01",
        "u7,1.5,01,yes",
    ],
)
def test_one_row_in_any_form(content):
    table = read_for(KINDS, content, **FITTED)
    assert list(table.columns) == ["size", "code"]
    assert lists(table) == [[1.5], ["01"]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("size,code\n,a\nNA,b\n", [[None, None], ["a", "b"]]),
        ("size,code\n1,\n2,\n", [[1, 2], [None, None]]),
        ("1,\n2,\n", [[1, 2], [None, None]]),
        (",a\n", [[None], ["a"]]),
    ],
)
def test_a_column_without_values_keeps_its_kind(content, expected):
    table = read_for(KINDS, content)
    assert lists(table) == expected and table.kinds == KINDS


@pytest.mark.parametrize("content", ["yes,2,3\n", "2,3\n", "y,a,b\nyes,2,3\n", "a,b\n2,3\n"])
@pytest.mark.parametrize("fitted", [{}, {"names": ("1", "2", "3"), "target": "1"}])
def test_a_model_fitted_without_a_header(content, fitted):
    assert lists(read_for({"2": "number", "3": "number"}, content, **fitted)) == [[2], [3]]


def test_names_that_are_numbers():
    kinds = {"2019": "number", "2020": "number"}
    table = read_for(kinds, "2020,2019\n1,2\n", ("2019", "2020", "y"), "y")
    assert lists(table) == [[2], [1]]


@pytest.mark.parametrize(
    ("kind", "content", "values"),
    [
        ("number", "x\n1,5\n2\n", [1.5, 2]),
        ("number", "1.5\n", [1.5]),
        ("text", "x\ngrey soil\nred soil\n", ["grey soil", "red soil"]),
        ("text", "grey soil\nred soil\n", ["grey soil", "red soil"]),
    ],
)
def test_a_single_column(kind, content, values):
    assert lists(read_for({"x": kind}, content)) == [values]


def test_words_alone_without_a_header():
    kinds = {"x": "text", "y": "text", "z": "text"}
    assert lists(read_for(kinds, "y,n,y\n")) == [["y"], ["n"], ["y"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,other\n1,a\n", "lacks 1 column that the model needs: 'code'"),
        ("code,other\na,b\n", "lacks 1 column that the model needs: 'size'"),
        ("size,code\nbig,a\n", "line 2, column 'size': 'big'"),
        ("size,code,size\n1,a,2\n", "two columns for the feature 'size'"),
        ("1,a,b\n", "has 3 columns and no header"),
        ("size,code\n", "no rows"),
    ],
)
def test_what_does_not_fit_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read_for(KINDS, content)


@pytest.mark.parametrize(
    ("content", "lines", "skipped"),
    [
        ("size,code\n1,a\n,\n2,b\n", [2, 4], ["line 3"]),
        ("size,code\n,\n1,a\n\n2,b\n\n", [3, 5], ["lines 2, 4"]),
        (",\n1,a\n2,b\n", [2, 3], ["line 1"]),
        ('size,code\n1,"a\nb"\n,\n2,b\n', [2, 5], ["line 4"]),
        ('Title\nsize,code\n1,"a\nb"\n2,"b\nc"\n', [3, 5], []),
    ],
)
def test_an_empty_row_gets_no_prediction_and_is_pointed_out(content, lines, skipped):
    table = read_for(KINDS, content)
    assert table.lines.tolist() == lines
    assert [note.split(" on ")[1] for note in table.notes if "no prediction" in note] == skipped
