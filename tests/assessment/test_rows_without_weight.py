"""The report does not blame too few trees for rows that were given no weight."""

import numpy as np

from ensembles import RandomForestRegressor, assess


def test_rows_of_weight_zero_are_not_said_to_lack_votes():
    X = np.arange(80.0).reshape(40, 2)
    y, weights = X[:, 0], np.arange(40) % 4 > 0
    model = RandomForestRegressor(40, max_depth=2, random_state=0).fit(X, y, weights)
    assert "10 rows had none, or no weight" in repr(assess(model, X, y, sample_weight=weights))
