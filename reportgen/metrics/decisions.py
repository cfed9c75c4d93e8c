"""Metrics of the predicted classes: functions of a `Tally`, for one confusion matrix or many."""

from collections.abc import Callable

import numpy as np

from reportgen.metrics.intervals import Measure, proportion, undefined
from reportgen.metrics.tables import Tally, Totals

HitsAndMisses = tuple[np.ndarray, np.ndarray]


def _recall(tally: Tally, k: int) -> HitsAndMisses:
    return tally.hits[..., k], tally.actual[..., k] - tally.hits[..., k]


def _precision(tally: Tally, k: int) -> HitsAndMisses:
    return tally.hits[..., k], tally.predicted[..., k] - tally.hits[..., k]


def _specificity(tally: Tally, k: int) -> HitsAndMisses:
    false_alarms = _precision(tally, k)[1]
    return tally.total - tally.actual[..., k] - false_alarms, false_alarms


def _overlap(tally: Tally, k: int) -> HitsAndMisses:
    return tally.hits[..., k], _recall(tally, k)[1] + _precision(tally, k)[1]


def _accuracy(tally: Tally, _: int) -> HitsAndMisses:
    hits = tally.hits.sum(axis=-1)
    return hits, tally.total - hits


def _selection(tally: Tally, k: int) -> HitsAndMisses:
    return tally.predicted[..., k], tally.total - tally.predicted[..., k]


def _f1_from_overlap(share: np.ndarray | float) -> np.ndarray | float:
    # F1 is a rising function of a true proportion, so it inherits that proportion's interval.
    return 2 * share / (1 + share)


# Metric: its hits and misses, and why it is undefined when there are neither.
PROPORTIONS: dict[str, tuple[Callable[[Tally, int], HitsAndMisses], str]] = {
    "accuracy": (_accuracy, "no_rows"),
    "recall": (_recall, "class_absent"),
    "precision": (_precision, "never_predicted"),
    "specificity": (_specificity, "one_class"),
    "f1": (_overlap, "class_absent"),
    "selection_rate": (_selection, "no_rows"),
}


def _macro(per_class: np.ndarray, tally: Tally) -> np.ndarray:
    """Over the classes present in the truth; one that is never predicted counts as 0."""
    present = tally.actual > 0
    return (np.nan_to_num(per_class) * present).sum(axis=-1) / present.sum(axis=-1)


def _f1s(tally: Tally) -> np.ndarray:
    return np.nan_to_num(2 * tally.hits / (tally.actual + tally.predicted))


def _agreement(tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """Observed agreement beyond chance, and the agreement that chance gives."""
    chance = (tally.actual * tally.predicted).sum(axis=-1) / tally.total**2
    return tally.hits.sum(axis=-1) / tally.total - chance, chance


def _kappa(tally: Tally) -> np.ndarray:
    beyond, chance = _agreement(tally)
    return beyond / (1 - chance)


def _mcc(tally: Tally) -> np.ndarray:
    def diversity(counts: np.ndarray) -> np.ndarray:
        total = counts.sum(axis=-1, keepdims=True)
        return (counts * (total - counts)).sum(axis=-1) / tally.total**2

    spread = np.sqrt(diversity(tally.actual) * diversity(tally.predicted))
    return np.where(spread > 0, _agreement(tally)[0] / spread, np.nan).clip(-1, 1)


def _recall_macro(tally: Tally) -> np.ndarray:
    return _macro(tally.hits / tally.actual, tally)


COMPOSITES: dict[str, Callable[[Tally], np.ndarray]] = {
    "balanced_accuracy": _recall_macro,
    "recall_macro": _recall_macro,
    "precision_macro": lambda tally: _macro(tally.hits / tally.predicted, tally),
    "f1_macro": lambda tally: _macro(_f1s(tally), tally),
    "f1_weighted": lambda tally: (_f1s(tally) * tally.actual).sum(axis=-1) / tally.total,
    "kappa": _kappa,
    "mcc": _mcc,
}
METRICS = {*PROPORTIONS, *COMPOSITES, "expected_cost"}


def value_of(metric: str, tally: Tally, k: int = 1, costs: dict[str, float] | None = None) -> np.ndarray:
    """NaN where the metric is undefined."""
    if metric == "expected_cost":
        assert costs is not None
        return (costs["fp"] * _precision(tally, 1)[1] + costs["fn"] * _recall(tally, 1)[1]) / tally.total
    if metric in COMPOSITES:
        return COMPOSITES[metric](tally)
    hit, miss = PROPORTIONS[metric][0](tally, k)
    share = hit / (hit + miss)
    return np.asarray(_f1_from_overlap(share) if metric == "f1" else share)


def measure_proportion(metric: str, totals: Totals, k: int) -> Measure:
    split, reason = PROPORTIONS[metric]
    copies, unit = totals.cells.units
    # Differences of sums leave crumbs where the true answer is 0.
    hit, miss = (np.where(part > 1e-12 * unit.total, part, 0.0) for part in split(unit, k))
    if not (hit.any() or miss.any()):
        return undefined(reason)
    own = unit.actual[:, k]
    pools = {"precision": (own, unit.total - own), "f1": (own, unit.total)}.get(metric)
    share = proportion(hit, miss, copies, totals.cells.entries, pools)
    return share.mapped(lambda part: float(_f1_from_overlap(part))) if metric == "f1" else share
