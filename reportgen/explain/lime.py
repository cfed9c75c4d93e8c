"""LIME: a weighted linear model of the user's model around one row.

Its inputs say whether a neighbour keeps each word, has the row's own category, or has a number in the same
quartile.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.explain.maskers import Masker, Request, TableMasker
from reportgen.explain.sampling import Game
from reportgen.inputs.columns import as_floats

RIDGE = 1.0
# Where fewer donors than this are like the row, some neighbours keep its own value.
RAREST = 0.05
# Cases whose neighbours are held in memory together.
AT_ONCE = 6


@dataclass(frozen=True)
class Surrogate:
    weights: np.ndarray
    """By player."""
    fit: float | None
    """The weighted R²; None where the model's output never moved."""


def surrogates(
    game: Game, rows: Sequence[int], outputs: Sequence[int], donor_shares: np.ndarray, samples: int
) -> list[Surrogate]:
    found: list[Surrogate] = []
    for start in range(0, len(rows), AT_ONCE):
        some = rows[start : start + AT_ONCE]
        alike = _alike(game.masker, some, donor_shares)
        requests = [
            _neighbours(game, row, like, donor_shares, samples) for row, like in zip(some, alike, strict=True)
        ]
        for request, like, answers in zip(requests, alike, game.play(requests), strict=True):
            same = request.masks | np.take_along_axis(like, request.donors, 0)
            found.append(_fit(same, answers[:, outputs[len(found)]]))
    return found


def _neighbours(game: Game, row: int, alike: np.ndarray, donor_shares: np.ndarray, samples: int) -> Request:
    donors, players = alike.shape
    rng = game.random(row, 1)
    kept = rng.uniform(0.25, 1, (samples, 1)).repeat(players, axis=1)
    if isinstance(game.masker, TableMasker):
        columns = len(game.masker.plain)
        kept[:, :columns] = RAREST - donor_shares @ alike[:, :columns]
    masks = rng.random((samples, players)) < kept
    masks[0] = True
    # A donor for each column: one donor's values would rise and fall together, and drown the fit.
    return Request(row, masks, rng.choice(donors, masks.shape, p=donor_shares))


def _alike(masker: Masker, rows: Sequence[int], donor_shares: np.ndarray) -> list[np.ndarray]:
    """For each row, donors by players: whether the donor's value counts as the row's own."""
    alike = [~masker.differs(row) for row in rows]
    if not isinstance(masker, TableMasker):
        return alike
    both = masker.data.iloc[[*masker.background, *rows]]
    for player, column in enumerate(masker.plain):
        kind = masker.features.kinds[masker.columns[column]]
        if kind in ("number", "date"):
            quartiles = _quartiles(as_floats(both.iloc[:, column], kind), donor_shares)
            for each, own in zip(alike, quartiles[len(donor_shares) :], strict=True):
                each[:, player] = quartiles[: len(donor_shares)] == own
    return alike


def _quartiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Among the first values, which have those shares. Missing values are a group apart."""
    order = np.argsort(values[: len(shares)])
    known = values[order][~np.isnan(values[order])]
    if not len(known):
        return np.isnan(values)
    below = np.cumsum(shares[order][: len(known)])
    cuts = known[np.searchsorted(below, below[-1] * np.array([0.25, 0.5, 0.75]))]
    # Where most rows hold the largest value, no cut would have anything above it.
    groups = values >= cuts[0] if cuts[0] == known[-1] else np.searchsorted(cuts, values)
    return np.where(np.isnan(values), -1, groups)


def _fit(same: np.ndarray, output: np.ndarray) -> Surrogate:
    """`same` says where each neighbour is like the row."""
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
