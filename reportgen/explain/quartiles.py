"""How LIME sees a column of numbers: as quartiles, each with a normal curve of its own."""

import math
from typing import NamedTuple

import numpy as np


class Quartiles(NamedTuple):
    group: np.ndarray
    """Of every value. Missing ones are a group apart."""
    chances: np.ndarray
    """Of drawing each donor."""


def of(values: np.ndarray, shares: np.ndarray) -> Quartiles:
    """The first values are the donors', and have those shares."""
    known = np.flatnonzero(~np.isnan(values[: len(shares)]) & (shares > 0))
    if not len(known):
        return Quartiles(np.isnan(values), shares)
    distinct, which = np.unique(values[known], return_inverse=True)
    held = np.bincount(which, shares[known])
    cuts = distinct[np.searchsorted(np.cumsum(held), held.sum() * np.array([0.25, 0.5, 0.75]))]

    def group(numbers: np.ndarray) -> np.ndarray:
        # Where most rows hold the largest value, no cut would have anything above it.
        return np.searchsorted(cuts, numbers, side="right" if cuts[0] == distinct[-1] else "left")

    chances = shares.copy()
    chances[known] *= (_smoothed(distinct, held, group(distinct)) / held)[which]
    return Quartiles(np.where(np.isnan(values), -1, group(values)), chances)


def _smoothed(distinct: np.ndarray, held: np.ndarray, group: np.ndarray) -> np.ndarray:
    """LIME draws a number from its quartile's curve. Each value gets the part of that curve that is nearest
    to it, so the model is never shown a fraction of a count or a code that does not exist."""
    first, group = np.unique(group, return_index=True, return_inverse=True)[1:]

    def total(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(group, amounts)[group]

    spot = distinct / (abs(distinct).max() or 1)
    mean = total(held * spot) / total(held)
    spread = np.sqrt(total(held * (spot - mean) ** 2) / total(held)).clip(1e-12)
    # A quartile starts where the one before it ends.
    edges = np.concatenate([spot[:1], (spot[:-1] + spot[1:]) / 2, spot[-1:]])
    edges[first[1:]] = spot[first[1:] - 1]
    start, end = np.vectorize(math.erf)((np.array([edges[:-1], edges[1:]]) - mean) / (spread * math.sqrt(2)))
    area = end - start + 1e-12
    return total(held) * area / total(area)
