"""The argument: what was measured against what was required, where it fails, what drives it, why, and what to
do. It stands alone, in sentences of its own."""

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import audit, failures, highlights, remedy, trivial
from reportgen.results.decision import FEWEST_ROWS, RequirementResult
from reportgen.results.explanation import NAMED_TIES, Importance

MOST_WORDS = 196  # 200, with the heading.
# By how much a trait must be commoner among the errors to be worth a sentence.
CLEAR_TRAIT = 0.2


def paragraphs(fmt: ReportFormatter) -> list[str]:
    """With less and less detail until they fit. Names are already short, so the least detail always does."""
    action, void = remedy.of(fmt).action, fmt.results.decision.blocked_by_leakage or fmt.reversed
    where, pattern, groups, drivers = (
        "" if void else part(fmt) for part in (_where, _pattern, _groups, _drivers)
    )
    for detail in (3, 2, 1, 0):
        parts = (
            [_obtained(fmt, min(detail, 2) if void else detail), _required(fmt, detail)],
            [where, pattern if detail >= 2 else "", groups if detail else "", drivers if detail else ""],
            [_cause(fmt, detail)],
            [action],
        )
        told = [" ".join(filter(None, part)) for part in parts if any(part)]
        if len(" ".join(told).split()) <= MOST_WORDS:
            break
    return told


def _obtained(fmt: ReportFormatter, detail: int) -> str:
    results, t = fmt.results, fmt.t
    metric, of_class = results.headline.metric, results.headline.of_class
    estimate = results.estimate(metric, of_class)

    def obtained(name: str, of_class: int | None = None) -> str:
        return t(
            "conclusions.metric",
            metric=fmt.metric(name, "a", of_class),
            value=fmt.value(name, results.estimate(name, of_class).value),
        )

    others = [
        name
        for name in fmt.task.summary_metrics
        if (name, None) != (metric, of_class) and results.metrics[name].value is not None
    ]
    metrics = [obtained(name) for name in others if detail == 3 or estimate.value is None]
    if estimate.value is not None:
        interval = fmt.interval(metric, estimate, "span")
        metrics.insert(
            0,
            t("conclusions.with_interval", metric=obtained(metric, of_class), interval=interval)
            if interval
            else obtained(metric, of_class),
        )
    if not metrics:
        return t("conclusions.nothing_obtained", rows=results.rows)
    return t("conclusions.obtained", rows=results.rows, metrics=t.listing(metrics))


def _required(fmt: ReportFormatter, detail: int) -> str:
    decision, t = fmt.results.decision, fmt.t

    def demand(check: RequirementResult, *, result: bool) -> str:
        required = check.requirement
        metric = fmt.metric(required.metric, "a", required.of_class)
        form = "within" if required.absolute else required.op
        text = t(f"conclusions.demand.{form}", metric=metric, bound=fmt.bound(required))
        told = [(fmt.results.headline.metric, fmt.results.headline.of_class)]
        told += [(name, None) for name in fmt.task.summary_metrics if detail == 3]
        if not result or check.estimate.value is None or (required.metric, required.of_class) in told:
            return text
        return t(
            "conclusions.demand_and_value",
            demand=text,
            value=fmt.value(required.metric, check.estimate.value),
        )

    sentences: list[str] = []
    groups = {
        "missed": [check for check in decision.requirements if check.missed],
        **{
            status: [check for check in decision.requirements if check.status == status]
            for status in ("undefined", "unsettled", "met")
        },
    }
    for status, checks in [(status, checks) for status, checks in groups.items() if checks][: detail + 1]:
        demands = [demand(check, result=status != "met" or detail >= 2) for check in checks[: max(detail, 1)]]
        if status == "met":
            status = "untrusted" if decision.finding("invalidates") else "met_too" if sentences else status
        key = f"conclusions.required.{status}"
        sentences.append(
            t(
                key,
                demands=t.listing(demands),
                more=t("conclusions.among_others") if len(checks) > len(demands) else "",
            )
        )
    if not sentences:
        sentences.append(t("conclusions.required.none"))
    if decision.too_few_rows:
        sentences.append(t("conclusions.too_few_rows", fewest=FEWEST_ROWS))
    if decision.chance.missed:
        sentences.append(trivial.useless(fmt) or "")
    elif decision.chance.status != "met":
        sentences.append(t(f"conclusions.chance_{decision.chance.status}"))
    return " ".join(filter(None, sentences))


def _where(fmt: ReportFormatter) -> str:
    results, t = fmt.results, fmt.t
    if failures.is_perfect(results):
        return t("conclusions.no_errors")
    if results.fit:
        return _where_in_range(fmt)
    if results.confusion is None or (error := failures.main_class_error(results)) is None:
        return ""
    if fmt.task.has_positive:
        (_, fp), (fn, hits) = results.confusion
        if not hits and results.decision.chance.missed:
            return ""  # That it finds nothing has just been said.
        key = "both" if fn and fp else "missed" if fn else "alarms" if hits else "only_alarms"
        return t(f"conclusions.errors.{key}", fn=fn, fp=fp, name=fmt.quoted_class(1))
    weakest, sentences = failures.weakest(results), []
    for each in [error, *([weakest] if weakest and weakest.of_class != error.of_class else [])]:
        metric = "recall" if each.kind == "missed" else "precision"
        key = (
            "blamed"
            if each != weakest
            else "weakest"
            if each == failures.by_rate(results)[0]
            else "weakest_large"
        )
        sentences.append(
            t(
                f"conclusions.class.{key}",
                name=fmt.quoted_class(each.of_class),
                metric=fmt.metric(metric, "a"),
                value=fmt.value(metric, results.estimate(metric, each.of_class).value),
                wrong=each.rows(results)[0],
                fewest=failures.FEWEST_OF_CLASS,
                errors=failures.error_count(results),
            )
        )
    return " ".join(sentences)


def _where_in_range(fmt: ReportFormatter) -> str:
    results, t = fmt.results, fmt.t
    way = failures.direction(results.metrics["bias"], results.metrics["mae"], least=0.1)
    sentences = [t(f"conclusions.range.always_{way}")] if way else []
    if worst := failures.worst_range(results):
        there = failures.direction(worst.bias, worst.mae, least=0.5)
        key = f"conclusions.range.{there if there and there != way else 'either'}"
        times = (worst.mae.value or 0) / (results.metrics["mae"].value or 1)
        sentences.append(t(key, range=highlights.target_range(fmt, worst), times=t.number(times, digits=2)))
    elif results.fit and len(results.fit.ranges) > 1:
        sentences.append(t("conclusions.range.none"))
    return " ".join(sentences)


def _pattern(fmt: ReportFormatter) -> str:
    """What the errors that matter have in common, or else the weakest segment."""
    results, t = fmt.results, fmt.t
    error = failures.main_class_error(results)
    if error and error.kind == "alarms":
        error = failures.ClassError("missed", 1 - error.of_class) if fmt.task.has_positive else None
    for profile in (each for each in results.error_profiles if error and each.of_class == error.of_class):
        traits = [each for each in profile.traits if each.among_errors - each.among_hits >= CLEAR_TRAIT]
        for trait in (traits or profile.hints)[:1]:
            return t(
                "conclusions." + ("trait" if traits else "hint" if trait.among_errors < 1 else "hint_all"),
                name=fmt.quoted_class(profile.of_class),
                rule=fmt.condition(trait.condition),
                errors=trait.among_errors,
                hits=trait.among_hits,
                **(
                    {}
                    if traits
                    else {"some": round(trait.among_errors * profile.errors), "all": profile.errors}
                ),
            )
    if (segment := failures.weak_segment(results)) and failures.excess(segment) >= highlights.SMALLEST_HARM:
        shares = {"rows": segment.rows / results.rows, "share": segment.error_share}
        return t("conclusions.segment", rule=fmt.rule(segment.conditions), **shares)
    return ""


def _groups(fmt: ReportFormatter) -> str:
    columns = dict.fromkeys(
        fmt.t.quoted(fmt.name(breakdown.column))
        for breakdown, gap, harm in highlights.uneven_groups(fmt)
        if gap.metric != "selection_rate" and harm >= highlights.SMALLEST_HARM
    )
    return fmt.t("conclusions.groups", columns=fmt.t.listing(list(columns)[:NAMED_TIES])) if columns else ""


def _drivers(fmt: ReportFormatter) -> str:
    explanation, t = fmt.results.explanation, fmt.t

    def listed(features: list[str]) -> str:
        return t.listing(t.quoted(fmt.name(each)) for each in features[:NAMED_TIES])

    if explanation.features_are == "words":
        error = failures.main_class_error(fmt.results)
        k = error.of_class if error and fmt.task.averages_classes else 1
        words = sorted(
            (each for each in explanation.words if each.weights), key=lambda each: each.of_class != k
        )
        if not words:
            return ""
        k, weights = words[0].of_class, sorted(words[0].weights, key=lambda each: -each.value)
        strongest = listed([each.feature for each in weights])
        if fmt.task.has_classes:
            return t("conclusions.words.of_class", words=strongest, name=fmt.quoted_class(k))
        return t("conclusions.words.up" if k else "conclusions.words.down", words=strongest)
    if not (total := sum(item.value for item in explanation.importance)):
        return ""
    # Whole places only, since tied features have no order.
    top: list[Importance] = []
    for place in explanation.places():
        if (
            len(top) + len(place) > NAMED_TIES
            or not place[0].value
            or sum(i.value for i in top) > 0.75 * total
        ):
            break
        top += place
    if not top:
        return t("conclusions.drivers.tied", features=listed([i.feature for i in explanation.importance]))
    return t(
        "conclusions.drivers." + ("one" if len(top) == 1 else "some"),
        features=listed([item.feature for item in top]),
        share=sum(item.value for item in top) / total,
    )


def _cause(fmt: ReportFormatter, detail: int) -> str:
    decision, t = fmt.results.decision, fmt.t
    if fmt.reversed:
        return t("conclusions.no_cause.reversed")
    if finding := remedy.leading(fmt):
        evidence = fmt.finding(finding) if detail else ""
        if finding.has_role("invalidates"):
            leak = decision.audit_of(finding)
            honest = audit.without_leak(fmt, leak, "conclusions.without_leak") if detail >= 2 else ""
            return " ".join(filter(None, [t("conclusions.leak"), evidence, honest]))
        explains = decision.verdict == "redesign" and not finding.inflates
        key = "risk" if not explains else "cause_if_confirmed" if decision.miss_is_unsure else "cause"
        return f"{t(f'conclusions.{key}', cause=t(f'cause.{finding.cause}.the'))} {evidence}".strip()
    if decision.verdict != "redesign":
        return ""
    if detail and (lead := decision.finding("lead")):
        return f"{t('conclusions.no_cause.lead')} {fmt.finding(lead)}"
    return t(f"conclusions.no_cause.{decision.missing_input or 'undecided'}")
