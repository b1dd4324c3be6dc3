"""Why bagging helps: the bias and variance of one tree against ten bagged trees.

Each is fitted to 50 training sets of 50 noisy points. At every x, its expected squared error is the
sum of the noise, the squared bias and the variance.

Notice that bagging narrows the beam of fits: it removes much variance for a little more bias. The
variance from θ is the price of having only ten trees, and falls as 1 / trees.
"""

import matplotlib.pyplot as plt
import numpy as np

from ensembles import BaggingRegressor, DecisionTreeRegressor, experiments, plot

NOISE = 0.1


def f(x):
    return np.exp(-(x**2)) + 1.5 * np.exp(-((x - 2) ** 2))


def training_set(generator):
    x = generator.uniform(-5, 5, 50)
    return x[:, None], f(x) + generator.normal(0, NOISE, 50)


def decompose(model, seed=0):
    return experiments.bias_variance(
        model, training_set, x[:, None], f(x), noise_variance=NOISE**2, n_sets=50, seed=seed
    )


x = np.linspace(-5, 5, 1000)
models = {"One tree": DecisionTreeRegressor(), "Ten bagged trees": BaggingRegressor(None, 10)}

fig, axes = plt.subplots(2, 2, figsize=(12, 8), sharey="row", layout="constrained")
for (name, model), (above, below) in zip(models.items(), axes.T, strict=True):
    result = decompose(model)
    print(name, result, sep="\n", end="\n\n")
    plot.fits(result, x, ax=above).set_title(name)
    plot.bias_variance(result, x, ax=below)
plt.savefig("05_bias_variance.png", dpi=150)
