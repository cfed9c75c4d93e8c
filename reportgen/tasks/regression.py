"""Predicting a quantity."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.intervals import Statistic
from reportgen.metrics.row_losses import ABSOLUTE, DEVIATION, NONZERO, SIZE, Rows
from reportgen.metrics.tables import AbsoluteErrors, Cells, Totals
from reportgen.resampling import SamplingDesign
from reportgen.results.decision import Requirement
from reportgen.results.performance import Headline
from reportgen.tasks.base import Task

if TYPE_CHECKING:
    from reportgen.inputs.sample import Sample

# Rows are compared with others in the same tenth of the targets, as they would be within a class.
STRATA = 10
# The largest fifth of the errors count as failures, so that no one outlier makes a segment.
LARGE_ERROR_QUANTILE = 0.8


def stratum_cuts(truth: np.ndarray) -> np.ndarray:
    return np.quantile(truth, np.linspace(0, 1, STRATA + 1)[1:-1])


class Regression(Task):
    name = kind = "regression"
    has_classes = False
    summary_metrics = ("mae", "r2")
    own_losses = (ABSOLUTE, DEVIATION, NONZERO, SIZE)

    def loss(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return abs(predicted - truth)

    def failures(self, loss: np.ndarray) -> np.ndarray:
        return loss > np.quantile(loss, LARGE_ERROR_QUANTILE) * (1 + 1e-9)

    def totals(self, sample: Sample, design: SamplingDesign, costs: dict[str, float] | None) -> Totals:
        truth = sample.truth
        rows = Rows(truth, sample.predicted, float(np.average(truth, weights=design.weight)))
        stratum = np.searchsorted(stratum_cuts(truth), truth)
        cells = Cells(design, sums=self.sums(rows, design), stratum=stratum, span=(truth, truth))
        return Totals(cells, absolute_errors=AbsoluteErrors(design, abs(rows.error)))

    def mean_loss(self, totals: Totals) -> Statistic:
        return METRICS["mae"].measure(totals)

    def mean_target(self, cells: Cells, chosen: np.ndarray) -> float | None:
        return float(cells.sums[SIZE] @ chosen / (cells.design.weight @ chosen))

    def trivial_model(self, totals: Totals, sample: Sample | None) -> Totals:
        assert sample is not None
        mean = np.full(sample.rows, np.average(sample.truth, weights=sample.weight))
        return self.totals(replace(sample, predicted=mean), totals.cells.design, None)

    def chance(self, totals: Totals) -> Requirement:
        # Just over 0, since rounding may give the mean itself a positive R².
        return Requirement("r2", ">", 1e-12)

    def default_headline(self, totals: Totals) -> Headline:
        return Headline("rmse", "regression")

    def reference_metric(self, sample: Sample) -> str:
        return "r2"

    def as_outputs(self, predicted: np.ndarray, classes: int) -> np.ndarray:
        return predicted[:, None]

    def allows_classes(self, count: int) -> bool:
        return count == 0

    def hub_task(self, inputs: str) -> str:
        return "tabular-regression"
