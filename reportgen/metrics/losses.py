"""Metrics that are means of a loss per row: the regression errors, log loss and Brier."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.metrics import differences
from reportgen.metrics.intervals import Statistic, ratio_of_sums, undefined
from reportgen.metrics.metric import Metric
from reportgen.metrics.row_losses import DEVIATION, NONZERO, SIZE, RowLoss
from reportgen.metrics.tables import Cells, Totals
from reportgen.results.comparison import Change


def _spread(cells: Cells) -> float:
    """The target's standard deviation."""
    return math.sqrt(cells.mean(DEVIATION))


def constant_truth(cells: Cells) -> str | None:
    # Rounding leaves a constant with a spread of about this share of its size.
    return "constant_truth" if _spread(cells) <= 1e-14 * cells.mean(SIZE) else None


def zero_truth(cells: Cells) -> str | None:
    return None if cells.sums[NONZERO].any() else "zero_truth"


@dataclass(frozen=True, eq=False)
class MeanLoss(Metric):
    """A monotonic `transform` of the sum of `loss` over that of `over`, which defaults to the weight."""

    loss: RowLoss
    over: RowLoss | None = None
    transform: Callable[[Any], Any] = lambda ratio: ratio
    power: int = 0
    """Of the target's unit, in that ratio."""
    undefined_by: Callable[[Cells], str | None] = lambda cells: None

    @property
    def row_losses(self) -> tuple[RowLoss, ...]:
        return (self.loss, self.over) if self.over else (self.loss,)

    def _sums(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        return cells.sums[self.loss], cells.sums[self.over] if self.over else cells.design.weight

    def _finished(self, ratio: Any) -> Any:
        return self.transform(ratio)

    def _measure(self, totals: Totals, of_class: int | None) -> Statistic:
        cells = totals.cells
        if self.loss not in cells.sums:
            return undefined(totals.lacks_scores or "not_probabilities")
        if reason := self.undefined_by(cells):
            return undefined(reason)
        typical = _spread(cells) ** self.power if self.power else 1.0
        least = -math.inf if self.better == "zero" else 0.0
        ratio = ratio_of_sums(*self._sums(cells), cells.design, typical, least)
        return ratio.mapped(lambda value: float(self._finished(value)))

    def _resampled_difference(self, old: Totals, new: Totals) -> np.ndarray:
        design = new.cells.design

        def resampled(cells: Cells) -> np.ndarray:
            top, bottom = (design.paired_bootstrap @ design.by_block(each) for each in self._sums(cells))
            return self.transform(top / bottom)

        return resampled(new.cells) - resampled(old.cells)

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        return differences.from_bootstrap(values, self._resampled_difference(old, new), new.cells.design)


class RootMeanLoss(MeanLoss):
    def _finished(self, ratio: Any) -> Any:
        return self.transform(ratio) ** 0.5

    def paired(self, old: Totals, new: Totals, values: tuple[float, float], of_class: int | None) -> Change:
        # A root would shrink the resamples that hold an outlier twice. (a² - b²) / (a + b) does not.
        draws = self._resampled_difference(old, new) / (sum(values) or 1)
        return differences.from_bootstrap(values, draws, new.cells.design)
