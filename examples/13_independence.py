"""Independent on each instance, dependent on average; and boosting, which is neither.

If two members are independent, the chance that both err is the product of their chances to err.

Notice that a forest's instances lie on the diagonal, yet their average lies above it. Some
instances are hard for every member, and the gap is just the variance of that difficulty. A boosted
stump is fitted to the mistakes of the one before, so even on one instance they err together less
than by chance.
"""

import matplotlib.pyplot as plt
import numpy as np

import stats
from ensembles import DecisionTreeClassifier, RandomForestClassifier, Votes, datasets

X, y = datasets.make_moons(400, noise=0.35)
X, y, X_test, y_test = X[:200], y[:200], X[200:], y[200:]

weights, stumps = np.ones(len(y)), []
for t in range(1000):  # AdaBoost: the mistakes of each stump get half of the weight for the next
    stumps.append(DecisionTreeClassifier(max_depth=1, random_state=t).fit(X, y, weights))
    wrong = stumps[-1].predict(X) != y
    weights /= np.where(wrong, weights[wrong].sum(), weights[~wrong].sum())

all_votes = {
    "Random forest": RandomForestClassifier(1000, random_state=0).fit(X, y).votes(X_test),
    "Boosted stumps": Votes.from_labels([stump.predict(X_test) for stump in stumps]),
}
fig, axes = plt.subplots(1, 2, figsize=(10, 5.2), layout="constrained")
pairs, pvalues = {}, {}
for (name, votes), ax in zip(all_votes.items(), axes, strict=True):
    both = pairs[name] = stats.error_factorization(votes, y_test)
    pvalues[name] = stats.independence_test(votes).pvalue
    average = both.averaged_factorized, both.averaged_joint
    print(f"{name}: independence test p = {pvalues[name]:.3f}")
    print(f"  on average both err on {average[1]:.3f}, and the product is {average[0]:.3f}")
    print(f"  variance of the instances' error probability: {both.variance:.3f}")

    top = 1.05 * max(both.joint.max(), both.factorized.max())
    ax.plot([0, top], [0, top], color="grey", lw=1, label="independence")
    ax.plot(both.factorized, both.joint, "o", color="#0072B2", ms=4, label="one instance")
    ax.plot(*average, "D", color="#E69F00", mec="black", ms=9, label="averaged over instances")
    ax.set(xlabel="product of the two chances to err", ylabel="chance that both members err")
    ax.set_title(f"{name} (independence test: p = {pvalues[name]:.2g})")
    ax.legend()
plt.savefig("13_independence.png", dpi=150)
