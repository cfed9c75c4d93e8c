"""Predicting one class of two, or of several."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.intervals import Statistic
from reportgen.metrics.metric import Metric
from reportgen.metrics.row_losses import Rows
from reportgen.metrics.tables import POSITIVE, Cells, Ranking, Totals
from reportgen.resampling import SamplingDesign
from reportgen.results.base import Estimate
from reportgen.results.decision import FEWEST_ROWS, Requirement
from reportgen.results.performance import Headline
from reportgen.results.report import Results
from reportgen.tasks.base import Task

if TYPE_CHECKING:
    from reportgen.inputs.sample import Sample

# Classes count as balanced while the largest is at most this many times the smallest (60 to 40).
BALANCED_RATIO = 1.5
# An AUC that would be worth having, turned round. A useless model stays nearer to 0.5.
REVERSED = 0.4
# More classes than this would fill a page with the traits of their errors.
PROFILED_CLASSES = 3
_BY_OBJECTIVE = {"fraud": "recall", "screening": "recall", "spam": "precision", "recommendation": "f1"}


def _far_below_chance(estimate: Estimate) -> bool:
    return estimate.value is not None and estimate.value <= REVERSED and estimate.bounds[1] < 0.5


class Classification(Task):
    kind = "classification"
    has_classes = True

    @abstractmethod
    def ranked_classes(self, truth: np.ndarray) -> list[int]:
        """Those that are each ranked against the rest."""

    @abstractmethod
    def main_score(self, scores: np.ndarray) -> np.ndarray:
        """One score per row, from one per class."""

    @abstractmethod
    def calibration_events(self, totals: Totals, sample: Sample, design: SamplingDesign) -> Ranking:
        """The probabilities whose calibration is drawn, and whether each came true. `design` is the
        sample's, which on an engine is not that of the totals."""

    @abstractmethod
    def profiled_classes(self, errors: np.ndarray, hits: np.ndarray) -> list[int]:
        """Those whose errors are searched for traits, given how many errors and hits each has."""

    def probability_rows(self, truth: Any, of_truth: Any, by_class: Any, xp: Any = np) -> Rows:
        positive = None if self.positive is None else by_class[self.positive]
        return Rows(truth, probability_of_truth=of_truth, probability_of_positive=positive, xp=xp)

    def loss(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (predicted != truth).astype(float)

    def failures(self, loss: np.ndarray) -> np.ndarray:
        return loss > 0

    def totals(self, sample: Sample, design: SamplingDesign, costs: dict[str, float] | None) -> Totals:
        scores, truth, sums, rankings = sample.scores, sample.truth, {}, {}
        if scores is not None:
            rankings = {k: Ranking(design, scores[:, k], truth == k) for k in self.ranked_classes(truth)}
            if sample.probabilities:
                rows = self.probability_rows(truth, scores[np.arange(sample.rows), truth], scores.T)
                sums = self.sums(rows, design)
        cells = Cells(design, len(sample.classes), truth, sample.predicted, sums, stratum=truth)
        return Totals(cells, rankings, costs=costs, lacks_scores=sample.lacks_scores)

    def mean_loss(self, totals: Totals) -> Statistic:
        return METRICS["accuracy"].measure(totals).mapped(lambda share: 1 - share)

    def trivial_model(self, totals: Totals, sample: Sample | None) -> Totals:
        """Always the majority class, with each class's share as its probability."""
        shares = totals.cells.class_shares
        truth = np.flatnonzero(shares)
        design = SamplingDesign.of_counts(shares[truth])
        sums = self.sums(self.probability_rows(truth, shares[truth], shares), design)
        cells = Cells(design, len(shares), truth, np.full(len(truth), shares.argmax()), sums)
        rankings = {k: Ranking(design, np.zeros(len(truth)), truth == k) for k in self.ranked_classes(truth)}
        return Totals(cells, rankings, costs=totals.costs, lacks_scores=None)

    def baseline(self, metric: Metric, trivial: Totals) -> Estimate:
        if metric.id == "expected_cost":
            # The commonest answer need not be the cheapest one.
            answers = (np.full_like(trivial.cells.truth, k) for k in range(trivial.cells.classes))
            constants = [replace(trivial, cells=replace(trivial.cells, predicted=each)) for each in answers]
            trivial = min(constants, key=lambda each: metric.measure(each).value or 0)
        if (baseline := super().baseline(metric, trivial)).value is not None:
            return baseline
        return Estimate(
            None, reason="constant_prediction" if trivial.cells.class_shares.max() < 1 else "one_class"
        )

    def chance(self, totals: Totals) -> Requirement:
        if totals.cells.predicted is None:
            return Requirement("roc_auc", ">", 0.5)
        return Requirement(
            "balanced_accuracy", ">", 1 / max(int(np.count_nonzero(totals.cells.counts.actual)), 2)
        )

    def default_headline(self, totals: Totals) -> Headline:
        if totals.cells.predicted is None:
            return Headline("roc_auc", "scores_only")
        shares = totals.cells.class_shares
        if shares.max() <= BALANCED_RATIO * shares[shares > 0].min() + 1e-12:
            return Headline("accuracy", "balanced")
        return Headline("f1_macro", "imbalanced")

    def as_outputs(self, predicted: np.ndarray, classes: int) -> np.ndarray:
        return (predicted[:, None] == np.arange(classes)).astype(float)

    def hub_task(self, inputs: str) -> str:
        return f"{inputs}-classification"


class Binary(Classification):
    name = "binary"
    positive = POSITIVE
    options = ("positive", "threshold", "costs", "objective", "class_names")
    summary_metrics = ("recall", "precision")

    def ranked_classes(self, truth: np.ndarray) -> list[int]:
        return [POSITIVE]

    def main_score(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, POSITIVE]

    def calibration_events(self, totals: Totals, sample: Sample, design: SamplingDesign) -> Ranking:
        return totals.rankings[POSITIVE]

    def profiled_classes(self, errors: np.ndarray, hits: np.ndarray) -> list[int]:
        """False negatives, then false positives."""
        return [POSITIVE, 0]

    def mean_target(self, cells: Cells, chosen: np.ndarray) -> float | None:
        """The share of positives."""
        return float(cells.design.weight * cells.truth @ chosen / (cells.design.weight @ chosen))

    def objective_metric(self, objective: str) -> str:
        return _BY_OBJECTIVE[objective]

    def reference_metric(self, sample: Sample) -> str:
        # No threshold clouds a ranking.
        return "accuracy" if sample.scores is None else "roc_auc"

    def allows_classes(self, count: int) -> bool:
        return count == 2

    def reversed(self, results: Results) -> str | None:
        if _far_below_chance(results.estimate("roc_auc")):
            return "score"
        return "predictions" if _far_below_chance(results.estimate("balanced_accuracy")) else None


class Multiclass(Classification):
    name = "multiclass"
    averages_classes = True
    options = ("objective", "class_names")
    summary_metrics = ("accuracy", "f1_macro")

    def ranked_classes(self, truth: np.ndarray) -> list[int]:
        return np.unique(truth).tolist()

    def main_score(self, scores: np.ndarray) -> np.ndarray:
        return scores.max(axis=1)

    def calibration_events(self, totals: Totals, sample: Sample, design: SamplingDesign) -> Ranking:
        assert sample.scores is not None
        return Ranking(design, sample.scores.max(axis=1), sample.scores.argmax(axis=1) == sample.truth)

    def profiled_classes(self, errors: np.ndarray, hits: np.ndarray) -> list[int]:
        """The worst by rate, and then those with most errors."""
        worst = int((errors / np.maximum(errors + hits, 1)).argmax())
        return list(dict.fromkeys([worst, *np.argsort(-errors, kind="stable").tolist()]))[:PROFILED_CLASSES]

    def mean_target(self, cells: Cells, chosen: np.ndarray) -> float | None:
        return None

    def objective_metric(self, objective: str) -> str:
        return f"{_BY_OBJECTIVE[objective]}_macro"

    def reference_metric(self, sample: Sample) -> str:
        return "accuracy"

    def allows_classes(self, count: int) -> bool:
        return count >= 2

    def reversed(self, results: Results) -> str | None:
        # Two swapped columns leave the mean AUC high, and only their own classes' low.
        low = [
            each
            for each in results.per_class
            if each.rows >= FEWEST_ROWS and each.roc_auc is not None and each.roc_auc <= REVERSED
        ]
        return "columns" if _far_below_chance(results.estimate("roc_auc")) or len(low) >= 2 else None
