"""An ensemble of your own, in five lines.

A randomizer names a source of θ and makes one draw from that source's stream. This one turns the
plane by a random angle for each member. The library supplies the rest: fitting, votes and tests.

Notice that bagged trees can only climb a slanted border in stairs, and turned ones follow it.
"""

import matplotlib.pyplot as plt
import numpy as np

from ensembles import EnsembleClassifier, plot
from ensembles.randomizers import Rows


class Turn:
    source = "rotation"

    def draw(self, stream, data):
        angle = stream.uniform(0, np.pi)
        return [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]


X = np.random.default_rng(0).uniform(-1, 1, (5150, 2))
y = np.where(np.abs(X).sum(axis=1) < 1, "inside", "outside")
X, y, X_test, y_test = X[:150], y[:150], X[150:], y[150:]

fig, axes = plt.subplots(1, 2, figsize=(10, 5.2), layout="constrained")
recipes, errors = {"[Rows()]": [Rows()], "[Rows(), Turn()]": [Rows(), Turn()]}, {}
for (name, randomizers), ax in zip(recipes.items(), axes, strict=True):
    ensemble = EnsembleClassifier(randomizers=randomizers, n_estimators=200, random_state=0)
    errors[name] = 1 - ensemble.fit(X, y).score(X_test, y_test)
    print(f"{name:16} test error {errors[name]:.1%}")
    plot.regions(ensemble, X, y, ax=ax).set_title(f"{name}: test error {errors[name]:.1%}")
plt.savefig("18_your_own_ensemble.png", dpi=150)
