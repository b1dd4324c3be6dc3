"""How often stats.independence_test rejects honest ensembles, and dependent ones.

    python benchmarks/independence.py [--runs N] [--boosted-runs N] [--members T] [--data NAME]

Each run splits the data in half at random, fits one ensemble with a seed of its own, and tests its
votes on the other half at the 5% level. So the runs are independent, and the intervals are exact.
"""

import argparse
from functools import partial

import numpy as np
from scipy.stats import binomtest
from sklearn.ensemble import AdaBoostClassifier

import ensembles
import stats
from ensembles import Theta, Votes, datasets
from ensembles.theta import SOURCES

LEVEL = 0.05

HONEST = {
    "bagging": ensembles.BaggingClassifier,
    "pasting": partial(ensembles.BaggingClassifier, bootstrap=False, max_samples=0.5),
    "random subspaces": partial(ensembles.BaggingClassifier, bootstrap=False, max_features=0.5),
    "random patches": partial(
        ensembles.BaggingClassifier, bootstrap=False, max_samples=0.5, max_features=0.5
    ),
    "random forest": ensembles.RandomForestClassifier,
    "extra trees": ensembles.ExtraTreesClassifier,
    "class switching": ensembles.ClassSwitchingClassifier,
    "rotation forest": ensembles.RotationForestClassifier,
}


def forest(thetas):
    return ensembles.RandomForestClassifier(len(thetas), theta=thetas)


def with_rows_of(theta, member, other):
    """A θ with the rows of member `other`, and everything else new for `member`."""
    return theta.redraw(*(name for name in SOURCES if name != "rows"), seed=member)[other]


def pairs_share_theta(n_estimators, random_state):
    return forest([Theta(random_state)[t // 2] for t in range(n_estimators)])


def pairs_share_rows(n_estimators, random_state):
    return forest([with_rows_of(Theta(random_state), t, t // 2) for t in range(n_estimators)])


def half_shares_rows(n_estimators, random_state):
    theta, half = Theta(random_state), n_estimators // 2
    return forest([with_rows_of(theta, t, min(t, half)) for t in range(n_estimators)])


def all_share_rows(n_estimators, random_state):
    return forest(Theta(random_state).freeze("rows")[:n_estimators])


def shuffled_pairs(n_estimators, random_state):
    order = np.random.default_rng([random_state, 1]).permutation(n_estimators)
    return forest([Theta(random_state)[t // 2] for t in order])


DEPENDENT = {
    "AdaBoost": AdaBoostClassifier,
    "neighbours share their θ": pairs_share_theta,
    "neighbours share only their rows": pairs_share_rows,
    "the second half shares its rows": half_shares_rows,
    "all members share their rows": all_share_rows,
    "pairs share their θ, then shuffled": shuffled_pairs,
}


def rejections(make, X, y, n_members, seeds):
    """The number of runs rejected by default, and with drift=True."""
    plain = with_drift = 0
    for seed in seeds:
        train, test = np.array_split(np.random.default_rng([seed, 0]).permutation(len(X)), 2)
        model = make(n_estimators=n_members, random_state=seed).fit(X[train], y[train])
        result = stats.independence_test(Votes.from_estimator(model, X[test]), seed, drift=True)
        plain += result.neighbour_pvalue <= LEVEL
        with_drift += result.pvalue <= LEVEL
    return plain, with_drift


def rate(count, runs):
    low, high = binomtest(count, runs).proportion_ci()
    return f"{count / runs:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--boosted-runs", type=int, default=100, help="AdaBoost is slow to fit")
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument(
        "--data", choices=["breast_cancer", "ionosphere", "sonar"], default="breast_cancer"
    )
    options = parser.parse_args()
    X, y = getattr(datasets, f"load_{options.data}")()

    print("| Ensemble | Runs | Rejected (95% interval) | With `drift=True` |\n|---|---|---|---|")
    first_seed, honest = 0, np.zeros(2, int)
    for name, make in (HONEST | DEPENDENT).items():
        runs = options.boosted_runs if make is AdaBoostClassifier else options.runs
        counts = rejections(make, X, y, options.members, range(first_seed, first_seed + runs))
        first_seed += runs
        honest += np.multiply(counts, name in HONEST)
        print(f"| {name} | {runs} | {' | '.join(rate(n, runs) for n in counts)} |", flush=True)
    runs = options.runs * len(HONEST)
    print(f"| all honest kinds | {runs} | {' | '.join(rate(n, runs) for n in honest)} |")


if __name__ == "__main__":
    main()
