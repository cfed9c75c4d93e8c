"""Searches rules of up to three conditions for an excess of errors, and tests the whole search.

Sets of rows are bit strings, so counting a rule is an AND and a population count. The test repeats the
same search on shuffled errors: a rule is real when it scores above nearly every shuffle's best rule.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.segments.conditions import Family

SHUFFLES = 79
BEAM = (6, 2)
DEEPER_CONDITIONS = 700
SIMILAR_CLUSTERS = 25
# Chance has more ways to make a rule that is long, or small, so those pay a price in evidence: per unit
# of the logarithm of the number of conditions, and of how far under an eighth of the rows the rule is.
SECOND_CONDITION, THIRD_CONDITION, SMALLNESS = 0.4, 0.8, 1.5
WORTH_A_CONDITION = 0.12


def pack(rows: np.ndarray) -> np.ndarray:
    padding = [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % 64)]
    return np.packbits(np.pad(rows, padding), axis=-1).view(np.uint64)


def count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int32)


def _xlogx(count: np.ndarray) -> np.ndarray:
    return count * np.log(np.maximum(count, 1e-300))


def evidence(rows: np.ndarray, errors: np.ndarray, all_rows: float, all_errors: float) -> np.ndarray:
    """The log likelihood ratio for "these rows fail more often than the rest"; negative if less often."""

    def fit(n: np.ndarray, e: np.ndarray) -> np.ndarray:
        return _xlogx(e) + _xlogx(n - e) - _xlogx(n)

    ratio = (
        fit(rows, errors)
        + fit(all_rows - rows, all_errors - errors)
        - fit(np.array(all_rows), np.array(all_errors))
    )
    return np.where(errors * float(all_rows) > rows * float(all_errors), ratio, -ratio)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[int, ...]
    score: float
    """Its evidence, less a price for each condition after the first."""


class Scan:
    def __init__(self, families: list[Family], fewest: int, largest_share: float) -> None:
        self.conditions = [condition for family in families for condition, _ in family]
        self.family = np.repeat(np.arange(len(families)), [len(family) for family in families])
        self.bits = np.concatenate([pack(np.array([met for _, met in family])) for family in families])
        self.sizes = count(self.bits)
        self.fewest, self.largest_share = fewest, largest_share
        choice = math.log(len(self.conditions) + 1)
        self.prices = choice * np.cumsum([0, 0, SECOND_CONDITION, THIRD_CONDITION])
        """By the number of conditions."""

    def scores(
        self, bits: np.ndarray, errors: np.ndarray, among: np.ndarray, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """The evidence of each set of rows, all of which lie in `among`."""
        rows, total = count(bits) if rows is None else rows, int(count(among))
        found = evidence(rows, count(bits & errors), total, int(count(errors))) - SMALLNESS * np.log(
            np.maximum(total / 8 / np.maximum(rows, 1), 1)
        )
        return np.where(
            (rows >= self.fewest) & (rows <= self.largest_share * total), found, np.minimum(found, 0) - 1
        )

    def singles(self, errors: np.ndarray, among: np.ndarray) -> np.ndarray:
        return self.scores(self.bits & among, errors, among)

    def best(self, errors: np.ndarray, among: np.ndarray) -> Rule:
        """A beam search. `errors` lie in `among`, the rows that no earlier rule took."""
        bits = self.bits & among
        rows = count(bits)
        # A condition too wide to be a segment can still begin one.
        promise = evidence(rows, count(bits & errors), int(count(among)), int(count(errors)))
        singles = self.scores(bits, errors, among, rows)
        best = Rule((int(singles.argmax()),), float(singles.max()))
        order = np.argsort(-promise, kind="stable")
        leaders = order[np.sort(np.unique(self.family[order], return_index=True)[1])]
        usable = np.arange(len(bits))
        if len(bits) > DEEPER_CONDITIONS:
            by_family = np.argsort(self.family[leaders])[self.family]
            usable = np.argsort(by_family, kind="stable")[:DEEPER_CONDITIONS]
            bits = bits[usable]
        parents: list[tuple[int, ...]] = [(int(leader),) for leader in leaders]
        for depth, width in enumerate(BEAM, 1):
            children = {}
            for parent in parents[:width]:
                scores = self.scores(bits & self.rows_of(parent), errors, among) - self.prices[depth + 1]
                child = tuple(sorted((*parent, int(usable[scores.argmax()]))))
                children[child] = float(scores.max())
            parents = sorted(children, key=lambda child: -children[child])
            if children[parents[0]] > best.score:
                best = Rule(parents[0], children[parents[0]])
        return best

    def rows_of(self, conditions: tuple[int, ...]) -> np.ndarray:
        return np.bitwise_and.reduce(self.bits[list(conditions)])

    def polished(self, rule: Rule, errors: np.ndarray, among: np.ndarray) -> Rule:
        """Each condition chosen again, given the others, and dropped if it no longer pays."""
        # With many rows any small gain is real, but a longer rule is only worth reading for a large one.
        prices = np.maximum(self.prices, WORTH_A_CONDITION * rule.score * np.array([0, 0, 1, 2]))
        rule = Rule(rule.conditions, rule.score + (self.prices - prices)[len(rule.conditions)])
        for _ in range(3):
            for dropped in rule.conditions if len(rule.conditions) > 1 else ():
                others = tuple(condition for condition in rule.conditions if condition != dropped)
                if not others or len(others) == len(rule.conditions):
                    continue
                rest = self.rows_of(others) & among
                alone = float(self.scores(rest, errors, among)) - prices[len(others)]
                scores = self.scores(self.bits & rest, errors, among) - prices[len(others) + 1]
                rivals = (
                    rule,
                    Rule(others, alone),
                    Rule((*others, int(scores.argmax())), float(scores.max())),
                )
                rule = max(rivals, key=lambda rival: round(rival.score, 9))
        return rule


def bar(best_of_shuffles: list[float]) -> float:
    """The score to beat. With 79 shuffles, chance beats their second best once in 40 searches."""
    return sorted(best_of_shuffles)[-2] + 1e-9


def shuffles(errors: np.ndarray, cluster: np.ndarray | None, seed: int) -> Iterator[np.ndarray]:
    """The errors dealt out anew: by row, or cluster for cluster among those of a similar size."""
    rng = np.random.default_rng(seed)
    if cluster is None:
        for _ in range(SHUFFLES):
            yield pack(errors[rng.permutation(len(errors))])
        return
    _, cluster, size = np.unique(cluster, return_inverse=True, return_counts=True)
    by_cluster = np.argsort(cluster, kind="stable")
    start = np.cumsum(size) - size
    place = np.empty(len(errors), dtype=int)
    place[by_cluster] = np.arange(len(errors)) - np.repeat(start, size)
    by_size = np.argsort(size, kind="stable")
    stratum = np.searchsorted(size[by_size], size[by_size]) // SIMILAR_CLUSTERS
    for _ in range(SHUFFLES):
        donor = np.empty(len(size), dtype=int)
        donor[by_size] = by_size[np.argsort(stratum + rng.random(len(size)))]
        yield pack(errors[by_cluster[start[donor[cluster]] + place % size[donor[cluster]]]])
