"""The report on a new version against an old one."""

from typing import Any

from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import plus
from reportgen.render.sections import marks
from reportgen.results.base import Estimate
from reportgen.results.comparison import Change, Compared, Degradation, Moves, metric_in

# Journals print no smaller p-value.
SMALLEST_P = 0.001
# The conclusions name these, and the table has the rest.
NAMED_DEGRADATIONS = 2


def section(fmt: ReportFormatter, compared: Compared) -> dict[str, Any]:
    t, brief = fmt.t, fmt.briefly()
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
            _metric(fmt, metric_in(name), change) | {"headline": name == compared.headline}
            for name, change in compared.metrics.items()
        ],
        "method": t("compare.method.paired" if compared.paired else "compare.method.unpaired"),
        "moves": compared.cases and _moves(fmt, compared.cases),
        "setbacks": [_degradation(fmt, each) for each in (*compared.worse_classes, *compared.worse_segments)],
        "setbacks_text": t("compare.setbacks." + ("paired" if compared.cases else "unpaired")),
        "error_header": t("compare.error_rate") if fmt.task.has_classes else fmt.metric("mae"),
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


def _name(fmt: ReportFormatter, compared: Compared, side: str) -> str:
    version = getattr(compared, side)
    name = version.name if compared.old.name != compared.new.name else None
    return fmt.name(" ".join(filter(None, (name, version.version)))) or fmt.t.date(version.date)


def _p(fmt: ReportFormatter, p: float | None) -> str:
    if p is None:
        return "—"
    return (
        f"< {fmt.t.score(SMALLEST_P)}"
        if p < SMALLEST_P
        else fmt.t.score(min(p, 0.999) if p < 1 else p, apart_from=[0.05])
    )


def _signed(fmt: ReportFormatter, metric: str, value: float | None) -> str:
    return plus(value) + fmt.value(metric, value)


def _interval(fmt: ReportFormatter, metric: str, change: Change) -> str:
    if change.low is None:
        return ""
    return fmt.t("format.span", low=_signed(fmt, metric, change.low), high=_signed(fmt, metric, change.high))


def _metric(fmt: ReportFormatter, metric: str, change: Change) -> dict[str, Any]:
    reach = 1.1 * max(abs(change.low or 0), abs(change.high or 0))
    return {
        "name": fmt.metric(metric, "name", change.of_class),
        "old": fmt.value(metric, change.old),
        "new": fmt.value(metric, change.new),
        "difference": {
            "value": _signed(fmt, metric, change.difference),
            "interval": _interval(fmt, metric, change),
        },
        "plot": marks.interval(Estimate(change.difference, change.low, change.high), -reach, reach, 0)
        if reach
        else None,
        "p": _p(fmt, change.p),
        "outcome": change.outcome,
        "label": ""
        if change.outcome == "no_clear_difference"
        else fmt.t(f"compare.outcome.{change.outcome}"),
    }


def verdict_text(fmt: ReportFormatter, compared: Compared) -> str:
    if not compared.lost_requirements:
        return _headline_text(fmt, compared)
    lost = compared.lost_requirements[0]
    old, new = (fmt.value(lost.requirement.metric, value) for value in (lost.old, lost.new))
    return fmt.t("compare.why.lost", requirement=fmt.requirement(lost.requirement), old=old, new=new)


def _headline_text(fmt: ReportFormatter, compared: Compared) -> str:
    metric, change = metric_in(compared.headline), compared.metrics[compared.headline]
    key: str = change.outcome if change.p is not None else "untested"
    if compared.lost_requirements and key == "better":
        key = "better_headline"
    return fmt.t(
        f"compare.why.{key}",
        metric=fmt.metric(metric, "the", change.of_class),
        old=fmt.value(metric, change.old),
        new=fmt.value(metric, change.new),
    )


def _where(fmt: ReportFormatter, degradation: Degradation) -> str:
    if degradation.of_class is None:
        return fmt.t("compare.in_segment", rule=fmt.rule(degradation.conditions))
    return fmt.t("compare.in_class", name=fmt.quoted_class(degradation.of_class))


def _degradation(fmt: ReportFormatter, degradation: Degradation) -> dict[str, str]:
    change = degradation.change
    name = (
        fmt.rule(degradation.conditions)
        if degradation.of_class is None
        else fmt.t("compare.class", name=fmt.quoted_class(degradation.of_class))
    )
    return {
        "name": name,
        "rows": fmt.t.number(degradation.rows),
        "old": fmt.level(change.old),
        "new": fmt.level(change.new),
        "p": _p(fmt, change.p),
    }


def _moves_text(fmt: ReportFormatter, moves: Moves) -> str:
    kind = fmt.task.kind
    return fmt.t(f"compare.moves.{kind}", fixed=moves.fixed, broken=moves.broken)


def _moves(fmt: ReportFormatter, moves: Moves) -> dict[str, Any]:
    tables = [
        {
            "title": fmt.t(f"compare.moves.{name}"),
            "rows": [[str(row.row), *map(fmt.outcome, (row.truth, row.old, row.new))] for row in rows],
        }
        for name, rows in (("fixed", moves.fixed_rows), ("broken", moves.broken_rows))
        if rows
    ]
    return {"text": _moves_text(fmt, moves), "tables": tables}


def _conclusions(fmt: ReportFormatter, compared: Compared) -> list[str]:
    t, metric = fmt.t, metric_in(compared.headline)
    change = compared.metrics[compared.headline]
    first = list(dict.fromkeys([verdict_text(fmt, compared), _headline_text(fmt, compared)]))
    if change.p is not None:
        p = _p(fmt, change.p)
        p = p if p.startswith("<") else f"= {p}"
        first.append(
            t(
                "compare.difference",
                value=_signed(fmt, metric, change.difference),
                interval=_interval(fmt, metric, change),
                p=p,
            )
        )
    first.append(t(f"compare.pairing.{compared.pairing}"))

    second = [_moves_text(fmt, compared.cases)] if compared.cases else []
    degradations = [*compared.worse_segments[:1], *compared.worse_classes][:NAMED_DEGRADATIONS]
    for degradation in degradations:
        second.append(
            t(
                "compare.setback",
                where=_where(fmt, degradation),
                old=fmt.level(degradation.change.old),
                new=fmt.level(degradation.change.new),
            )
        )
    worse = [
        fmt.metric(metric_in(name), "the", each.of_class)
        for name, each in compared.metrics.items()
        if each.outcome == "worse"
    ]
    if worse and compared.verdict != "worse":
        second.append(
            t(
                "compare.also_worse",
                metrics=fmt.metric_listing(worse),
            )
        )

    advice: str = compared.verdict
    if advice == "better" and compared.new.verdict != "approve":
        advice = "better_not_approved"
    elif advice == "better" and (degradations or worse):
        advice = "better_with_setbacks"
    return [" ".join(part) for part in (first, second, [t(f"compare.advice.{advice}")]) if part]
