# %% [markdown]
# # 1. One split, one tree, and overfitting
#
# By the end of this class you will have written the heart of a decision tree, and seen why a tree
# that makes no mistake on its training rows is not to be trusted.
#
# Run each cell with Shift+Enter. Where it says **Predict**, write down your answer before you run
# the next cell. In an **Exercise**, replace the `...` by your code; the cell below it checks your
# work, and gives a hint if it is not right yet. If you are stuck, go on: only an exercise's own
# check needs its answer.

# %%
import matplotlib.pyplot as plt
import numpy as np

import checks
from ensembles import DecisionTreeClassifier, datasets, plot

# %% [markdown]
# ## One question (10 minutes)
#
# Here are 80 points of two classes. Each is a *row* with two *features*, x0 and x1. A tree that
# may ask no question gives the same answer everywhere.

# %%
X, y = datasets.make_moons(80, noise=0.3, seed=364)  # a sample whose leaves are wide enough to see
tree = DecisionTreeClassifier(random_state=0).fit(X, y)
plot.partition(tree, X, y, n_splits=0)
plt.show()

# %% [markdown]
# A *split* asks whether one feature is at most some *threshold*, and so cuts the plane in two.
#
# **Predict.** You may make one cut, level or upright. Where would you put it?

# %%
plot.partition(tree, X, y, n_splits=1)
plt.show()

# %% [markdown]
# ## Choosing the split (35 minutes)
#
# You chose by eye. A program needs a number that says how mixed a group of rows is. The *Gini
# impurity* is the chance that two rows, drawn with replacement, differ in class. If class $k$ has
# the share $p_k$ of the rows, it is
#
# $$G = 1 - \sum_k p_k^2.$$
#
# **Exercise 1.** Write it for any number of classes. `np.bincount(y)` counts each class's rows.


# %%
def gini(y):
    """The impurity of an array of classes 0, 1, 2, ..."""
    # solution
    shares = np.bincount(y) / len(y)
    return 1 - np.sum(shares**2)


# %%
checks.gini(gini)

# %% [markdown]
# The *gain* of a split is the impurity before it, less the impurity after it. Each side counts by
# its share of the $n$ rows:
#
# $$\text{gain} = G - \frac{n_L}{n} G_L - \frac{n_R}{n} G_R.$$
#
# **Exercise 2.** Write it with your `gini`. Rows with `x <= threshold` go left.


# %%
def gain(x, y, threshold):
    """The fall in impurity when the values `x` of one feature are cut at `threshold`."""
    # solution
    left = x <= threshold
    share = left.mean()
    return gini(y) - share * gini(y[left]) - (1 - share) * gini(y[~left])


# %%
checks.gain(gain)

# %% [markdown]
# **Predict.** Slide the threshold on x1 from the lowest point to the highest, and sketch the gain.
# What is it near the two ends? Then do so for x0. Which of the two curves rises higher?

# %%
plot.split_gains(tree, X, y)
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# Near either end a cut leaves nearly all rows together, so it gains almost nothing. Along x0 the
# moons overlap widely, so many cuts are about as good, and none is very good. The tree takes the
# highest point of all curves. They are stairs, since the gain changes only when the threshold
# passes a row.
#
# </details>
#
# So it is enough to try one threshold between each two neighbouring values. By custom it lies
# halfway.
#
# **Exercise 3.** Find the best threshold with your `gain`. `np.unique(x)` sorts the distinct
# values.


# %%
def best_threshold(x, y):
    """The threshold, halfway between two neighbouring values of `x`, that gains most."""
    # solution
    values = np.unique(x)
    thresholds = (values[:-1] + values[1:]) / 2
    return max(thresholds, key=lambda threshold: gain(x, y, threshold))


# %%
checks.best_threshold(best_threshold)
print(f"yours {best_threshold(X[:, 1], y):.6f}, the library's {tree.tree_.threshold[0]:.6f}")

# %% [markdown]
# ## From a split to a tree (20 minutes)
#
# Now treat each side as a problem of its own, and go on until every cell holds one class. Such a
# cell is a *leaf*.
#
# **Predict.** After how many splits will you recognize the two moons? How many will it take until
# no point is left on the wrong colour?

# %%
plot.growth(tree, X, y)
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# Two splits give the rough shape. All later ones, which are most of the tree, fence in a few
# points each.
#
# </details>
#
# The same tree is also a diagram of questions. Find its first three cuts in the pictures above.

# %%
plot.tree(tree, max_depth=2)
plt.show()

# %% [markdown]
# **Exercise 4.** Let a leaf be a class, and any other node a tuple `(feature, threshold, left,
# right)`, where `left` and `right` are trees again. So `(1, 0.5, "a", (0, 2.0, "b", "c"))` answers
# "a" if x1 ≤ 0.5, and otherwise asks about x0. Send a row down such a tree.


# %%
def predict(node, row):
    """The class of the leaf that `row` reaches. `isinstance(node, tuple)` tells a split."""
    # solution
    while isinstance(node, tuple):
        feature, threshold, left, right = node
        node = left if row[feature] <= threshold else right
    return node


# %%
checks.predict(predict)

# %% [markdown]
# A tree is *greedy*: it takes the best split now, and never looks ahead.
#
# **Predict.** On a board of 2 × 2 squares, three splits are enough to part black from white. Will
# the tree find them?

# %%
board = np.random.default_rng(1).uniform(-1, 1, (200, 2))
colour = np.where(board[:, 0] * board[:, 1] > 0, "black", "white")
greedy = DecisionTreeClassifier(random_state=0).fit(board, colour)

fig, axes = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
plot.split_gains(greedy, board, colour, ax=axes[:2])
plot.partition(greedy, board, colour, ax=axes[2]).set_title(f"{greedy.get_n_leaves() - 1} splits")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The right first cut, through the middle, leaves both sides as mixed as before. Look at the scale
# of the gains: all are tiny, so chance picks the winner. The tree recovers, but with more splits.
#
# </details>
#
# ## Overfitting (25 minutes)
#
# Back to the moons. The whole tree makes no mistake on its training rows. What counts is its error
# on new rows from the same source.
#
# **Predict.** Sketch both errors against the number of leaves. Does the second ever rise?

# %%
sizes = [2, 3, 4, 6, 8, 12, 16, 24, 32]
X_new, y_new = datasets.make_moons(2000, noise=0.4, seed=100)
errors = np.zeros((20, len(sizes), 2))
for seed in range(20):  # one training set would be too much a matter of luck
    X_own, y_own = datasets.make_moons(120, noise=0.4, seed=seed)
    for k, size in enumerate(sizes):
        small = DecisionTreeClassifier(max_leaf_nodes=size, random_state=0).fit(X_own, y_own)
        errors[seed, k] = 1 - small.score(X_own, y_own), 1 - small.score(X_new, y_new)
training_error, new_error = 100 * errors.mean(axis=0).T

fig, ax = plt.subplots(layout="constrained")
ax.plot(sizes, new_error, "o-", color="#0072B2", label="on new rows")
ax.plot(sizes, training_error, "^--", color="#E69F00", label="on the training rows")
ax.set(xlabel="most leaves allowed", ylabel="error (%)", title="Mean of 20 noisy training sets")
ax.legend()
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The training error can only fall. The error on new rows falls while the splits follow the moons,
# and rises once they follow the noise of this one sample. That is *overfitting*.
#
# </details>
#
# **Exercise 5.** We seldom have new rows for the asking, so we hold some of ours out. For each of
# `sizes`, fit a tree to the training rows as in the cell above, and return the size that does best
# on the held-out rows.


# %%
def choose_size(sizes, X_train, y_train, X_held, y_held):
    """The best `max_leaf_nodes`, for trees with `random_state=0`."""

    # solution
    def accuracy(size):
        model = DecisionTreeClassifier(max_leaf_nodes=size, random_state=0)
        return model.fit(X_train, y_train).score(X_held, y_held)

    return max(sizes, key=accuracy)


# %%
checks.choose_size(choose_size)

# %% [markdown]
# **Predict.** Three people each collect 120 rows from the same moons, and grow a whole tree. What
# will their trees have in common?

# %%
fig, axes = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained")
for seed, ax in enumerate(axes, 1):
    X_own, y_own = datasets.make_moons(120, noise=0.3, seed=seed)
    own = DecisionTreeClassifier(random_state=0).fit(X_own, y_own)
    plot.partition(own, X_own, y_own, legend=seed == 2, ax=ax).set_title(f"Sample {seed}")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# They share the rough shape, and each has slivers of its own. If we could average many such trees,
# the slivers would cancel. The next class does that with only one training set.
#
# </details>
#
# ## To take home
#
# 1. Read `grow` in [textbook.py](../textbook.py). You have written all its parts but the recursion.
# 2. Why is the held-out error of the size that you chose in exercise 5 too hopeful?
# 3. Replace x0 by its cube. Which training rows change their leaf? Try it.
