# %% [markdown]
# # 2. Bagging, forests, bias and variance, and out of bag
#
# A whole tree fits the noise of its sample. Today we keep such trees and average them. By the end
# you will know which part of the error that removes, why worse trees can make a better forest, and
# how a forest tests itself.
#
# As before, answer each **Predict** before you run the next cell.

# %%
import matplotlib.pyplot as plt
import numpy as np

import checks
import ensembles
from ensembles import datasets, experiments, plot

# %% [markdown]
# ## Many training sets from one (15 minutes)
#
# A *bootstrap sample* draws $n$ of our $n$ rows with replacement. It stands in for a new training
# set.
#
# All chance in this library comes from a value called θ. `theta[t]` is tree t's share of it, and
# `theta[t].stream("rows")` gives the random numbers for its rows. `stream.integers(n, size=k)` are
# k numbers from 0 to n − 1.
#
# **Exercise 1.** Draw a bootstrap sample from the stream.


# %%
def bootstrap(n, stream):
    """The numbers of the rows in a bootstrap sample of `n` rows."""
    # solution
    return stream.integers(n, size=n)


# %%
checks.bootstrap(bootstrap)

# %% [markdown]
# **Predict.** What share of 200 rows does a sample miss altogether: none, a tenth, a third, half?

# %%
X, y = datasets.make_moons(200, noise=0.35)
bag = ensembles.BaggingClassifier(n_estimators=101, random_state=0).fit(X, y)
times_drawn = np.array([np.bincount(tree.draws.rows, minlength=len(X)) for tree in bag])
for times in range(5):
    print(f"drawn {times} times: {np.mean(times_drawn == times):.1%} of the rows")

# %% [markdown]
# <details><summary>What happened</summary>
#
# A row escapes one draw with the chance $1 - 1/n$, and all of them with $(1 - 1/n)^n$, which is
# near $1/e = 37\%$. We shall find a use for those rows.
#
# </details>
#
# ## Bagging (15 minutes)
#
# *Bagging* grows a whole tree on each of many bootstrap samples, and lets the trees vote.
#
# **Exercise 2.** Count the votes. They come as a table with a row for each tree and a column for
# each instance to be classified.


# %%
def majority(votes):
    """For each instance, the class (0, 1, 2, ...) with the most votes."""
    # solution
    return np.array([np.bincount(column).argmax() for column in votes.T])


# %%
checks.majority(majority)

# %% [markdown]
# **Predict.** Every one of the 101 trees overfits. On new rows, is their vote worse than the
# average tree, as good, or better?

# %%
X_new, y_new = datasets.make_moons(3000, noise=0.35, seed=1)
tree_error = np.mean(bag.votes(X_new).codes != y_new)
bag_error = 1 - bag.score(X_new, y_new)
print(f"on new rows the average tree errs on {tree_error:.1%}, their vote {bag_error:.1%}")

fig, axes = plt.subplots(1, 3, figsize=(12, 4.3), layout="constrained")
for t in 0, 1:
    plot.partition(bag[t], X, y, legend=False, ax=axes[t]).set_title(f"Tree {t}")
plot.regions(bag, X, y, alpha=None, resolution=150, ax=axes[2]).set_title("The vote of 101")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The vote is better. Each tree has slivers, but few trees have the same ones.
#
# </details>
#
# ## Bias and variance (25 minutes)
#
# The reason is clearest in regression, where a leaf answers with its mean and the ensemble with
# the mean of its trees. Fit a model to many training sets, and look at its predictions for one x.
#
# - Their mean may miss the truth. The gap is the *bias*.
# - They scatter around their mean. That is the *variance*.
#
# The expected squared error on a new row is noise + bias² + variance.
#
# **Exercise 3.** `fits` has a row for each training set and a column for each x. `truth` has the
# true value at each x. Work out both parts at each x, and then average over x.


# %%
def bias2_and_variance(fits, truth):
    """Two numbers. The variance divides by the number of training sets, as `np.var` does."""
    # solution
    bias2 = (fits.mean(axis=0) - truth) ** 2
    return bias2.mean(), fits.var(axis=0).mean()


# %%
checks.bias2_and_variance(bias2_and_variance)

# %% [markdown]
# **Predict.** From one tree to ten bagged trees, what becomes of each of the three parts?


# %%
def f(x):
    return np.exp(-(x**2)) + 1.5 * np.exp(-((x - 2) ** 2))


def training_set(generator):
    x = generator.uniform(-5, 5, 50)
    return x[:, None], f(x) + generator.normal(0, 0.1, 50)


def decompose(model, seed=0):
    return experiments.bias_variance(
        model, training_set, x[:, None], f(x), noise_variance=0.1**2, n_sets=50, seed=seed
    )


x = np.linspace(-5, 5, 1000)
models = {
    "One tree": ensembles.DecisionTreeRegressor(),
    "Ten bagged trees": ensembles.BaggingRegressor(n_estimators=10),
}
fig, axes = plt.subplots(2, 2, figsize=(12, 8), sharey="row", layout="constrained")
for (name, model), (above, below) in zip(models.items(), axes.T, strict=True):
    parts = decompose(model)
    plot.fits(parts, x, ax=above).set_title(name)
    plot.bias_variance(parts, x, ax=below)
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The noise stays, the bias grows a little, and the beam of fits narrows. The variance now has two
# parts. That from θ is the price of having only ten trees, and falls as 1 / trees. That from the
# data stays however many there are, since all trees learn from the same 50 rows.
#
# </details>
#
# ## Random forests (20 minutes)
#
# **Exercise 4.** Over training sets, let each of $T$ trees have the variance $\sigma^2$, and each
# two of them the correlation $\rho$. The variance of their sum is the sum of all $T^2$
# covariances. What is the variance of their mean?


# %%
def variance_of_mean(variance, correlation, n_trees):
    # solution
    return correlation * variance + (1 - correlation) * variance / n_trees


# %%
checks.variance_of_mean(variance_of_mean)

# %% [markdown]
# With many trees, only the correlation is left to lower. So a *random forest* lets each node choose
# among only `max_features` random features, its *candidates*.
#
# **Predict.** Images of digits have 64 pixels. Rank 1, 8 and 64 candidates by the error of one
# tree. Then rank them by the error of 101 trees.

# %%
pixels, digits = datasets.load_digits()
digit_errors = {}
fig, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
for max_features in 1, 8, 64:
    forest = ensembles.RandomForestClassifier(101, max_features=max_features, random_state=0)
    votes = forest.fit(pixels[::2], digits[::2]).votes(pixels[1::2])
    truth, label = digits[1::2], f"max_features = {max_features}"
    digit_errors[max_features] = np.mean(votes.codes != truth), np.mean(votes.majority != truth)
    print(
        "{:17}: one tree errs on {:.1%}, all on {:.1%}".format(label, *digit_errors[max_features])
    )
    plot.error_curve(votes, truth, [1, 3, 5, 11, 25, 51, 101], label=label, ax=left)
    plot.kappa_error(votes, truth, label=label, max_members=25, ax=right)
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The curves cross: the best trees make the worst forest. On the right each small mark is a pair of
# trees. We should like them low (accurate) and to the left (unlike each other), and `max_features`
# trades one for the other. Note too that no curve turns up again: more trees do not overfit.
#
# </details>
#
# ## Out of bag (15 minutes)
#
# A row is *out of bag* for the trees that did not draw it. To them it is a new row.
#
# **Exercise 5.** `votes` are the trees' votes on the training rows, and `times_drawn` says how
# often each tree drew each row. Both have a row for each tree. Judge each training row by the trees
# that did not draw it; assume that there are some.


# %%
def out_of_bag_error(votes, times_drawn, y):
    """The share of the training rows on which the out-of-bag majority is wrong."""
    # solution
    answers = [np.bincount(votes[times_drawn[:, i] == 0, i]).argmax() for i in range(len(y))]
    return np.mean(answers != y)


# %%
checks.out_of_bag_error(out_of_bag_error)
own_votes = bag.votes(X).codes.astype(int)
print(f"our bag of 101: {float(out_of_bag_error(own_votes, times_drawn, y)):.1%}")

# %% [markdown]
# **Predict.** Put in order a forest's errors on its training rows, out of bag, and on new rows.

# %%
three_errors = []
for seed in range(2, 12):
    X_own, y_own = datasets.make_moons(200, noise=0.35, seed=seed)
    forest = ensembles.RandomForestClassifier(101, oob_score=True, random_state=seed)
    forest.fit(X_own, y_own)
    scores = forest.score(X_own, y_own), forest.oob_score_, forest.score(X_new, y_new)
    three_errors.append(100 * (1 - np.array(scores)))

fig, ax = plt.subplots(layout="constrained")
ax.plot(["training rows", "out of bag", "new rows"], np.transpose(three_errors), "o-", c="#0072B2")
ax.set(xlabel="judged on", ylabel="error (%)", title="Ten training sets, a line for each")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The training error says nothing: each row is in the bag of most trees, and they know it by heart.
# The out-of-bag error is about right on average, and costs no rows. It scatters as any estimate
# from 200 rows does.
#
# </details>
#
# A fitted forest shows what it knows of itself:

# %%
forest

# %% [markdown]
# ## To take home
#
# 1. Read `forest` and `candidates` in [textbook.py](../textbook.py). Which line makes it a random
#    forest rather than bagging?
# 2. Bag stumps, trees with `max_depth=1`, in the experiment on bias and variance. Why does it help
#    so little?
# 3. Suppose that each patient has ten rows. Why is the out-of-bag error then too hopeful?
