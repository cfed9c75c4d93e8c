"""The difference between two models in a metric, with its interval and p-value."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from reportgen.metrics import decisions, losses, ranking
from reportgen.metrics.intervals import RESAMPLES, Z, difference, few_clusters_factor, variance_of
from reportgen.metrics.tables import Entries, Tally, Totals
from reportgen.results.base import Estimate
from reportgen.results.comparison import Change

MEDIAN_BINS = 400


def _p(z: float) -> float:
    return 2 * NormalDist().cdf(-max(z, 0))


def _normal(old: float, new: float, error: float, test: str, step: float = 0.0) -> Change:
    """`step` is a correction for continuity, for metrics that move in jumps."""
    gap, reach = new - old, Z * error + step
    beyond = abs(gap) - step - 1e-12 * abs(old)
    return Change(
        old, new, gap, gap - reach, gap + reach, _p(beyond / error) if error else float(beyond <= 0), test
    )


def untested(old: Estimate, new: Estimate) -> Change:
    gap = None if old.value is None or new.value is None else new.value - old.value
    return Change(old.value, new.value, gap, None, None, None)


def unpaired(old: Estimate, new: Estimate) -> Change:
    if old.low is None or new.low is None:
        return untested(old, new)
    gap = difference(new, old)
    assert gap.value is not None
    towards_zero = abs(gap.bounds[gap.value < 0] - gap.value)
    p = _p(Z * abs(gap.value) / towards_zero) if towards_zero else float(gap.value == 0)
    return Change(old.value, new.value, gap.value, gap.low, gap.high, p, "independent")


def of_losses(old: np.ndarray, new: np.ndarray, entries: Entries, *, classes: bool) -> Change:
    """The mean loss of the same rows: McNemar's exact test where that applies."""
    weight = entries.weight / entries.weight.sum()
    before, after, rows = float(weight @ old), float(weight @ new), len(old)
    if classes and not entries.clustered and not np.ptp(weight):
        broken, fixed = int((new > old).sum()), int((new < old).sum())
        # Agresti and Min's interval: half a row more in each cell.
        centre = (broken - fixed) / (rows + 2)
        reach = Z * math.sqrt(broken + fixed + 1 - (broken - fixed) ** 2 / (rows + 2)) / (rows + 2)
        return Change(
            before,
            after,
            after - before,
            max(centre - reach, -1),
            min(centre + reach, 1),
            _sign_test(broken, fixed),
            "mcnemar",
        )
    error = math.sqrt(
        variance_of((new - old - (after - before)) / entries.weight.sum(), entries) * rows / max(rows - 1, 1)
    )
    return _normal(before, after, error, "paired", step=float(weight @ weight) / 2 if classes else 0.0)


def _sign_test(first: int, second: int) -> float:
    total, fewer = first + second, min(first, second)
    counts = np.arange(1, fewer + 1)
    log_ways = np.append(0, np.cumsum(np.log((total - counts + 1) / counts)))
    return min(1.0, 2 * float(np.exp(log_ways - total * math.log(2)).sum()))


@dataclass(frozen=True)
class Paired:
    """Two models' totals over the same rows, in the same blocks."""

    old: Totals
    new: Totals
    absolute_errors: tuple[np.ndarray, np.ndarray] | None

    def test(self, metric: str, old: Estimate, new: Estimate, of_class: int | None = None) -> Change:
        if old.value is None or new.value is None or old.low is None or new.low is None:
            return untested(old, new)
        entries = self.new.cells.entries
        if metric == "roc_auc":
            before, after = (
                ranking.mean_auc_influence(list(each.rankings.values())) for each in (self.old, self.new)
            )
            return _normal(old.value, new.value, math.sqrt(variance_of(after - before, entries)), "delong")
        if metric == "accuracy" and not entries.clustered and not np.ptp(entries.weight):
            hits = [
                np.asarray(each.cells.truth == each.cells.predicted, dtype=float)
                for each in (self.old, self.new)
            ]
            return of_losses(hits[0], hits[1], entries, classes=True)
        # A root would shrink the resamples that hold an outlier twice. This form of the difference does not.
        drawn, scale = ("mse", old.value + new.value or 1) if metric == "rmse" else (metric, 1)
        k = 1 if of_class is None else of_class
        draws = (self._draws(drawn, k, self.new, 1) - self._draws(drawn, k, self.old, 0)) / scale
        blocks = len(entries.blocks)
        error = float(np.nanstd(draws)) * math.sqrt(
            few_clusters_factor(replace(entries, clustered=True)) * blocks / max(blocks - 1, 1)
        )
        return _normal(old.value, new.value, error, "bootstrap", self._half_step(metric, of_class))

    @cached_property
    def _multipliers(self) -> np.ndarray:
        blocks = len(self.new.cells.entries.blocks)
        return (
            np.random.default_rng(self.new.seed)
            .multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
            .astype(float)
        )

    def _draws(self, metric: str, of_class: int, totals: Totals, side: int) -> np.ndarray:
        entries, times = totals.cells.entries, self._multipliers
        if metric in decisions.METRICS:
            if "paired" not in totals.memo:
                totals.memo["paired"] = replace(
                    totals.cells, entries=replace(entries, clustered=True)
                ).units.tally.combined(times)
            tallies = totals.memo["paired"]
            assert isinstance(tallies, Tally)
            return decisions.value_of(metric, tallies, of_class, totals.costs)
        if metric in losses.RATIOS:
            top, bottom = (times @ entries.by_block(each) for each in losses.RATIOS[metric].sums(totals))
            return losses.RATIOS[metric].finish(top / bottom)
        if metric == "average_precision":
            return times @ entries.by_block(
                ranking.average_precision_influence(totals.rankings[1]) * entries.weight
            )
        assert self.absolute_errors is not None
        errors = self.absolute_errors[side]
        edges = np.quantile(errors, np.linspace(0, 1, MEDIAN_BINS + 1)[1:])
        cell = entries.block * MEDIAN_BINS + np.searchsorted(edges, errors).clip(max=MEDIAN_BINS - 1)
        table = np.bincount(cell, entries.weight, (entries.block.max() + 1) * MEDIAN_BINS).reshape(
            -1, MEDIAN_BINS
        )
        below = np.cumsum(times @ table[entries.blocks], axis=1)
        return edges[(below < below[:, -1:] / 2).sum(axis=1)]

    def _half_step(self, metric: str, of_class: int | None) -> float:
        """Half of what one row of the rarest class, given the commonest as its answer, would move the
        metric."""
        if metric not in decisions.METRICS:
            return 0.0
        tally, classes = self.new.cells.tally, np.eye(self.new.cells.classes)
        present = np.flatnonzero(tally.actual)
        rare, common = (
            classes[k] for k in present[np.argsort(tally.actual[present], kind="stable")][[0, -1]]
        )
        k = 1 if of_class is None else of_class
        if metric in ("precision", "specificity"):
            rare, common = classes[k - 1], classes[k]
        elif of_class is not None:
            rare, common = classes[k], classes[k - 1]
        moved = Tally(tally.hits - rare, tally.actual, tally.predicted - rare + common)
        before, after = (decisions.value_of(metric, each, k, self.new.costs) for each in (tally, moved))
        return float(np.nan_to_num(abs(after - before), posinf=0)) / 2
