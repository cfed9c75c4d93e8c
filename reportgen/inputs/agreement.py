"""Tests which class each score belongs to, by how it agrees with the predictions. The truth plays no part:
choosing the reading that scores best against it would flatter the model."""

import math
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.scores import confidence_top, in_unit_range

# From this AUC against the predictions, a score is taken to be the one that they were made from.
CLOSE_AUC = 0.9
# Predictions that follow a score but for a few that someone overrode.
NEARLY_EXACT_AUC = 0.97
# A confidence gives the predictions back exactly, but for rounding.
EXACT_AUC = 0.999
# The same for several columns: the share of predictions that are their row's highest score.
CLOSE_SHARE = 0.8
# The significance level: chance exceeds four standard errors once in 30,000 times.
STANDARD_ERRORS = 4
# Rows that all fall on the right side of 0.5 by chance once in a thousand times.
FEWEST_ROWS = 10


class Direction(NamedTuple):
    scored: Literal[0, 1, "confidence"] | None
    """The class whose predictions get the higher scores, or that a score is of whichever is predicted."""
    significant: bool = False
    """Whether chance is ruled out."""
    close: bool = True
    """Whether the predictions follow from the score, give or take a few."""
    unrelated: bool = False
    or_default: bool = False
    """Of a confidence: whether it fits nearly as well as the score of the default class."""


def direction(
    score: np.ndarray,
    predicted: np.ndarray,
    default: int | None,
    *,
    may_be_confidence: bool,
    named_confidence: bool = False,
) -> Direction:
    """Tests one score against predictions of the classes 0 and 1. `default` is the class that it would score
    otherwise, and wins a tie."""
    predicts_one, rows = predicted == 1, len(score)
    ones = int(predicts_one.sum())
    if ones in (0, rows):
        high = score >= 0.5
        if not in_unit_range(score) or high.min() != high.max():
            return Direction(None)
        return Direction(
            1 if predicts_one[0] == high[0] else 0, significant=bool(high[0]) and rows >= FEWEST_ROWS
        )
    auc, error = _auc(score, predicts_one), math.sqrt((rows + 1) / (12 * ones * (rows - ones)))
    scored: Literal[0, 1] = 1 if auc > 0.5 else 0
    strength = max(auc, 1 - auc)
    significant = strength - 0.5 >= STANDARD_ERRORS * error or (
        strength == 1 and rows >= FEWEST_ROWS and _separation_is_significant(score, predicts_one)
    )

    share = score / confidence_top(score)
    follows_default = strength >= NEARLY_EXACT_AUC and scored == default and not named_confidence
    if (
        may_be_confidence
        and not follows_default
        and in_unit_range(share)
        and share.mean() > 0.5
        and np.ptp(share)
    ):
        confidence_auc = _auc(np.where(predicts_one, share, 1 - share), predicts_one)
        below_half = share.min() < 0.5
        if confidence_auc >= max(strength, EXACT_AUC) and not (below_half and strength == 1):
            enough = rows >= (3 * FEWEST_ROWS if below_half else FEWEST_ROWS)
            return Direction("confidence", enough, or_default=scored == default and strength >= CLOSE_AUC)
    if strength >= CLOSE_AUC or significant:
        return Direction(scored, significant, close=strength >= CLOSE_AUC)
    return Direction(None, close=False, unrelated=bool(np.ptp(score)) and strength + 2 * error < 0.65)


def _separation_is_significant(score: np.ndarray, predicts_one: np.ndarray) -> bool:
    """For a score that separates the predictions perfectly: whether it does so at 0.5, or among so many rows
    that chance would do it less than once in 10,000 times."""
    rows, ones = len(score), int(predicts_one.sum())
    log_orders = math.lgamma(rows + 1) - math.lgamma(ones + 1) - math.lgamma(rows - ones + 1)
    return log_orders >= math.log(10_000) or len(np.unique((score >= 0.5) == predicts_one)) == 1


def _auc(score: np.ndarray, predicts_one: np.ndarray) -> float:
    high, low = score[predicts_one], score[~predicts_one]
    if np.ptp(score) and (high.min() >= low.max() or low.min() >= high.max()):
        return 1.0 if high.mean() > low.mean() else 0.0
    ranks = pd.Series(score).rank().to_numpy()
    return float((ranks[predicts_one].mean() - (len(high) + 1) / 2) / len(low))


class Order(NamedTuple):
    columns: list[int]
    """The class of each column that fits the predictions best."""
    share: float
    """Of the predictions that are their row's highest score, in that order."""
    default_share: float
    """The same, in the default order."""
    differs: bool
    """Whether it fits better than the default order, beyond chance."""
    unrelated: bool = False

    @property
    def close(self) -> bool:
        return self.share >= CLOSE_SHARE


def order(raw: np.ndarray, predicted: np.ndarray, default: list[int], classes: int) -> Order:
    """Matches several columns to the classes. `default` is the class that each would stand for otherwise."""
    rows, width = raw.shape
    row, column = np.nonzero(raw == raw.max(axis=1, keepdims=True))
    wins = np.bincount(column * classes + predicted[row], minlength=width * classes).reshape(width, classes)
    places = np.arange(width)
    default_hits = int(wins[places, default].sum())
    if default_hits == wins.max(axis=1).sum() or default_hits == rows:
        best = default
    else:
        from scipy.optimize import linear_sum_assignment

        tie_break = np.eye(classes)[default] / (2 * width)  # Too little to outweigh one row.
        best = linear_sum_assignment(wins + tie_break, maximize=True)[1].tolist()
    hits = int(wins[places, best].sum())
    by_chance = float(wins.sum(axis=1) @ np.bincount(predicted, minlength=classes)[best]) / rows
    gain = hits - default_hits
    # Any order can be fitted to as many rows as there are columns.
    beyond_chance = hits - by_chance >= width + 5
    explains = hits >= CLOSE_SHARE * rows and gain >= max(3, (rows - default_hits) / 2)
    differs = beyond_chance and (
        explains or gain >= max(STANDARD_ERRORS * math.sqrt(rows) + width, 0.15 * rows)
    )
    headroom = rows - by_chance
    unrelated = headroom >= 0.2 * rows and hits - by_chance + math.sqrt(rows) < 0.2 * headroom
    return Order(best, hits / rows, default_hits / rows, differs, unrelated)


def beats_chance(truth: np.ndarray, predicted: np.ndarray) -> bool:
    rows, classes = len(truth), max(truth.max(), predicted.max()) + 1
    chance = np.bincount(truth, minlength=classes) @ np.bincount(predicted, minlength=classes) / rows**2
    return bool(
        np.mean(truth == predicted) - chance > STANDARD_ERRORS * math.sqrt(chance * (1 - chance) / rows)
    )
