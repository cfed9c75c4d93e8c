"""How a regression's predictions sit against the truth."""

from itertools import pairwise

import numpy as np

from reportgen.inputs.sample import Sample
from reportgen.metrics import losses, reduce
from reportgen.metrics.formulas import measure, within
from reportgen.metrics.tables import Totals
from reportgen.results.base import Estimate
from reportgen.results.performance import Band, Fit, TargetRange

RANGES = 5
POINTS = 1000


def mean_baseline(metrics: tuple[str, ...], totals: Totals) -> dict[str, Estimate]:
    measures = {metric: measure(metric, totals) for metric in metrics}
    baseline = {
        name: Estimate(m.value, reason=None if m.value is not None else m.reason)
        for name, m in measures.items()
    }
    return {**baseline, "bias": Estimate(0.0)}


def fit(sample: Sample, totals: Totals) -> Fit:
    """The points and bands are the sample's; the rest is of the totals."""
    truth, predicted = sample.truth, sample.predicted
    cells = totals.cells
    assert predicted is not None and cells.stratum is not None and cells.span is not None
    (least, greatest), part_of = cells.span, cells.stratum // (reduce.STRATA // RANGES)
    count = min(sample.rows, POINTS)
    drawn = np.sort(np.random.default_rng(totals.seed).choice(sample.rows, count, replace=False))

    def target_range(inside: np.ndarray) -> TargetRange:
        part = within(totals, inside)
        mae, bias = (measure(name, part).estimate() for name in ("mae", "bias"))
        return TargetRange(
            float(least[inside].min()), float(greatest[inside].max()), part.cells.rows, mae, bias
        )

    def band(inside: np.ndarray) -> Band:
        centre = float(np.median(predicted[inside]))
        return Band(centre, *(centre + np.quantile((truth - predicted)[inside], [0.1, 0.5, 0.9])).tolist())

    bands = min(20, sample.rows // 30)
    return Fit(
        ranges=[target_range(np.flatnonzero(part_of == part)) for part in np.unique(part_of)],
        bands=[band(inside) for inside in equal_parts(predicted, bands)] if bands > 1 else [],
        within_80=losses.error_quantile(totals, 0.8),
        zero_truths=round(
            float(cells.entries.rows @ np.nan_to_num(1 - cells.sums["nonzero"] / cells.entries.weight))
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
