"""The count tables and sums that every metric is defined on.

An entry of a table is one row, or many rows that were added up. Rows are dealt at random into blocks,
a cluster's rows always into the same one, and blocks are what the bootstrap redraws.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Tally:
    """What a confusion matrix comes down to. The last axis is the class; any other is a resample."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray

    @cached_property
    def total(self) -> np.ndarray:
        return self.actual.sum(axis=-1)

    def combined(self, multipliers: np.ndarray) -> "Tally":
        return Tally(multipliers @ self.hits, multipliers @ self.actual, multipliers @ self.predicted)


@dataclass(frozen=True)
class Entries:
    rows: np.ndarray
    weight: np.ndarray
    weight_squared: np.ndarray
    block: np.ndarray
    clustered: bool

    def take(self, chosen: np.ndarray) -> "Entries":
        parts = (self.rows, self.weight, self.weight_squared, self.block)
        rows, weight, weight_squared, block = (part[chosen] for part in parts)
        return Entries(rows, weight, weight_squared, block, self.clustered)

    @cached_property
    def blocks(self) -> np.ndarray:
        """The blocks that hold any weight."""
        return np.flatnonzero(np.bincount(self.block, self.weight))

    def by_block(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.block, values)[self.blocks]

    @property
    def unit_count(self) -> int | None:
        """How many independent clusters there are, where rows are not independent."""
        return len(self.blocks) if self.clustered else None


class Units(NamedTuple):
    """Independent units: `copies[u]` of them each add `tally[u]` to the confusion matrix."""

    copies: np.ndarray
    tally: Tally


@dataclass(frozen=True)
class Cells:
    """Truth against prediction, with each loss summed (times its weight) in `sums`."""

    entries: Entries
    classes: int = 0
    truth: np.ndarray | None = None
    predicted: np.ndarray | None = None
    sums: dict[str, np.ndarray] = field(default_factory=dict)
    stratum: np.ndarray | None = None
    """The true class, or the tenth of the targets that the truth lies in."""
    span: tuple[np.ndarray, np.ndarray] | None = None
    """The least and the greatest truth, in a regression."""

    def take(self, chosen: np.ndarray) -> "Cells":
        return replace(
            self,
            entries=self.entries.take(chosen),
            truth=None if self.truth is None else self.truth[chosen],
            predicted=None if self.predicted is None else self.predicted[chosen],
            sums={name: values[chosen] for name, values in self.sums.items()},
            stratum=None,
            span=None,
        )

    @property
    def rows(self) -> int:
        return int(self.entries.rows.sum())

    @cached_property
    def loss(self) -> np.ndarray:
        """The weight of the wrong answers, or the weighted absolute error."""
        return self.entries.weight * (self.truth != self.predicted) if self.classes else self.sums["absolute"]

    def mean(self, name: str) -> float:
        return float(self.sums[name].sum() / self.entries.weight.sum())

    def per_class(self, values: np.ndarray) -> np.ndarray:
        assert self.truth is not None
        return np.bincount(self.truth, values, self.classes)

    def matrix(self, values: np.ndarray) -> np.ndarray:
        assert self.truth is not None and self.predicted is not None
        size = self.classes
        return np.bincount(self.truth * size + self.predicted, values, size * size).reshape(size, size)

    @cached_property
    def tally(self) -> Tally:
        matrix = self.matrix(self.entries.weight)
        return Tally(np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0))

    @cached_property
    def units(self) -> Units:
        entries = self.entries
        assert self.truth is not None and self.predicted is not None
        if entries.clustered:
            unit = np.searchsorted(entries.blocks, entries.block).clip(max=len(entries.blocks) - 1)
            copies, truth, predicted = np.ones(len(entries.blocks)), self.truth, self.predicted
            weight = entries.weight
        else:
            # A cell's rows stand as equal copies with the same total weight and the same variance.
            total, squared = self.matrix(entries.weight), self.matrix(entries.weight_squared)
            truth, predicted = np.nonzero(total)
            weight = squared[truth, predicted] / total[truth, predicted]
            unit, copies = np.arange(len(truth)), total[truth, predicted] / weight

        def spread(label: np.ndarray, values: np.ndarray) -> np.ndarray:
            size = len(copies) * self.classes
            return np.bincount(unit * self.classes + label, values, size).reshape(-1, self.classes)

        hits = spread(truth, weight * (truth == predicted))
        return Units(copies, Tally(hits, spread(truth, weight), spread(predicted, weight)))


@dataclass(frozen=True)
class Ranking:
    """One class against the rest, by score."""

    entries: Entries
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
        return np.bincount(self.level, self.entries.weight * self.positive)

    @cached_property
    def negatives(self) -> np.ndarray:
        return np.bincount(self.level, self.entries.weight * ~self.positive)

    @property
    def has_both(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @cached_property
    def flagged(self) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives when each level is the threshold."""
        return np.cumsum(self.positives[::-1])[::-1], np.cumsum(self.negatives[::-1])[::-1]


@dataclass(frozen=True)
class Totals:
    """All that the metrics need to know of a test set."""

    cells: Cells
    seed: int = 0
    rankings: dict[int, Ranking] = field(default_factory=dict)
    """By class; binary has the positive class alone."""
    absolute_errors: tuple[np.ndarray, Entries] | None = None
    costs: dict[str, float] | None = None
    lacks_scores: str | None = "no_scores"
    """Why there are none."""

    @cached_property
    def memo(self) -> dict[object, object]:
        """Resamples that several metrics share."""
        return {}
