"""The threshold that reaches each usual recall or precision."""

from collections.abc import Sequence

import numpy as np

from reportgen.metrics.tables import Ranking
from reportgen.results.base import FEWEST_SHARING
from reportgen.results.decision import Requirement
from reportgen.results.performance import OperatingPoint

TARGETS = (0.5, 0.8, 0.9, 0.95)


def of(ranking: Ranking, requirements: Sequence[Requirement]) -> list[OperatingPoint]:
    """Every distinct score is tried, so a target that is not reached is out of reach on these rows."""
    true, false = ranking.flagged
    recall, precision = true / true[0], true / np.maximum(true + false, 1e-300)
    flagged_rows = np.cumsum(np.bincount(ranking.level, ranking.design.rows)[::-1])[::-1]
    # Flagging every row has any recall, and flagging a handful any precision. Neither is a choice.
    useful = {"recall": false < false[0], "precision": (false < false[0]) & (flagged_rows >= FEWEST_SHARING)}
    points = []
    for metric, values, other in (("recall", recall, precision), ("precision", precision, recall)):
        levels = np.flatnonzero(useful[metric] & (true > 0))
        required = [
            each.threshold
            for each in requirements
            if each.metric == metric and each.at_least and each.of_class in (None, 1) and each.threshold > 0
        ]
        for target in sorted({*TARGETS, *required}) if len(levels) else ():
            reaching = levels[values[levels] >= target - 1e-12]
            if not len(reaching):
                k = levels[np.lexsort((other[levels], values[levels]))[-1]]
            elif metric == "recall":
                k = reaching[-1]
            else:
                k = reaching[np.lexsort((values[reaching], other[reaching]))[-1]]
            rates = float(recall[k]), float(precision[k]), float(false[k] / false[0])
            threshold = float(shortest_between(ranking.levels[k - 1], ranking.levels[k]))
            points.append(OperatingPoint(metric, target, threshold, *rates, reached=bool(len(reaching))))
    return points


def shortest_between(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """The shortest decimals that are over `below` and no more than `above`."""
    short = above
    for digits in range(12, -7, -1):
        rounded = ((below + above) / 2).round(digits)
        short = np.where((below < rounded) & (rounded <= above), rounded, short)
    return short
