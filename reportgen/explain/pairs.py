"""Shapley values of a table's rows, with those same rows as the background.

A walk between two rows tells as much about the one as about the other, so it serves both. A column's gain on
that walk is the difference of their two values, plus noise from interactions. Least squares over all the
walks then gives the values: exact for an additive model, and adding up to the output for any.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.explain import sampling
from reportgen.explain.rows import Picked
from reportgen.explain.sampling import Attribution, Game, Walks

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


def shapley(game: Game, picked: Picked, rounds: int) -> Paired:
    """The masker's background must be `picked`. A round gives each row a donor, and makes it another's."""
    count, share = len(picked.rows), picked.weights.clip(picked.weights.max() / WIDEST_RATIO)
    donors = (np.arange(count)[:, None] - _offsets(count, rounds, game.seed)) % count
    there_and_back = zip(picked.rows.tolist(), donors.repeat(2, axis=1), strict=True)
    own, gains = sampling.between(game, [Walks(row, each, share[each]) for row, each in there_and_back])

    # One equation a row: its walks' residuals average 0, each weighing as much as the row at its other end.
    links = np.zeros((count, count))
    np.add.at(links, (np.arange(count)[:, None], donors), 1)
    links = (links + links.T) * share
    reach, pull = links.sum(axis=1), np.zeros_like(gains[:, 0])
    for donor, gain in zip(donors.T, gains.swapaxes(0, 1), strict=True):
        pull += share[donor, None, None] * gain
        pull[donor] -= share[:, None, None] * gain
    # Walks settle only differences: the last term makes each column's values average 0.
    system = np.eye(count) - links / reach[:, None] + picked.weights
    values = np.linalg.solve(system, pull.reshape(count, -1) / reach[:, None]).reshape(pull.shape)

    squares = np.zeros_like(values)
    for donor, gain in zip(donors.T, gains.swapaxes(0, 1), strict=True):
        residual = gain - values + values[donor]
        squares += (share[donor, None, None] * residual) ** 2
        squares[donor] += (share[:, None, None] * residual) ** 2
    rounds = donors.shape[1]
    unsettled = max(1 - 2 * rounds / count, ORDER_NOISE)
    noise = np.sqrt(squares * unsettled * rounds / (rounds - 1)) / reach[:, None, None]
    return Paired(picked.weights @ own, values, np.where(noise > 1e-12 * abs(own).max(), noise, 0))


def _offsets(count: int, rounds: int, seed: int) -> np.ndarray:
    """How far back each round's donor is. The rows are in the order of their outputs, so offsets spread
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
