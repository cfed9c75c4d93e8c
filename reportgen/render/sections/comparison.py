"""The report on a new version against an old one."""

from typing import Any

from reportgen.render.sections import marks
from reportgen.render.voice import Voice
from reportgen.results.base import Estimate
from reportgen.results.comparison import Change, Compared, Moves, Setback, metric_in

SMALLEST_P = 0.001
NAMED_SETBACKS = 2


def section(voice: Voice, compared: Compared) -> dict[str, Any]:
    t, brief = voice.t, voice.briefly()
    facts = [
        (
            t(f"compare.{side}"),
            t(
                "compare.version",
                name=_name(brief, compared, side),
                verdict=t(f"verdict.{version.verdict}"),
                rows=version.rows,
            ),
        )
        for side, version in (("old", compared.old), ("new", compared.new))
    ]
    largest = max((max(shift.old, shift.new) for shift in compared.importance), default=1)
    return {
        "title": brief.name(compared.new.name or t("cover.untitled")),
        "facts": facts,
        "verdict": {
            "code": compared.verdict,
            "label": t(f"compare.outcome.{compared.verdict}"),
            "text": verdict_text(brief, compared),
        },
        "conclusions": _conclusions(brief, compared),
        "metrics": [
            _metric(voice, metric_in(name), change) | {"headline": name == compared.headline}
            for name, change in compared.metrics.items()
        ],
        "method": t("compare.method.paired" if compared.paired else "compare.method.unpaired"),
        "moves": compared.cases and _moves(voice, compared.cases),
        "setbacks": [_setback(voice, each) for each in (*compared.worse_classes, *compared.worse_segments)],
        "setbacks_text": t("compare.setbacks." + ("paired" if compared.cases else "unpaired")),
        "error_header": t("metric.mae.name") if compared.task == "regression" else t("compare.error_rate"),
        "importance": [
            {
                "name": shift.feature,
                "old": t.percent(shift.old),
                "new": t.percent(shift.new),
                "bar": marks.bar(shift.old, shift.new, 0, largest),
            }
            for shift in compared.importance
        ],
    }


def _name(voice: Voice, compared: Compared, side: str) -> str:
    version = getattr(compared, side)
    name = version.name if compared.old.name != compared.new.name else None
    return voice.name(" ".join(filter(None, (name, version.version)))) or voice.t.date(version.date)


def _p(voice: Voice, p: float | None) -> str:
    if p is None:
        return "—"
    return (
        f"< {voice.t.score(SMALLEST_P)}"
        if p < SMALLEST_P
        else voice.t.score(min(p, 0.999) if p < 1 else p, apart_from=[0.05])
    )


def _signed(voice: Voice, metric: str, value: float | None) -> str:
    return "+" * ((value or 0) > 0) + voice.value(metric, value)


def _interval(voice: Voice, metric: str, change: Change) -> str:
    if change.low is None:
        return ""
    return voice.t(
        "format.span", low=_signed(voice, metric, change.low), high=_signed(voice, metric, change.high)
    )


def _metric(voice: Voice, metric: str, change: Change) -> dict[str, Any]:
    reach = 1.1 * max(abs(change.low or 0), abs(change.high or 0))
    return {
        "name": voice.metric(metric, "name", change.of_class),
        "old": voice.value(metric, change.old),
        "new": voice.value(metric, change.new),
        "difference": {
            "value": _signed(voice, metric, change.difference),
            "interval": _interval(voice, metric, change),
        },
        "plot": marks.interval(Estimate(change.difference, change.low, change.high), -reach, reach, 0)
        if reach
        else None,
        "p": _p(voice, change.p),
        "outcome": change.outcome,
        "label": ""
        if change.outcome == "no_clear_difference"
        else voice.t(f"compare.outcome.{change.outcome}"),
    }


def verdict_text(voice: Voice, compared: Compared) -> str:
    if not compared.lost_requirements:
        return _headline_text(voice, compared)
    lost = compared.lost_requirements[0]
    old, new = (voice.value(lost.requirement.metric, value) for value in (lost.old, lost.new))
    return voice.t("compare.why.lost", requirement=voice.requirement(lost.requirement), old=old, new=new)


def _headline_text(voice: Voice, compared: Compared) -> str:
    metric, change = metric_in(compared.headline), compared.metrics[compared.headline]
    key: str = change.outcome if change.p is not None else "untested"
    if compared.lost_requirements and key == "better":
        key = "better_headline"
    return voice.t(
        f"compare.why.{key}",
        metric=voice.metric(metric, "the", change.of_class),
        old=voice.value(metric, change.old),
        new=voice.value(metric, change.new),
    )


def _where(voice: Voice, setback: Setback) -> str:
    if setback.of_class is None:
        return voice.t("compare.in_segment", rule=voice.rule(setback.conditions))
    return voice.t("compare.in_class", name=voice.quoted_class(setback.of_class))


def _setback(voice: Voice, setback: Setback) -> dict[str, str]:
    change = setback.change
    name = (
        voice.rule(setback.conditions)
        if setback.of_class is None
        else voice.t("compare.class", name=voice.quoted_class(setback.of_class))
    )
    return {
        "name": name,
        "rows": voice.t.number(setback.rows),
        "old": voice.level(change.old),
        "new": voice.level(change.new),
        "p": _p(voice, change.p),
    }


def _moves_text(voice: Voice, moves: Moves) -> str:
    kind = "regression" if voice.results.task == "regression" else "classification"
    return voice.t(f"compare.moves.{kind}", fixed=moves.fixed, broken=moves.broken)


def _moves(voice: Voice, moves: Moves) -> dict[str, Any]:
    tables = [
        {
            "title": voice.t(f"compare.moves.{name}"),
            "rows": [[str(row.row), *map(voice.outcome, (row.truth, row.old, row.new))] for row in rows],
        }
        for name, rows in (("fixed", moves.fixed_rows), ("broken", moves.broken_rows))
        if rows
    ]
    return {"text": _moves_text(voice, moves), "tables": tables}


def _conclusions(voice: Voice, compared: Compared) -> list[str]:
    t, metric = voice.t, metric_in(compared.headline)
    change = compared.metrics[compared.headline]
    first = list(dict.fromkeys([verdict_text(voice, compared), _headline_text(voice, compared)]))
    if change.p is not None:
        p = _p(voice, change.p)
        p = p if p.startswith("<") else f"= {p}"
        first.append(
            t(
                "compare.difference",
                value=_signed(voice, metric, change.difference),
                interval=_interval(voice, metric, change),
                p=p,
            )
        )
    first.append(t(f"compare.pairing.{compared.pairing}"))

    second = [_moves_text(voice, compared.cases)] if compared.cases else []
    setbacks = [*compared.worse_segments[:1], *compared.worse_classes][:NAMED_SETBACKS]
    for setback in setbacks:
        second.append(
            t(
                "compare.setback",
                where=_where(voice, setback),
                old=voice.level(setback.change.old),
                new=voice.level(setback.change.new),
            )
        )
    worse = [
        voice.metric(metric_in(name), "the", each.of_class)
        for name, each in compared.metrics.items()
        if each.outcome == "worse"
    ]
    if worse and compared.verdict != "worse":
        second.append(
            t(
                "compare.also_worse",
                metrics=t.listing(worse[:3] + [t("format.other_metrics")] * (len(worse) > 3)),
            )
        )

    advice: str = compared.verdict
    if advice == "better" and compared.new.verdict != "approve":
        advice = "better_not_approved"
    elif advice == "better" and (setbacks or worse):
        advice = "better_with_setbacks"
    return [" ".join(part) for part in (first, second, [t(f"compare.advice.{advice}")]) if part]
