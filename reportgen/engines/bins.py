"""Fine bins of the scores, or of the absolute errors, in place of a sort of every row."""

from types import SimpleNamespace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.metrics.tables import Ranking
from reportgen.resampling import SamplingDesign

# The few functions of NumPy that a formula may use, for an engine's columns.
ON_ENGINE = SimpleNamespace(
    abs=lambda x: x.abs(),
    log=lambda x: x.log(),
    clip=lambda x, low, high: nw.min_horizontal(nw.max_horizontal(x, nw.lit(low)), nw.lit(high)),
    where=lambda condition, yes, no: nw.when(condition).then(yes).otherwise(no),
)
# Under the last digit that a report prints.
AUC_ERROR = 1e-4
# The most keeps the table that comes back to tens of megabytes.
FEWEST_BINS, MOST_BINS = 2**12, 2**21
# Absolute errors within this ratio share a bin.
ERROR_RESOLUTION = 2e-4
# The gap between 1 and the float below it.
_EDGE = 2.0**-53


def stretched(score: Any, probabilities: bool, xp: Any = np) -> Any:
    """Probabilities as log odds, where those that crowd near 0 or 1 spread out."""
    return xp.log(xp.clip(score, 1e-300, 1.0) / xp.clip(1 - score, _EDGE, 1.0)) if probabilities else score


def bins_per_unit(rankings: list[Ranking], probabilities: bool) -> float:
    """The coarsest grid that keeps a sample's AUC well within the bound."""
    places = [stretched(ranking.score, probabilities) for ranking in rankings]
    inner = np.concatenate([each[abs(each) < 36] if probabilities else each for each in places])
    span = float(np.ptp(inner)) if len(inner) and np.ptp(inner) else 1.0

    def bound(ranking: Ranking, place: np.ndarray, count: float) -> float:
        binned = Ranking(ranking.design, np.floor(place * count / span), ranking.positive)
        return tied_share(binned) - tied_share(ranking)

    count = FEWEST_BINS
    while (
        count < MOST_BINS
        and np.mean([bound(*each, count) for each in zip(rankings, places, strict=True)]) > AUC_ERROR / 2.5
    ):
        count *= 2
    return count / span


def tied_share(ranking: Ranking, among: np.ndarray | bool = True) -> float:
    """Half the share of positive-negative pairs that tie: the most that untying them could move the AUC."""
    if not ranking.has_both:
        return 0.0
    return float(
        (ranking.positives * among)
        @ ranking.negatives
        / ranking.positives.sum()
        / ranking.negatives.sum()
        / 2
    )


def design_of(table: pd.DataFrame, scale: float, seed: int = 0) -> SamplingDesign:
    """`scale` is the mean weight."""
    rows = table["rows"].to_numpy(float)
    block = table["block"].to_numpy(int) if "block" in table else np.zeros(len(table), dtype=int)
    if "weight" not in table:
        return SamplingDesign(rows, rows, rows, block, seed)
    return SamplingDesign(
        rows,
        table["weight"].to_numpy() / scale,
        table["weight_squared"].to_numpy() / scale**2,
        block,
        seed,
    )


def ranking_of(table: pd.DataFrame, scale: float) -> tuple[Ranking, float]:
    """From the bins of one class, with the bound on its AUC's error. A bin of one score loses nothing."""
    by_bin = table.groupby("bin")
    low, high = by_bin["low"].transform("min").to_numpy(), by_bin["high"].transform("max").to_numpy()
    ranking = Ranking(design_of(table, scale), (low + high) / 2, table["positive"].to_numpy(bool))
    return ranking, tied_share(ranking, among=np.bincount(ranking.level, low < high) > 0)
