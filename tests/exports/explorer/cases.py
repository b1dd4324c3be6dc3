"""Written pages, with the same ensembles fitted anew."""

import numpy as np
import pytest

import ensembles
from ensembles.datasets import make_spirals
from ensembles.exports.explorer import page, write_page

METHODS = {
    "Bagging": "BaggingClassifier",
    "Random forest": "RandomForestClassifier",
    "Extra trees": "ExtraTreesClassifier",
    "Class switching": "ClassSwitchingClassifier",
    "Rotation forest": "RotationForestClassifier",
}
SEED = 7
COARSE = 24  # cells a side
PHONE, PROJECTOR = (375, 667), (1280, 720)

# Names that begin alike
REGIONS = ["Côte", "Est", "Nord", "Ouest", "Rhône", "Sud", "Écrins", "Île"]
WOODS = [f"Forêt méditerranéenne à chênes-lièges, région {region}" for region in REGIONS]
SEASONS = [f"Écart à la température normale de l'{season} (°C)" for season in ("été", "hiver")]
TARGET = "Végétation dominante observée"
HEAP, HEAP_CLASSES = [-0.9, -0.9], [0, 0, 0, 1, 4]
OUTLIER = [12.0, 0.1]


class Case:
    def __init__(self, folder, X, y, names=("x₁", "x₂"), title="A problem", **options):
        self.path, self.X, self.y, self._fitted = folder / "page.html", X, y, {}
        write_page(self.path, X, y, names, title, seed=SEED, **options)

    def ensemble(self, method):
        if method not in self._fitted:
            kind = getattr(ensembles, METHODS[method])
            self._fitted[method] = kind(n_estimators=201, random_state=SEED).fit(self.X, self.y)
        return self._fitted[method]


def coarse_case(folder, X, y):
    """A page of few cells, which is quick to write and to go through."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "_GRIDS", (COARSE,))
        return Case(folder, X, y)


def woods_case(folder):
    """Eight classes with long names, five equal rows of three classes, and an outlier."""
    X, y = make_spirals(64, n_classes=8)
    X, y = np.vstack([X, [HEAP] * 5, OUTLIER]), np.array(WOODS)[[*y, *HEAP_CLASSES, 3]]
    return Case(folder, X, y, SEASONS, "Relevés de végétation", target_name=TARGET)
