"""A model's metrics and verdict on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.evaluation import verdict
from reportgen.inputs.sample import Sample
from reportgen.metrics import differences
from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.intervals import Statistic
from reportgen.metrics.metric import Metric
from reportgen.metrics.tables import Cells, Totals
from reportgen.resampling import SamplingDesign
from reportgen.results.base import Estimate
from reportgen.results.comparison import Change
from reportgen.results.decision import Decision, Requirement
from reportgen.tasks import Task


@dataclass(frozen=True)
class Evaluation:
    """Making one costs a pass over the rows. Each metric is computed when it is first asked for, and its
    interval only if that is too. So a group, a segment or another threshold can each have their own."""

    task: Task
    totals: Totals
    source: Sample | None = None
    """None where the totals come from a typed matrix, an engine or `take`."""
    trivial_model: Totals | None = None
    """Given by an engine, where only the rows could give it."""

    @classmethod
    def of(cls, sample: Sample, seed: int = 0, costs: dict[str, float] | None = None) -> "Evaluation":
        return cls(sample.task, sample.task.totals(sample, sample.design(seed), costs), sample)

    @classmethod
    def of_matrix(
        cls, task: Task, matrix: np.ndarray, seed: int = 0, costs: dict[str, float] | None = None
    ) -> "Evaluation":
        truth, predicted = np.nonzero(matrix)
        design = SamplingDesign.of_counts(matrix[truth, predicted].astype(float), seed)
        return cls(task, Totals(Cells(design, len(matrix), truth, predicted), costs=costs))

    @property
    def sample(self) -> Sample:
        assert self.source is not None
        return self.source

    @property
    def design(self) -> SamplingDesign:
        return self.totals.cells.design

    @property
    def rows(self) -> int:
        return self.totals.cells.rows

    @property
    def reported(self) -> list[Metric]:
        return self.task.metrics(costs=bool(self.totals.costs))

    def measure(self, metric: str, of_class: int | None = None) -> Statistic:
        return METRICS[metric].measure(self.totals, of_class)

    def estimates(self, metrics: Sequence[Metric]) -> dict[str, Estimate]:
        return {metric.id: metric.measure(self.totals).estimate() for metric in metrics}

    @property
    def mean_loss(self) -> Statistic:
        return self.task.mean_loss(self.totals)

    @cached_property
    def baseline(self) -> dict[str, Estimate]:
        trivial = self.trivial_model or self.task.trivial_model(self.totals, self.source)
        return {metric.id: self.task.baseline(metric, trivial) for metric in self.reported}

    def meets(self, requirement: Requirement) -> bool:
        """By its value, whatever the interval."""
        value = self.measure(requirement.metric, requirement.of_class).value
        return value is not None and bool(requirement.holds(value))

    def decide(self, requirements: Sequence[Requirement]) -> Decision:
        return verdict.decide(requirements, self.task.chance(self.totals), self.totals)

    def take(self, cells: np.ndarray, metrics: Sequence[Metric] = ()) -> "Evaluation":
        """On some of the cells, which in memory are rows. Scores and errors are copied only if one of
        `metrics` needs them in order."""
        ordered = any(metric.needs_order for metric in metrics)
        return Evaluation(self.task, self.totals.take(cells, ordered=ordered))

    def with_classes(self, predicted: np.ndarray) -> "Evaluation":
        """The same rows and scores, decided otherwise."""
        cells = replace(self.totals.cells, predicted=predicted)
        source = self.source and replace(self.source, predicted=predicted)
        return Evaluation(self.task, replace(self.totals, cells=cells), source)

    def change_from(
        self,
        old: "Evaluation",
        metric: str,
        estimates: tuple[Estimate, Estimate],
        of_class: int | None = None,
    ) -> Change:
        """The paired test against another model on the same rows. `estimates` are the old and the new."""
        before, after = estimates
        if metric not in METRICS:  # A later release wrote it, so only its intervals are at hand.
            return differences.unpaired(before, after)
        if before.value is None or after.value is None or before.low is None or after.low is None:
            return differences.untested(before.value, after.value)
        return METRICS[metric].paired(old.totals, self.totals, (before.value, after.value), of_class)
