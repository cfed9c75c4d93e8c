"""Where the model fails: by class, pair, segment and group, and the worst rows."""

from typing import Any

from reportgen.render.figures import pictures
from reportgen.render.sections import highlights, marks
from reportgen.render.sections.classification import most_wrong
from reportgen.render.voice import Voice
from reportgen.results.base import FEWEST_SHARING, MASK
from reportgen.results.segments import Breakdown, ErrorProfile, Gap

LISTED = 8
LEFT_OUT = 6


def section(voice: Voice) -> dict[str, Any]:
    results = voice.results
    return {
        "by_class": _by_class(voice),
        "pairs": _pairs(voice),
        "segments": _segments(voice),
        "profiles": [_profile(voice, profile) for profile in results.error_profiles],
        "groups": [_breakdown(voice, breakdown) for breakdown in results.groups],
        "worst": _worst(voice),
    }


def _by_class(voice: Voice) -> dict[str, Any] | None:
    results, t = voice.results, voice.t
    rates = {
        k: 1 - recall
        for k in most_wrong(voice, LISTED)
        if (recall := results.per_class[k].recall.value) is not None
    }
    if not any(rates.values()):
        return None
    order = sorted(rates, key=lambda k: -rates[k])
    rows = [
        {
            "name": voice.class_name(k),
            "bar": marks.bar(0, rates[k], 0, rates[order[0]]),
            "value": t.percent(rates[k]),
        }
        for k in order
    ]
    key = "errors.by_class.caption" + "_some" * (len(results.per_class) > LISTED)
    return {
        "title": t("errors.by_class.title"),
        "rows": rows,
        "caption": t(key, name=voice.quoted_class(order[0]), rate=rates[order[0]]),
    }


def _pairs(voice: Voice) -> dict[str, Any] | None:
    t, pairs = voice.t, highlights.confused_pairs(voice.results)
    if not pairs:
        return None
    rows = [
        {
            "name": f"{voice.class_name(i)} → {voice.class_name(j)}",
            "bar": marks.bar(0, count, 0, pairs[0][0]),
            "value": t.number(count),
        }
        for count, i, j in pairs[:LISTED]
    ]
    count, i, j = pairs[0]
    share = count / sum(pair[0] for pair in pairs)
    caption = t(
        "errors.pairs.caption", truth=voice.quoted_class(i), predicted=voice.quoted_class(j), share=share
    )
    return {"title": t("errors.pairs.title"), "rows": rows, "caption": caption}


def _segments(voice: Voice) -> dict[str, Any]:
    results, t, search = voice.results, voice.t, voice.results.segment_search
    kind = "regression" if results.task == "regression" else "classification"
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
                columns=t.listing(t.quoted(voice.column(name)) for name in search.left_out[:LEFT_OUT]),
            )
        )

    def level(value: float | None) -> str:
        return "" if value is None else voice.level(value)

    rows = [
        {
            "rule": voice.rule(segment.conditions),
            "rows": t.number(segment.rows),
            "error": {
                "value": voice.level(segment.error.value),
                "interval": t(
                    "format.range",
                    low=voice.level(segment.error.bounds[0]),
                    high=voice.level(segment.error.bounds[1]),
                ),
            },
            "rest": voice.level(segment.rest.value),
            "share": t.percent(segment.error_share),
            "level": {
                "value": level(segment.level),
                "interval": t("errors.segments.rest_level", level=level(segment.rest_level)),
            },
            "note": t(f"errors.explained.{kind}") if segment.explained_by_target else "",
        }
        for segment in results.segments
    ]
    level_header = "" if results.task == "multiclass" else t(f"errors.segments.level_{kind}")
    return {
        "text": " ".join(text),
        "rows": rows,
        "error_header": t(f"errors.segments.error_{kind}"),
        "level_header": level_header,
    }


def _profile(voice: Voice, profile: ErrorProfile) -> dict[str, Any]:
    t, name = voice.t, voice.quoted_class(profile.of_class)
    kind = "missed" if voice.results.task == "multiclass" else "fn" if profile.of_class else "fp"
    rows = [
        {
            "rule": voice.condition(trait.condition),
            "errors": t.percent(trait.among_errors),
            "hits": t.percent(trait.among_hits),
        }
        for trait in profile.traits
    ]
    key = "compared" if rows else "nothing" if profile.tested else "few"
    text = t(f"errors.profile.{key}", errors=profile.errors, hits=profile.hits, name=name)
    return {"title": t(f"errors.profile.{kind}", name=name), "text": text, "rows": rows}


def _breakdown(voice: Voice, breakdown: Breakdown) -> dict[str, Any]:
    t, pool = voice.t, breakdown.pool
    named = [(voice.cell(group.value), group.rows, group.metrics) for group in breakdown.groups]
    if pool and pool.metrics:
        named.append((t("errors.groups.pool", count=pool.groups), pool.rows, pool.metrics))
    metrics = list(named[0][2]) if named else []
    rows = [
        {
            "name": name,
            "rows": t.number(count),
            "metrics": [voice.estimate(m, estimates[m]) | {"reason": ""} for m in metrics],
        }
        for name, count, estimates in named
    ]
    notes = [_gap(voice, gap) for gap in breakdown.gaps]
    if any(estimate.value is None for _, _, estimates in named for estimate in estimates.values()):
        notes.append(t("errors.groups.undefined"))
    if pool:
        key = "errors.groups.pooled" if pool.metrics else "errors.groups.withheld"
        notes.append(t(key, fewest=FEWEST_SHARING, rows=pool.rows))
    if breakdown.more_groups:
        notes.append(t("errors.groups.more", count=breakdown.more_groups))
    return {
        "title": t("errors.groups.title", column=breakdown.column),
        "headers": [voice.metric(m) for m in metrics],
        "rows": rows,
        "notes": notes,
    }


def _gap(voice: Voice, gap: Gap) -> str:
    return voice.t(
        "errors.groups.gap" if gap.difference.bounds[0] > 0 else "errors.groups.no_gap",
        metric=voice.metric(gap.metric),
        highest=voice.cell(gap.highest),
        lowest=voice.cell(gap.lowest),
        gap=voice.value(gap.metric, gap.difference.value),
        interval=voice.interval(gap.metric, gap.difference, "span"),
    )


def _worst(voice: Voice) -> dict[str, Any]:
    results, t, worst = voice.results, voice.t, voice.results.worst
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
        brief = voice.briefly()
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
    regression, scored = results.task == "regression", worst[0].score is not None

    def measure(truth: Any, predicted: Any, score: float | None) -> list[str]:
        return (
            [voice.with_unit(t.signed(predicted - truth, digits=4))]
            if regression
            else []
            if score is None
            else [t.chance(score)]
        )

    third = [t("errors.worst.error" if regression else "errors.worst.score")] * (regression or scored)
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
        "masked": any(MASK in cell for case in worst for cell in map(voice.cell, case.values.values())),
        "rows": [
            {
                "results": [
                    case.row_id or ("—" if case.row is None else str(case.row)),
                    voice.outcome(case.truth),
                    voice.outcome(case.predicted),
                    *measure(case.truth, case.predicted, case.score),
                ],
                "cells": [voice.cell(value) for value in case.values.values()],
            }
            for case in worst
        ],
    }
