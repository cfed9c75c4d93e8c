"""Each group's metrics, and the gaps between groups."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from reportgen.inputs import privacy
from reportgen.inputs.labels import plain
from reportgen.inputs.sample import Sample
from reportgen.metrics.formulas import measure, within
from reportgen.metrics.intervals import Measure, Z, difference
from reportgen.metrics.tables import Totals
from reportgen.results.base import Label, Task
from reportgen.results.segments import Breakdown, Gap, Group
from reportgen.segments.conditions import levels_of

MOST_GROUPS = 30
RANGES = 5
_METRICS: dict[Task, tuple[str, ...]] = {
    "binary": ("accuracy", "precision", "selection_rate", "recall", "false_positive_rate"),
    "multiclass": ("accuracy", "f1_macro"),
    "regression": ("mae", "bias"),
}
_GAPS = ("selection_rate", "recall", "false_positive_rate"), ("accuracy", "mae")


def breakdowns(sample: Sample, totals: Totals) -> list[Breakdown]:
    return [_breakdown(str(name), column, sample.task, totals) for name, column in sample.groups.items()]


def _breakdown(name: str, column: pd.Series, task: Task, totals: Totals) -> Breakdown:
    place, values = by_size(column)
    parts = [within(totals, np.flatnonzero(place == each)) for each in range(min(len(values), MOST_GROUPS))]
    return compared(name, values[:MOST_GROUPS], parts, task, more_groups=len(values) - len(parts))


def by_size(column: pd.Series) -> tuple[np.ndarray, list[Label]]:
    """Each row's place among the groups, and their values, the largest first."""
    codes, levels = _levels(column)
    rows, values = np.bincount(codes + 1), [None, *levels]
    order = np.argsort(-rows, kind="stable")
    return np.argsort(order)[codes + 1], [values[code] for code in order if rows[code]]


def compared(name: str, values: list[Label], parts: list[Totals], task: Task, more_groups: int) -> Breakdown:
    values = [privacy.masked(value) if isinstance(value, str) else value for value in values]
    measures = [{metric: _measure(metric, part) for metric in _METRICS[task]} for part in parts]
    groups = [
        Group(value, part.cells.rows, {metric: each.estimate() for metric, each in measured.items()})
        for value, part, measured in zip(values, parts, measures, strict=True)
    ]
    metrics = [metric for metric in _METRICS[task] if metric in _GAPS[task != "binary"]]
    gaps = [_gap(metric, values, [measured[metric] for measured in measures]) for metric in metrics]
    return Breakdown(name, groups, [gap for gap in gaps if gap], more_groups)


def _levels(column: pd.Series) -> tuple[np.ndarray, list[Label]]:
    if column.dtype.kind not in "fiu" or column.nunique() <= MOST_GROUPS:
        return levels_of(column)
    ranges = pd.qcut(
        column.astype(float).replace([np.inf, -np.inf], np.nan), RANGES, labels=False, duplicates="drop"
    )
    ends = column.groupby(ranges.to_numpy()).agg(["min", "max"])
    names = {code: f"{plain(low):.6g} – {plain(high):.6g}" for code, (low, high) in ends.iterrows()}
    return levels_of(ranges.map(names))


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
