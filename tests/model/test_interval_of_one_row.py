"""A row's interval does not depend on the rows that are asked with it."""

import numpy as np

from ensembles import RandomForestRegressor


def test_one_row_gets_the_bits_that_it_gets_in_a_batch():
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 3))
    y = 1000 * X[:, 0] * random.normal(size=80)
    model = RandomForestRegressor(30, max_depth=3, calibrate=True, random_state=0).fit(X, y)
    batch = model.predict_interval(X[:20])
    alone = [model.predict_interval(X[row : row + 1]) for row in range(20)]
    assert [one.low[0] for one in alone] == batch.low.tolist()
    assert [one.high[0] for one in alone] == batch.high.tolist()
