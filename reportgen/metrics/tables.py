"""The count tables and sums that every metric is defined on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reportgen.metrics.row_losses import ABSOLUTE, RowLoss
from reportgen.resampling import SamplingDesign

if TYPE_CHECKING:
    from reportgen.metrics.intervals import Statistic

POSITIVE = 1
"""The position of the positive class, where there is one."""


@dataclass(frozen=True)
class ClassCounts:
    """What a confusion matrix comes down to. The last axis is the class; any other is a resample."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @cached_property
    def total(self) -> np.ndarray:
        return self.actual.sum(axis=-1)

    def false_negatives(self, k: int) -> np.ndarray:
        return self.actual[..., k] - self.hits[..., k]

    def false_positives(self, k: int) -> np.ndarray:
        return self.predicted[..., k] - self.hits[..., k]

    def combined(self, multipliers: np.ndarray) -> "ClassCounts":
        return ClassCounts(multipliers @ self.hits, multipliers @ self.actual, multipliers @ self.predicted)


class Units(NamedTuple):
    """Independent units: `copies[u]` of them each add `counts[u]` to the confusion matrix."""

    copies: np.ndarray
    counts: ClassCounts


@dataclass(frozen=True)
class Cells:
    """Truth against prediction, with each loss summed (times its weight) in `sums`."""

    design: SamplingDesign
    classes: int = 0
    truth: np.ndarray | None = None
    predicted: np.ndarray | None = None
    sums: dict[RowLoss, np.ndarray] = field(default_factory=dict)
    stratum: np.ndarray | None = None
    """The true class, or the tenth of the targets that the truth lies in."""
    span: tuple[np.ndarray, np.ndarray] | None = None
    """The least and the greatest truth, in a regression."""

    def take(self, chosen: np.ndarray) -> "Cells":
        return replace(
            self,
            design=self.design.take(chosen),
            truth=None if self.truth is None else self.truth[chosen],
            predicted=None if self.predicted is None else self.predicted[chosen],
            sums={name: values[chosen] for name, values in self.sums.items()},
            stratum=None,
            span=None,
        )

    @property
    def rows(self) -> int:
        return int(self.design.rows.sum())

    @cached_property
    def loss(self) -> np.ndarray:
        """The weight of the wrong answers, or the weighted absolute error."""
        return (
            np.where(self.truth != self.predicted, self.design.weight, 0)
            if self.classes
            else self.sums[ABSOLUTE]
        )

    def mean(self, loss: RowLoss) -> float:
        return float(self.sums[loss].sum() / self.design.weight.sum())

    def per_class(self, values: np.ndarray) -> np.ndarray:
        assert self.truth is not None
        return np.bincount(self.truth, values, self.classes)

    @cached_property
    def class_shares(self) -> np.ndarray:
        weight = self.per_class(self.design.weight)
        return weight / weight.sum()

    def matrix(self, values: np.ndarray) -> np.ndarray:
        assert self.truth is not None and self.predicted is not None
        size = self.classes
        return np.bincount(self.truth * size + self.predicted, values, size * size).reshape(size, size)

    @cached_property
    def counts(self) -> ClassCounts:
        matrix = self.matrix(self.design.weight)
        return ClassCounts(np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0))

    @cached_property
    def paired_counts(self) -> ClassCounts:
        """Those of each of the design's paired resamples."""
        by_block = replace(self, design=self.design.of_blocks).units.counts
        return by_block.combined(self.design.paired_bootstrap)

    @cached_property
    def posterior(self) -> dict[float, ClassCounts]:
        """Where the Bayesian bootstrap keeps its draws, which several metrics share."""
        return {}

    @cached_property
    def units(self) -> Units:
        design = self.design
        assert self.truth is not None and self.predicted is not None
        if design.clustered:
            unit = np.searchsorted(design.blocks, design.block).clip(max=len(design.blocks) - 1)
            copies, truth, predicted = np.ones(len(design.blocks)), self.truth, self.predicted
            weight = design.weight
        else:
            # A cell's rows stand as equal copies with the same total weight and the same variance.
            total, squared = self.matrix(design.weight), self.matrix(design.weight_squared)
            truth, predicted = np.nonzero(total)
            weight = squared[truth, predicted] / total[truth, predicted]
            unit, copies = np.arange(len(truth)), total[truth, predicted] / weight

        def spread(label: np.ndarray, values: np.ndarray) -> np.ndarray:
            size = len(copies) * self.classes
            return np.bincount(unit * self.classes + label, values, size).reshape(-1, self.classes)

        hits = spread(truth, weight * (truth == predicted))
        return Units(copies, ClassCounts(hits, spread(truth, weight), spread(predicted, weight)))


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, by score."""

    design: SamplingDesign
    score: np.ndarray
    positive: np.ndarray

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.score, return_inverse=True)

    @property
    def levels(self) -> np.ndarray:
        """The distinct scores, rising."""
        return self._levels[0]

    @property
    def level(self) -> np.ndarray:
        return self._levels[1]

    @cached_property
    def positives(self) -> np.ndarray:
        return np.bincount(self.level, self.design.weight * self.positive)

    @cached_property
    def negatives(self) -> np.ndarray:
        return np.bincount(self.level, self.design.weight * ~self.positive)

    @property
    def has_both(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @cached_property
    def flagged(self) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives when each level is the threshold."""
        return np.cumsum(self.positives[::-1])[::-1], np.cumsum(self.negatives[::-1])[::-1]


@dataclass(frozen=True)
class AbsoluteErrors:
    design: SamplingDesign
    values: np.ndarray

    @cached_property
    def rising(self) -> "AbsoluteErrors":
        order = np.argsort(self.values)
        return AbsoluteErrors(self.design.take(order), self.values[order])

    @cached_property
    def _reached(self) -> np.ndarray:
        weight = self.rising.design.weight
        return np.cumsum(weight) / weight.sum()

    def quantile(self, share: float) -> float:
        """Midway between two errors where the share falls exactly between them."""
        around = [max(share - 1e-12, 1e-300), min(share + 1e-12, self._reached[-1])]
        return float(self.rising.values[np.searchsorted(self._reached, around)].mean())


@dataclass(frozen=True)
class Totals:
    """All that the metrics need to know of a test set."""

    cells: Cells
    rankings: dict[int, Ranking] = field(default_factory=dict)
    """By class; binary has the positive class alone."""
    absolute_errors: AbsoluteErrors | None = None
    costs: dict[str, float] | None = None
    lacks_scores: str | None = "no_scores"
    """Why there are none."""

    @cached_property
    def measured(self) -> dict[object, "Statistic"]:
        """Where each metric keeps its result."""
        return {}

    def take(self, chosen: np.ndarray, *, ordered: bool = False) -> "Totals":
        """Over some of the cells. Scores and errors are kept if `ordered`, unless an engine binned them
        apart from the cells."""
        cells = self.cells.take(chosen)

        def kept(table: Ranking | AbsoluteErrors) -> bool:
            return ordered and table.design is self.cells.design

        rankings = {
            k: Ranking(cells.design, ranking.score[chosen], ranking.positive[chosen])
            for k, ranking in self.rankings.items()
            if kept(ranking)
        }
        errors = self.absolute_errors
        errors = AbsoluteErrors(cells.design, errors.values[chosen]) if errors and kept(errors) else None
        return Totals(cells, rankings, errors, self.costs, self.lacks_scores)
