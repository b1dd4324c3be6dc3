# %% [markdown]
# # 3. Votes as coin flips, independence, and how many trees
#
# Fix the training set and one instance. Each tree is grown from its own θ, so its vote on that
# instance is one more toss of the same bent coin. By the end of this class you can say which of a
# forest's answers are luck, and how many trees are enough.

# %%
from math import comb

import matplotlib.pyplot as plt
import numpy as np

import checks
import ensembles
import stats
from ensembles import datasets, experiments, plot

# %% [markdown]
# ## A jury of coins (20 minutes)
#
# If each of $T$ independent voters is right with the chance $p$, then exactly $k$ of them are right
# with the chance $\binom{T}{k} p^k (1-p)^{T-k}$.
#
# **Exercise 1.** What is the chance that their majority is right? `comb(T, k)` is $\binom{T}{k}$.


# %%
def majority_is_right(p, n_voters):
    """For an odd number of voters."""
    # solution
    enough = range(n_voters // 2 + 1, n_voters + 1)
    return sum(comb(n_voters, k) * p**k * (1 - p) ** (n_voters - k) for k in enough)


# %%
checks.majority_is_right(majority_is_right)
print(f"101 voters who are right 80% of the time: {float(majority_is_right(0.8, 101)):.13f}")

# %% [markdown]
# **Predict.** The trees of the next forest are right about 80% of the time, and they are
# independent. How often are 1001 of them wrong?

# %%
X, y = datasets.make_moons(300, noise=0.35)
X_new, y_new = datasets.make_moons(5000, noise=0.35, seed=1)
forest = ensembles.RandomForestClassifier(1001, voting="hard", random_state=0).fit(X, y)
votes = forest.votes(X_new)
tree_error, forest_error = np.mean(votes.codes != y_new), np.mean(votes.majority != y_new)
print(f"one tree errs on {tree_error:.1%}, and the forest on {forest_error:.1%}")
votes

# %% [markdown]
# <details><summary>What happened</summary>
#
# Far more often than a jury with $p = 0.8$. That figure is an average over instances, and each
# instance has a coin of its own. Where $p > 1/2$, more trees make the forest surely right. Where
# $p < 1/2$, they make it surely wrong.
#
# </details>
#
# The *margin* of an instance is the true class's share of the votes, less the largest share of any
# other class.
#
# **Exercise 2.** Write it for any number of classes.


# %%
def margin(counts, true_class):
    """`counts` is an array of the votes for each class on one instance."""
    # solution
    others = np.delete(counts, true_class)
    return (counts[true_class] - others.max()) / counts.sum()


# %%
checks.margin(margin)

# %% [markdown]
# Read the forest's error off this picture. How many instances lie so near 0 that more trees could
# still move them across?

# %%
ax = plot.margins(votes[:11], y_new, label="11 trees")
plot.margins(votes, y_new, label="1001 trees", ax=ax)
plt.show()

# %% [markdown]
# ## Which answers are luck? (20 minutes)
#
# Margins need the true class. Without it we can still ask whether a vote would come out the same
# with another θ. Watch two instances as their votes come in.

# %%
settled = np.abs(votes.counts[:, 0] - 750).argmin()
close = np.abs(votes.counts[:, 0] - 510).argmin()
fig, axes = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
for instance, ax in zip([settled, close], axes, strict=True):
    plot.vote_convergence(votes, instance, ax=ax)
    ax.set_title("{} votes to {}".format(*votes.counts[instance]))
plt.show()

# %% [markdown]
# The *p-value* of a vote is the chance that a fair coin gives a lead at least as large, for either
# class. If it is above 0.05, we call the instance *difficult*.
#
# **Exercise 3.** Work it out. How few unanimous votes are enough for an instance not to be
# difficult?


# %%
def p_value(first, second):
    """For a vote of `first` to `second`, where first >= second."""
    # solution
    n = first + second
    tail = sum(comb(n, k) for k in range(first, n + 1)) / 2**n
    return min(1, 2 * tail)


# %%
checks.p_value(p_value)
for n in range(3, 8):
    print(f"{n} votes to 0: p = {float(p_value(n, 0)):.4f}")

# %% [markdown]
# **Predict.** Where in the plane are the difficult points? As the forest grows, what happens to
# their number, and to the error on those that remain?

# %%
reports = {size: stats.difficulty_report(votes[:size], y_new) for size in (11, 101, 1001)}
fig, axes = plt.subplots(1, 3, figsize=(12, 4.6), layout="constrained")
for (size, report), ax in zip(reports.items(), axes, strict=True):
    plot.regions(forest[:size], X[:80], y[:80], resolution=120, legend=size == 101, ax=ax)
    ax.set_title(
        f"{size} trees: {report.share_difficult:.1%} are difficult\n"
        f"error on them {report.error_difficult:.0%}, on the rest {report.error_rest:.0%}"
    )
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The hatched band follows the border, and narrows. (Only 80 of the training rows are drawn.) With
# 11 trees it holds many answers that are merely unproven. With 1001 the forest does about as well
# as a coin in it, but makes most of its errors outside. And the far corners are not difficult,
# though no row is near.
#
# </details>
#
# ## Stable is not right (10 minutes)
#
# The test says that a vote is *stable*. To learn how often it is *right* we need the true classes.
# A *reliability diagram* groups the instances by their share of votes, and shows how often each
# group really has the class. With `calibrate=True` a forest learns that curve from its out-of-bag
# rows, and corrects its shares by it.
#
# **Predict.** On much noisier moons, a vote of 950 to 51 is still as stable as can be. Is it right
# 95% of the time?

# %%
noisy = datasets.make_moons(500, noise=0.9)
X_noisy, y_noisy = datasets.make_moons(5000, noise=0.9, seed=1)
curves = {}
for label, calibrate in ("share of the votes", False), ("calibrated", True):
    model = ensembles.RandomForestClassifier(1001, calibrate=calibrate, random_state=0).fit(*noisy)
    curves[label] = stats.reliability(model.predict_proba(X_noisy), y_noisy)
fig, ax = plt.subplots(figsize=(5.5, 5.5), layout="constrained")
for label, curve in curves.items():
    plot.reliability(curve, label=label, ax=ax)
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# No. Where the curve is flatter than the diagonal, the shares claim too much. All trees
# learnt from the same noisy rows, so they agree on some mistakes, and more trees would not change
# that. Calibration brings the curve nearer to the diagonal, as far as 500 rows can tell.
#
# </details>
#
# ## Independent, and yet wrong together (20 minutes)
#
# **Exercise 4.** On instance $i$ a tree errs with the chance $e_i$, and two trees are independent.
# Pick an instance at random. What is the chance that both trees err on it?


# %%
def both_err(chances):
    """`chances` is an array with each instance's e."""
    # solution
    return np.mean(chances**2)


# %%
checks.both_err(both_err)
chances = np.mean(votes.codes != y_new, axis=0)
print(f"yours {both_err(chances):.3f}, the square of a tree's error {tree_error**2:.3f}")
print(f"measured {np.mean((votes.codes[:-1] != y_new) & (votes.codes[1:] != y_new)):.3f}")

# %% [markdown]
# *Boosting* is another kind of ensemble: it fits each member to the mistakes of the one before.
#
# **Predict.** For each instance we plot how often two neighbouring members both err, against the
# product of their chances to err. Where do a forest's points lie? And those of boosting?

# %%
weights, stumps = np.ones(len(y)), []
for t in range(500):  # AdaBoost: the mistakes of each stump get half of the weight for the next
    stumps.append(ensembles.DecisionTreeClassifier(max_depth=1, random_state=t).fit(X, y, weights))
    wrong = stumps[-1].predict(X) != y
    weights /= np.where(wrong, weights[wrong].sum(), weights[~wrong].sum())
all_votes = {
    "Random forest": forest.votes(X_new[:200]),
    "Boosted stumps": ensembles.Votes.from_labels([one.predict(X_new[:200]) for one in stumps]),
}

pairs, pvalues = {}, {}
fig, axes = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
for (name, own), ax in zip(all_votes.items(), axes, strict=True):
    both = pairs[name] = stats.error_factorization(own, y_new[:200])
    pvalues[name] = stats.independence_test(own).pvalue
    ax.axline((0, 0), slope=1, color="grey", lw=1, label="independence")
    ax.plot(both.factorized, both.joint, "o", color="#0072B2", ms=4, label="one instance")
    average = both.averaged_factorized, both.averaged_joint
    ax.plot(*average, "D", color="#E69F00", mec="black", ms=9, label="averaged over instances")
    ax.set(xlabel="product of the two chances to err", ylabel="chance that both members err")
    ax.set_title(f"{name} (test of independence: p = {pvalues[name]:.2g})")
    ax.legend(loc="upper left")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# On each instance the forest lies on the line. Its average lies above, only because some instances
# are hard for all trees. Boosted members err together less than by chance. They are no coin flips,
# so today's p-values do not hold for them.
#
# </details>
#
# ## How many trees? (20 minutes)
#
# An endless forest would answer with the likelier side of each coin. A forest is large enough when
# it nearly always agrees with the endless one.
#
# **Exercise 5.** An instance's coin shows one class with the chance `p`, which may be above or
# below 1/2. Use `majority_is_right` to find how many trees it needs. Assume that fewer than 1000
# are enough.


# %%
def trees_needed(p, confidence):
    """The least odd size whose majority is the likelier class with at least this chance."""
    # solution
    p = max(p, 1 - p)
    for size in range(1, 1000, 2):
        if majority_is_right(p, size) >= confidence:
            return size
    raise ValueError("over 1000 trees")


# %%
checks.trees_needed(trees_needed)
for p in 0.9, 0.7, 0.6, 0.55:
    print(f"p = {p}: {trees_needed(p, 0.99)} trees")

# %% [markdown]
# Half the distance from 1/2 takes four times the trees, so the few close calls decide the size.
# `grow_until_stable` estimates the coins from the out-of-bag votes, and adds trees until 99% of the
# answers should be those of the endless forest.
#
# **Predict.** Sonar has 208 rows, on which forests err about 15% of the time. Breast Cancer has 683
# rows, and 3%. Which needs more trees? Is the usual 100 enough?

# %%
needed = {}
fig, ax = plt.subplots(layout="constrained")
for name, load in ("Sonar", datasets.load_sonar), ("Breast Cancer", datasets.load_breast_cancer):
    X_own, y_own = load()
    model = ensembles.RandomForestClassifier(random_state=0)
    needed[name] = experiments.grow_until_stable(model, X_own, y_own).needed[-1]
    out_of_bag = model.set_params(n_estimators=2000).fit(X_own, y_own).oob_votes(X_own)
    label = f"{name}: stable from {needed[name]:.0f} trees"
    plot.error_curve(out_of_bag, y_own, [1, 3, 11, 31, 101, 301, 601], label=label, ax=ax)
ax.set(ylim=(0, None), ylabel="out-of-bag error")
plt.show()

# %% [markdown]
# <details><summary>What happened</summary>
#
# The hard problem needs many times the trees, whatever its number of rows. On Breast Cancer the
# usual 100 are enough. On Sonar the error has levelled off by 100 trees too, long
# before the answers stop changing: a coin flip is as often wrong one way as the other. So a size
# may do for a score, and not for an answer that must be the same tomorrow.
#
# </details>
#
# ## To take home
#
# 1. Fit the first forest with another `random_state`. Were the answers that change difficult?
# 2. Ask it about the point (100, 100). What does the p-value say, and what does it not say?
# 3. Most votes are clear after a dozen trees. Why may you not simply stop at the first p-value
#    below 0.05? [stopping_early.py](../stopping_early.py) shows rules that do hold.
