"""Shapley values by walking from a background row to the explained one, in random orders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reportgen.explain.maskers import Masker, Request

CELLS_PER_CALL = 4_000_000


@dataclass
class Game:
    """The user's model, asked about masked rows in as few calls as memory allows."""

    masker: Masker
    output: Callable[[Any], np.ndarray]
    seed: int
    evaluations: int = 0

    def play(self, requests: Sequence[Request]) -> list[np.ndarray]:
        answers: list[np.ndarray] = []
        waiting: list[Request] = []
        cells = 0
        for number, request in enumerate(requests, 1):
            waiting.append(request)
            cells += request.masks.size
            if cells >= CELLS_PER_CALL or number == len(requests):
                ends = np.cumsum([len(each.masks) for each in waiting])
                answers += np.split(self.output(self.masker.batch(waiting)), ends[:-1])
                self.evaluations += int(ends[-1])
                waiting, cells = [], 0
        return answers

    def random(self, row: int, purpose: int) -> np.random.Generator:
        """Seeded by the row, so that its values do not depend on what else is explained."""
        return np.random.default_rng([self.seed, purpose, row])


@dataclass(frozen=True)
class Attribution:
    """One row's Shapley values, by player and output. `base` plus their sum is the model's output."""

    base: np.ndarray
    values: np.ndarray


class Walks(NamedTuple):
    """One walk from each donor, an even number: each pair walks one order forwards and backwards."""

    row: int
    donors: np.ndarray
    weights: np.ndarray


def shapley(game: Game, walks: Sequence[Walks]) -> list[Attribution]:
    plans = [_plan(game, each) for each in walks]
    attributions = []
    for each, (request, player, first), answers in zip(
        walks, plans, game.play([plan[0] for plan in plans]), strict=True
    ):
        steps = np.diff(answers, axis=0, prepend=answers[:1])[~first]
        # BLAS rounds a row differently by its place in the batch: that is not an effect.
        steps[abs(steps) <= 1e-14 * abs(answers).max()] = 0
        weights = each.weights / each.weights.sum()
        values = np.zeros((request.masks.shape[1], answers.shape[1]))
        np.add.at(values, player, steps * weights[np.cumsum(first)[~first] - 1, None])
        attributions.append(Attribution(weights @ answers[first], values))
    return attributions


def recentred(
    overall: list[Attribution], weights: np.ndarray, others: list[Attribution]
) -> list[list[Attribution]]:
    """Against all the explained rows, rather than just the donors.

    Where rows are each other's background, every column's values average 0, so what they do average is
    the donors' quirk. Moving it to the base changes no sum, and is exact for an additive model.
    """
    quirk = np.average([each.values for each in overall], axis=0, weights=weights)
    return [
        [Attribution(each.base + quirk.sum(axis=0), each.values - quirk) for each in part]
        for part in (overall, others)
    ]


def _plan(game: Game, walks: Walks) -> tuple[Request, np.ndarray, np.ndarray]:
    """Every stop of every walk, the player that each step turns on, and which stops start a walk."""
    differs = game.masker.differs(walks.row)[walks.donors]
    count, players = differs.shape
    half = game.random(walks.row, 0).random((count // 2, players))
    # A player that equals the donor's changes nothing, so its step is skipped.
    turn = np.where(differs, np.stack([half, 1 - half], axis=1).reshape(count, players), np.inf)
    order = np.argsort(turn, axis=1)
    rank = np.argsort(order, axis=1).astype(np.int32)
    stops = differs.sum(axis=1) + 1
    walk = np.repeat(np.arange(count), stops)
    step = np.arange(stops.sum()) - np.repeat(np.cumsum(stops) - stops, stops)
    first = step == 0
    return (
        Request(walks.row, rank[walk] < step[:, None], walks.donors[walk]),
        order[walk[~first], step[~first] - 1],
        first,
    )
