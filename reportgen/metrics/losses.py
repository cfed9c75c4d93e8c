"""Metrics that are means of a loss per row: the regression errors, log loss and Brier."""

import math

import numpy as np

from reportgen.metrics.intervals import Bounds, Measure, ratio_of_sums, share_of, undefined
from reportgen.metrics.tables import Totals

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


def regression_terms(truth: np.ndarray, predicted: np.ndarray, mean: float) -> dict[str, np.ndarray]:
    error = predicted - truth
    return {
        "error": error,
        "absolute": abs(error),
        "squared": error**2,
        "relative": np.where(truth != 0, abs(error) / abs(truth), 0.0),
        "nonzero": truth != 0,
        "deviation": (truth - mean) ** 2,
        "size": abs(truth),
    }


def probability_terms(of_truth: np.ndarray, miss_of_positive: np.ndarray | None) -> dict[str, np.ndarray]:
    terms = {"log_loss": -np.log(of_truth.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))}
    return terms if miss_of_positive is None else {**terms, "brier": miss_of_positive**2}


def _mean(totals: Totals, name: str, unseen: float, least: float = 0.0) -> Measure:
    return ratio_of_sums(totals.cells.sums[name], totals.cells.entries.weight, totals, unseen, least)


def _spread(totals: Totals) -> float:
    return math.sqrt(totals.cells.mean("deviation"))


def mae(totals: Totals) -> Measure:
    return _mean(totals, "absolute", _spread(totals))


def mse(totals: Totals) -> Measure:
    return _mean(totals, "squared", _spread(totals) ** 2)


def rmse(totals: Totals) -> Measure:
    return mse(totals).mapped(math.sqrt)


def bias(totals: Totals) -> Measure:
    return _mean(totals, "error", _spread(totals), least=-math.inf)


def r2(totals: Totals) -> Measure:
    if _spread(totals) <= 1e-14 * totals.cells.mean("size"):
        return undefined("constant_truth")
    sums = totals.cells.sums
    unexplained = ratio_of_sums(sums["squared"], sums["deviation"], totals, unseen=1.0)
    return unexplained.mapped(lambda share: 1 - share)


def mape(totals: Totals) -> Measure:
    sums = totals.cells.sums
    if not sums["nonzero"].any():
        return undefined("zero_truth")
    return ratio_of_sums(sums["relative"], sums["nonzero"], totals, unseen=1.0).mapped(lambda x: 100 * x)


def log_loss(totals: Totals) -> Measure:
    return _mean(totals, "log_loss", unseen=1.0)


def brier(totals: Totals) -> Measure:
    return _mean(totals, "brier", unseen=1.0).mapped(lambda score: min(score, 1.0))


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
    share, average = share_of(lower_half, entries), mae(totals)
    if average.bounds is None:
        return Measure(value, reason=average.reason)

    def bounds(growth: float) -> Bounds:
        low, high = share.estimate(growth).bounds
        # Wilson's interval is a little short of the one around an exact half.
        reach = (high - low) / 2 / math.sqrt(max(1 - (high - low) ** 2, 0.01))
        ends = error_quantile(totals, max(0.5 - reach, 0)), error_quantile(totals, min(0.5 + reach, 1))
        return average.estimate(growth).bounds if ends[1] == 0 == average.value else ends

    return Measure(value, bounds)
