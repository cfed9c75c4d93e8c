"""Quantities of one row that metrics add up. One formula serves NumPy's arrays and an engine's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

# As scikit-learn clips, so that one sure mistake does not make the log loss infinite.
SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Rows:
    """What a formula may use. A regression has the first three, and probabilities give the next two."""

    truth: Any
    predicted: Any = None
    mean_truth: float = 0.0
    probability_of_truth: Any = None
    probability_of_positive: Any = None
    xp: Any = np
    """NumPy, or its `abs`, `log`, `clip` and `where` for an engine's columns."""

    @cached_property
    def error(self) -> Any:
        return self.predicted - self.truth


class RowLoss(NamedTuple):
    name: str
    of: Callable[[Rows], Any]
    uses_model: bool = True
    """False where the truth alone gives it, so that the baseline need not add it up again."""


def _square(value: Any) -> Any:
    return value * value


ERROR = RowLoss("error", lambda rows: rows.error)
ABSOLUTE = RowLoss("absolute", lambda rows: rows.xp.abs(rows.error))
SQUARED = RowLoss("squared", lambda rows: _square(rows.error))
RELATIVE = RowLoss(
    "relative", lambda rows: rows.xp.where(rows.truth != 0, rows.xp.abs(rows.error / rows.truth), 0.0)
)
NONZERO = RowLoss("nonzero", lambda rows: rows.xp.where(rows.truth != 0, 1.0, 0.0), uses_model=False)
DEVIATION = RowLoss("deviation", lambda rows: _square(rows.truth - rows.mean_truth), uses_model=False)
SIZE = RowLoss("size", lambda rows: rows.xp.abs(rows.truth), uses_model=False)
LOG_LOSS = RowLoss(
    "log_loss",
    lambda rows: (
        -1
        * rows.xp.log(rows.xp.clip(rows.probability_of_truth, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
    ),
)
BRIER = RowLoss(
    "brier", lambda rows: _square(rows.truth - rows.xp.clip(rows.probability_of_positive, 0.0, 1.0))
)
