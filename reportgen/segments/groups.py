"""Each group's metrics, and the gaps between groups."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from reportgen.evaluation.evaluation import Evaluation
from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import sort_key
from reportgen.inputs.ordering import own_order
from reportgen.metrics.intervals import Statistic, difference
from reportgen.resampling import Z
from reportgen.results.base import FEWEST_SHARING, Label
from reportgen.results.segments import Breakdown, Gap, Group, Pool
from reportgen.segments.conditions import levels_of

# A table of more groups than this would not fit on a page.
MOST_GROUPS = 30
# A number with more values than that is cut into so many ranges of equal count.
RANGES = 5


def breakdown(name: str, column: pd.Series, evaluation: Evaluation, uncounted: int = 0) -> Breakdown:
    """`column` has the group of each of the evaluation's cells. An engine leaves some small groups
    `uncounted`."""
    task, rows = evaluation.task, evaluation.design.rows
    metrics, (place, values) = task.group_metrics, by_size(column, rows)
    large = int(np.count_nonzero(np.bincount(place, rows) >= FEWEST_SHARING))
    parts = [evaluation.take(np.flatnonzero(place == k), metrics) for k in range(min(large, MOST_GROUPS))]
    shown = list(zip(values, parts, strict=False))
    gaps = [
        _gap(metric.id, [(value, metric.measure(part.totals)) for value, part in shown])
        for metric in task.gap_metrics
    ]
    pool = None
    if large < len(values):
        rest = evaluation.take(np.flatnonzero(place >= large), metrics)
        # A pool that is itself small would still tell of single rows, so it is only counted.
        pool = Pool(
            len(values) - large, rest.rows, rest.estimates(metrics if rest.rows >= FEWEST_SHARING else [])
        )
    groups = [Group(value, part.rows, part.estimates(metrics)) for value, part in shown]
    return Breakdown(name, groups, [gap for gap in gaps if gap], large - len(parts) + uncounted, pool)


def by_size(column: pd.Series, rows: np.ndarray | None = None) -> tuple[np.ndarray, list[Label]]:
    """Each entry's place among the groups, and their values: the largest first, unless they have an order
    of their own."""
    if (cuts := range_cuts(column)) is not None:
        numbers = pd.Series(as_floats(column, "number"))
        column = named_ranges(
            pd.Series(np.searchsorted(cuts, numbers)).where(numbers.notna()), numbers, numbers
        )
    codes, levels = levels_of(column)
    values = [None, *levels]
    sizes = np.bincount(codes + 1, rows, len(values))
    order = sorted(range(len(values)), key=lambda code: (-sizes[code], sort_key(values[code])))
    shown = [code for code in order[:MOST_GROUPS] if sizes[code] >= FEWEST_SHARING]
    if own := own_order([values[code] for code in shown], column.dtype):
        order[: len(shown)] = sorted(shown, key=lambda code: own.index(values[code]))
    return np.argsort(order)[codes + 1], [values[code] for code in order if sizes[code]]


def range_cuts(column: pd.Series) -> np.ndarray | None:
    """A number with many values is broken down by ranges."""
    if column.dtype.kind not in "fiu" or column.nunique() <= MOST_GROUPS:
        return None
    return np.nanquantile(as_floats(column, "number"), np.linspace(0, 1, RANGES + 1)[1:-1])


def named_ranges(part: pd.Series, least: pd.Series, greatest: pd.Series) -> pd.Series:
    ends = zip(least.groupby(part).min().items(), greatest.groupby(part).max(), strict=True)
    spread = float(greatest.max() - least.min())
    names = {code: f"{_end(low, spread)} – {_end(high, spread)}" for (code, low), high in ends}
    return part.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values())), ordered=True))


def _end(value: float, spread: float) -> str:
    """It is one row's own number, so it gets only the digits that tell the ranges apart."""
    digits = 3 + int(np.clip(np.log10(max(abs(value), spread) / spread), 0, 1))
    return f"{float(f'{value:.{digits}g}'):.12g}" if abs(value) < 1e12 else f"{value:.{digits}g}"


def _gap(metric: str, groups: list[tuple[Label, Statistic]]) -> Gap | None:
    """The pair that is most surely apart, with Newcombe's interval widened for the number of pairs."""
    known = [(value, each) for value, each in groups if each.value is not None and each.bounds]
    if len(known) < 2:
        return None
    pairs = len(known) * (len(known) - 1) / 2
    size_factor = (Z / NormalDist().inv_cdf(1 - 0.025 / pairs)) ** 2
    estimates = [(value, each.estimate(size_factor)) for value, each in known]

    gaps = [
        Gap(metric, a[0], b[0], difference(a[1], b[1])) for a in estimates for b in estimates if a is not b
    ]
    sure = [gap for gap in gaps if gap.difference.bounds[0] > 0]
    return max(sure or gaps, key=lambda gap: gap.difference.value or 0)
