"""An empty batch gets an empty answer, as it does from `predict`."""

import numpy as np

from ensembles import RandomForestRegressor, predict_quantiles


def test_no_rows_get_no_quantiles():
    X = np.arange(80.0).reshape(40, 2)
    y = X[:, 0]
    model = RandomForestRegressor(3, random_state=0).fit(X, y)
    assert predict_quantiles(model, X, y, X[:0], [0.1, 0.9]).shape == (0, 2)
    assert predict_quantiles(model, X, y, X[:0], 0.5).shape == (0,)
