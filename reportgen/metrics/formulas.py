"""Any metric, by its id."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.metrics import decisions, losses, ranking
from reportgen.metrics.intervals import Measure, redrawn, undefined
from reportgen.metrics.tables import Totals
from reportgen.results.catalogue import KINDS

_OF_RANKINGS: dict[str, Callable[[Totals], Measure]] = {
    "roc_auc": lambda totals: ranking.measure_auc(list(totals.rankings.values())),
    "average_precision": lambda totals: ranking.measure_average_precision(totals.rankings[1]),
}
_OF_ORDERED_ERRORS = {"median_ae": losses.median_ae, "max_error": losses.max_error}


def measure(metric: str, totals: Totals, of_class: int | None = None) -> Measure:
    """`of_class` defaults to the positive class."""
    key = (metric, of_class)
    if key not in totals.memo:
        totals.memo[key] = _measure(metric, totals, 1 if of_class is None else of_class)
    known = totals.memo[key]
    assert isinstance(known, Measure)
    return known


def _measure(metric: str, totals: Totals, of_class: int) -> Measure:
    if not totals.cells.entries.weight.any():
        return undefined("no_rows")
    if metric in losses.RATIOS:
        return losses.measure_ratio(metric, totals)
    if metric in _OF_ORDERED_ERRORS:
        return _OF_ORDERED_ERRORS[metric](totals)
    if metric in decisions.METRICS:
        return _of_decisions(metric, totals, of_class)
    return undefined(totals.lacks_scores) if totals.lacks_scores else _OF_RANKINGS[metric](totals)


def _of_decisions(metric: str, totals: Totals, of_class: int) -> Measure:
    if totals.cells.predicted is None:
        return undefined("no_threshold")
    if metric in decisions.PROPORTIONS:
        return decisions.measure_proportion(metric, totals, of_class)
    if metric == "expected_cost":
        assert totals.costs is not None
        dearest = max(totals.costs.values())
        costs = {kind: cost / dearest for kind, cost in totals.costs.items()}
        share = redrawn(lambda tally: decisions.value_of(metric, tally, costs=costs), totals)
        return share.mapped(lambda part: part * dearest)
    tally = totals.cells.tally
    if np.isnan(decisions.value_of(metric, tally)):
        return undefined("one_class" if np.count_nonzero(tally.actual) < 2 else "constant_prediction")
    return redrawn(decisions.COMPOSITES[metric], totals, KINDS[metric].least)


def error_level(totals: Totals) -> Measure:
    """The one figure for "how wrong" in any task: the error rate, or the MAE."""
    if totals.cells.classes:
        return measure("accuracy", totals).mapped(lambda share: 1 - share)
    return measure("mae", totals)


def within(totals: Totals, chosen: np.ndarray) -> Totals:
    """The same totals over some of the cells, without the tables that are ordered by score."""
    return replace(
        totals, cells=totals.cells.take(chosen), rankings={}, absolute_errors=None, lacks_scores="no_scores"
    )
