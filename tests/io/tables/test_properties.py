"""Random tables come back exactly, and damaged ones give a table or our own error."""

import csv
import gzip
import io
import re
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ensembles.io.tables import file as table_file
from tests.io.tables.forms import lists, read, read_for, written

WORDS = st.text('ab,;. "\n\té#', max_size=5).map(lambda text: f"w{text}w")
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
DEBRIS = [*'",;\t \n\r\0#?.-e_|', '""', "NA", "nAN", "inf", "---", "1,5", "\xa0", "²", "٣", "\x1c"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 40) | st.integers(0, 700),
        st.sampled_from([0, 0, 1, 2, 9, 1000]),
        st.sampled_from([b"", b"\xff", *(text.encode() for text in DEBRIS)]),
    ),
    min_size=1,
    max_size=5,
)
SOURCES = st.sampled_from(
    [
        written().encode(),
        written(";", ",", "NA", '"{}"', after=";").encode(),
        written(" ", gap="?", header=False).encode(),
        written("\t", before='"{}"\t').encode(),
        written().encode("utf-8-sig"),
        gzip.compress(written().encode(), mtime=0),
        b"a,b\n1,2\n",
    ]
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "header": st.booleans(),
        "delimiter": st.sampled_from(", ;"),
        "skip_lines": st.integers(0, 2),
        "missing": st.sampled_from([[""], ["1"]]),
    },
)
KINDS = st.sampled_from(
    [None, None, {"width": "number", "town": "text"}, {"1": "number"}, {"town": "text"}]
)


def small_blocks():
    """So that rows fall on both sides of a block's end."""
    return mock.patch.multiple(table_file, BLOCK_SIZE=30, _BLOCK_SIZE_PER_COLUMN=1)


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.none() | NUMBERS, st.none() | WORDS, NUMBERS), min_size=1, max_size=20),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example([(None, "w" * 40 + ',";\nw', 0.0)], ",", ".", csv.QUOTE_MINIMAL)  # a block ends in it
def test_what_the_csv_module_writes_comes_back(rows, delimiter, decimal, quoting):
    rows = [(0.5, "w", 0.5), *rows]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
    writer.writerow(["x", "word", "y"])
    for row in rows:
        writer.writerow([repr(c).replace(".", decimal) if type(c) is float else c for c in row])
    with small_blocks():
        table = read(file.getvalue(), decimal=decimal)
    assert list(zip(*lists(table), table.target_values(), strict=True)) == rows


def outcome(content, kinds, options):
    try:
        table = read_for(kinds, content, **options) if kinds else read(content, **options)
    except ValueError as error:
        raised = error.__cause__.__traceback__
        while raised.tb_next:
            raised = raised.tb_next
        is_ours = raised.tb_frame.f_globals["__name__"].startswith("ensembles.io.tables")
        assert is_ours or "--encoding" in str(error)
        assert re.fullmatch(r"table: (line|has|holds|is|the|needs|lacks|column|--).*", str(error))
        return str(error)
    assert {len(column) for column in table.columns.values()} == {table.n_rows}
    return table.names, lists(table), table.lines.tolist(), str(table.labels)


@settings(max_examples=300)
@given(SOURCES, EDITS, KINDS, st.just({}) | OPTIONS)
def test_damage_gives_a_table_or_our_error_whatever_the_blocks(content, edits, kinds, options):
    for start, length, debris in edits:
        content = content[:start] + debris + content[start + length :]
    whole = outcome(content, kinds, options)
    with small_blocks():
        in_pieces = outcome(content, kinds, options)
    # Of two faults, the size of the blocks decides which is met first.
    assert in_pieces == whole or (isinstance(whole, str) and isinstance(in_pieces, str))


@settings(max_examples=300)
@given(SOURCES, EDITS, KINDS, st.just({}) | OPTIONS)
def test_reading_in_bulk_changes_no_value_and_no_message(content, edits, kinds, options):
    for start, length, debris in edits:
        content = content[:start] + debris + content[start + length :]
    with small_blocks():
        quick = outcome(content, kinds, options)
        with mock.patch.object(table_file, "read_in_bulk", return_value=None):
            assert quick == outcome(content, kinds, options)


@pytest.mark.parametrize(
    "line", ["{0}.5,,w{0},1", '{0}.5,NA,"w{0}",1', "{0},5;.;w{0};1", '{0}.5\t?\t"w{0}"\t1']
)
def test_the_usual_forms_are_read_in_bulk(line):
    delimiter = line[-2]
    lines = [delimiter.join("abcy"), delimiter.join("78w1"), *map(line.format, range(200))]
    blocks, read_in_bulk = [], table_file.read_in_bulk

    def spy(*arguments):
        blocks.append(read_in_bulk(*arguments))
        return blocks[-1]

    with small_blocks(), mock.patch.object(table_file, "read_in_bulk", spy):
        table = read_for({"a": "number", "b": "number", "c": "text"}, "\n".join(lines))
    assert lists(table) == [
        [7, *(i + 0.5 for i in range(200))],
        [8, *[None] * 200],
        ["w", *(f"w{i}" for i in range(200))],
    ]
    assert len(blocks) > 20 and all(blocks)
