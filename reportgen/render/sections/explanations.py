"""What drives the model overall."""

from collections import defaultdict
from itertools import islice
from statistics import fmean
from typing import Any

from reportgen.render.figures import effects as draw
from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import cases, marks
from reportgen.results.explanation import NAMED_TIES, Effect, Explanation

# The rows, figures, columns and bars that each view has room for.
RANKED = 10
DEPENDENCE = 4
CLASS_FEATURES = 6
LEVELS = 8


def section(fmt: ReportFormatter) -> dict[str, Any]:
    explanation, t = fmt.results.explanation, fmt.t
    if explanation.reason:
        return {"missing": t(f"explanations.missing.{explanation.reason}", detail=explanation.detail)}
    if explanation.method == "grad_cam":
        intro = t("explanations.grad_cam", layer=explanation.layer)
        return {
            "missing": None,
            "intro": intro,
            "maps": [cases.image_case(fmt, case) for case in explanation.cases],
        }
    drawable = [
        effect for effect in explanation.effects if len({v for v in effect.values if v is not None}) > 1
    ]
    return {
        "missing": None,
        "intro": _intro(fmt, explanation),
        "importance": _importance(fmt, explanation),
        "beeswarm": _beeswarm(fmt, explanation) if explanation.effects else None,
        "dependence": [_dependence(fmt, effect) for effect in drawable[:DEPENDENCE]],
        "per_class": _per_class(fmt, explanation),
        "words": [
            _words(fmt, explanation, place) for place, each in enumerate(explanation.words) if each.weights
        ],
        "attention": any(case.attention for case in explanation.cases),
        "cases": [cases.case(fmt, case) for case in explanation.cases],
    }


def _intro(fmt: ReportFormatter, explanation: Explanation) -> str:
    t = fmt.t
    against = (
        t("explanations.against_rows", rows=explanation.background_rows)
        if explanation.background_rows
        else t("explanations.against_empty")
    )
    method = t(f"explanations.method.{explanation.method}")
    return t(
        "explanations.intro",
        method=method,
        scale=t(f"explanations.scale.{explanation.scale}"),
        rows=explanation.rows,
        against=against,
    )


def _importance(fmt: ReportFormatter, explanation: Explanation) -> dict[str, Any]:
    t, ranked = fmt.t, explanation.importance[:RANKED]
    total = sum(item.value for item in explanation.importance)
    if not total:
        return {"rows": [], "caption": t("figure.importance.none")}
    first = ranked[0]
    lead = explanation.features_are if len(explanation.places()[0]) == 1 else "no_leader"
    caption = [t(f"figure.importance.{lead}", feature=first.feature, share=first.value / total)]
    if any(item.error for item in ranked):
        caption.append(t("figure.importance.error"))
    moving = [item for item in ranked if item.value]
    places = ([t.quoted(item.feature) for item in place if item in moving] for place in explanation.places())
    if tied := next((place for place in islice(places, RANKED) if len(place) > 1), None):
        key = "figure.importance.tie" if len(tied) <= NAMED_TIES else "figure.importance.long_tie"
        caption.append(t(key, features=t.listing(tied), first=tied[0], last=tied[-1]))
    if explanation.features_are == "columns" and len(explanation.importance) > RANKED:
        caption.append(t("figure.importance.more", count=len(explanation.importance) - RANKED))
    rows = [
        {
            "name": item.feature,
            "bar": marks.bar(0, item.value, 0, first.value),
            "value": cases.figure(fmt, item.value, first.value),
            "error": "±\u00a0" + cases.figure(fmt, item.error, first.value) if item.error else "",
        }
        for item in ranked
    ]
    return {"rows": rows, "caption": " ".join(caption)}


def _output(fmt: ReportFormatter) -> str:
    k = fmt.results.explanation.of_class
    return (
        fmt.t("explanations.output.target")
        if k is None
        else fmt.t("explanations.output.of_class", name=fmt.quoted_class(k))
    )


def _beeswarm(fmt: ReportFormatter, explanation: Explanation) -> dict[str, Any]:
    top = explanation.effects[0]
    ends = {"low": fmt.t.signed(min(top.contributions)), "high": fmt.t.signed(max(top.contributions))}
    caption = fmt.t("figure.beeswarm.caption", feature=top.feature, output=_output(fmt), **ends)
    return {
        "title": fmt.t("figure.beeswarm.title"),
        "svg": draw.beeswarm(fmt, explanation.effects),
        "caption": caption,
    }


def _dependence(fmt: ReportFormatter, effect: Effect) -> dict[str, Any]:
    t = fmt.t
    pairs = list(zip(effect.values, effect.contributions, strict=True))
    figure: dict[str, Any] = {"title": t("figure.dependence.title", feature=effect.feature)}
    if effect.numeric:
        known = sorted((float(value), push) for value, push in pairs if value is not None)
        cuts = known[len(known) // 4][0], known[-1 - len(known) // 4][0]
        if cuts[0] == cuts[1]:  # Most rows share one value: set it against the others.
            cuts = (
                (cuts[0], min(x for x, _ in known if x > cuts[0]))
                if cuts[0] < known[-1][0]
                else (max(x for x, _ in known if x < cuts[0]), cuts[0])
            )
        low, high = fmean(p for x, p in known if x <= cuts[0]), fmean(p for x, p in known if x >= cuts[1])
        caption = t(
            "figure.dependence.numeric",
            output=_output(fmt),
            low_cut=cuts[0],
            high_cut=cuts[1],
            low=low,
            high=high,
        )
        return figure | {"svg": draw.dependence(fmt, known), "caption": caption}

    by_level = defaultdict(list)
    for value, push in pairs:
        by_level[value].append(push)
    common = sorted(by_level, key=lambda level: -len(by_level[level]))[:LEVELS]
    means = sorted(((fmean(by_level[level]), fmt.cell(level)) for level in common), reverse=True)
    start, end = min(0, means[-1][0]), max(0, means[0][0])
    rows = [
        {
            "name": name,
            "bar": marks.bar(0, mean, start, end),
            "value": cases.figure(fmt, mean, end - start, signed=True),
        }
        for mean, name in means
    ]
    return figure | {
        "rows": rows,
        "caption": t(
            "figure.dependence.levels", output=_output(fmt), highest=means[0][1], lowest=means[-1][1]
        ),
    }


def _per_class(fmt: ReportFormatter, explanation: Explanation) -> dict[str, Any] | None:
    table = [(each.of_class, each.weights[:CLASS_FEATURES]) for each in explanation.per_class if each.weights]
    if not table:
        return None
    largest, k, feature = max((weight.value, k, weight.feature) for k, weights in table for weight in weights)

    def cell(value: float) -> dict[str, str]:
        return {
            "count": cases.figure(fmt, value, largest),
            "shade": f"right{marks.shade(value, largest, (0.1, 0.3, 0.55, 0.8))}",
        }

    return {
        "columns": [weight.feature for weight in table[0][1]],
        "rows": [
            {"name": fmt.class_name(k), "cells": [cell(weight.value) for weight in weights]}
            for k, weights in table
        ],
        "caption": fmt.t(
            "figure.per_class.caption",
            feature=feature,
            name=fmt.quoted_class(k),
            size=cases.figure(fmt, largest, largest),
        ),
    }


def _words(fmt: ReportFormatter, explanation: Explanation, place: int) -> dict[str, Any]:
    t, entry = fmt.t, explanation.words[place]
    largest = max(weight.value for each in explanation.words for weight in each.weights)
    if not fmt.task.has_classes:
        title = t("figure.words.up" if entry.of_class else "figure.words.down")
    else:
        title = t("figure.words.title", name=fmt.quoted_class(entry.of_class))
    weights = sorted(entry.weights, key=lambda weight: -weight.value)
    rows = [
        {
            "name": w.feature,
            "bar": marks.bar(0, w.value, 0, largest),
            "value": cases.figure(fmt, w.value, largest, signed=True),
        }
        for w in weights
    ]
    return {
        "title": title,
        "rows": rows,
        "caption": t("figure.words.caption", word=weights[0].feature, push=weights[0].value),
    }
