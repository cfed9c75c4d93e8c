"""Searches rules of up to three conditions for an excess of errors, and tests the whole search.

Sets of rows are bit strings, so counting a rule is an AND and a population count. The test repeats the
same search on permuted errors: a rule is real when it scores above nearly every permutation's best rule.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.resampling import SamplingDesign
from reportgen.segments.conditions import ColumnConditions

# With the observed errors they make 80, so that the second best of them is the 2.5 % point.
PERMUTATIONS = 79
# The rules of one condition, and of two, that are extended with another.
BEAM = (6, 2)
# Only so many conditions, of the most promising columns, are tried as a second or third.
DEEPER_CONDITIONS = 700
# Chance has more ways to make a rule that is long, or small, so those pay a penalty: per unit
# of the logarithm of the number of conditions, and of how far under an eighth of the rows the rule is.
SECOND_CONDITION, THIRD_CONDITION, SMALLNESS = 0.4, 0.8, 1.5
# The share of its score that a rule must gain to be worth reading with one more condition.
WORTH_A_CONDITION = 0.12


def pack(rows: np.ndarray) -> np.ndarray:
    padding = [(0, 0)] * (rows.ndim - 1) + [(0, -rows.shape[-1] % 64)]
    return np.packbits(np.pad(rows, padding), axis=-1).view(np.uint64)


def count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int32)


def _xlogx(count: np.ndarray) -> np.ndarray:
    return count * np.log(np.maximum(count, 1e-300))


def log_likelihood_ratio(
    rows: np.ndarray, errors: np.ndarray, all_rows: float, all_errors: float
) -> np.ndarray:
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
    """Its log likelihood ratio, less a penalty for each condition after the first."""


class Scan:
    def __init__(self, families: list[ColumnConditions], fewest: int, largest_share: float) -> None:
        self.conditions = [condition for family in families for condition, _ in family]
        self.family = np.repeat(np.arange(len(families)), [len(family) for family in families])
        self.bits = np.concatenate([pack(np.array([met for _, met in family])) for family in families])
        self.sizes = count(self.bits)
        self.fewest, self.largest_share = fewest, largest_share
        choice = math.log(len(self.conditions) + 1)
        self.penalties = choice * np.cumsum([0, 0, SECOND_CONDITION, THIRD_CONDITION])
        """By the number of conditions."""

    def scores(
        self, bits: np.ndarray, errors: np.ndarray, among: np.ndarray, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """The score of each set of rows, all of which lie in `among`."""
        rows, total = count(bits) if rows is None else rows, int(count(among))
        found = log_likelihood_ratio(
            rows, count(bits & errors), total, int(count(errors))
        ) - SMALLNESS * np.log(np.maximum(total / 8 / np.maximum(rows, 1), 1))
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
        promise = log_likelihood_ratio(rows, count(bits & errors), int(count(among)), int(count(errors)))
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
                scores = self.scores(bits & self.rows_of(parent), errors, among) - self.penalties[depth + 1]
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
        penalties = np.maximum(self.penalties, WORTH_A_CONDITION * rule.score * np.array([0, 0, 1, 2]))
        rule = Rule(rule.conditions, rule.score + (self.penalties - penalties)[len(rule.conditions)])
        for _ in range(3):
            for dropped in rule.conditions if len(rule.conditions) > 1 else ():
                others = tuple(condition for condition in rule.conditions if condition != dropped)
                if not others or len(others) == len(rule.conditions):
                    continue
                rest = self.rows_of(others) & among
                alone = float(self.scores(rest, errors, among)) - penalties[len(others)]
                scores = self.scores(self.bits & rest, errors, among) - penalties[len(others) + 1]
                rivals = (
                    rule,
                    Rule(others, alone),
                    Rule((*others, int(scores.argmax())), float(scores.max())),
                )
                rule = max(rivals, key=lambda rival: round(rival.score, 9))
        return rule


def critical_value(best_of_permutations: list[float]) -> float:
    """The score to beat. With 79 permutations, chance beats their second best once in 40 searches."""
    return sorted(best_of_permutations)[-2] + 1e-9


def permuted(errors: np.ndarray, design: SamplingDesign) -> Iterator[np.ndarray]:
    return (pack(errors[order]) for order in design.permutations(PERMUTATIONS))
