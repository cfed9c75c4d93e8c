"""Metrics of how the scores order the rows: ROC AUC and average precision."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from reportgen.metrics import differences
from reportgen.metrics.intervals import Bounds, Statistic, score_interval, undefined
from reportgen.metrics.metric import Metric
from reportgen.metrics.tables import POSITIVE, Ranking, Totals
from reportgen.resampling import Z
from reportgen.results.comparison import Change

# From this many misplaced rows in the smaller class, the AUC is near enough to normal.
NORMAL_FROM = 10
Variance = Callable[[np.ndarray], np.ndarray]


def _above_negatives(ranking: Ranking) -> np.ndarray:
    return (np.cumsum(ranking.negatives) - ranking.negatives / 2) / ranking.negatives.sum()


def auc(ranking: Ranking) -> float:
    return min(1.0, float(ranking.positives @ _above_negatives(ranking) / ranking.positives.sum()))


def auc_influence(ranking: Ranking) -> np.ndarray:
    """DeLong's placement values, scaled so that a design's `variance` is DeLong's variance."""
    value, positives = auc(ranking), ranking.positives.sum()
    below_positives = (ranking.flagged[0] - ranking.positives / 2) / positives

    def side(placement: np.ndarray, total: float, rows: float) -> np.ndarray:
        return ((placement - value) / total * math.sqrt(rows / max(rows - 1, 1)))[ranking.level]

    m, n = _sizes(ranking)
    return np.where(
        ranking.positive,
        side(_above_negatives(ranking), positives, m),
        side(below_positives, ranking.negatives.sum(), n),
    )


def mean_auc_influence(rankings: Sequence[Ranking]) -> np.ndarray:
    scored = [ranking for ranking in rankings if ranking.has_both]
    return sum(map(auc_influence, scored), np.zeros(1)) / len(scored)


def _sizes(ranking: Ranking) -> tuple[float, float]:
    return ranking.design.effective_rows(ranking.positive), ranking.design.effective_rows(~ranking.positive)


def measure_auc(rankings: Sequence[Ranking]) -> Statistic:
    """The mean AUC of the classes present: DeLong's interval, or Newcombe's where errors are few."""
    rankings = [ranking for ranking in rankings if ranking.has_both]
    if not rankings:
        return undefined("one_class")
    each = np.array([auc(ranking) for ranking in rankings])
    value = float(each.mean())
    if all(ranking.design is rankings[0].design for ranking in rankings):
        variance = rankings[0].design.variance(mean_auc_influence(rankings))
    else:
        # Each class was binned apart, which hides how they vary together: assume that they do fully.
        errors = [math.sqrt(each.design.variance(auc_influence(each))) for each in rankings]
        variance = float(np.mean(errors)) ** 2
    m, n = np.array([_sizes(ranking) for ranking in rankings]).T
    misplaced = float(np.minimum(m, n) @ np.minimum(each, 1 - each))

    def newcombe(area: np.ndarray) -> np.ndarray:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        scale = (1 / (m * n)).sum() + shape * (((m + n) / 2 - 1) / (m * n)).sum()
        return area * (1 - area) * scale / len(rankings) ** 2

    def bounds(size_factor: float) -> Bounds:
        if misplaced * size_factor >= NORMAL_FROM and variance > 0:
            reach = Z * math.sqrt(variance / size_factor)
            return max(0.0, value - reach), min(1.0, value + reach)
        return _blended(value, variance, newcombe, misplaced, size_factor)

    return Statistic(value, bounds)


def _blended(
    value: float, observed: float, expected: Variance, evidence: float, size_factor: float
) -> Bounds:
    """A score interval on the `expected` variance, moved towards the `observed` one as `evidence` grows."""
    at_value = float(expected(np.array(value)))
    ratio = (evidence * observed / at_value + 2) / (evidence + 2) if at_value > 0 else 1.0
    return score_interval(value, lambda truth: expected(truth) * ratio / size_factor)


def average_precision(ranking: Ranking, false_at_top: float = 0.0) -> float:
    true, false = ranking.flagged
    return min(1.0, float(ranking.positives @ np.nan_to_num(true / (true + false + false_at_top)) / true[0]))


def average_precision_influence(ranking: Ranking) -> np.ndarray:
    true, false = ranking.flagged
    precision = np.nan_to_num(true / (true + false))
    # A row also changes the precision at every threshold below its score.
    pull = np.nan_to_num(ranking.positives / (true + false))
    of_positive = precision - average_precision(ranking) + np.cumsum(pull * (1 - precision))
    of_negative = -np.cumsum(pull * precision)
    return np.where(ranking.positive, of_positive[ranking.level], of_negative[ranking.level]) / true[0]


def measure_average_precision(ranking: Ranking) -> Statistic:
    if not ranking.has_both:
        return undefined("one_class")
    value = average_precision(ranking)
    variance = ranking.design.variance(average_precision_influence(ranking))
    m, n = _sizes(ranking)
    # One heavy negative near the top costs as much precision as several light ones.
    heavier = max(1.0, (ranking.negatives.sum() / n) / (ranking.positives.sum() / m))

    def expected(share: np.ndarray) -> np.ndarray:
        return share * (1 - share) * (1 - share + share * heavier) / min(m, n)

    evidence = min(m, n) * min(value, (1 - value) / heavier)

    def bounds(size_factor: float) -> Bounds:
        low, high = _blended(value, variance, expected, evidence, size_factor)
        # Few heavy negatives rarely reach the top, which flatters the value: allow for part of one there.
        unseen = (heavier - 1) * ranking.positives.sum() / m / (4 * size_factor)
        return low * average_precision(ranking, unseen) / value if unseen else low, high

    return Statistic(value, bounds)


class OfRanking(Metric):
    """Any metric of how the scores order the rows."""

    @property
    def needs_order(self) -> bool:
        return True

    @abstractmethod
    def _with_interval(self, rankings: dict[int, Ranking]) -> Statistic: ...

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        if not totals.rankings:
            return undefined(totals.lacks_scores or "only_sums")
        return self._with_interval(totals.rankings)


class RocAuc(OfRanking):
    def _with_interval(self, rankings: dict[int, Ranking]) -> Statistic:
        return measure_auc(list(rankings.values()))

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        before, after = (mean_auc_influence(list(each.rankings.values())) for each in (old, new))
        return differences.z_test(values, math.sqrt(new.cells.design.variance(after - before)), "delong")


class AveragePrecision(OfRanking):
    def _with_interval(self, rankings: dict[int, Ranking]) -> Statistic:
        return measure_average_precision(rankings[POSITIVE])

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        design = new.cells.design
        before, after = (
            design.paired_bootstrap
            @ design.by_block(average_precision_influence(each.rankings[POSITIVE]) * design.weight)
            for each in (old, new)
        )
        return differences.from_bootstrap(values, after - before, design)
