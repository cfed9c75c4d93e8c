"""Finds the column that parts the predictions of several models, stacked in one table."""

import numpy as np
import pandas as pd

from reportgen.inputs.labels import words
from reportgen.segments.conditions import MOST_COLUMNS, levels_of
from reportgen.segments.population import Population

_NAMES = {
    "model",
    "modelo",
    "algorithm",
    "algoritmo",
    "classifier",
    "clasificador",
    "estimator",
    "learner",
    "method",
    "método",
    "metodo",
    "run",
    "seed",
    "version",
    "versión",
    "epoch",
    "checkpoint",
}
# More values than that are not models, and so many equal truths in a row are not chance.
MOST_MODELS, FEWEST_ROWS, COMPARED_ROWS = 50, 10, 500
# The share of its rows that one model may lack.
SLACK = 0.02


def stacked_by(population: Population, rows: int) -> str | None:
    """Each of its values has the same truths: in the same order, or in any if the column's name says
    model."""
    sample = population.even.sample
    columns = dict(sample.groups.items()) | dict(sample.features.frame.items())
    strata = sample.truth if sample.labels else (sample.truth > np.median(sample.truth)).astype(int)
    for name, column in list(columns.items())[:MOST_COLUMNS]:
        named = bool(_NAMES & set(words(str(name))))
        if sample.features.kinds.get(name, "category") == "other" or (
            column.dtype.kind in "fiub" and not named
        ):
            continue
        if column.head(1000).nunique() > MOST_MODELS:
            continue
        codes, levels = levels_of(column)
        if not 2 <= len(levels) <= min(MOST_MODELS, sample.rows / FEWEST_ROWS) or codes.min() < 0:
            continue
        width = strata.max() + 1
        table = np.bincount(codes * width + strata, minlength=len(levels) * width).reshape(-1, width)
        # An engine's sample has each count only within chance.
        mean = table.mean(axis=0)
        if (np.ptp(table, axis=0) > SLACK * mean + 6 * np.sqrt(mean * (1 - sample.rows / rows))).any():
            continue
        first = column.iloc[[int(np.argmax(codes == code)) for code in (0, 1)]].tolist()
        if named or _repeats(*(population.first_truths(str(name), value, COMPARED_ROWS) for value in first)):
            return str(name)
    return None


def _repeats(first: np.ndarray, second: np.ndarray) -> bool:
    """Sorted or alternating truths would match by design."""
    if not np.array_equal(first, second) or np.count_nonzero(np.diff(first)) < min(
        2 * len(pd.unique(first)), len(first) / 2
    ):
        return False
    return not any(np.array_equal(first[step:], first[:-step]) for step in range(1, len(first) // 2 + 1))
