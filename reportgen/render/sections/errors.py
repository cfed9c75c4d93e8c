"""Where the model fails: by class, pair, segment and group, and the worst rows."""

import math
from typing import Any

from reportgen.render.figures import pictures
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import cases, failures, marks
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
        "worst": _worst(fmt) | {"explained": _explained(fmt)},
    }


def _by_class(fmt: ReportFormatter) -> dict[str, Any] | None:
    results, t = fmt.results, fmt.t
    if (weakest := failures.weakest(results)) is None:
        return None
    errors = failures.by_rate(results)
    if len(results.per_class) <= LISTED:
        every = (failures.ClassError("missed", k) for k, each in enumerate(results.per_class) if each.rows)
        errors += [each for each in every if each not in errors]
    shown = errors[:LISTED] if weakest in errors[:LISTED] else [*errors[: LISTED - 1], weakest]
    rows = [
        {
            "name": fmt.class_name(each.of_class),
            "bar": marks.bar(0, each.rate(results), 0, shown[0].rate(results)),
            "value": t.percent(each.rate(results)),
        }
        for each in shown
    ]
    key = "errors.by_class.caption" + ("" if weakest == shown[0] else "_of_large")
    worst = {"name": fmt.quoted_class(weakest.of_class), "rate": weakest.rate(results)}
    caption = [t(key, fewest=failures.FEWEST_OF_CLASS, **worst)]
    if len(shown) < len(errors):
        caption.append(t("errors.by_class.more", count=len(errors) - len(shown)))
    return {"title": t("errors.by_class.title"), "rows": rows, "caption": " ".join(caption)}


def _pairs(fmt: ReportFormatter) -> dict[str, Any] | None:
    t, pairs = fmt.t, failures.confused_pairs(fmt.results)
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
        for trait in profile.traits or profile.hints
    ]
    key = "compared" if profile.traits else "nothing" if profile.tested else "few"
    text = t(f"errors.profile.{key}", errors=profile.errors, hits=profile.hits, name=name)
    examples = [fmt.cell(value) for case in profile.examples for value in case.values.values()]
    return {
        "title": t(f"errors.profile.{kind}", name=name),
        "text": text,
        "rows": rows,
        "header": t("errors.profile.hint" if profile.hints else "errors.profile.trait"),
        "hinted": t("errors.profile.hinted") if profile.hints else "",
        "examples": examples,
        "examples_title": t(
            "errors.profile.examples" if len(examples) == profile.errors else "errors.profile.some_examples"
        ),
    }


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


def _explained(fmt: ReportFormatter) -> list[dict[str, str]]:
    """The errors that have an explanation, which need not be among the worst."""
    return [
        {"link": link, "text": cases.title(fmt, case)}
        for case in fmt.results.explanation.cases
        if cases.is_error(fmt, case) and (link := cases.anchor(fmt, case.row))
    ]


def _worst_text(fmt: ReportFormatter) -> str:
    t, worst = fmt.t, fmt.results.worst
    kind = "largest" if not fmt.task.has_classes else "first" if worst[0].score is None else "surest"
    text = t(f"errors.worst.{kind}", count=len(worst))
    if kind == "first":
        return text

    def harm(case: Any) -> float:
        return case.score if kind == "surest" else abs(case.predicted - case.truth)

    last = harm(worst[-1])
    at = t.chance(last) if kind == "surest" else fmt.amount(last)
    all_alike = len(worst) > 1 and math.isclose(harm(worst[0]), last)
    if tied := worst[-1].tied:
        ties = t(f"errors.worst.tied_{kind}", tied=tied, at=at)
        if all_alike:
            return f"{ties} {t('errors.worst.just_first', count=len(worst))}"
        return f"{text} {ties} {t('errors.worst.some_tied')}"
    return t("errors.worst.alike", count=len(worst)) if all_alike else text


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
                "link": cases.anchor(fmt, case.row),
            }
            for case in worst
            if case.picture
        ]
        return {"text": _worst_text(fmt), "rows": [], "gallery": gallery}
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
        "text": _worst_text(fmt),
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
                "link": cases.anchor(fmt, case.row),
            }
            for case in worst
        ],
    }
