"""Metrics of the sorted absolute errors: a quantile, and the largest."""

import math
from dataclasses import dataclass

import numpy as np

from reportgen.metrics import differences
from reportgen.metrics.intervals import Bounds, Statistic, ratio_of_sums, share_of, undefined
from reportgen.metrics.metric import Metric
from reportgen.metrics.row_losses import ABSOLUTE, DEVIATION
from reportgen.metrics.tables import AbsoluteErrors, Totals
from reportgen.results.comparison import Change

# A resample's quantile is read from this many bins of equal count, so that none has to be sorted.
BINS = 400


@dataclass(frozen=True, eq=False)
class ErrorQuantile(Metric):
    """With Woodruff's interval: the errors at the ends of the interval of the share that lies below it."""

    share: float

    @property
    def needs_order(self) -> bool:
        return True

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        if (errors := totals.absolute_errors) is None:
            return undefined("only_sums")
        cells, value = totals.cells, errors.quantile(self.share)
        typical = math.sqrt(cells.mean(DEVIATION))
        mean = ratio_of_sums(cells.sums[ABSOLUTE], cells.design.weight, cells.design, typical)
        if mean.bounds is None:
            return Statistic(value, reason=mean.reason)
        design = errors.rising.design
        below = share_of(np.cumsum(design.weight) <= design.weight.sum() * self.share, design)

        def bounds(size_factor: float) -> Bounds:
            low, high = below.estimate(size_factor).bounds
            # Wilson's interval is a little short of the one around an exact share.
            reach = (high - low) / 2 / math.sqrt(max(1 - (high - low) ** 2, 0.01))
            ends = errors.quantile(max(self.share - reach, 0)), errors.quantile(min(self.share + reach, 1))
            return mean.estimate(size_factor).bounds if ends[1] == 0 == mean.value else ends

        return Statistic(value, bounds)

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        design = new.cells.design

        def resampled(errors: AbsoluteErrors | None) -> np.ndarray:
            assert errors is not None
            edges = np.quantile(errors.values, np.linspace(0, 1, BINS + 1)[1:])
            cell = design.block * BINS + np.searchsorted(edges, errors.values).clip(max=BINS - 1)
            table = np.bincount(cell, design.weight, (design.block.max() + 1) * BINS).reshape(-1, BINS)
            below = np.cumsum(design.paired_bootstrap @ table[design.blocks], axis=1)
            return edges[(below < below[:, -1:] * self.share).sum(axis=1)]

        draws = resampled(new.absolute_errors) - resampled(old.absolute_errors)
        return differences.from_bootstrap(values, draws, design)


class MaximumError(Metric):
    """It has no interval and no test: more rows can only raise it."""

    @property
    def needs_order(self) -> bool:
        return True

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        if totals.absolute_errors is None:
            return undefined("only_sums")
        return Statistic(float(totals.absolute_errors.values.max()))

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        return differences.untested(*values)
