"""The conclusions: metrics obtained, threshold required, where it fails, diagnosed cause, corrective
action."""

from reportgen.render.sections import highlights
from reportgen.render.voice import Voice
from reportgen.results.decision import FEWEST_ROWS, Check, Finding

MOST_WORDS = 196  # 200, with the heading.
_COMPANIONS = {
    "binary": ("recall", "precision"),
    "multiclass": ("accuracy", "f1_macro"),
    "regression": ("mae", "r2"),
}


def paragraphs(voice: Voice) -> list[str]:
    """Told with less and less detail until it fits. Names are already short, so the barest telling always
    does."""
    for detail in (3, 2, 1, 0):
        told = [
            f"{_obtained(voice, detail)} {_required(voice, detail)}",
            f"{_where(voice, detail)} {_cause(voice, detail)}".strip(),
            action(voice),
        ]
        if len(" ".join(told).split()) <= MOST_WORDS:
            break
    return told


def _obtained(voice: Voice, detail: int) -> str:
    results, t = voice.results, voice.t
    metric, of_class = results.headline.metric, results.headline.of_class
    estimate = results.estimate(metric, of_class)

    def obtained(name: str, of_class: int | None = None) -> str:
        return t(
            "conclusions.metric",
            metric=voice.metric(name, "a", of_class),
            value=voice.value(name, results.estimate(name, of_class).value),
        )

    others = [
        name
        for name in _COMPANIONS[results.task]
        if (name, None) != (metric, of_class) and results.metrics[name].value is not None
    ]
    metrics = [obtained(name) for name in others if detail or estimate.value is None]
    if estimate.value is not None:
        interval = voice.interval(metric, estimate, "span")
        metrics.insert(
            0,
            t("conclusions.with_interval", metric=obtained(metric, of_class), interval=interval)
            if interval
            else obtained(metric, of_class),
        )
    if not metrics:
        return t("conclusions.nothing_obtained", rows=results.rows)
    return t("conclusions.obtained", rows=results.rows, metrics=t.listing(metrics))


def _required(voice: Voice, detail: int) -> str:
    decision, t = voice.results.decision, voice.t

    def demand(check: Check, *, result: bool) -> str:
        required = check.requirement
        metric = voice.metric(required.metric, "a", required.of_class)
        form = "within" if required.absolute else required.op
        text = t(f"conclusions.demand.{form}", metric=metric, bound=voice.bound(required))
        told = [(voice.results.headline.metric, voice.results.headline.of_class)]
        told += [(name, None) for name in _COMPANIONS[voice.results.task] if detail]
        if not result or check.estimate.value is None or (required.metric, required.of_class) in told:
            return text
        return t(
            "conclusions.demand_and_value",
            demand=text,
            value=voice.value(required.metric, check.estimate.value),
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
        key = f"conclusions.required.{status}" + "_too" * (status == "met" and bool(sentences))
        sentences.append(
            t(
                key,
                demands=t.listing(demands),
                more=t("conclusions.among_others") * (len(checks) > len(demands)),
            )
        )
    if not sentences:
        sentences.append(t("conclusions.required.none"))
    if decision.too_few_rows:
        sentences.append(t("verdict.why.too_few_rows", fewest=FEWEST_ROWS))
    if decision.chance.missed:
        sentences.append(highlights.useless(voice) or "")
    elif decision.chance.status != "met":
        sentences.append(t(f"verdict.why.chance_{decision.chance.status}"))
    return " ".join(filter(None, sentences))


def _where(voice: Voice, detail: int) -> str:
    results, t = voice.results, voice.t
    sentences = [highlights.main_error(voice)] if detail >= 2 or not results.segments or not detail else []
    if results.segments and detail:
        segment = results.segments[0]
        kind = "regression" if results.task == "regression" else "classification"
        levels = {"error": voice.level(segment.error.value), "rest": voice.level(segment.rest.value)}
        key = f"conclusions.segment.{kind}" + "_explained" * segment.explained_by_target
        sentences.append(t(key, rule=voice.rule(segment.conditions), **levels))
    elif detail == 3 and results.segment_search.permutations:
        sentences.append(t("conclusions.no_segment"))
    missed = next(
        (profile for profile in results.error_profiles if profile.of_class == 1 and profile.traits), None
    )
    if missed and results.task == "binary" and detail >= 2 and missed.traits[0].condition.derived:
        trait = missed.traits[0]
        if results.segments and results.segments[0].conditions == [trait.condition]:
            sentences.pop()  # The trait says the same, and more.
        sentences.append(
            t(
                "conclusions.trait",
                rule=voice.condition(trait.condition),
                errors=trait.among_errors,
                hits=trait.among_hits,
            )
        )
    return " ".join(filter(None, sentences))


def leading(voice: Voice) -> Finding | None:
    """The most likely cause. The evidence for any is void where the classes are mixed up."""
    if voice.results.reversed:
        return None
    return next((finding for finding in voice.results.decision.findings if finding.status == "found"), None)


def _open_lead(voice: Voice) -> Finding | None:
    findings = voice.results.decision.findings
    leads = (
        f
        for f in findings
        if f.status == "undecided" and f.code in ("still_climbing", "unknown_family", "relation")
    )
    return next(leads, None)


def _cause(voice: Voice, detail: int) -> str:
    decision, t = voice.results.decision, voice.t
    if voice.results.reversed:
        return t("conclusions.no_cause.reversed")
    if finding := leading(voice):
        explains = decision.verdict == "redesign" and finding.code != "giveaway"
        named = t(
            "verdict.why.cause" if explains else "conclusions.risk", cause=t(f"cause.{finding.cause}.the")
        )
        return f"{named} {voice.finding(finding)}" if detail else named
    if decision.verdict != "redesign":
        return t("conclusions.no_cause." + ("approve" if decision.verdict == "approve" else "none"))
    codes = {finding.code for finding in decision.findings}
    lacking = next((code for code in ("needs_rows", "needs_train") if code in codes), "undecided")
    lead = _open_lead(voice)
    return " ".join(
        [t(f"conclusions.no_cause.{lacking}"), *([voice.finding(lead)] if lead and detail else [])]
    )


def action(voice: Voice) -> str:
    decision, t = voice.results.decision, voice.t
    if voice.results.reversed:
        return t("action.corrective", action=t("action.reversed"))
    if voice.results.stacked_by is not None:
        return t("action.stacked", column=voice.column(voice.results.stacked_by))
    finding = leading(voice) or (_open_lead(voice) if decision.verdict == "redesign" else None)
    remedy = finding and voice.finding(finding, "action")
    statuses = {check.status for check in (*decision.requirements, decision.chance)}
    more_rows = t("action.rows", rows=decision.rows_needed) if decision.rows_needed else t("action.more_rows")
    if decision.verdict == "approve":
        return t("action.approve_after", action=remedy) if remedy else t("action.approve")
    if finding and finding.code == "copied_rows":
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
    codes = {finding.code for finding in decision.findings}
    lacking = next((code for code in ("needs_rows", "needs_train") if code in codes), "undecided")
    return t("action.corrective", action=remedy or t(f"action.{lacking}"))
