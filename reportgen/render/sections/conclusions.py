"""The conclusions: metrics obtained, threshold required, where it fails, diagnosed cause, corrective
action."""

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import audit, highlights
from reportgen.results.decision import FEWEST_ROWS, Finding, RequirementResult

MOST_WORDS = 196  # 200, with the heading.


def paragraphs(fmt: ReportFormatter) -> list[str]:
    """With less and less detail until they fit. Names are already short, so the least detail always does."""
    for detail in (3, 2, 1, 0):
        why = [_where(fmt, detail), _cause(fmt, detail)]
        told = [
            f"{_obtained(fmt, detail)} {_required(fmt, detail)}",
            # A leak comes first, since it undoes the figures just given.
            " ".join(reversed(why) if fmt.results.decision.blocked_by_leakage else why).strip(),
            action(fmt),
        ]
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
    metrics = [obtained(name) for name in others if detail or estimate.value is None]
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
        told += [(name, None) for name in fmt.task.summary_metrics if detail]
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
        demands = [demand(check, result=status != "met" or detail == 3) for check in checks[: max(detail, 1)]]
        key = f"conclusions.required.{'met_too' if status == 'met' and sentences else status}"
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
        sentences.append(t("verdict.why.too_few_rows", fewest=FEWEST_ROWS))
    if decision.chance.missed:
        sentences.append(highlights.useless(fmt) or "")
    elif decision.chance.status != "met":
        sentences.append(t(f"verdict.why.chance_{decision.chance.status}"))
    return " ".join(filter(None, sentences))


def _where(fmt: ReportFormatter, detail: int) -> str:
    results, t = fmt.results, fmt.t
    sentences = [highlights.main_error(fmt)] if detail >= 2 or not results.segments or not detail else []
    if results.segments and detail:
        segment = results.segments[0]
        kind = fmt.task.kind
        levels = {"error": fmt.level(segment.error.value), "rest": fmt.level(segment.rest.value)}
        key = f"conclusions.segment.{kind}" + ("_explained" if segment.explained_by_target else "")
        sentences.append(t(key, rule=fmt.rule(segment.conditions), **levels))
    elif detail == 3 and results.segment_search.permutations:
        sentences.append(t("conclusions.no_segment"))
    missed = next(
        (
            profile
            for profile in results.error_profiles
            if profile.of_class == fmt.task.positive and profile.traits
        ),
        None,
    )
    if missed and detail >= 2 and missed.traits[0].condition.derived:
        trait = missed.traits[0]
        if results.segments and results.segments[0].conditions == [trait.condition]:
            sentences.pop()  # The trait says the same, and more.
        sentences.append(
            t(
                "conclusions.trait",
                rule=fmt.condition(trait.condition),
                errors=trait.among_errors,
                hits=trait.among_hits,
            )
        )
    return " ".join(filter(None, sentences))


def leading(fmt: ReportFormatter) -> Finding | None:
    """The most likely cause. The evidence for any is void where the classes are mixed up."""
    if fmt.reversed:
        return None
    return next((finding for finding in fmt.results.decision.findings if finding.status == "found"), None)


def _cause(fmt: ReportFormatter, detail: int) -> str:
    decision, t = fmt.results.decision, fmt.t
    if fmt.reversed:
        return t("conclusions.no_cause.reversed")
    if finding := leading(fmt):
        if leak := decision.audit_of(finding):
            evidence = [fmt.finding(finding)] if detail >= 2 else []
            return " ".join(
                [t("conclusions.leak"), *evidence, audit.main_estimate(fmt, leak) if detail else ""]
            ).strip()
        explains = decision.verdict == "redesign" and not finding.inflates
        named = t(
            "verdict.why.cause" if explains else "conclusions.risk", cause=t(f"cause.{finding.cause}.the")
        )
        return f"{named} {fmt.finding(finding)}" if detail else named
    if decision.verdict != "redesign":
        return t("conclusions.no_cause." + ("approve" if decision.verdict == "approve" else "none"))
    lacking = decision.missing_input or "undecided"
    lead = decision.finding("lead")
    return " ".join([t(f"conclusions.no_cause.{lacking}"), *([fmt.finding(lead)] if lead and detail else [])])


def action(fmt: ReportFormatter) -> str:
    decision, t = fmt.results.decision, fmt.t
    if fmt.reversed:
        return t("action.corrective", action=t("action.reversed"))
    if fmt.results.stacked_by is not None:
        return t("action.stacked", column=fmt.column(fmt.results.stacked_by))
    finding = leading(fmt) or (decision.finding("lead") if decision.verdict == "redesign" else None)
    remedy = finding and fmt.finding(finding, "action")
    statuses = {check.status for check in (*decision.requirements, decision.chance)}
    more_rows = t("action.rows", rows=decision.rows_needed) if decision.rows_needed else t("action.more_rows")
    if decision.verdict == "approve":
        return t("action.approve_after", action=remedy) if remedy else t("action.approve")
    if finding and finding.has_role("invalidates"):
        return t("action.corrective", action=remedy)
    if decision.verdict == "no_requirements":
        return t("action.set_requirements_and", action=remedy) if remedy else t("action.set_requirements")
    if decision.verdict == "inconclusive":
        return t("action.corrective", action=t("action.define") if "undefined" in statuses else more_rows)
    if decision.miss_is_unsure:
        return (
            t("action.rows_first_then", rows=more_rows, action=remedy)
            if remedy
            else t("action.rows_first", rows=more_rows)
        )
    lacking = decision.missing_input or "undecided"
    return t("action.corrective", action=remedy or t(f"action.{lacking}"))
