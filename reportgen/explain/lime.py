"""LIME: a weighted linear model of the user's model around one row.

Its inputs say whether a neighbour keeps each word, has the row's own category, or has a number in the same
quartile.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.explain import quartiles
from reportgen.explain.maskers import Masker, Request, TableMasker
from reportgen.explain.quartiles import Quartiles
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
    masker, donors = game.masker, len(donor_shares)
    numbers = _numbers(masker, rows, donor_shares) if rows else {}
    columns = range(len(masker.plain) if isinstance(masker, TableMasker) else 0)
    chances = [numbers[column].chances if column in numbers else donor_shares for column in columns]

    def alike(place: int) -> np.ndarray:
        """Donors by players: whether the donor's value counts as the row's own."""
        same = ~masker.differs(rows[place])
        for player, (group, _) in numbers.items():
            same[:, player] = group[:donors] == group[donors + place]
        return same

    found: list[Surrogate] = []
    for start in range(0, len(rows), AT_ONCE):
        some = {place: alike(place) for place in range(len(rows))[start : start + AT_ONCE]}
        requests = [_neighbours(game, rows[place], like, chances, samples) for place, like in some.items()]
        for request, (place, like), answers in zip(requests, some.items(), game.play(requests), strict=True):
            same = request.masks | np.take_along_axis(like, request.donors, 0)
            found.append(_fit(same, answers[:, outputs[place]]))
    return found


def _numbers(masker: Masker, rows: Sequence[int], donor_shares: np.ndarray) -> dict[int, Quartiles]:
    """By player, for the donors and then the rows."""
    if not isinstance(masker, TableMasker):
        return {}
    both = masker.data.iloc[[*masker.background, *rows]]
    return {
        player: quartiles.of(as_floats(both.iloc[:, column], kind), donor_shares)
        for player, column in enumerate(masker.plain)
        if (kind := masker.features.kinds[masker.columns[column]]) in ("number", "date")
    }


def _neighbours(game: Game, row: int, alike: np.ndarray, chances: list[np.ndarray], samples: int) -> Request:
    """`chances` has one entry for each player that is a column."""
    rng, players = game.random(row, 1), alike.shape[1]
    kept = rng.uniform(0.25, 1, (samples, 1)).repeat(players, axis=1)
    donors = np.zeros((samples, players), dtype=int)
    # A donor for each column: one donor's values would rise and fall together, and drown the fit.
    for column, chance in enumerate(chances):
        kept[:, column] = RAREST - chance @ alike[:, column]
        donors[:, column] = rng.choice(len(chance), samples, p=chance)
    masks = rng.random((samples, players)) < kept
    masks[0] = True
    return Request(row, masks, donors)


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
