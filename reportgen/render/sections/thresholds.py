"""Choosing a threshold: the one that is proposed, and what each usual target would cost."""

from typing import Any

from reportgen.render.formatter import ReportFormatter
from reportgen.results.base import FEWEST_SHARING
from reportgen.results.performance import OperatingPoint, ThresholdStudy

_RATES = ("recall", "precision")


def section(fmt: ReportFormatter, study: ThresholdStudy) -> dict[str, Any]:
    return _choice(fmt, study) | {"points": _points(fmt, study.points) if study.points else None}


def _choice(fmt: ReportFormatter, study: ThresholdStudy) -> dict[str, Any]:
    results, t, choice = fmt.results, fmt.t, study.choice
    if choice is None:
        return {"text": t(f"threshold.{study.reason}"), "rows": []}
    if choice.goal == "cost":
        key = "cheapest"
    elif not choice.meets_requirements:
        key = "nearest"
    else:
        key = "meets_cheapest" if results.costs else "meets"
    return {
        "text": f"{t(f'threshold.{key}', threshold=choice.threshold)} {t('threshold.validated')}",
        "now": t("threshold.now")
        if results.threshold is None
        else t("threshold.now_at", threshold=results.threshold),
        "then": t("threshold.then", threshold=choice.threshold),
        "rows": [
            {
                "name": fmt.metric(name),
                "metrics": [fmt.estimate(name, results.metrics[name]), fmt.estimate(name, then)],
            }
            for name, then in choice.metrics.items()
        ],
    }


def _points(fmt: ReportFormatter, points: list[OperatingPoint]) -> dict[str, Any]:
    results, t, costs = fmt.results, fmt.t, fmt.results.costs
    negatives, positives = (each.rows for each in results.per_class)
    prevalence = results.baseline["average_precision"].value or 0

    def cells(recall: float, precision: float | None, false_rate: float) -> list[str]:
        rates = [fmt.value("recall", recall), fmt.value("precision", precision)]
        errors = [t.number(round((1 - recall) * positives)), t.number(round(false_rate * negatives))]
        if not costs:
            return rates + errors
        cost = costs["fn"] * (1 - recall) * prevalence + costs["fp"] * false_rate * (1 - prevalence)
        return [*rates, *errors, fmt.value("expected_cost", cost)]

    rows = []
    recall, precision, specificity = (results.estimate(name).value for name in (*_RATES, "specificity"))
    if recall is not None and specificity is not None:
        now = "—" if results.threshold is None else t.number(results.threshold)
        rows.append(
            {
                "name": t("threshold.now"),
                "now": True,
                "cells": [now, *cells(recall, precision, 1 - specificity)],
            }
        )
    # Where one threshold reaches several targets, the highest says it all.
    for point in {(each.metric, each.threshold): each for each in points if each.reached}.values():
        rows.append(
            {
                "name": t("threshold.target", metric=fmt.metric(point.metric), target=point.target),
                "cells": [
                    t.exact(point.threshold),
                    *cells(point.recall, point.precision, point.false_positive_rate),
                ],
            }
        )
    notes = [t("threshold.points_note")]
    if results.provenance.weighted or results.provenance.scale:
        notes.append(t("threshold.estimated"))
    headers = [t("cover.threshold"), *map(fmt.metric, _RATES), t("threshold.missed"), t("threshold.alarms")]
    return {
        "headers": headers + ([fmt.metric("expected_cost")] if costs else []),
        "rows": rows,
        "out_of_reach": [text for metric in _RATES if (text := _out_of_reach(fmt, metric, points))],
        "note": " ".join(notes),
    }


def _out_of_reach(fmt: ReportFormatter, metric: str, points: list[OperatingPoint]) -> str:
    point = next((each for each in points if each.metric == metric and not each.reached), None)
    if point is None:
        return ""
    return fmt.t(
        f"threshold.beyond.{metric}",
        target=point.target,
        best=fmt.t.score(getattr(point, metric), [point.target]),
        threshold=point.threshold,
        fewest=FEWEST_SHARING,
        name=fmt.quoted_class(0),
    )
