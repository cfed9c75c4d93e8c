"""What a model's predictions show of its scores. The truth plays no part: choosing the reading that scores
best against it would flatter the model."""

import math
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.scores import confidence_top, in_unit_range

# The AUC of a score against the predictions, from which the two go together.
CLOSE_AUC = 0.9
# Predictions that follow a score but for a few that someone overrode.
NEARLY_EXACT_AUC = 0.97
# A confidence gives the predictions back exactly, but for rounding.
EXACT_AUC = 0.999
# The share of predictions that are their row's highest score, from which the two go together.
CLOSE_SHARE = 0.8
# Standard errors beyond chance. Four are passed once in 30,000 times.
SURE = 4
# Rows that all fall on the right side of 0.5 by chance once in a thousand times.
FEWEST_ROWS = 10


class Direction(NamedTuple):
    scored: Literal[0, 1, "confidence"] | None
    """The class whose predictions get the higher scores, or that a score is of whichever is predicted."""
    sure: bool = False
    """Whether chance is ruled out."""
    close: bool = True
    """Whether the predictions follow from the score, give or take a few."""
    unrelated: bool = False
    or_usual: bool = False
    """Of a confidence: whether it is nearly as good a score of the usual class."""


def direction(
    score: np.ndarray,
    predicted: np.ndarray,
    usual: int | None,
    *,
    may_be_confidence: bool,
    named_so: bool = False,
) -> Direction:
    """Of one score against predictions of the classes 0 and 1. A tie between readings goes to `usual`."""
    second, rows = predicted == 1, len(score)
    ones = int(second.sum())
    if ones in (0, rows):
        high = score >= 0.5
        if not in_unit_range(score) or high.min() != high.max():
            return Direction(None)
        return Direction(1 if second[0] == high[0] else 0, sure=bool(high[0]) and rows >= FEWEST_ROWS)
    auc, error = _auc(score, second), math.sqrt((rows + 1) / (12 * ones * (rows - ones)))
    scored: Literal[0, 1] = 1 if auc > 0.5 else 0
    strength = max(auc, 1 - auc)
    sure = strength - 0.5 >= SURE * error or (
        strength == 1 and rows >= FEWEST_ROWS and _is_rare_order(score, second)
    )

    share = score / confidence_top(score)
    settled = strength >= NEARLY_EXACT_AUC and scored == usual and not named_so
    if may_be_confidence and not settled and in_unit_range(share) and share.mean() > 0.5 and np.ptp(share):
        restored = _auc(np.where(second, share, 1 - share), second)
        below_half = share.min() < 0.5
        if restored >= max(strength, EXACT_AUC) and not (below_half and strength == 1):
            enough = rows >= (3 * FEWEST_ROWS if below_half else FEWEST_ROWS)
            return Direction("confidence", enough, or_usual=scored == usual and strength >= CLOSE_AUC)
    if strength >= CLOSE_AUC or sure:
        return Direction(scored, sure, close=strength >= CLOSE_AUC)
    return Direction(None, close=False, unrelated=bool(np.ptp(score)) and strength + 2 * error < 0.65)


def _is_rare_order(score: np.ndarray, second: np.ndarray) -> bool:
    """For a score that parts the predictions cleanly: whether it does so at 0.5, or among so many rows that
    chance is out of the question."""
    rows, ones = len(score), int(second.sum())
    log_orders = math.lgamma(rows + 1) - math.lgamma(ones + 1) - math.lgamma(rows - ones + 1)
    return log_orders >= math.log(10_000) or len(np.unique((score >= 0.5) == second)) == 1


def _auc(score: np.ndarray, second: np.ndarray) -> float:
    high, low = score[second], score[~second]
    if np.ptp(score) and (high.min() >= low.max() or low.min() >= high.max()):
        return float(high.mean() > low.mean())
    ranks = pd.Series(score).rank().to_numpy()
    return float((ranks[second].mean() - (len(high) + 1) / 2) / len(low))


class Order(NamedTuple):
    columns: list[int]
    """The class of each column that fits the predictions best."""
    share: float
    """Of the predictions that are their row's highest score, in that order."""
    usual_share: float
    """The same, in the usual order."""
    differs: bool
    """Whether it fits better than the usual order, beyond chance."""
    unrelated: bool = False

    @property
    def close(self) -> bool:
        return self.share >= CLOSE_SHARE


def order(raw: np.ndarray, predicted: np.ndarray, usual: list[int], classes: int) -> Order:
    """Of several columns, against the class that each usually stands for."""
    rows, width = raw.shape
    row, column = np.nonzero(raw == raw.max(axis=1, keepdims=True))
    wins = np.bincount(column * classes + predicted[row], minlength=width * classes).reshape(width, classes)
    places = np.arange(width)
    usual_hits = int(wins[places, usual].sum())
    if usual_hits == wins.max(axis=1).sum() or usual_hits == rows:
        best = usual
    else:
        from scipy.optimize import linear_sum_assignment

        stays = np.eye(classes)[usual] / (2 * width)  # Too little to outweigh one row.
        best = linear_sum_assignment(wins + stays, maximize=True)[1].tolist()
    hits = int(wins[places, best].sum())
    by_chance = float(wins.sum(axis=1) @ np.bincount(predicted, minlength=classes)[best]) / rows
    gain = hits - usual_hits
    # Any order can be fitted to as many rows as there are columns.
    beyond_chance = hits - by_chance >= width + 5
    explains = hits >= CLOSE_SHARE * rows and gain >= max(3, (rows - usual_hits) / 2)
    differs = beyond_chance and (explains or gain >= max(SURE * math.sqrt(rows) + width, 0.15 * rows))
    room = rows - by_chance
    unrelated = room >= 0.2 * rows and hits - by_chance + math.sqrt(rows) < 0.2 * room
    return Order(best, hits / rows, usual_hits / rows, differs, unrelated)


def beats_chance(truth: np.ndarray, predicted: np.ndarray) -> bool:
    rows, classes = len(truth), max(truth.max(), predicted.max()) + 1
    chance = np.bincount(truth, minlength=classes) @ np.bincount(predicted, minlength=classes) / rows**2
    return bool(np.mean(truth == predicted) - chance > SURE * math.sqrt(chance * (1 - chance) / rows))
