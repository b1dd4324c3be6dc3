"""Difficult instances: votes that more members may still overturn.

Notice that the interval of a settled instance soon leaves one half, and that of a difficult one
still holds it after 1000 votes. The share of difficult instances falls as members are added, but
on those that remain the forest does about as well as a coin.
"""

import matplotlib.pyplot as plt
import numpy as np

import stats
from ensembles import RandomForestClassifier, datasets, plot

X, y = datasets.make_moons(10_300, noise=0.35)
X, y, X_test, y_test = X[:300], y[:300], X[300:], y[300:]
votes = RandomForestClassifier(1000, random_state=0).fit(X, y).votes(X_test)

print("members  difficult  error on them  error on the rest")
reports = {size: stats.difficulty_report(votes[:size], y_test) for size in (10, 100, 1000)}
for size, report in reports.items():
    shares = report.share_difficult, report.error_difficult, report.error_rest
    print("{:7}  {:9.1%}  {:13.1%}  {:17.1%}".format(size, *shares))

test = stats.binomial_test(votes)
settled = np.abs(votes.counts[:, 0] - 750).argmin()
difficult = test.difficult.argmax()

fig, axes = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
for name, i, ax in zip(["Settled", "Difficult"], [settled, difficult], axes, strict=True):
    first, second = votes.counts[i]
    plot.vote_convergence(votes, i, ax=ax)
    ax.set_title(f"{name}: {first} votes to {second}, p = {test.pvalue[i]:.2g}")
plt.savefig("14_difficult_instances.png", dpi=150)
