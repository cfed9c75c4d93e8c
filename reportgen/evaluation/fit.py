"""How a regression's predictions sit against the truth."""

from itertools import pairwise

import numpy as np

from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.sample import Sample
from reportgen.metrics.row_losses import NONZERO
from reportgen.results.performance import Band, Fit, TargetRange
from reportgen.tasks.regression import STRATA

# Few enough for a short table, and for each range to have a narrow interval.
RANGES = 5
# More dots than this only darken a scatter plot.
POINTS = 1000


def fit(whole: Evaluation, sample: Sample) -> Fit:
    """The points and bands are the sample's; the rest is of all rows."""
    truth, predicted = sample.truth, sample.predicted
    cells, errors = whole.totals.cells, whole.totals.absolute_errors
    assert errors is not None
    assert predicted is not None and cells.stratum is not None and cells.span is not None
    (least, greatest), part_of = cells.span, cells.stratum // (STRATA // RANGES)
    count = min(sample.rows, POINTS)
    drawn = np.sort(np.random.default_rng(whole.design.seed).choice(sample.rows, count, replace=False))

    def target_range(inside: np.ndarray) -> TargetRange:
        part = whole.take(inside)
        mae, bias = (part.measure(name).estimate() for name in ("mae", "bias"))
        return TargetRange(float(least[inside].min()), float(greatest[inside].max()), part.rows, mae, bias)

    def band(inside: np.ndarray) -> Band:
        centre = float(np.median(predicted[inside]))
        return Band(centre, *(centre + np.quantile((truth - predicted)[inside], [0.1, 0.5, 0.9])).tolist())

    bands = min(20, sample.rows // 30)
    return Fit(
        ranges=[target_range(np.flatnonzero(part_of == part)) for part in np.unique(part_of)],
        bands=[band(inside) for inside in equal_parts(predicted, bands)] if bands > 1 else [],
        within_80=errors.quantile(0.8),
        zero_truths=round(
            float(cells.design.rows @ np.nan_to_num(1 - cells.sums[NONZERO] / cells.design.weight))
        ),
        truth=_short(truth[drawn]),
        predicted=_short(predicted[drawn]),
    )


def equal_parts(values: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions of each range of about equally many rows. Ties stay together."""
    cuts = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)[1:-1]))
    parts = [
        np.flatnonzero((low < values) & (values <= high)) for low, high in pairwise([-np.inf, *cuts, np.inf])
    ]
    return [part for part in parts if len(part)]


def _short(values: np.ndarray) -> list[float]:
    return [float(f"{value:.8g}") for value in values]
