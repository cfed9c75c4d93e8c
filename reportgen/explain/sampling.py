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
    drift: np.ndarray | float = 0.0
    """Half the difference between the values from two halves of the walks: one draw of their noise."""


class Walks(NamedTuple):
    """One walk from each donor, an even number: each pair walks one order forwards and backwards."""

    row: int
    donors: np.ndarray
    weights: np.ndarray


class _Stops(NamedTuple):
    """Every stop of one row's walks."""

    request: Request
    first: np.ndarray
    """Which stops start a walk."""
    player: np.ndarray
    """Who is turned on at each of the other stops."""

    def gains(self, answers: np.ndarray) -> np.ndarray:
        """What each player adds to the output: walks by players by outputs."""
        steps = (answers[1:] - answers[:-1])[~self.first[1:]]
        # BLAS rounds a row differently by its place in the batch: that is not an effect.
        steps[abs(steps) <= 1e-14 * abs(answers).max()] = 0
        gains = np.zeros((self.first.sum(), self.request.masks.shape[1], answers.shape[1]))
        gains[np.cumsum(self.first)[~self.first] - 1, self.player] = steps
        return gains


def shapley(game: Game, walks: Sequence[Walks]) -> list[Attribution]:
    plans = [_stops(game, each) for each in walks]
    found = []
    for each, stops, answers in zip(walks, plans, game.play([p.request for p in plans]), strict=True):
        gains, share = stops.gains(answers), each.weights / each.weights.sum()
        # The halves take whole pairs, unless there is only one.
        odd = share * (np.arange(len(share)) // (2 if len(share) > 2 else 1) % 2)
        contrast = (odd / odd.sum() - share) * np.sqrt(odd.sum() / (share - odd).sum())
        found.append(Attribution(share @ answers[stops.first], *np.tensordot([share, contrast], gains, 1)))
    return found


class Between:
    """Walks whose donors are the walked rows themselves.

    Both ends of a walk are then some row's own output, which is asked for once.
    """

    def __init__(self, game: Game, walks: Sequence[Walks]) -> None:
        self.plans = [_stops(game, each) for each in walks]
        # The stops inside the walks, and the very last one, which is the row itself.
        self.asked = [np.append(~(stops.first[:-1] | stops.first[1:]), True) for stops in self.plans]
        self.requests = [
            Request(row, masks[chosen], donors[chosen])
            for ((row, masks, donors), _, _), chosen in zip(self.plans, self.asked, strict=True)
        ]

    def gains(self, played: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """From the answers to `requests`: each row's output, and the mean gains of each pair of its walks."""
        own, gains = np.array([answers[-1] for answers in played]), []
        for stops, chosen, answers in zip(self.plans, self.asked, played, strict=True):
            outputs = np.where(stops.first[:, None], own[stops.request.donors], answers[-1])
            outputs[chosen] = answers
            by_walk = stops.gains(outputs)
            gains.append((by_walk[::2] + by_walk[1::2]) / 2)
        return own, np.concatenate(gains)


def _stops(game: Game, walks: Walks) -> _Stops:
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
    request = Request(walks.row, rank[walk] < step[:, None], walks.donors[walk])
    return _Stops(request, first, order[walk[~first], step[~first] - 1])
