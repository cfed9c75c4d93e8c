"""Metrics that are means of a loss per row: the regression errors, log loss and Brier."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reportgen.metrics.intervals import Bounds, Measure, ratio_of_sums, share_of, undefined
from reportgen.metrics.tables import Totals

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


def regression_terms(truth: Any, predicted: Any, mean: float, xp: Any = np) -> dict[str, Any]:
    """Each row's share of every sum. `xp` is NumPy, or the same few functions for an engine's columns."""
    error, nonzero = predicted - truth, truth != 0
    return {
        "error": error,
        "absolute": xp.abs(error),
        "squared": error * error,
        "relative": xp.where(nonzero, xp.abs(error / truth), 0.0),
        "nonzero": xp.where(nonzero, 1.0, 0.0),
        "deviation": (truth - mean) * (truth - mean),
        "size": xp.abs(truth),
    }


def probability_terms(of_truth: Any, miss_of_positive: Any, xp: Any = np) -> dict[str, Any]:
    terms = {"log_loss": -1 * xp.log(xp.clip(of_truth, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))}
    return terms if miss_of_positive is None else {**terms, "brier": miss_of_positive * miss_of_positive}


class Ratio(NamedTuple):
    """A metric that is a function of one sum over another; over the total weight, by default."""

    top: str
    bottom: str | None = None
    finish: Callable[[Any], Any] = lambda ratio: ratio
    power: int = 0
    """Of the target's unit."""

    def sums(self, totals: Totals) -> tuple[np.ndarray, np.ndarray]:
        cells = totals.cells
        return cells.sums[self.top], cells.sums[self.bottom] if self.bottom else cells.entries.weight


RATIOS = {
    "mae": Ratio("absolute", power=1),
    "mse": Ratio("squared", power=2),
    "rmse": Ratio("squared", finish=lambda mse: mse**0.5, power=2),
    "r2": Ratio("squared", "deviation", lambda unexplained: 1 - unexplained),
    "mape": Ratio("relative", "nonzero", lambda share: 100 * share),
    "bias": Ratio("error", power=1),
    "log_loss": Ratio("log_loss"),
    "brier": Ratio("brier", finish=lambda score: np.minimum(score, 1.0)),
}


def measure_ratio(metric: str, totals: Totals) -> Measure:
    ratio, cells = RATIOS[metric], totals.cells
    if ratio.top not in cells.sums:
        return undefined(totals.lacks_scores or "not_probabilities")
    spread = math.sqrt(cells.mean("deviation")) if "deviation" in cells.sums else 1.0
    if metric == "r2" and spread <= 1e-14 * cells.mean("size"):
        return undefined("constant_truth")
    if metric == "mape" and not cells.sums["nonzero"].any():
        return undefined("zero_truth")
    least = -math.inf if metric == "bias" else 0.0
    return ratio_of_sums(*ratio.sums(totals), totals, spread**ratio.power, least).mapped(
        lambda x: float(ratio.finish(x))
    )


def max_error(totals: Totals) -> Measure:
    assert totals.absolute_errors is not None
    return Measure(float(totals.absolute_errors[0][-1]))


def error_quantile(totals: Totals, share: float) -> float:
    """Midway between two errors where the share falls exactly between them."""
    assert totals.absolute_errors is not None
    errors, entries = totals.absolute_errors
    reached = np.cumsum(entries.weight) / entries.weight.sum()
    ends = np.searchsorted(reached, [max(share - 1e-12, 1e-300), min(share + 1e-12, reached[-1])])
    return float(errors[ends].mean())


def median_ae(totals: Totals) -> Measure:
    """With Woodruff's interval: the errors at the ends of the interval of the share below the median."""
    assert totals.absolute_errors is not None
    value, entries = error_quantile(totals, 0.5), totals.absolute_errors[1]
    lower_half = np.cumsum(entries.weight) <= entries.weight.sum() / 2
    share, average = share_of(lower_half, entries), measure_ratio("mae", totals)
    if average.bounds is None:
        return Measure(value, reason=average.reason)

    def bounds(growth: float) -> Bounds:
        low, high = share.estimate(growth).bounds
        # Wilson's interval is a little short of the one around an exact half.
        reach = (high - low) / 2 / math.sqrt(max(1 - (high - low) ** 2, 0.01))
        ends = error_quantile(totals, max(0.5 - reach, 0)), error_quantile(totals, min(0.5 + reach, 1))
        return average.estimate(growth).bounds if ends[1] == 0 == average.value else ends

    return Measure(value, bounds)
