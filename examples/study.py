"""A paper's comparison: the five methods, an oblique forest and output smearing, on four tables.

Notice the one bar in the diagram. Four tables cannot show that any two of seven methods differ
in general: that takes ten. They can show on which of these tables a method beats the baseline.
"""

import matplotlib.pyplot as plt
import numpy as np

import ensembles as en
from ensembles import datasets, experiments, plot
from ensembles.randomizers import Project, Rows


class Smear:
    """Breiman's output smearing: add noise to each class's column of 0s and 1s."""

    source = "labels"

    def draw(self, stream, data):
        columns = np.eye(len(data.classes))[data.y]
        noisy = columns + stream.normal(scale=0.4, size=columns.shape)
        return noisy.argmax(axis=1)  # he fits the noisy columns; a classifier needs a label


tree = en.DecisionTreeClassifier(max_features="sqrt")
methods = {
    "random forest": en.RandomForestClassifier(),
    "bagging": en.BaggingClassifier(n_estimators=100),
    "extra trees": en.ExtraTreesClassifier(),
    "class switching": en.ClassSwitchingClassifier(),
    "rotation forest": en.RotationForestClassifier(),
    "oblique forest": en.EnsembleClassifier(tree, [Rows(), Project()]),
    "smearing": en.EnsembleClassifier(tree, [Smear()]),
}
tables = {
    "breast cancer": datasets.load_breast_cancer(),
    "ionosphere": datasets.load_ionosphere(),
    "sonar": datasets.load_sonar(),
    "digits": tuple(part[:400] for part in datasets.load_digits()),
}

result = experiments.study(methods, tables, splits=5, n_jobs=-1, verbose=True)
print(result.summary())
plot.critical_difference(result)
plt.savefig("study.png")
