"""What `n_estimators` and `max_features` do.

More members only average out θ, so the error settles and does not rise again. Fewer candidate
features make each member worse, but make the members more unlike each other.

Notice that the curves cross: the setting with the best single trees gives the worst forest.
"""

import matplotlib.pyplot as plt

import stats
from ensembles import RandomForestClassifier, datasets, plot

X, y = datasets.load_digits()
X_train, y_train, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]

fig, ax = plt.subplots(layout="constrained")
sizes, errors = [1, 3, 5, 11, 25, 51, 101, 201], {}
for max_features in 1, 8, 64:
    forest = RandomForestClassifier(201, max_features=max_features, random_state=0)
    votes = forest.fit(X_train, y_train).votes(X_test)
    one, whole = errors[max_features] = stats.error_curve(votes, y_test, [1, 201]).error
    print(f"max_features={max_features:<3} one tree errs on {one:.1%}, the forest on {whole:.1%}")
    plot.error_curve(votes, y_test, sizes, label=f"max_features = {max_features}", ax=ax)
ax.set(xlabel="n_estimators", ylim=(0, None), title="Random forests on digits of 64 pixels")
plt.savefig("07_size_and_max_features.png", dpi=150)
