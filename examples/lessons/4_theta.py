# %% [markdown]
# # 4. Taking θ apart, and an ensemble of your own
#
# Member t of an ensemble is `learn(data, θ_t)`, and nothing else is random. Today we read a θ,
# change one part of it while the rest stays, and then invent a method by giving θ something new to
# decide.

# %%
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display

import checks
import ensembles
from ensembles import (
    DecisionTreeClassifier,
    RandomForestClassifier,
    Theta,
    datasets,
    experiments,
    plot,
)
from ensembles.randomizers import Rows

# %% [markdown]
# ## Every choice of one tree (20 minutes)
#
# θ has several *sources*, each a stream of random numbers of its own. A random forest uses three:
# `rows` for its bootstrap samples, `features` for each node's candidates, and `ties` to choose
# among equal gains. A tree can tell what it drew.

# %%
values, diagnosis = datasets.load_breast_cancer()
names = "thickness size shape adhesion epithelial nuclei chromatin nucleoli mitoses"
table = dict(zip(names.split(), values.T, strict=True))

theta = Theta(0)
forest = RandomForestClassifier(10, theta=theta).fit(table, diagnosis)
forest[3].explain(table, diagnosis, max_depth=1)

# %% [markdown]
# A `fingerprint` is a hash of all splits and leaves, so equal trees have equal fingerprints.
#
# **Predict.** We fit 50 trees from the same θ. Is tree 3 the same as in the forest of 10?

# %%
larger = RandomForestClassifier(50, theta=theta).fit(table, diagnosis)
print(forest[3].fingerprint(), larger[3].fingerprint(), sep="\n")

# %% [markdown]
# <details><summary>What happened</summary>
#
# It is the same: `theta[3]` depends on the seed and on the number 3, not on what other trees drew.
# That is why the members are independent, and can be grown in any order or on any machine.
#
# </details>
#
# **Exercise 1.** Grow member t without its forest. A forest takes its n rows from the stream
# `"rows"` of `theta[t]`, by `integers(n, size=n)`. Fit a `DecisionTreeClassifier` to those rows,
# with `max_features="sqrt"` and the right `theta=`.


# %%
def member_alone(X, y, theta, t):
    """A fitted tree that equals member t of `RandomForestClassifier(theta=theta)`."""
    # solution
    rows = theta[t].stream("rows").integers(len(X), size=len(X))
    tree = DecisionTreeClassifier(max_features="sqrt", theta=theta[t])
    return tree.fit(X[rows], y[rows])


# %%
checks.member_alone(member_alone)

# %% [markdown]
# ## Change one thing (35 minutes)
#
# A new seed changes everything at once. These give an edited copy of a θ:
#
# | Edit | Effect |
# |---|---|
# | `theta.redraw("rows", seed=1)` | new draws of that source, while the others stay |
# | `theta.freeze("rows")` | all members get the same draw of that source |
# | `theta.replace(3, rows=[0, 0, 5])` | one member's draw, by hand |
#
# **Predict.** Here is one tree, then the same with other rows, and then with other candidates.
# Which of the two edits changes it more?

# %%
X, y = datasets.make_moons(100, noise=0.3)
edits = {
    "As drawn": theta,
    "Rows redrawn": theta.redraw("rows", seed=1),
    "Features redrawn": theta.redraw("features", seed=1),
}
fig, axes = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained")
for (name, edited), ax in zip(edits.items(), axes, strict=True):
    tree = RandomForestClassifier(1, theta=edited).fit(X, y)[0]
    plot.partition(tree, X, y, legend=ax is axes[1], ax=ax).set_title(name)
plt.show()

# %% [markdown]
# Either edit gives another tree. One picture cannot say which matters more, so we need an
# experiment and a measure.
#
# **Exercise 2.** Make a θ under which all trees of a forest learn from one and the same bootstrap
# sample, and still draw candidates of their own.


# %%
def one_bag(theta):
    """An edited copy of `theta`."""
    # solution
    return theta.freeze("rows")


# %%
checks.one_bag(one_bag)
one_bag(theta)

# %% [markdown]
# **Exercise 3.** Measure how much members differ. `votes` has a row for each member and a column
# for each instance.


# %%
def disagreement(votes):
    """The share of instances on which two members differ, averaged over all pairs of members."""
    # solution
    n = len(votes)
    return np.mean([votes[a] != votes[b] for a in range(n) for b in range(a)])


# %%
checks.disagreement(disagreement)

# %% [markdown]
# **Predict.** On Sonar, two trees of a random forest disagree on about 40% of the instances. How
# much is left if `rows` is frozen? If `features` is? If both are?

# %%
sonar, kind = datasets.load_sonar()
differ = {}
for frozen in [], ["rows"], ["features"], ["rows", "features"], ["rows", "features", "ties"]:
    model = RandomForestClassifier(200, theta=theta.freeze(*frozen))
    codes = model.fit(sonar[::2], kind[::2]).votes(sonar[1::2]).codes
    differ[", ".join(frozen) or "nothing"] = 100 * np.mean(codes[::2] != codes[1::2])

fig, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
ax.bar_label(ax.barh(list(differ), list(differ.values()), color="#0072B2"), fmt="%.0f%%", padding=3)
ax.set(xlabel="instances on which two trees disagree (%)", ylabel="frozen", xlim=(0, 50))
ax.invert_yaxis()
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The sources do not add up. Either of `rows` and `features` alone makes trees differ nearly as much
# as both, because any small change near the root regrows all that is below it. What is left with
# both frozen comes from `ties`: a small node can often be split perfectly by several candidates,
# which part new rows differently. With all three frozen, the forest is 200 copies of one tree.
# `experiments.variance_sources` takes this further, and measures each source's share.
#
# </details>
#
# ## An ensemble of your own (35 minutes)
#
# Bagging, random subspaces, class switching and rotation forests differ only in what θ decides. A
# *randomizer* names a `source`, and makes one draw from that source's stream. This one turns the
# plane by a random angle for each member.


# %%
class Turn:
    source = "rotation"

    def draw(self, stream, data):
        angle = stream.uniform(0, np.pi)
        return [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]


# %% [markdown]
# **Predict.** The class is "inside" within a diamond. Will turning help bagged trees? And if the
# shape is an upright square?

# %%
points = np.random.default_rng(0).uniform(-1, 1, (5150, 2))
shapes = {"Diamond": np.abs(points).sum(axis=1) < 1, "Square": np.abs(points).max(axis=1) < 0.7}
recipes = {"bagged": [Rows()], "bagged and turned": [Rows(), Turn()]}

shape_errors = {}
fig, axes = plt.subplots(2, 2, figsize=(9, 9), layout="constrained")
for (shape, is_inside), row in zip(shapes.items(), axes, strict=True):
    labels = np.where(is_inside, "inside", "outside")
    for (name, randomizers), ax in zip(recipes.items(), row, strict=True):
        model = ensembles.EnsembleClassifier(None, randomizers, 101, random_state=0)
        model.fit(points[:150], labels[:150])
        error = shape_errors[shape, name] = 1 - model.score(points[150:], labels[150:])
        plot.regions(model, points[:150], labels[:150], resolution=120, ax=ax)
        ax.set_title(f"{shape}, {name}: error {error:.1%}")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# Upright cuts can only climb a slanted border in stairs, and turned ones follow it. On the square
# the upright cuts were just right, and turning throws that away. No randomness is good for every
# problem.
#
# </details>
#
# Your turn. `data` has `n_rows`, `n_features`, `X` and `y`, whose classes are 0, 1, ... A stream
# has `uniform(size=n)`, `integers(n, size=k)` and `permutation(n)`. Take all chance from the
# stream, or your ensemble is no function of θ.
#
# **Exercise 4.** *Pasting* gives each member half of the rows, none of them twice.


# %%
class Half:
    source = "rows"

    def draw(self, stream, data):
        """The numbers of `data.n_rows // 2` different rows."""
        # solution
        return stream.permutation(data.n_rows)[: data.n_rows // 2]


# %%
checks.half(Half())

# %% [markdown]
# **Exercise 5.** *Class switching* shows each member all rows, but lies about some of their labels.
# For two classes, flip each label with the chance 0.2.


# %%
class Flip:
    source = "labels"

    def draw(self, stream, data):
        """A label, 0 or 1, for each row."""
        # solution
        flipped = stream.uniform(size=data.n_rows) < 0.2
        return np.where(flipped, 1 - data.y, data.y)


# %%
checks.flip(Flip())

# %% [markdown]
# **Predict.** Every member of your ensemble learns wrong labels by heart. Can their vote beat one
# tree that was told the truth? And a random forest? A *study* tests all methods on the same
# splits of several tables, with the same θ, so that we do not take luck for a result.
#
# On each table, a method *wins* or *loses* against the *baseline* if their errors differ by more
# than the luck of the splits explains. Otherwise it *ties*. That does not make them equal.

# %%
checks.flip(Flip())
methods = {
    "one tree": DecisionTreeClassifier(),
    "random forest": RandomForestClassifier(101),
    "yours": ensembles.EnsembleClassifier(None, [Flip()], 101),
}
tables = {
    "breast cancer": (values, diagnosis),
    "ionosphere": datasets.load_ionosphere(),
    "sonar": (sonar, kind),
}
study = experiments.study(methods, tables, splits=10)
for baseline in "one tree", "random forest":
    display(study.summary(baseline))

# %% [markdown]
# <details><summary>What happened</summary>
#
# With the solution's `Flip`, your ensemble has a lower error than the tree on all three tables. On
# two the gap is too large for luck, and on the third it is a tie: 2/1/0. Each member is told other
# lies, so the vote cancels them. A `Flip` that uses its stream in another way may differ by a win.
#
# Against the random forest it ties three times, so this study cannot tell the two apart. False
# labels make trees unlike each other about as usefully as bootstrap samples and candidates do.
#
# None of that shows one method to be better in general. For three methods, the test of their ranks
# needs at least 7 tables, even if one always wins. Papers use dozens.
#
# </details>
#
# ## To take home
#
# Invent a randomizer. Say beforehand on which data it should help and on which it should hurt, and
# add it to the study. Then use `plot.kappa_error` to show whether it made the members better, or
# more unlike each other. [study.py](../study.py) is a larger study.
