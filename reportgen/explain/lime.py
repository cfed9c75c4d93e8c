"""LIME: a weighted linear model of the user's model around one row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.explain.maskers import Request
from reportgen.explain.sampling import Game

RIDGE = 1.0


@dataclass(frozen=True)
class Surrogate:
    weights: np.ndarray
    """By player."""
    fit: float | None
    """The weighted R²; None where the model's output never moved."""


def surrogates(
    game: Game, rows: Sequence[int], outputs: Sequence[int], donor_shares: np.ndarray, samples: int
) -> list[Surrogate]:
    requests = [_neighbours(game, row, donor_shares, samples) for row in rows]
    answers = game.play(requests)
    return [
        _fit(request.masks | ~game.masker.differs(request.row)[request.donors], answer[:, output])
        for request, answer, output in zip(requests, answers, outputs, strict=True)
    ]


def _neighbours(game: Game, row: int, donor_shares: np.ndarray, samples: int) -> Request:
    donors, players = game.masker.differs(row).shape
    rng = game.random(row, 1)
    masks = rng.random((samples, players)) < rng.uniform(0.25, 1, (samples, 1))
    masks[0] = True
    return Request(row, masks, rng.choice(donors, samples, p=donor_shares))


def _fit(same: np.ndarray, output: np.ndarray) -> Surrogate:
    """`same` says where each neighbour has the row's own value."""
    players = same.shape[1]
    if not players or np.ptp(output) <= 1e-12 * abs(output).max():
        return Surrogate(np.zeros(players), None)
    # The kernel of the LIME paper's reference settings: a width of 0.75 times the root of the players.
    weight = np.exp(-(~same).sum(axis=1) / (2 * 0.75**2 * players))
    x = same - np.average(same, axis=0, weights=weight)
    y = output - np.average(output, weights=weight)
    weighted = x.T * weight
    weights = np.linalg.solve(weighted @ x + RIDGE * np.eye(players), weighted @ y)
    return Surrogate(weights, float(1 - weight @ (y - x @ weights) ** 2 / (weight @ y**2)))
