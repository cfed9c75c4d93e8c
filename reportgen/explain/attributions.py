"""Shapley values, in the one form that every estimator gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reportgen.explain import budget, stratified
from reportgen.explain.masked_model import MaskedModel
from reportgen.explain.maskers import Feature
from reportgen.explain.stratified import WeightedRows

# Bootstrap draws of the error. A margin from 8 varies by a quarter, and each costs a pass over the values.
ERROR_DRAWS = 8


@dataclass(frozen=True)
class Attribution:
    """One row's Shapley values. `base` plus their sum is the model's output."""

    base: np.ndarray
    values: np.ndarray
    """Features by outputs."""
    errors: np.ndarray
    """Features by outputs by draws: what the Monte Carlo error of `values` might be. Within one draw, the
    errors of different rows are correlated as the real ones are."""


class FeatureValues(NamedTuple):
    """One column's or word's values and errors, in the explained rows that hold it."""

    rows: np.ndarray
    values: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True)
class Estimate:
    model: MaskedModel
    method: str
    explained: WeightedRows
    attributions: list[Attribution]
    """Of the explained rows."""
    cases: list[Attribution]
    background_rows: int

    @cached_property
    def features(self) -> list[list[Feature]]:
        """Of each explained row."""
        return [self.model.masker.features(row) for row in self.explained.rows.tolist()]

    @cached_property
    def resampled(self) -> np.ndarray:
        """Positions of the explained rows, repeated so that a plain mean over them is the weighted mean."""
        weights = self.explained.weights
        if not np.ptp(weights):
            return np.arange(len(weights))
        width = len(self.model.masker.columns) * len(self.attributions[0].base)
        size = max(len(weights), min(stratified.POOL, budget.MOST_VALUES // width))
        return stratified.systematic(weights, size)

    @cached_property
    def table(self) -> np.ndarray:
        """Explained rows by columns by outputs."""
        width, pairs = len(self.model.masker.columns), zip(self.features, self.attributions, strict=True)
        return np.array([sum_by_column(features, each.values, width) for features, each in pairs])

    def by_feature(self, name_of: Callable[[Feature], str | None]) -> dict[str, FeatureValues]:
        """The features of one row that share a name are summed. Those with no name are left out."""
        names: dict[str | None, int] = {}
        codes = [names.setdefault(name_of(each), len(names)) for row in self.features for each in row]
        rows = np.repeat(np.arange(len(self.features)), [len(row) for row in self.features])
        cells = np.array(codes, dtype=int) * len(self.features) + rows
        order = np.argsort(cells, kind="stable")
        cells, starts = np.unique(cells[order], return_index=True)
        values = np.add.reduceat(np.concatenate([each.values for each in self.attributions])[order], starts)
        errors = np.add.reduceat(np.concatenate([each.errors for each in self.attributions])[order], starts)
        code, rows = np.divmod(cells, len(self.features))
        bounds = pairwise(np.searchsorted(code, np.arange(len(names) + 1)).tolist())
        return {
            name: FeatureValues(rows[start:end], values[start:end], errors[start:end])
            for name, (start, end) in zip(names, bounds, strict=True)
            if name is not None
        }


def sum_by_column(features: list[Feature], values: np.ndarray, width: int) -> np.ndarray:
    """A text column's value is the sum of its words'."""
    total = np.zeros((width, *values.shape[1:]))
    np.add.at(total, np.array([feature.column for feature in features], dtype=int), values)
    return total


def random_signs(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """For the wild bootstrap, in which residuals with random signs add up to one draw of the error."""
    return np.where(rng.random((*shape, ERROR_DRAWS)) < 0.5, -1.0, 1.0)
