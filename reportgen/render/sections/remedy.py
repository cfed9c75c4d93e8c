"""What to do next: in a few words for the banner, and in full for the conclusions."""

from typing import NamedTuple

from reportgen.render.formatter import ReportFormatter
from reportgen.render.sections import failures, highlights
from reportgen.results.decision import Finding


class Remedy(NamedTuple):
    step: str
    """A phrase."""
    action: str
    """Whole sentences."""


def leading(fmt: ReportFormatter) -> Finding | None:
    """The most likely cause. The evidence for any is void where the classes are mixed up."""
    if fmt.reversed:
        return None
    return next((finding for finding in fmt.results.decision.findings if finding.status == "found"), None)


def of(fmt: ReportFormatter) -> Remedy:
    decision, t = fmt.results.decision, fmt.t

    def told(key: str, **values: object) -> Remedy:
        return Remedy(t(f"step.{key}", **values), t(f"action.{key}", **values))

    def corrective(key: str, **values: object) -> Remedy:
        step, action = told(key, **values)
        return Remedy(step, t("action.corrective", action=action))

    if fmt.reversed:
        return corrective("reversed")
    if fmt.results.stacked_by is not None:
        return told("stacked", column=fmt.column(fmt.results.stacked_by))
    finding = leading(fmt) or (decision.finding("lead") if decision.verdict == "redesign" else None)
    cure = {"step": _step(fmt, finding), "action": fmt.finding(finding, "action")} if finding else {}
    if finding and finding.has_role("invalidates"):
        return Remedy(cure["step"], t("action.corrective", **cure))
    if decision.verdict in ("approve", "no_requirements"):
        cure = cure or _cheaper(fmt)
        if decision.verdict == "no_requirements":
            return told("set_requirements_and" if cure else "set_requirements", **cure)
        if cure:
            return told("approve_after", **cure)
        harm = max((each.harm for each in highlights.ranked(fmt)), default=0)
        return told("approve_knowing" if harm >= highlights.SERIOUS_HARM else "approve")
    rows = told("rows", rows=decision.rows_needed) if decision.rows_needed else told("more_rows")
    if decision.verdict == "inconclusive":
        if any(check.status == "undefined" for check in (*decision.requirements, decision.chance)):
            return corrective("define")
        return Remedy(rows.step, t("action.corrective", action=rows.action))
    if decision.miss_is_unsure:
        action = t("action.rows_first_then" if cure else "action.rows_first", rows=rows.action, **cure)
        return Remedy(t("step.rows_first", rows=rows.step), action)
    if cure:
        return Remedy(cure["step"], t("action.corrective", **cure))
    return corrective(decision.missing_input or "undecided")


def _step(fmt: ReportFormatter, finding: Finding) -> str:
    """The finding's own, or else its cause's."""
    t = fmt.t
    if finding.facts.get("repair") == 0:
        return t("step.repair" if fmt.results.decision.repairs[0].meets else "step.partial_repair")
    if f"finding.{finding.cause}.{finding.code}.step" in t.sentences:
        return fmt.finding(finding, "step")
    key = f"step.cause.{finding.cause}"
    return t(key) if key in t.sentences else fmt.finding(finding, "action")


def _cheaper(fmt: ReportFormatter) -> dict[str, str]:
    if (choice := failures.cheaper_threshold(fmt.results)) is None:
        return {}
    now, then = fmt.results.metrics["expected_cost"].value or 1, choice.metrics["expected_cost"].value or 0
    costs = {"now": fmt.value("expected_cost", now), "then": fmt.value("expected_cost", then)}
    return {
        "step": fmt.t("step.cheaper", threshold=choice.threshold, saving=1 - then / now),
        "action": fmt.t("action.cheaper", threshold=choice.threshold, **costs),
    }
