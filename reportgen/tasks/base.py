"""All that the rest of the code may ask of a task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from reportgen.metrics.catalogue import METRICS
from reportgen.metrics.intervals import Statistic
from reportgen.metrics.metric import Metric
from reportgen.metrics.row_losses import RowLoss, Rows
from reportgen.metrics.tables import Cells, Totals
from reportgen.resampling import SamplingDesign
from reportgen.results.base import Estimate, TaskName
from reportgen.results.decision import Requirement
from reportgen.results.performance import Headline
from reportgen.results.report import Results

if TYPE_CHECKING:
    from reportgen.inputs.sample import Sample


class Task(ABC):
    name: ClassVar[TaskName]
    kind: ClassVar[str]
    """Tasks of one kind share their sentences: "classification" or "regression"."""
    has_classes: ClassVar[bool]
    positive: ClassVar[int | None] = None
    """The position of the class to detect, where one score and a threshold decide each row."""
    options: ClassVar[tuple[str, ...]] = ()
    """Those that it accepts, of the options that only some tasks do."""
    averages_classes: ClassVar[bool] = False
    """Whether its metrics are means over the classes, as macro F1 is."""
    summary_metrics: ClassVar[tuple[str, ...]]
    """What the conclusions quote beside the headline."""
    own_losses: ClassVar[tuple[RowLoss, ...]] = ()
    """What the report needs summed over the rows, whatever the metrics."""

    @property
    def has_positive(self) -> bool:
        return self.positive is not None

    def metrics(self, *, costs: bool = False) -> list[Metric]:
        return [
            metric
            for metric in METRICS.values()
            if self.name in metric.tasks and (costs or not metric.needs_costs)
        ]

    @property
    def class_metrics(self) -> list[Metric]:
        return [metric for metric in METRICS.values() if metric.per_class and self.has_classes]

    @property
    def group_metrics(self) -> list[Metric]:
        return [metric for metric in METRICS.values() if self.name in metric.groups]

    @property
    def gap_metrics(self) -> list[Metric]:
        return [metric for metric in self.group_metrics if self.name in metric.gaps]

    @property
    def row_losses(self) -> list[RowLoss]:
        metrics = (*self.metrics(costs=True), *self.group_metrics)
        return list(
            dict.fromkeys([*self.own_losses, *(loss for each in metrics for loss in each.row_losses)])
        )

    def sums(self, rows: Rows, design: SamplingDesign) -> dict[RowLoss, np.ndarray]:
        return {loss: loss.of(rows) * design.weight for loss in self.row_losses}

    def named_class(self, of_class: int | None) -> int | None:
        """None for the positive class, which a metric means unless it names another."""
        return None if of_class == self.positive else of_class

    @abstractmethod
    def loss(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """How wrong each row is."""

    @abstractmethod
    def failures(self, loss: np.ndarray) -> np.ndarray:
        """The rows that count as errors, in the search for segments."""

    @abstractmethod
    def totals(self, sample: Sample, design: SamplingDesign, costs: dict[str, float] | None) -> Totals:
        """Reduces the rows to what the metrics need."""

    @abstractmethod
    def mean_loss(self, totals: Totals) -> Statistic:
        """The one figure for how wrong some rows are."""

    @abstractmethod
    def mean_target(self, cells: Cells, chosen: np.ndarray) -> float | None:
        """One number for the truth of some cells, where one can describe it."""

    @abstractmethod
    def trivial_model(self, totals: Totals, sample: Sample | None) -> Totals:
        """The totals of giving every row the best constant answer."""

    def baseline(self, metric: Metric, trivial: Totals) -> Estimate:
        measured = metric.measure(trivial)
        if measured.value is None:
            return Estimate(None, reason=measured.reason)
        return Estimate(measured.value if metric.trivial is None else metric.trivial)

    @abstractmethod
    def chance(self, totals: Totals) -> Requirement:
        """The requirement that any model must meet to be better than none."""

    @abstractmethod
    def default_headline(self, totals: Totals) -> Headline: ...

    def objective_metric(self, objective: str) -> str:
        """The headline for what the model is for, in a task that takes `objective`."""
        raise NotImplementedError

    @abstractmethod
    def reference_metric(self, sample: Sample) -> str:
        """The metric on which the model is compared with reference models."""

    @abstractmethod
    def as_outputs(self, predicted: np.ndarray, classes: int) -> np.ndarray:
        """Predictions without scores, as a matrix with a column for each of the model's outputs."""

    @abstractmethod
    def allows_classes(self, count: int) -> bool: ...

    def reversed(self, results: Results) -> str | None:
        """What does so much worse than chance that its classes must be mixed up: "score", "columns" or
        "predictions"."""
        return None

    @abstractmethod
    def hub_task(self, inputs: str) -> str:
        """Its name in a Hugging Face model card, for "tabular", "text" or "image" inputs."""
