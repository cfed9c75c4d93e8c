"""Shapley values of a table's rows, with those same rows as the background.

A walk between two rows tells as much about the one as about the other, so it serves both. A column's gain on
that walk is the difference of their two values, plus noise from interactions. Least squares over all the
walks then gives the values: exact for an additive model, and adding up to the output for any.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.explain.rows import Picked
from reportgen.explain.sampling import Attribution, Between, Game, Walks

# Once a row has met every other, only the columns' order is left to chance: about this much of the variance.
ORDER_NOISE = 0.5
# Weights further apart than this would cost the equations their precision.
WIDEST_RATIO = 1e6


@dataclass(frozen=True)
class Paired:
    base: np.ndarray
    values: np.ndarray
    """Rows by columns by outputs."""
    noise: np.ndarray
    """The standard error of each value."""

    @property
    def attributions(self) -> list[Attribution]:
        return [Attribution(self.base, row) for row in self.values]

    def rebased(self, found: Attribution, walks: Walks) -> Attribution:
        """Another row's values against all these rows, from those against a few of them."""
        quirk = np.average(self.values[walks.donors], axis=0, weights=walks.weights)
        return Attribution(self.base, found.values + quirk)


def walks_variance(noise: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each column's importance, from `noise` by rows and columns. A walk's reaches both of its ends."""
    return 2 * noise.T**2 @ weights**2


class Ring:
    """The rows sit in a circle, a heavy one in several seats, and each round pairs every seat with one
    further back. The masker's background must be `picked`."""

    def __init__(self, game: Game, picked: Picked, rounds: int) -> None:
        count = len(picked.rows)
        seats = np.ones(count, dtype=int)
        if rounds < count // 2:
            seats = (count * picked.weights).astype(int).clip(1)
            rounds = max(round(rounds * count / int(seats.sum())), 2)
        sitter, firsts = np.repeat(np.arange(count), seats), np.cumsum(seats) - seats
        share = (picked.weights.clip(picked.weights.max() / WIDEST_RATIO) / seats)[sitter]
        donors = (np.arange(len(sitter))[:, None] - _offsets(len(sitter), rounds, game.seed)) % len(sitter)

        there_and_back = np.split(donors.repeat(2, axis=1).ravel(), firsts[1:] * 2 * donors.shape[1])
        pairs = zip(picked.rows.tolist(), there_and_back, strict=True)
        self.walks = Between(game, [Walks(row, sitter[each], share[each]) for row, each in pairs])
        self.weights, self.donors = picked.weights, donors
        self.sitter, self.firsts, self.share = sitter, firsts, share

    def solve(self, played: Sequence[np.ndarray]) -> Paired:
        """From the answers to `walks.requests`."""
        sitter, firsts, share = self.sitter, self.firsts, self.share
        count, rounds = len(firsts), self.donors.shape[1]
        own, gains = self.walks.gains(played)
        gains = gains.reshape(len(sitter), rounds, *gains.shape[1:]).swapaxes(0, 1)

        # One equation a row: its walks' residuals average 0, each weighed by the seat at its other end.
        links, pull = np.zeros((count, count)), np.zeros_like(gains[0])
        for donor, gain in zip(self.donors.T, gains, strict=True):
            np.add.at(links, (sitter, sitter[donor]), share[donor])
            np.add.at(links, (sitter[donor], sitter), share)
            pull += share[donor, None, None] * gain
            pull[donor] -= share[:, None, None] * gain
        reach = links.sum(axis=1, keepdims=True)
        # Walks settle only differences: the last term makes each column's values average 0.
        system = np.eye(count) - links / reach + self.weights
        pull = np.add.reduceat(pull, firsts)
        values = np.linalg.solve(system, pull.reshape(count, -1) / reach).reshape(pull.shape)

        seated = values[sitter]
        squares = np.zeros_like(seated)
        for donor, gain in zip(self.donors.T, gains, strict=True):
            residual = gain - seated + seated[donor]
            squares += (share[donor, None, None] * residual) ** 2
            squares[donor] += (share[:, None, None] * residual) ** 2
        unsettled = max(1 - 2 * rounds / len(sitter), ORDER_NOISE) * rounds / (rounds - 1)
        noise = np.sqrt(np.add.reduceat(squares, firsts) * unsettled) / reach[:, :, None]
        return Paired(self.weights @ own, values, np.where(noise > 1e-12 * abs(own).max(), noise, 0))


def _offsets(count: int, rounds: int, seed: int) -> np.ndarray:
    """How far back each round's donor is. The seats are in the order of their outputs, so offsets spread
    over half the circle give every row partners of all kinds."""
    for every in (count - 1, count // 2):
        if 0 < every <= rounds:  # All pairs, equally often.
            return np.tile(np.arange(1, every + 1), rounds // every)
    bounds = 1 + np.arange(rounds + 1) * (count // 2) // rounds
    offsets = np.random.default_rng(seed).integers(bounds[:-1], bounds[1:].clip(2))
    # A step with no factor in common with the count reaches every row, so the equations have one solution.
    while np.gcd(offsets[0], count) > 1:
        offsets[0] -= 1
    return offsets
