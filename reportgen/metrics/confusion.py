"""Metrics of the confusion matrix. Each formula takes the counts of one matrix, or of many at once."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.metrics import differences
from reportgen.metrics.intervals import Statistic, bayesian_bootstrap, proportion, undefined
from reportgen.metrics.metric import Metric
from reportgen.metrics.tables import POSITIVE, ClassCounts, Totals
from reportgen.results.comparison import Change

Costs = dict[str, float] | None
HitsAndMisses = tuple[np.ndarray, np.ndarray]


def recall(counts: ClassCounts, k: int) -> HitsAndMisses:
    return counts.hits[..., k], counts.false_negatives(k)


def precision(counts: ClassCounts, k: int) -> HitsAndMisses:
    return counts.hits[..., k], counts.false_positives(k)


def specificity(counts: ClassCounts, k: int) -> HitsAndMisses:
    false_positives = counts.false_positives(k)
    return counts.total - counts.actual[..., k] - false_positives, false_positives


def jaccard(counts: ClassCounts, k: int) -> HitsAndMisses:
    return counts.hits[..., k], counts.false_negatives(k) + counts.false_positives(k)


def accuracy(counts: ClassCounts, _: int) -> HitsAndMisses:
    hits = counts.hits.sum(axis=-1)
    return hits, counts.total - hits


def selection(counts: ClassCounts, k: int) -> HitsAndMisses:
    return counts.predicted[..., k], counts.total - counts.predicted[..., k]


def _macro(per_class: np.ndarray, counts: ClassCounts) -> np.ndarray:
    """Over the classes present in the truth; one that is never predicted counts as 0."""
    present = counts.actual > 0
    return np.where(present, np.nan_to_num(per_class), 0).sum(axis=-1) / present.sum(axis=-1)


def _f1s(counts: ClassCounts) -> np.ndarray:
    return np.nan_to_num(2 * counts.hits / (counts.actual + counts.predicted))


def recall_macro(counts: ClassCounts) -> np.ndarray:
    return _macro(counts.hits / counts.actual, counts)


def precision_macro(counts: ClassCounts) -> np.ndarray:
    return _macro(counts.hits / counts.predicted, counts)


def f1_macro(counts: ClassCounts) -> np.ndarray:
    return _macro(_f1s(counts), counts)


def f1_weighted(counts: ClassCounts) -> np.ndarray:
    return (_f1s(counts) * counts.actual).sum(axis=-1) / counts.total


def _agreement(counts: ClassCounts) -> tuple[np.ndarray, np.ndarray]:
    """Observed agreement beyond chance, and the agreement that chance gives."""
    chance = (counts.actual * counts.predicted).sum(axis=-1) / counts.total**2
    return counts.hits.sum(axis=-1) / counts.total - chance, chance


def kappa(counts: ClassCounts) -> np.ndarray:
    beyond, chance = _agreement(counts)
    return beyond / (1 - chance)


def mcc(counts: ClassCounts) -> np.ndarray:
    def impurity(margin: np.ndarray) -> np.ndarray:
        total = margin.sum(axis=-1, keepdims=True)
        return (margin * (total - margin)).sum(axis=-1) / counts.total**2

    spread = np.sqrt(impurity(counts.actual) * impurity(counts.predicted))
    return np.where(spread > 0, _agreement(counts)[0] / spread, np.nan).clip(-1, 1)


class OfConfusion(Metric):
    """Any metric that the predicted classes settle, and that a threshold therefore moves."""

    @abstractmethod
    def values(self, counts: ClassCounts, of_class: int | None = None, costs: Costs = None) -> np.ndarray:
        """NaN where it is undefined."""

    @abstractmethod
    def _with_interval(self, totals: Totals, of_class: int | None) -> Statistic: ...

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        if totals.cells.predicted is None:
            return undefined("no_threshold")
        return self._with_interval(totals, of_class)

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        before, after = (self.values(each.cells.paired_counts, of_class, each.costs) for each in (old, new))
        continuity = self._one_error(new, of_class) / 2
        return differences.from_bootstrap(values, after - before, new.cells.design, continuity)

    def _one_error(self, totals: Totals, of_class: int | None) -> float:
        """How far one more error would move it: a row of the rarest class, taken for the commonest."""
        counts, classes = totals.cells.counts, np.eye(totals.cells.classes)
        present = np.flatnonzero(counts.actual)
        truth, answer = present[np.argsort(counts.actual[present], kind="stable")][[0, -1]]
        k = POSITIVE if of_class is None else of_class
        if self._ignores_false_negatives:
            truth, answer = k - 1, k
        elif of_class is not None:
            truth, answer = k, k - 1
        moved = ClassCounts(
            counts.hits - classes[truth], counts.actual, counts.predicted - classes[truth] + classes[answer]
        )
        before, after = (self.values(each, of_class, totals.costs) for each in (counts, moved))
        return float(np.nan_to_num(abs(after - before), posinf=0))

    @property
    def _ignores_false_negatives(self) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class ConfusionMetric(OfConfusion):
    """Any function of the counts, with the interval of a Bayesian bootstrap."""

    formula: Callable[[ClassCounts], np.ndarray]

    def values(self, counts: ClassCounts, of_class: int | None = None, costs: Costs = None) -> np.ndarray:
        return self.formula(counts)

    def _with_interval(self, totals: Totals, of_class: int | None) -> Statistic:
        counts = totals.cells.counts
        if np.isnan(self.formula(counts)):
            return undefined("one_class" if np.count_nonzero(counts.actual) < 2 else "constant_prediction")
        return bayesian_bootstrap(self.formula, totals.cells, (self.least, self.most))


@dataclass(frozen=True, eq=False)
class Proportion(OfConfusion):
    """Hits over hits and misses, or a rising `transform` of that, with Wilson's interval."""

    split: Callable[[ClassCounts, int], HitsAndMisses]
    if_neither: str
    """Why it is undefined where there are no hits and no misses."""
    transform: Callable[[Any], Any] = lambda share: share
    at_risk: Callable[[np.ndarray, np.ndarray], HitsAndMisses] | None = None
    """From a unit's weight in the class and in all, the weight that could have hit, and missed."""

    def values(self, counts: ClassCounts, of_class: int | None = None, costs: Costs = None) -> np.ndarray:
        hit, miss = self.split(counts, POSITIVE if of_class is None else of_class)
        return np.asarray(self.transform(hit / (hit + miss)))

    def _with_interval(self, totals: Totals, of_class: int | None) -> Statistic:
        k = POSITIVE if of_class is None else of_class
        copies, unit = totals.cells.units
        # Differences of sums leave rounding error where the true answer is 0.
        hit, miss = (np.where(part > 1e-12 * unit.total, part, 0.0) for part in self.split(unit, k))
        if not (hit.any() or miss.any()):
            return undefined(self.if_neither)
        at_risk = self.at_risk(unit.actual[:, k], unit.total) if self.at_risk else None
        share = proportion(hit, miss, copies, totals.cells.design, at_risk)
        return share.mapped(lambda value: float(self.transform(value)))

    @property
    def _ignores_false_negatives(self) -> bool:
        one_false_negative = ClassCounts(np.zeros(2), np.array([0.0, 1.0]), np.array([1.0, 0.0]))
        return self.per_class and not self.split(one_false_negative, POSITIVE)[1]


class Accuracy(Proportion):
    """Each row is a hit or a miss of its own, which allows McNemar's exact test."""

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        if not new.cells.design.is_simple:
            return super().paired(old, new, values, of_class)
        before, after = (np.asarray(each.cells.truth == each.cells.predicted, float) for each in (old, new))
        return differences.of_losses(before, after, new.cells.design, zero_one=True)


class ExpectedCost(OfConfusion):
    @property
    def needs_costs(self) -> bool:
        return True

    def values(self, counts: ClassCounts, of_class: int | None = None, costs: Costs = None) -> np.ndarray:
        assert costs is not None
        cost = costs["fp"] * counts.false_positives(POSITIVE) + costs["fn"] * counts.false_negatives(POSITIVE)
        return cost / counts.total

    def _with_interval(self, totals: Totals, of_class: int | None) -> Statistic:
        assert totals.costs is not None
        dearest = max(totals.costs.values())
        relative = {kind: cost / dearest for kind, cost in totals.costs.items()}
        share = bayesian_bootstrap(lambda counts: self.values(counts, costs=relative), totals.cells, (0, 1))
        return share.mapped(lambda value: value * dearest)
