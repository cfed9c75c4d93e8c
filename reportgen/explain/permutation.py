"""Shapley values by sampling permutations of the features.

Starting from a background row, the features take the explained row's values one at a time. A feature's
Shapley value is its mean marginal contribution. Permutations come in antithetic pairs, an order and its
reverse, which is exact for interactions of two features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.explain.attributions import Attribution, Estimate, random_signs
from reportgen.explain.budget import FEWEST_BACKGROUND, Budget
from reportgen.explain.masked_model import MaskedModel
from reportgen.explain.maskers import Coalitions
from reportgen.explain.stratified import RowSampler
from reportgen.inputs.sample import Sample
from reportgen.models.model import Model

# Rows take turns among this many parts of the background, so that no part's chance traits mark them all.
BACKGROUND_PARTS = 10
# From one background row. It keeps a row of two or three features from spending the budget on repeats.
MOST_PERMUTATIONS = 64
# BLAS rounds a row differently by its place in the batch. A change this small, relatively, is not an effect.
ROUNDING = 1e-14


class Permutations(NamedTuple):
    """Of one row's features."""

    background: np.ndarray
    """The position of the background row that each starts from."""
    coalitions: Coalitions
    """Every step of every permutation, in order."""
    is_start: np.ndarray
    added: np.ndarray
    """The feature that joins at each step that is not a start."""

    @classmethod
    def draw(cls, model: MaskedModel, row: int, background: np.ndarray) -> "Permutations":
        differs = model.masker.differs(row)[background]
        keys = model.rng(row, "shap").random((len(background) // 2, differs.shape[1]))
        keys = np.stack([keys, 1 - keys], axis=1).reshape(differs.shape)
        # A feature that equals the background row's changes nothing, so it goes last and gets no step.
        order = np.argsort(np.where(differs, keys, np.inf), axis=1)
        rank = np.argsort(order, axis=1).astype(np.int32)
        lengths = np.count_nonzero(differs, axis=1) + 1
        permutation = np.repeat(np.arange(len(background)), lengths)
        step = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        coalitions = Coalitions(row, rank[permutation] < step[:, None], background[permutation])
        return cls(background, coalitions, step == 0, order[permutation[step > 0], step[step > 0] - 1])

    def contributions(self, outputs: np.ndarray) -> np.ndarray:
        """From the model's output at every step: permutations by features by outputs."""
        changes = np.diff(outputs, axis=0)[~self.is_start[1:]]
        changes[abs(changes) <= ROUNDING * abs(outputs).max()] = 0
        marginal = np.zeros((len(self.background), self.coalitions.masks.shape[1], outputs.shape[1]))
        marginal[np.cumsum(self.is_start)[~self.is_start] - 1, self.added] = changes
        return marginal


def estimate(
    model: Model, sample: Sample, sampler: RowSampler, budget: Budget, cases: list[int], seed: int
) -> Estimate:
    """For texts and sparse rows, whose features differ from row to row."""
    explained = sampler.draw(budget.rows)
    background = sampler.draw(budget.background * BACKGROUND_PARTS if budget.background > 1 else 1)
    masked = MaskedModel(model, sample, background, seed)
    # A small test set spends on more permutations what it saves on rows.
    count = max(budget.background, 2) * (budget.rows // len(explained.rows))
    overall = [
        _spread(masked, row, count, offset=(turn % BACKGROUND_PARTS + 0.5) / BACKGROUND_PARTS)
        for turn, row in enumerate(explained.rows.tolist())
    ]
    return Estimate(
        masked,
        "permutation",
        explained,
        shapley_values(masked, overall),
        shapley_values(masked, [for_case(masked, row, budget) for row in cases]),
        len(background.rows) if masked.masker.uses_background else 0,
    )


def for_case(model: MaskedModel, row: int, budget: Budget) -> Permutations:
    fewest = FEWEST_BACKGROUND if model.masker.uses_background else 2
    return _spread(model, row, max(int(budget.case_shap / model.masker.permutation_cost(row)), fewest))


def _spread(model: MaskedModel, row: int, count: int, offset: float = 0.5) -> Permutations:
    """About `count` permutations, from rows at even steps along the background."""
    available = len(model.background.rows)
    used = min(count // 2 * 2, available)
    background = ((np.arange(used) + offset) * available / used).astype(int)
    repeats = min(count // used, MOST_PERMUTATIONS)
    repeats += repeats * used % 2  # Pairs need an even number.
    return Permutations.draw(model, row, np.repeat(background, repeats))


def shapley_values(model: MaskedModel, rows: Sequence[Permutations]) -> list[Attribution]:
    attributions, rng = [], np.random.default_rng(model.seed)
    for permutations, outputs in zip(rows, model([each.coalitions for each in rows]), strict=True):
        weights = model.background.weights[permutations.background]
        weights /= weights.sum()
        contributions = permutations.contributions(outputs)
        values = np.tensordot(weights, contributions, 1)
        residuals = weights[:, None, None] * (contributions - values)
        # An antithetic pair is one observation. A lone pair has no spread, so its two halves stand in.
        if len(residuals) > 2:
            residuals = residuals[::2] + residuals[1::2]
        signs = random_signs(rng, len(residuals))
        errors = np.tensordot(residuals, signs, (0, 0)) * np.sqrt(len(signs) / (len(signs) - 1))
        attributions.append(Attribution(weights @ outputs[permutations.is_start], values, errors))
    return attributions
