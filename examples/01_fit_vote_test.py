"""Fit a forest, count its votes, and test which of them are coin flips.

The members are independent, so the votes on one instance are tosses of one coin. An instance is
difficult when a binomial test cannot tell that coin from a fair one.

Notice that few instances are difficult, and that the forest errs far more often on those.
"""

import matplotlib.pyplot as plt

import stats
from ensembles import ExtraTreesClassifier, datasets, plot

X, y = datasets.make_moons(2200, noise=0.25)
X_train, y_train, X_test, y_test = X[:200], y[:200], X[200:], y[200:]

forest = ExtraTreesClassifier(100, voting="hard", random_state=0).fit(X_train, y_train)
votes = forest.votes(X_test)
test = stats.binomial_test(votes)

for i in [*range(3), *test.difficult.nonzero()[0][:2]]:
    verdict = "difficult" if test.difficult[i] else "settled"
    print(f"instance {i}: votes {votes.counts[i]}, p = {test.pvalue[i]:.2g}, {verdict}")
report = stats.difficulty_report(votes, y_test)
print(report)

ax = plot.regions(forest, X_train, y_train)
ax.set_title("100 extra trees and their difficult points")
plt.savefig("01_fit_vote_test.png", dpi=150)
