"""LIME: a weighted linear model of the user's model around one row.

Its inputs say whether a neighbour keeps each word, has the row's own category, or has a number in the same
quartile.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.explain.masked_model import MaskedModel
from reportgen.explain.maskers import Coalitions, TableMasker
from reportgen.inputs.columns import as_floats

# The usual settings of LIME. The width is multiplied by the root of the number of features.
RIDGE, KERNEL_WIDTH = 1.0, 0.75
# At least this share of the neighbours are like the row in each column, or a rare value would get no weight.
LEAST_ALIKE = 0.05
# A neighbour keeps from this share of the words to all of them: with fewer, it is no longer near.
FEWEST_WORDS = 0.25
# The cases that a report chooses by itself go to the model in one call. More would only take memory.
CASES_PER_CALL = 6
# An output that moves less than this, relatively, moves only by rounding.
ROUNDING = 1e-12


class Surrogate(NamedTuple):
    weights: np.ndarray
    """By feature."""
    r2: float | None
    """Weighted; None where the model's output never moved."""


def surrogates(
    model: MaskedModel, rows: Sequence[int], outputs: Sequence[int], samples: int
) -> Iterator[Surrogate]:
    """For each row, of its output with that position."""
    for start in range(0, len(rows), CASES_PER_CALL):
        part = slice(start, start + CASES_PER_CALL)
        drawn = [
            _neighbours(model, *case, samples)
            for case in zip(rows[part], _alike(model, rows[part]), strict=True)
        ]
        answers = model([coalitions for coalitions, _ in drawn])
        for (_, same), answer, output in zip(drawn, answers, outputs[part], strict=True):
            yield _fit(same, answer[:, output])


def _alike(model: MaskedModel, rows: Sequence[int]) -> np.ndarray:
    """Rows by background rows by columns other than texts: whether the two values count as the same."""
    masker, (background, weights) = model.masker, model.background
    if not isinstance(masker, TableMasker):
        return np.zeros((len(rows), len(background), 0), dtype=bool)
    alike = np.array([~masker.differs(row)[:, : len(masker.tabular)] for row in rows])
    both = masker.data.iloc[[*background, *rows]]
    for feature, column in enumerate(masker.tabular):
        if masker.kinds[column] in ("number", "date"):
            quartile = _quartiles(as_floats(both.iloc[:, column], masker.kinds[column]), weights)
            alike[:, :, feature] = quartile[len(background) :, None] == quartile[: len(background)]
    return alike


def _quartiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each value's quartile among the first ones, which have those weights; -1 for a missing value."""
    known = np.flatnonzero(~np.isnan(values[: len(weights)]))
    if not len(known):
        return np.where(np.isnan(values), -1, 0)
    known = known[np.argsort(values[known])]
    below = np.cumsum(weights[known])
    cuts = values[known[np.searchsorted(below, below[-1] * np.array([0.25, 0.5, 0.75]))]]
    # Where most rows hold the largest value, no cut would have anything above it.
    quartile = np.searchsorted(cuts, values, side="right" if cuts[0] == values[known[-1]] else "left")
    return np.where(np.isnan(values), -1, quartile)


def _neighbours(
    model: MaskedModel, row: int, alike: np.ndarray, samples: int
) -> tuple[Coalitions, np.ndarray]:
    """The neighbours, and in which features each is like the row."""
    rng, weights, columns = model.rng(row, "lime"), model.background.weights, alike.shape[1]
    kept = rng.uniform(FEWEST_WORDS, 1, (samples, 1)).repeat(len(model.masker.features(row)), axis=1)
    kept[:, :columns] = LEAST_ALIKE - np.average(alike, axis=0, weights=weights)
    masks = rng.random(kept.shape) < kept
    masks[0] = True
    # A background row for each column: one row's values would rise and fall together, and confound the fit.
    background = rng.choice(len(weights), (samples, columns), p=weights)
    same = masks.copy()
    same[:, :columns] |= np.take_along_axis(alike, background, 0)
    return Coalitions(row, masks, background), same


def _fit(same: np.ndarray, output: np.ndarray) -> Surrogate:
    features = same.shape[1]
    if not features or np.ptp(output) <= ROUNDING * abs(output).max():
        return Surrogate(np.zeros(features), None)
    kernel = np.exp(-np.count_nonzero(~same, axis=1) / (2 * KERNEL_WIDTH**2 * features))
    x = same.astype(float)
    x -= np.average(x, axis=0, weights=kernel)
    y = output - np.average(output, weights=kernel)
    weighted = x.T * kernel
    weights = np.linalg.solve(weighted @ x + RIDGE * np.eye(features), weighted @ y)
    return Surrogate(weights, float(1 - kernel @ (y - x @ weights) ** 2 / (kernel @ y**2)))
