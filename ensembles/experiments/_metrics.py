"""What an experiment measures on its test rows, and the intervals of those measures."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ..base import checks
from ..base.arrays import Array, unit_of
from ..base.scikit_learn import named_scorer
from ..data.targets import Targets, target_table
from ..model import scores

Interval = tuple[float, float]
MetricLike = str | Callable[..., float]
Metrics = MetricLike | Sequence[MetricLike] | Mapping[str, MetricLike] | None

_ROUNDING = 1e-10  # values that differ by less than this share of their size are equal


def error_rate(y_test: Any, predictions: Array, sample_weight: Array | None = None) -> float:
    """Return the share of rows with a wrong label in any output."""
    is_plain = type(y_test) is type(predictions) is np.ndarray and y_test.dtype.kind in "biuU"
    if is_plain and (y_test.shape, y_test.dtype) == (predictions.shape, predictions.dtype):
        # Nothing to check or to encode, which would be a tenth of a small fit.
        return scores.error_rate(y_test, predictions, sample_weight)
    targets, codes = Targets.learn(predictions, len(predictions), True)
    return scores.error_rate(targets.encode(y_test, len(codes), "y_test"), codes, sample_weight)


def squared_error(y_test: Any, predictions: Array, sample_weight: Array | None = None) -> float:
    predicted = target_table(predictions, len(predictions), False, "the prediction")
    truth = Targets(predicted.shape[1]).encode(y_test, len(predicted), "y_test")
    return scores.squared_error(truth, predicted, sample_weight)


def finite_value(value: Any, name: str) -> float:
    if not (checks.is_integer(value) or checks.is_fraction(value)) or not math.isfinite(value):
        raise ValueError(f"{name} must return one finite number, not {value!r}")
    return float(value)


class Metric(NamedTuple):
    function: Callable[..., Any]
    takes_model: bool  # (model, X_test, y_test), or else (y_test, predictions)
    higher_is_better: bool | None = None  # unknown of a user's function

    @property
    def takes_weights(self) -> bool:
        # A scorer of scikit-learn's takes any argument, and hands it to the function that it wraps.
        function = getattr(self.function, "_score_func", self.function)
        return "sample_weight" in inspect.signature(function).parameters


def named_metrics(metrics: Any, has_classes: bool) -> dict[str, Metric]:
    """Name one metric, a list of them, or a dict of them. None stands for the error."""
    if isinstance(metrics, Mapping):
        named = list(metrics.items())
    else:
        listed = metrics if isinstance(metrics, list | tuple) else [metrics]
        named = [(_name_of(metric), metric) for metric in listed]
    names = [name for name, _ in named]
    if not names or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
        raise ValueError(
            f"metrics must be one or more, each with a name of its own, but has {names}: name them "
            "in a dict, as in {'mae': mean_absolute_error}"
        )
    return {name: _metric(metric, has_classes) for name, metric in named}


def measure(
    metrics: dict[str, Metric], model: Any, X_test: Any, y_test: Any, weights: Array | None = None
) -> list[float]:
    """Give each metric's value. The test rows' `weights` go to those that take `sample_weight`."""
    values, predictions = [], None
    for name, metric in metrics.items():
        if not metric.takes_model and predictions is None:
            predictions = model.predict(X_test)
        arguments = (model, X_test, y_test) if metric.takes_model else (y_test, predictions)
        options = {"sample_weight": weights} if weights is not None and metric.takes_weights else {}
        value = metric.function(*arguments, **options)
        values.append(finite_value(value, f"the metric {name!r}"))
    return values


def _name_of(metric: Any) -> str:
    if metric is None or isinstance(metric, str):
        return metric or "error"
    return getattr(metric, "__name__", "metric").replace("<lambda>", "metric")


def _metric(metric: Any, has_classes: bool) -> Metric:
    if metric is None or (isinstance(metric, str) and metric == "error"):
        return Metric(error_rate if has_classes else squared_error, False, False)
    if isinstance(metric, str):
        return Metric(named_scorer(metric), True, True)
    if not callable(metric):
        raise TypeError(
            "a metric must be 'error', a function of (y_test, predictions) or of (model, X_test, "
            f"y_test), or the name of a scorer of scikit-learn's; not {metric!r}"
        )
    required = [
        p
        for p in inspect.signature(metric).parameters.values()
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) and p.default is p.empty
    ]
    return Metric(metric, len(required) == 3)


def gaps_between(first: Array, second: Array) -> Array:
    """Subtract, and give 0 for values that differ only by rounding, which no test should see."""
    gaps = first - second
    return np.where(np.abs(gaps) > _ROUNDING * np.maximum(np.abs(first), np.abs(second)), gaps, 0.0)


def standard_error(replicates: Array) -> float:
    """Compute the standard error of the mean of independent replicates."""
    unit = unit_of(replicates)
    return float(np.std(replicates / unit, ddof=1) * unit / np.sqrt(len(replicates)))


def interval(estimate: float, error: float, n_replicates: int, n_intervals: int = 1) -> Interval:
    """Compute Student's 95% interval, or one of several that all hold at 95% (Bonferroni)."""
    reach = stdtrit(n_replicates - 1, 1 - 0.025 / n_intervals) * error
    return float(estimate - reach), float(estimate + reach)


def two_sided_pvalue(estimate: float, error: float, n_replicates: int) -> float:
    """Compute the p-value of Student's test that the expected value is 0."""
    if error == 0:
        return float(estimate == 0)
    return float(2 * stdtr(n_replicates - 1, -abs(estimate) / error))


def corrected_test(by_split: Array, overlap: float, n_tests: int = 1) -> tuple[Interval, float]:
    """Return the interval and the p-value of a mean over splits that have this `overlap_of`."""
    n = len(by_split)
    if n == 1 or overlap == math.inf:
        return (-math.inf, math.inf), 1.0
    # More splits of the same rows bring no new data, so the error does not fall to 0.
    error, mean = standard_error(by_split) * math.sqrt(1 + n * overlap), float(by_split.mean())
    return interval(mean, error, n, n_tests), min(1.0, n_tests * two_sided_pvalue(mean, error, n))
