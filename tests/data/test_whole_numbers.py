"""Integers that floats would merge are refused, in whatever holds them."""

import numpy as np
import pytest

from ensembles import DecisionTreeClassifier

pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])

CLOSE, Y = [2**53, 2**53 + 1] * 3, [0, 1] * 3
WITH_GAP = [*CLOSE[:5], None]
TABLES = {
    "dict": {"key": CLOSE},
    "negative": {"key": [-cell for cell in CLOSE]},
    "beyond int64": {"key": [2**70 + cell for cell in Y]},
    "unsigned": {"key": np.array([2**63 + cell for cell in Y], np.uint64)},
    "beside a float": {"key": [*CLOSE[:5], np.nan]},
    "records": [{"key": cell} for cell in WITH_GAP],
    "array": np.array(CLOSE)[:, None],
    "pandas": pd.DataFrame({"x": np.arange(6.0), "key": CLOSE}),
    "nullable": pd.DataFrame({"key": pd.array(WITH_GAP, "Int64")}),
    "polars": pl.DataFrame({"key": WITH_GAP}),
    "arrow": pa.table({"key": WITH_GAP}),
}


@pytest.mark.parametrize("name", TABLES)
def test_integers_that_would_merge_are_refused(name):
    with pytest.raises(ValueError, match=r"column '(key|x0)' of X .* would be one value: drop it"):
        DecisionTreeClassifier().fit(TABLES[name], Y)


def test_so_are_categories_that_a_gap_has_made_floats():
    with pytest.raises(ValueError, match="9007199254740992 and 9007199254740993"):
        DecisionTreeClassifier(categorical_features=["key"]).fit(TABLES["nullable"], Y)


@pytest.mark.parametrize(
    "column",
    [
        [2**60, 2**61] * 3,
        [2**53 - 1, 2**53] * 3,
        [1e300, 2e300] * 3,
        [str(cell) for cell in CLOSE],
        [cell - min(CLOSE) for cell in CLOSE],
        pd.Series(CLOSE, dtype="category"),
    ],
)
def test_values_that_stay_apart_are_learned(column):
    X = {"key": column}
    assert DecisionTreeClassifier().fit(X, Y).predict(X).tolist() == Y
