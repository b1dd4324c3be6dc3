"""Errors and losses are printed as people write them, and a surprising choice is explained."""

import numpy as np
import pytest

from ensembles.base.printing import Printout
from ensembles.base.wording import figure
from ensembles.compression import Compression
from ensembles.estimators.tuning import Tried, Tuning


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.012345678, "0.01235"), (999.94, "999.9"), (999.96, "1,000"), (3e200, "3e+200")],
)
def test_a_figure(number, text):
    assert figure(number) == text


def test_large_losses_of_tuning_are_written_out():
    text = repr(Tuning((Tried({}, 40, 92971.3),), {}, 1234567.8, "out-of-bag"))
    assert "92,971" in text
    assert "1,234,568" in text


@pytest.mark.parametrize(("second", "is_explained"), [(1.9e6, True), (2e6, False), (3e6, False)])
def test_compression_says_why_its_first_design_is_not_the_least_wrong(second, is_explained):
    tried = [{"design": "refitted", "error": 2e6}, {"design": "plain", "error": second}]
    text = repr(Compression(900, 1000, 2.1e6, "mean squared error", tried, *np.zeros((2, 1))))
    assert ("Near ties" in text) == is_explained
    assert "e+" not in text


def test_millions_in_any_table_are_written_out():
    cells, _ = Printout("Sweep", ["error"], [[1114053.2], [729421.4], [3e200]]).cells(None)
    assert cells[1:] == [["1114053"], ["729421"], ["3e+200"]]
