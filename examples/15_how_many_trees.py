"""How many trees? Let the votes say.

`grow_until_stable` adds members until the vote is expected to agree with that of an infinite forest
on 99% of the instances. It reads the out-of-bag votes, so it needs no test set.

Notice that a hard problem needs far more trees than an easy one, and that the error levels off
well before the predictions stop changing.
"""

import matplotlib.pyplot as plt

from ensembles import RandomForestClassifier, datasets, experiments, plot

fig, ax = plt.subplots(layout="constrained")
problems = {"Sonar": datasets.load_sonar(), "Breast Cancer": datasets.load_breast_cancer()}
needed = {}
for name, (X, y) in problems.items():
    growth = experiments.grow_until_stable(RandomForestClassifier(random_state=0), X, y)
    needed[name] = growth.needed[-1]
    print(name, growth, sep="\n", end="\n\n")

    # A row is out of bag for about a third of the members, so the curve needs a larger forest.
    votes = RandomForestClassifier(5000, random_state=0).fit(X, y).oob_votes(X)
    plot.error_curve(votes, y, label=name, ax=ax)
    ax.axvline(needed[name], color=ax.lines[-1].get_color(), ymax=0.75, ls="--", lw=1)
    ax.text(needed[name] / 1.1, 0.08, f"{name}:\nstable from {needed[name]:.0f}", ha="right")
ax.set(ylim=(0, None), ylabel="out-of-bag error", title="Random forests of every size")
plt.savefig("15_how_many_trees.png", dpi=150)
