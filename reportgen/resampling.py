"""What would vary if the test set were drawn again: single rows, or whole clusters of them.

Every interval, test, fold and permutation asks this object, so that none can forget a cluster.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
# Enough for the ends of an interval to move by a few hundredths of its width from seed to seed.
RESAMPLES = 2000
# The bootstrap draws blocks of rows, so that its cost does not grow with the test set.
BLOCKS = 600
# A permutation swaps a cluster with one of this many that are nearest in size.
SIMILAR_CLUSTERS = 25


@dataclass(frozen=True)
class SamplingDesign:
    """The weights and the independent units of a table. An entry of the table is one row, or many rows that
    were added up."""

    rows: np.ndarray
    weight: np.ndarray
    weight_squared: np.ndarray
    block: np.ndarray
    """Rows are dealt into blocks at random, and a cluster's rows always into the same one."""
    seed: int = 0
    cluster: np.ndarray | None = None

    @classmethod
    def of_rows(
        cls, rows: int, seed: int = 0, weight: np.ndarray | None = None, cluster: np.ndarray | None = None
    ) -> "SamplingDesign":
        units = rows if cluster is None else cluster.max() + 1
        block = np.random.default_rng(seed).permutation((np.arange(units) % BLOCKS).astype(np.int32))
        ones = np.ones(rows)
        weight, squared = (ones, ones) if weight is None else (weight, weight**2)
        return cls(ones, weight, squared, block if cluster is None else block[cluster], seed, cluster)

    @classmethod
    def of_counts(cls, rows: np.ndarray, seed: int = 0) -> "SamplingDesign":
        """Each entry stands for so many independent rows."""
        return cls(rows, rows, rows, np.arange(len(rows)), seed)

    def take(self, chosen: np.ndarray) -> "SamplingDesign":
        parts = (self.rows, self.weight, self.weight_squared, self.block)
        rows, weight, weight_squared, block = (part[chosen] for part in parts)
        cluster = None if self.cluster is None else self.cluster[chosen]
        return SamplingDesign(rows, weight, weight_squared, block, self.seed, cluster)

    @property
    def clustered(self) -> bool:
        return self.cluster is not None

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent and weigh the same, as exact tests assume."""
        return not self.clustered and not np.ptp(self.weight)

    @cached_property
    def of_blocks(self) -> "SamplingDesign":
        """The same table, with each block as one cluster."""
        return replace(self, cluster=self.block)

    @cached_property
    def blocks(self) -> np.ndarray:
        """The blocks that hold any weight."""
        return np.flatnonzero(np.bincount(self.block, self.weight))

    def by_block(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.block, values)[self.blocks]

    @property
    def independent_units(self) -> int:
        return len(self.blocks) if self.clustered else int(self.rows.sum())

    def rows_per_unit(self, drawn: int) -> float:
        """How many of so many rows, drawn at random, come from each cluster."""
        return 1.0 if self.cluster is None else drawn / min(drawn, self.cluster.max() + 1)

    @property
    def small_sample_factor(self) -> float:
        """How much a variance must grow for having been estimated from few clusters: (t / z) squared."""
        return (1 + (Z * Z + 1) / (4 * max(len(self.blocks) - 1, 1))) ** 2 if self.clustered else 1.0

    def variance(self, influence: np.ndarray) -> float:
        """Of a statistic that each entry moves by `influence` times its weight."""
        if self.clustered:
            return float((self.by_block(influence * self.weight) ** 2).sum()) * self.small_sample_factor
        return float(self.weight_squared @ influence**2)

    def effective_rows(self, chosen: np.ndarray) -> float:
        """Kish's effective size of the chosen entries, counting a cluster as one."""
        weight = self.weight * chosen
        squares = (self.by_block(weight) ** 2).sum() if self.clustered else self.weight_squared @ chosen
        return float(weight.sum() ** 2 / squares)

    @cached_property
    def bootstrap(self) -> np.ndarray:
        """For each resample, how many times it draws each of `blocks`."""
        count = len(self.blocks)
        picks = np.random.default_rng(self.seed).integers(count, size=(RESAMPLES, count))
        picks += count * np.arange(RESAMPLES)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)

    @cached_property
    def paired_bootstrap(self) -> np.ndarray:
        """The same for two models at once. Its own draws keep a comparison's p-values as they are stored."""
        count = len(self.blocks)
        rng = np.random.default_rng(self.seed)
        return rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)

    def folds(self, count: int, strata: np.ndarray) -> np.ndarray:
        """Each row's fold: one for a whole cluster, and otherwise stratified."""
        if self.clustered:
            return self.block % count
        keys = strata * (self.block.max() + 1) + self.block
        # NumPy sorts 16-bit integers in linear time.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        fold = np.empty(len(order), dtype=int)
        fold[order] = np.arange(len(order)) % count
        return fold

    def permutations(self, count: int) -> Iterator[np.ndarray]:
        """For a permutation test, the row whose outcome each row takes: any other, or one of another cluster
        of a similar size."""
        rng = np.random.default_rng(self.seed)
        if self.cluster is None:
            yield from (rng.permutation(len(self.rows)) for _ in range(count))
            return
        _, cluster, size = np.unique(self.cluster, return_inverse=True, return_counts=True)
        by_cluster, start = np.argsort(cluster, kind="stable"), np.cumsum(size) - size
        place = np.empty(len(cluster), dtype=int)
        place[by_cluster] = np.arange(len(cluster)) - np.repeat(start, size)
        by_size = np.argsort(size, kind="stable")
        stratum = np.searchsorted(size[by_size], size[by_size]) // SIMILAR_CLUSTERS
        for _ in range(count):
            other = np.empty(len(size), dtype=int)
            other[by_size] = by_size[np.argsort(stratum + rng.random(len(size)))]
            yield by_cluster[start[other[cluster]] + place % size[other[cluster]]]
