import numpy as np
import pytest
from scipy.stats import binomtest

import stats


def test_bins_keep_ties_together_and_have_exact_intervals():
    said = np.repeat([0.1, 0.5, 0.9], [12, 4, 4])
    y = np.array([0] * 11 + [1] + [0, 1] * 2 + [1] * 4)
    found = stats.reliability(said, y, n_bins=5)
    assert found.n_rows.tolist() == [12, 4, 4] and found.observed.tolist() == [1 / 12, 0.5, 1]
    for k, (hits, size) in enumerate([(1, 12), (2, 4), (4, 4)]):
        assert (found.low[k], found.high[k]) == pytest.approx(binomtest(hits, size).proportion_ci())
    named = stats.reliability(np.c_[1 - said, said], np.array(["no", "yes"])[y], n_bins=5)
    assert repr(named) == repr(found)


def test_with_more_classes_the_likeliest_is_judged():
    said = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6], [0.1, 0.6, 0.3]])
    with pytest.raises(ValueError, match="pass classes="):
        stats.reliability(said, ["a", "b", "b"])
    found = stats.reliability(said, ["a", "b", "b"], classes=list("abc"))
    assert (found.predicted.tolist(), found.observed.tolist()) == (pytest.approx([0.6]), [2 / 3])
    with pytest.raises(ValueError, match="from 0 to 1"):
        stats.reliability([0.5, np.nan], [0, 1])
