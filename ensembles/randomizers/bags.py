"""How the named methods sample their rows: singly or in groups, and alike or by weight."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base import checks
from ..base.arrays import Array
from ..data.training import Training
from ..trees.parameters import TreeSpec
from ..trees.weighting import class_factors
from . import GroupRows, Randomizer, Rows, WeightedRows
from .samples import ThinByWeight, WeightedBootstrap

_UNEVEN = 1.5  # the heaviest class's weight over the lightest's, from which the user means it


@dataclass(frozen=True)
class RowSampling:
    """How a method draws its rows: `max_samples`, `bootstrap` and `weighted_draws`."""

    max_samples: Any = None
    replace: bool = True
    by_weight: bool = True
    learner_takes_weights: bool = True

    def chances(self, training: Training, class_weight: Any = None) -> Array | None:
        """Return the weights that set the chance of a draw, or None if all rows have the same."""
        if not self.by_weight and self.learner_takes_weights:
            return None
        weights = training.weights
        if (factors := class_factors(class_weight, training.targets, training.y)) is not None:
            weights = factors if weights is None else factors * weights
            if not (weights.any() and np.isfinite(weights).all()):
                raise ValueError(
                    "class_weight leaves no row with weight, or makes the weights overflow"
                )
        # A learner that takes no weights can only be given them as chances, even or not.
        return None if self.learner_takes_weights and _are_even(weights) else weights

    def randomizers(self, training: Training) -> list[Randomizer]:
        """Choose what draws the rows, once the training set has its chances."""
        n_rows, weights = len(training.X), training.by_row.get("weights")
        size = 1.0 if self.max_samples is None else self.max_samples
        count = checks.sample_size("max_samples", size, n_rows, self.replace)
        if training.groups is not None:
            n_groups = int(training.groups.max()) + 1
            groups = GroupRows(max(1, count * n_groups // n_rows), self.replace)
            return [groups] if weights is None else [groups, ThinByWeight()]
        if weights is None:
            return [Rows(count, self.replace)]
        if not self.learner_takes_weights:
            return [self._for_a_learner_without_weights(weights, count)]
        if self.replace:
            return [WeightedBootstrap(count)]
        return [Rows(count, replace=False), ThinByWeight()]

    def _for_a_learner_without_weights(self, weights: Array, count: int) -> Randomizer:
        if checks.is_fraction(self.max_samples):
            count = self._share_of_total(weights, count)
        if self.by_weight and self.replace and not _are_even(weights):
            return WeightedBootstrap(count)
        return WeightedRows(count, self.replace)

    def _share_of_total(self, weights: Array, count: int) -> int:
        """Take a fraction as one of the weights' total, as if the rows were repeated."""
        n_rows, wanted = len(weights), self.max_samples * float(weights.sum())
        if wanted < min(count, n_rows ** (1 / 3)):
            checks.warn(
                f"max_samples={self.max_samples} is a fraction of the weights' total, and gives "
                f"only {max(1, int(wanted))} rows: pass a count, or make them sum to {n_rows}"
            )
        count = max(1, int(min(wanted, checks.LARGEST)))
        return checks.sample_size(
            "max_samples times the weights' total", count, n_rows, self.replace
        )


def sampling_of(
    max_samples: Any, bootstrap: Any, by_weight: bool, n_rows: int, takes_weights: bool = True
) -> RowSampling | None:
    """Return how a method with these parameters draws, or None if each member takes all rows."""
    size, replace = 1.0 if max_samples is None else max_samples, checks.flag("bootstrap", bootstrap)
    if not replace and checks.sample_size("max_samples", size, n_rows) == n_rows:
        return None
    return RowSampling(max_samples, replace, by_weight, takes_weights)


def checked_weighted_draws(value: Any) -> bool:
    """Tell whether uneven weights set the chances."""
    if not (isinstance(value, bool | np.bool_) or (isinstance(value, str) and value == "auto")):
        raise ValueError(f"weighted_draws must be 'auto', True or False, not {value!r}")
    return bool(value)


def without_drawn_class_weight(spec: TreeSpec, training: Training) -> TreeSpec:
    """Leave out a `class_weight` that has set the chances, so that it does not count twice."""
    if "weights" in training.by_row and not _balances_each_bag(spec.class_weight):
        return replace(spec, class_weight=None)
    return spec


def _balances_each_bag(class_weight: Any) -> bool:
    return isinstance(class_weight, str) and class_weight == "balanced_subsample"


def _are_even(weights: Array | None) -> bool:
    """Tell whether the weights are all equal or 0. A 0 strikes a row out, and changes no draw."""
    return weights is None or bool(weights.max() <= weights[weights > 0].min() * (1 + 1e-12))


def warn_of_weights_on_full_trees(spec: TreeSpec, training: Training) -> None:
    """A pure leaf ignores weights. They only make a rare class's leaves smaller."""
    if "weights" in training.by_row or not spec.grows_fully:
        return
    factors = class_factors(spec.class_weight, training.targets, training.y)
    if factors is not None and factors.max() > _UNEVEN * factors[factors > 0].min(initial=np.inf):
        checks.warn(
            "class_weight does little on fully grown trees unless it sets the chance of a draw: "
            "use bootstrap=True with weighted_draws='auto', or limit the trees by min_samples_leaf"
        )
