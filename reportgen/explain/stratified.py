"""Samples the test rows to explain, stratified by the model's output and balanced on the columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.columns import as_floats
from reportgen.inputs.sample import Sample

# A larger test set is first cut to this many random rows, which is four times the most that are explained.
POOL = 4000
# The output is heavy-tailed where its squared deviations average this many times the square of its absolute
# ones. A normal output has 1.6, and scores with a quarter of confident positives have 4.
HEAVY_TAIL = 3
# Each stratum offers this many random rows, and the choice among them settles within two passes.
CANDIDATES, PASSES = 12, 2
# A sample of a few hundred rows cannot be balanced on more columns, or more categories of one.
BALANCED_COLUMNS, BALANCED_CATEGORIES = 60, 8
# Closer together in the tails, where contributions are largest.
QUANTILES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)


class WeightedRows(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray
    """The share of the test set that each row stands for."""


def systematic(weights: np.ndarray, size: int, offset: float = 0.5) -> np.ndarray:
    """Systematic sampling: `size` positions, in which each appears in proportion to its weight."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends[:-1], (np.arange(size) + offset) * ends[-1] / size, side="right")


class RowSampler:
    """Takes a row from each stratum of the sorted output, so that a small sample covers its whole range."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        weights = np.ones(sample.rows) if sample.weight is None else sample.weight
        pool, output = self.rng.permutation(np.flatnonzero(weights))[:POOL], _output(sample)
        self.pool = pool[np.argsort(output[pool], kind="stable")]
        self.weights = weights[self.pool] / weights[self.pool].sum()
        covariates = _covariates(sample, self.pool)
        self.covariates = (covariates - self.weights @ covariates).astype(np.float32)
        self.priority = self.weights
        # Importance sampling: where a few rows hold most of the spread, as rare positives do, half of the
        # sample goes to them. A multiclass output is only a code, and has no spread.
        deviation = abs(output[self.pool] - np.median(output[self.pool]))
        mean = self.weights @ deviation
        if not sample.task.averages_classes and self.weights @ deviation**2 > HEAVY_TAIL * mean**2:
            self.priority = self.weights * (1 + deviation / mean) / 2

    def draw(self, count: int) -> WeightedRows:
        """Distinct rows, each weighted by the inverse of its probability of being drawn."""
        if count >= len(self.pool):
            return WeightedRows(self.pool, self.weights)
        probability = count * self.priority
        while probability.max() > 1:  # No row is drawn twice, so its surplus passes to the others.
            certain = probability >= 1
            probability[certain] = 1
            probability[~certain] *= (count - np.count_nonzero(certain)) / probability[~certain].sum()
        weights = self.weights / probability
        drawn = self._balanced(self._candidates(probability), weights.astype(np.float32))
        return WeightedRows(self.pool[drawn], weights[drawn] / weights[drawn].sum())

    def _candidates(self, probability: np.ndarray) -> np.ndarray:
        """Strata by candidates. A stratum is a run of rows whose probabilities add up to about 1."""
        certain, rest = np.flatnonzero(probability >= 1), np.flatnonzero(probability < 1)
        edges = np.cumsum(np.append(0, probability[rest]))
        stratum = ((edges[:-1] + edges[1:]) / 2).astype(int)
        bounds = edges[np.flatnonzero(np.diff(stratum, prepend=-1, append=-1)), None]
        points = self.rng.uniform(bounds[:-1], bounds[1:], (len(bounds) - 1, CANDIDATES))
        drawn = rest[np.searchsorted(edges[1:-1], points, side="right")]
        return np.vstack([drawn, certain[:, None].repeat(CANDIDATES, axis=1)])

    def _balanced(self, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From each stratum, the row that brings the sample's means nearest to those of the test set."""
        chosen = candidates[:, 0].copy()
        imbalance = weights[chosen] @ self.covariates[chosen]
        for stratum, rows in [*enumerate(candidates)] * PASSES:
            others = imbalance - weights[chosen[stratum]] * self.covariates[chosen[stratum]]
            outcomes = others + weights[rows, None] * self.covariates[rows]
            best = np.einsum("ij,ij->i", outcomes, outcomes).argmin()
            chosen[stratum], imbalance = rows[best], outcomes[best]
        return np.sort(chosen)

    def draw_unweighted(self, count: int) -> np.ndarray:
        """Rows that all count alike, so a heavy one may repeat."""
        return self.pool[systematic(self.weights, count, self.rng.random())]


def _output(sample: Sample) -> np.ndarray:
    if sample.task.has_positive and sample.scores is not None:
        return sample.scores[:, 1]
    assert sample.predicted is not None
    return sample.predicted.astype(float)


def _covariates(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Indicators of each column's quantiles or commonest categories, and each number's z-score."""
    features = sample.features
    blocks: list[np.ndarray] = [np.zeros((len(rows), 0))]
    for name in features.model_columns[:BALANCED_COLUMNS]:
        column, kind = features.frame[name].iloc[rows], features.kinds[name]
        if kind == "category":
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            commonest = np.argsort(-np.bincount(codes), kind="stable")[:BALANCED_CATEGORIES]
            blocks.append(codes[:, None] == commonest)
        elif kind in ("number", "date"):
            values = as_floats(column, kind)
            known = values[np.isfinite(values)]
            blocks.append(np.isnan(values))
            if len(known) and known.std():
                # Halved to about an indicator's spread, and clipped so that no outlier settles the choice.
                z = np.nan_to_num((values - known.mean()) / known.std()).clip(-6, 6) / 2
                blocks += [z, abs(z), values[:, None] > np.quantile(known, QUANTILES)]
    return np.column_stack(blocks)
