"""Where the model fails: by class, pair, segment and group, and the worst rows."""

from typing import Any

from reportgen.render.figures import pictures
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import highlights, marks
from reportgen.render.sections.classification import most_wrong
from reportgen.results.base import FEWEST_SHARING, MASK
from reportgen.results.segments import Breakdown, ErrorProfile, Gap

# The bars of a half-page figure, and the names that a sentence can list.
LISTED, LEFT_OUT = 8, 6


def section(fmt: ReportFormatter) -> dict[str, Any]:
    results = fmt.results
    return {
        "by_class": _by_class(fmt),
        "pairs": _pairs(fmt),
        "segments": _segments(fmt),
        "profiles": [_profile(fmt, profile) for profile in results.error_profiles],
        "groups": [_breakdown(fmt, breakdown) for breakdown in results.groups],
        "worst": _worst(fmt),
    }


def _by_class(fmt: ReportFormatter) -> dict[str, Any] | None:
    results, t = fmt.results, fmt.t
    rates = {
        k: 1 - recall
        for k in most_wrong(fmt, LISTED)
        if (recall := results.per_class[k].recall.value) is not None
    }
    if not any(rates.values()):
        return None
    order = sorted(rates, key=lambda k: -rates[k])
    rows = [
        {
            "name": fmt.class_name(k),
            "bar": marks.bar(0, rates[k], 0, rates[order[0]]),
            "value": t.percent(rates[k]),
        }
        for k in order
    ]
    key = "errors.by_class.caption" + ("_some" if len(results.per_class) > LISTED else "")
    return {
        "title": t("errors.by_class.title"),
        "rows": rows,
        "caption": t(key, name=fmt.quoted_class(order[0]), rate=rates[order[0]]),
    }


def _pairs(fmt: ReportFormatter) -> dict[str, Any] | None:
    t, pairs = fmt.t, highlights.confused_pairs(fmt.results)
    if not pairs:
        return None
    rows = [
        {
            "name": f"{fmt.class_name(i)} → {fmt.class_name(j)}",
            "bar": marks.bar(0, count, 0, pairs[0][0]),
            "value": t.number(count),
        }
        for count, i, j in pairs[:LISTED]
    ]
    count, i, j = pairs[0]
    share = count / sum(pair[0] for pair in pairs)
    caption = t("errors.pairs.caption", truth=fmt.quoted_class(i), predicted=fmt.quoted_class(j), share=share)
    return {"title": t("errors.pairs.title"), "rows": rows, "caption": caption}


def _segments(fmt: ReportFormatter) -> dict[str, Any]:
    results, t, search = fmt.results, fmt.t, fmt.results.segment_search
    kind = fmt.task.kind
    if search.reason:
        text = [t(f"errors.segments.{search.reason}")]
    else:
        text = [
            t("errors.segments.found" if results.segments else "errors.segments.none", columns=search.columns)
        ]
        if not results.segments:
            power = (
                f"errors.segments.detectable_{kind}" if search.detectable else "errors.segments.undetectable"
            )
            text.append(t(power, detectable=search.detectable, overall=search.overall))
    if search.left_out:
        text.append(
            t(
                "errors.segments.left_out",
                columns=t.listing(t.quoted(fmt.column(name)) for name in search.left_out[:LEFT_OUT]),
            )
        )

    def level(value: float | None) -> str:
        return "" if value is None else fmt.level(value)

    rows = [
        {
            "rule": fmt.rule(segment.conditions),
            "rows": t.number(segment.rows),
            "error": {
                "value": fmt.level(segment.error.value),
                "interval": t(
                    "format.range",
                    low=fmt.level(segment.error.bounds[0]),
                    high=fmt.level(segment.error.bounds[1]),
                ),
            },
            "rest": fmt.level(segment.rest.value),
            "share": t.percent(segment.error_share),
            "level": {
                "value": level(segment.level),
                "interval": t("errors.segments.rest_level", level=level(segment.rest_level)),
            },
            "note": t(f"errors.explained.{kind}") if segment.explained_by_target else "",
        }
        for segment in results.segments
    ]
    level_header = "" if fmt.task.averages_classes else t(f"errors.segments.level_{kind}")
    return {
        "text": " ".join(text),
        "rows": rows,
        "error_header": t(f"errors.segments.error_{kind}"),
        "level_header": level_header,
    }


def _profile(fmt: ReportFormatter, profile: ErrorProfile) -> dict[str, Any]:
    t, name = fmt.t, fmt.quoted_class(profile.of_class)
    kind = "missed" if not fmt.task.has_positive else "fn" if profile.of_class else "fp"
    rows = [
        {
            "rule": fmt.condition(trait.condition),
            "errors": t.percent(trait.among_errors),
            "hits": t.percent(trait.among_hits),
        }
        for trait in profile.traits
    ]
    key = "compared" if rows else "nothing" if profile.tested else "few"
    text = t(f"errors.profile.{key}", errors=profile.errors, hits=profile.hits, name=name)
    return {"title": t(f"errors.profile.{kind}", name=name), "text": text, "rows": rows}


def _breakdown(fmt: ReportFormatter, breakdown: Breakdown) -> dict[str, Any]:
    t, pool = fmt.t, breakdown.pool
    named = [(fmt.cell(group.value), group.rows, group.metrics) for group in breakdown.groups]
    if pool and pool.metrics:
        named.append((t("errors.groups.pool", count=pool.groups), pool.rows, pool.metrics))
    metrics = list(named[0][2]) if named else []
    rows = [
        {
            "name": name,
            "rows": t.number(count),
            "metrics": [fmt.estimate(m, estimates[m]) | {"reason": ""} for m in metrics],
        }
        for name, count, estimates in named
    ]
    notes = [_gap(fmt, gap) for gap in breakdown.gaps]
    if any(estimate.value is None for _, _, estimates in named for estimate in estimates.values()):
        notes.append(t("errors.groups.undefined"))
    if pool:
        key = "errors.groups.pooled" if pool.metrics else "errors.groups.withheld"
        notes.append(t(key, fewest=FEWEST_SHARING, rows=pool.rows))
    if breakdown.more_groups:
        notes.append(t("errors.groups.more", count=breakdown.more_groups))
    return {
        "title": t("errors.groups.title", column=breakdown.column),
        "headers": [fmt.metric(m) for m in metrics],
        "rows": rows,
        "notes": notes,
    }


def _gap(fmt: ReportFormatter, gap: Gap) -> str:
    return fmt.t(
        "errors.groups.gap" if gap.difference.bounds[0] > 0 else "errors.groups.no_gap",
        metric=fmt.metric(gap.metric),
        highest=fmt.cell(gap.highest),
        lowest=fmt.cell(gap.lowest),
        gap=fmt.value(gap.metric, gap.difference.value),
        interval=fmt.interval(gap.metric, gap.difference, "span"),
    )


def _worst(fmt: ReportFormatter) -> dict[str, Any]:
    results, t, worst = fmt.results, fmt.t, fmt.results.worst
    if not worst:
        reason = (
            "no_rows" if results.provenance.source == "counts" else "hidden" if not results.cases else "none"
        )
        return {
            "text": t(
                f"errors.worst.{'no_threshold' if results.classes and not results.confusion else reason}"
            ),
            "rows": [],
        }
    if worst[0].picture:
        brief = fmt.briefly()
        gallery = [
            {
                "source": pictures.source(case.picture),
                "truth": brief.outcome(case.truth),
                "predicted": brief.outcome(case.predicted),
                "row": case.row_id or ("—" if case.row is None else str(case.row)),
                "score": t.chance(case.score or 0),
            }
            for case in worst
            if case.picture
        ]
        return {"text": t("errors.worst.surest", count=len(worst)), "rows": [], "gallery": gallery}
    regression, scored = not fmt.task.has_classes, worst[0].score is not None

    def measure(truth: Any, predicted: Any, score: float | None) -> list[str]:
        return (
            [fmt.with_unit(t.signed(predicted - truth, digits=4))]
            if regression
            else []
            if score is None
            else [t.chance(score)]
        )

    third = [t("errors.worst.error" if regression else "errors.worst.score")] if regression or scored else []
    return {
        "text": t(
            "errors.worst." + ("largest" if regression else "surest" if scored else "first"), count=len(worst)
        ),
        "headers": [
            t("errors.worst.id" if worst[0].row_id else "errors.worst.row"),
            t("errors.worst.truth"),
            t("errors.worst.predicted"),
            *third,
        ],
        "columns": list(worst[0].values),
        "masked": any(MASK in cell for case in worst for cell in map(fmt.cell, case.values.values())),
        "rows": [
            {
                "results": [
                    case.row_id or ("—" if case.row is None else str(case.row)),
                    fmt.outcome(case.truth),
                    fmt.outcome(case.predicted),
                    *measure(case.truth, case.predicted, case.score),
                ],
                "cells": [fmt.cell(value) for value in case.values.values()],
            }
            for case in worst
        ],
    }
