"""The table of metrics, beside the trivial baseline."""

from typing import Any

from reportgen.metrics.catalogue import describe
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import marks, trivial


def section(fmt: ReportFormatter) -> dict[str, Any]:
    results, t = fmt.results, fmt.t
    notes = [trivial.useless(fmt), trivial.never_predicted(fmt, most=10)]
    if results.fit and results.fit.zero_truths:
        notes.append(t("metrics.zero_truths", rows=results.fit.zero_truths))
    if results.truncated_texts:
        notes.append(t("metrics.truncated", count=results.truncated_texts))
    if results.costs:
        notes.append(t("metrics.costs", **results.costs))
        if results.baseline.get("expected_cost") and (cheapest := trivial.cheapest_rule(fmt)) != trivial.rule(
            fmt
        ):
            notes.append(t("metrics.cheapest", rule=cheapest))
    if results.provenance.weighted:
        notes.append(t("metrics.weighted"))
    if fmt.task.averages_classes:
        notes.append(t("metrics.macro"))
    return {
        "intro": t("metrics.intro", rule=trivial.rule(fmt)),
        "rows": [_row(fmt, metric) for metric in results.metrics],
        "plots": fmt.task.has_classes,
        "notes": [note for note in notes if note],
    }


def _row(fmt: ReportFormatter, metric: str) -> dict[str, Any]:
    estimate, baseline = fmt.results.metrics[metric], fmt.results.baseline[metric]
    info = describe(metric, fmt.results)
    on_track = info.unit == "score" and info.better == "higher" and (estimate.value or 0) >= 0
    return {
        "id": metric,
        "name": fmt.metric(metric),
        "meaning": fmt.meaning(metric),
        **fmt.estimate(metric, estimate),
        "baseline": fmt.value(metric, baseline.value),
        "plot": marks.interval(estimate, 0, 1, baseline.value) if on_track else None,
        "headline": (metric, None) == (fmt.results.headline.metric, fmt.results.headline.of_class),
    }
