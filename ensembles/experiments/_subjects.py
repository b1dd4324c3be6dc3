"""The estimator under study: what it is, and seeded copies of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..base import checks
from ..base.parameters import unfitted_copy
from ..estimators.tasks import Predictor
from ..model.foreign import seeded_copy
from ..theta import MemberTheta, Theta
from ..theta.members import MemberThetas
from ..theta.theta import frozen_sources, hand_draws


def require_ours(estimator: Any, experiment: str) -> Predictor:
    if not isinstance(estimator, Predictor):
        raise TypeError(
            f"{experiment} needs one of this library's classifiers or regressors, not "
            f"{estimator!r}: wrap another learner, as in BaggingClassifier(learner)"
        )
    return estimator


def require_learner(estimator: Any, name: str = "estimator") -> None:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise TypeError(f"{name} must be an object with fit and predict, not {estimator!r}")


def seeds(seed: Any, purpose: str, count: int) -> list[int]:
    """Return independent seeds that follow from the experiment's own."""
    stream = Theta(checks.integer("seed", seed, 0))[0].stream(purpose)
    return stream.integers(2**53, size=count).tolist()


def fresh_theta(estimator: Predictor, seed: int) -> Theta | tuple[MemberTheta, ...]:
    """Give the estimator's θ under another seed. What is frozen, listed or given by hand stays."""
    own = estimator.theta
    if own is None:
        return Theta(seed)
    if isinstance(own, Theta):
        return Theta.from_dict(own.to_dict() | {"seed": seed, "redrawn": {}})
    return MemberThetas.of(own, seed, len(own) if isinstance(own, Sequence) else 1).theta


def with_frozen(theta: Any, sources: Sequence[str]) -> Any:
    """Do `theta.freeze(*sources)`, also for a list of members' θ."""
    if isinstance(theta, Theta):
        return theta.freeze(*sources)
    return tuple(member.whole.freeze(*sources)[member.index] for member in theta)


def generic_theta(estimator: Predictor, seed: int) -> Theta:
    """A θ whose members are independent draws of the estimator's method, with its frozen sources
    but without the edits of single members."""
    own = fresh_theta(estimator, seed)
    if not isinstance(own, Theta):
        whole = own[0].whole
        if len({m.index for m in own}) < len(own) or any(m.whole != whole for m in own):
            raise ValueError(
                "theta lists members that are not distinct members of one Theta, so no one member "
                "is typical of them: give theta a whole Theta, or None"
            )
        own = whole
    frozen = frozen_sources(own)
    shared = {name: draw for name, draw in hand_draws(own[0]).items() if name in frozen}
    theta = Theta(seed).freeze(*frozen)
    return theta.replace(0, **shared) if shared else theta


def seeded(estimator: Any, seed: int, keep_own: bool = False) -> Any:
    """An unfitted, quiet copy whose randomness follows from `seed`, or from a seed of its own."""
    if not isinstance(estimator, Predictor):
        return seeded_copy(estimator, Theta(seed)[0])
    copy = unfitted_copy(estimator)
    if not keep_own or (estimator.theta is None and estimator.random_state is None):
        copy.set_params(theta=fresh_theta(estimator, seed), random_state=None)
    idle = {"verbose": 0, "oob_score": False, "warm_start": False}
    return copy.set_params(**{name: off for name, off in idle.items() if hasattr(copy, name)})


def fit_options(sample_weight: Any, groups: Any, ids: Any) -> dict[str, Any]:
    """Keep only the arguments that were given, since another library's `fit` may lack them."""
    options = {"sample_weight": sample_weight, "groups": groups, "ids": ids}
    return {name: value for name, value in options.items() if value is not None}
