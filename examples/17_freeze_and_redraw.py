"""Take θ apart: freeze one source of randomness, and redraw another.

A random forest draws `rows`, `features` and `ties`, each from a stream of its own. Freezing a
source gives all members the same draw of it. Redrawing one changes it and nothing else.

Notice that either of rows and features alone makes members differ nearly as much as both. So most
of the variance belongs to no one source: any small change near the root regrows the tree below.
"""

import matplotlib.pyplot as plt
import numpy as np

from ensembles import RandomForestClassifier, Theta, datasets, experiments, plot

X, y = datasets.load_sonar()
X, y, X_test = X[::2], y[::2], X[1::2]
theta = Theta(0)

old = RandomForestClassifier(1, theta=theta).fit(X, y)[0]
new = RandomForestClassifier(1, theta=theta.redraw("features", seed=1)).fit(X, y)[0]
print("features redrawn; same rows:", np.array_equal(old.draws.rows, new.draws.rows))
print("features redrawn; same tree:", old.fingerprint() == new.fingerprint())

disagreement = {}
for frozen in [], ["rows"], ["features"], ["rows", "features"], ["rows", "features", "ties"]:
    forest = RandomForestClassifier(200, theta=theta.freeze(*frozen) if frozen else theta)
    codes = forest.fit(X, y).votes(X_test).codes
    name = ", ".join(frozen) or "nothing"
    disagreement[name] = 100 * np.mean(codes[::2] != codes[1::2])
    print(f"frozen: {name:20} two members disagree on {disagreement[name]:.1f}%")

sources = experiments.variance_sources(RandomForestClassifier(), X, y, X_test, n_replicates=300)
print(sources)

fig, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
bars = left.barh(list(disagreement), list(disagreement.values()), color="#0072B2")
left.bar_label(bars, fmt="%.0f%%", padding=3)
left.set(xlabel="instances on which two members disagree (%)", ylabel="frozen", ylim=(4.6, -0.6))
left.set(xlim=(0, 50), title="Freezing sources")
left.spines[["top", "right"]].set_visible(False)
plot.variance_sources(sources, ax=right).set_title("Redrawing sources")
plt.savefig("17_freeze_and_redraw.png", dpi=150)
