"""A forest for 2 kB of flash: grown as usual, or compressed.

Notice the trade. The compressed members were picked and fitted to mend each other's mistakes, so
they err less for their bytes. For the same reason their votes are no coin flips any more.
"""

import matplotlib.pyplot as plt

import ensembles as en
import stats

X, y = en.datasets.load_digits()
X_train, y_train, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]

fig, ax = plt.subplots(layout="constrained")
plain = []
for n_leaves, marker in (16, "o"), (64, "s"):
    forest = en.RandomForestClassifier(40, max_leaf_nodes=n_leaves, voting="hard", random_state=0)
    forest.fit(X_train, y_train)
    slices = [forest[:n] for n in (3, 5, 7, 10, 15, 20, 30, 40)]
    own = [(en.export_size(one, "uint8", False), 1 - one.score(X_test, y_test)) for one in slices]
    ax.plot(*zip(*own, strict=True), marker=marker, label=f"plain, {n_leaves} leaves a tree")
    plain += own

small = en.compress(forest, X_train, y_train, 2048, "uint8")
error = 1 - small.score(X_test, y_test)
ax.plot(small.compression_.n_bytes, error, "k*", ms=14, label="compressed")
ax.set(xlabel="bytes of flash", ylabel="test error", ylim=(0, None), xlim=(0, 6000))
ax.legend()
fig.savefig("small_or_independent.png")

print("coin flips of the plain forest:", stats.binomial_test(forest.votes(X_test)).difficult.sum())
try:
    small.votes(X_test)
except ValueError as refusal:
    print(refusal)
