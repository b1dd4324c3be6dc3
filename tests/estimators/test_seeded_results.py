"""What a seed draws and grows is a promise. These values must hold on every machine, for ever.

If one changes, seeded results that users have published change too: mend the code, not this file.
The data is whole numbers made by arithmetic, so that no other generator and no rounding is in it.
"""

import numpy as np
import pytest

from ensembles import Theta
from ensembles.randomizers import BalancedRows, GroupRows, StratifiedRows, SwitchLabels
from tests.estimators.kinds import make

ROW = np.arange(48)
X = (ROW[:, None] ** 2 * [3, 5, 7, 11, 13] + ROW[:, None]) % [17, 19, 23, 29, 31]
Y = (X[:, 0] + X[:, 1] + ROW % 4) // 8 % 3

FINGERPRINTS = {
    "tree": "882978903c8de01a",
    "extra tree": "7dd337180b99e623",
    "bagging": "06cfde16c5fdd87c",
    "forest": "4a0bd7a72fc46af6",
    "extra trees": "eb69baec3ff1b1ab",
    "switching": "19be68a68a7c4434",
    "patches": "7b94a0500c2b54e7",
    "tree regressor": "4e703b644cbd96b7",
    "extra tree regressor": "0bc5e4601cfc773b",
    "bagging regressor": "aa27fd1598721cbb",
    "forest regressor": "aa27fd1598721cbb",
    "extra trees regressor": "b15a3accc4ada1cf",
    "patches regressor": "f4807f964b2cc101",
    "embedding": "05ccf7e8afee6022",
}
DRAWS = {
    "own source": [561, 115, 844, 791],
    "redrawn": [5, 973, 111, 867],
    "node": [799, 433, 910, 895],
    "bootstrap": [0, 0, 0, 1, 2, 6, 6, 8, 8],
    "pasting": [0, 1, 2, 5, 6, 7, 8],
    "columns": [0, 2, 4],
    "stratified": [0, 0, 1, 2, 2, 6, 6, 8, 8],
    "balanced": [0, 0, 1, 2, 2, 6, 7, 8],
    "by group": [0, 0, 1, 1, 2, 3, 8, 8],
    "switched": [1, 0, 0, 1, 0, 0, 1, 0, 0],
    "flipped": [1, 0, 1, 0, 0, 0, 1, 0, 0],
    "rotation": [647, 762, 0, 0, 0],
}


def draws():
    def of(kind, **params):
        groups = ROW[:9] // 2 if GroupRows() in params.get("randomizers", []) else None
        model = make(kind, 2, **params).fit(X[:9], ROW[:9] % 4 // 2, groups=groups)
        return model[1].draws_on(X[:9], ROW[:9] % 4 // 2, groups)

    theta = Theta(0)
    found = {
        "own source": theta[3].stream("mine").integers(1000, size=4),
        "redrawn": theta.redraw("rows", seed=1)[3].stream("rows").integers(1000, size=4),
        "node": theta[3].stream("features", "LRL").integers(1000, size=4),
        "bootstrap": of("forest").rows,
        "pasting": of("patches").rows,
        "columns": of("patches").columns,
        "stratified": of("patches", randomizers=[StratifiedRows()]).rows,
        "balanced": of("patches", randomizers=[BalancedRows()]).rows,
        "by group": of("patches", randomizers=[GroupRows()]).rows,
        "switched": of("switching").labels,
        "flipped": of("patches", randomizers=[SwitchLabels(0.9, "proportional")]).labels,
        # Eigenvectors may differ in their last bits between machines.
        "rotation": np.round(1000 * of("rotation").rotation[0]).astype(int),
    }
    return {name: values.tolist() for name, values in found.items()}


@pytest.mark.parametrize("kind", FINGERPRINTS)
def test_fingerprints(kind, engine):
    assert make(kind, 5).fit(X, Y).fingerprint()[:16] == FINGERPRINTS[kind]


def test_draws(engine):
    assert draws() == DRAWS
