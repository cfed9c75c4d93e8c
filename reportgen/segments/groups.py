"""Each group's metrics, and the gaps between groups."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.inputs.columns import as_floats
from reportgen.inputs.labels import sort_key
from reportgen.inputs.ordering import own_order
from reportgen.metrics.formulas import measure, within
from reportgen.metrics.intervals import Measure, Z, difference
from reportgen.metrics.tables import Totals
from reportgen.results.base import FEWEST_SHARING, Label, Task
from reportgen.results.segments import Breakdown, Gap, Group, Pool
from reportgen.segments.conditions import levels_of

MOST_GROUPS = 30
RANGES = 5
_METRICS: dict[Task, tuple[str, ...]] = {
    "binary": ("accuracy", "precision", "selection_rate", "recall", "false_positive_rate"),
    "multiclass": ("accuracy", "f1_macro"),
    "regression": ("mae", "bias"),
}
_GAPS = ("selection_rate", "recall", "false_positive_rate"), ("accuracy", "mae")


class Split(NamedTuple):
    """The largest groups of one column."""

    column: str
    values: list[Label]
    parts: list[Totals]
    more: int
    pooled: Totals | None = None
    """Of all the groups that are too small to be shown apart."""
    pooled_groups: int = 0


def split(name: str, column: pd.Series, totals: Totals) -> Split:
    """`column` has the group of each of the totals' cells."""
    place, values = by_size(column, totals.cells.entries.rows)
    large = int((np.bincount(place, totals.cells.entries.rows) >= FEWEST_SHARING).sum())
    parts = [within(totals, np.flatnonzero(place == each)) for each in range(min(large, MOST_GROUPS))]
    pooled = within(totals, np.flatnonzero(place >= large)) if large < len(values) else None
    return Split(name, values[: len(parts)], parts, large - len(parts), pooled, len(values) - large)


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


def breakdown(groups: Split, task: Task) -> Breakdown:
    values = groups.values
    measures = [{metric: _measure(metric, part) for metric in _METRICS[task]} for part in groups.parts]
    measured = [
        Group(value, part.cells.rows, {metric: each.estimate() for metric, each in metrics.items()})
        for value, part, metrics in zip(values, groups.parts, measures, strict=True)
    ]
    compared = [metric for metric in _METRICS[task] if metric in _GAPS[task != "binary"]]
    gaps = [_gap(metric, values, [metrics[metric] for metrics in measures]) for metric in compared]
    pool = None
    if (rest := groups.pooled) is not None:
        # A pool that is itself small would still tell of single rows, so it is only counted.
        names = _METRICS[task] if rest.cells.rows >= FEWEST_SHARING else ()
        estimates = {metric: _measure(metric, rest).estimate() for metric in names}
        pool = Pool(groups.pooled_groups, rest.cells.rows, estimates)
    return Breakdown(groups.column, measured, [gap for gap in gaps if gap], groups.more, pool)


def _measure(metric: str, totals: Totals) -> Measure:
    if metric == "false_positive_rate":
        return measure("specificity", totals).mapped(lambda share: 1 - share)
    return measure(metric, totals)


def _gap(metric: str, values: list[Label], measures: list[Measure]) -> Gap | None:
    """The pair that is most surely apart, with Newcombe's interval widened for the number of pairs."""
    known = [
        (value, m) for value, m in zip(values, measures, strict=True) if m.value is not None and m.bounds
    ]
    if len(known) < 2:
        return None
    pairs = len(known) * (len(known) - 1) / 2
    growth = (Z / NormalDist().inv_cdf(1 - 0.025 / pairs)) ** 2
    estimates = [(value, each.estimate(growth)) for value, each in known]

    gaps = [
        Gap(metric, a[0], b[0], difference(a[1], b[1])) for a in estimates for b in estimates if a is not b
    ]
    sure = [gap for gap in gaps if gap.difference.bounds[0] > 0]
    return max(sure or gaps, key=lambda gap: gap.difference.value or 0)
