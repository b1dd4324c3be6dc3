"""What a fit in parts does a piece at a time, against doing it at once. It needs no cluster."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ensembles.data.parts import Cells, outlines_of, schema_of
from ensembles.data.schema import Schema
from ensembles.theta import Stream, streams


@pytest.mark.parametrize("key", [7, np.arange(3, dtype=np.uint64)])
@pytest.mark.parametrize("count", [1, 5, 30, 103])
def test_a_subsample_that_is_drawn_in_steps_begins_the_permutation(key, count, monkeypatch):
    monkeypatch.setattr(streams, "_AT_ONCE", 8)
    drawn = streams.first_of_permutation(Stream(key), 103, count)
    assert_array_equal(np.sort(drawn), np.sort(Stream(key).permutation(103)[..., :count]))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 4)), min_size=1), st.integers(0, 20))
def test_a_few_cells_tell_which_categories_a_group_would_take_along(pairs, cut):
    codes, groups = np.array(pairs).T
    cells = Cells(codes.astype(float), groups, np.arange(len(codes)))
    few = cells.take(slice(cut)).few().followed_by(cells.take(slice(cut, None)).few()).few()
    assert np.bincount(few.codes.astype(int)).max() <= 6
    for code, group in pairs:
        n_left = [((one.codes == code) & (one.groups != group)).sum() for one in (cells, few)]
        assert min(n_left[0], 2) == min(n_left[1], 2)


COLUMNS = [
    [None, None, 1.5, 2],
    [None, None, None, None],
    [None, None, np.datetime64("2021-03-04"), None],
    ["NA", "NA", "3", "4.5"],
    [1, 2, "3", None],
    [f"s{k // 2}" for k in range(24)] + ["once", "s0", "s0"],
]


@pytest.mark.parametrize("cells", COLUMNS)
@pytest.mark.parametrize("order", [1, -1])
def test_outlines_give_the_schema_of_the_whole(cells, order):
    values = np.array(cells, object)[::order]
    for cut in range(1, len(values)):
        [first], [second] = (outlines_of({"a": part}, None) for part in np.split(values, [cut]))
        first.add(second)
        whole = Schema.learn({"a": values}, "from_dtype", True)[0]
        assert schema_of([first], "from_dtype", True) == whole
