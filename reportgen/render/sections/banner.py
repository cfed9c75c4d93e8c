"""The verdict's reason, and the repair that goes with it."""

from typing import Any

from reportgen.render import repairs
from reportgen.render.formatter import SIGNS, ReportFormatter
from reportgen.render.sections import audit, failures, remedy
from reportgen.results.decision import FEWEST_ROWS, RequirementResult

# The requirements whose figures fit in the reason, and the metrics that follow a repair.
QUOTED, MOVED = 2, 3


def reason(fmt: ReportFormatter) -> str:
    """Why, and then what may make every figure misleading."""
    results, t = fmt.results, fmt.t
    sentences = _why(fmt)
    if fmt.reversed:
        sentences.append(t(f"verdict.why.reversed.{fmt.reversed}"))
    if results.stacked_by is not None:
        sentences.append(t("verdict.why.stacked", column=fmt.column(results.stacked_by)))
    if results.decision.verdict == "approve" and results.provenance.train_rows is None:
        sentences.append(t("verdict.why.leakage_unchecked"))
    return " ".join(filter(None, sentences))


def _why(fmt: ReportFormatter) -> list[str]:
    decision, t = fmt.results.decision, fmt.t
    if decision.verdict == "approve" and fmt.results.stacked_by is not None:
        return [t("verdict.why.approve_pooled")]
    leak = decision.finding("invalidates")
    if decision.blocked_by_leakage and leak:
        untrusted = t("verdict.why.leakage", finding=fmt.finding(leak, "short"))
        return [untrusted, audit.main_estimate(fmt, decision.audit_of(leak))]
    if decision.verdict in ("approve", "no_requirements"):
        sentences = [t(f"verdict.why.{decision.verdict}")]
    else:
        sentences = _misses(fmt) if decision.verdict == "redesign" else _doubts(fmt)
    if leak:
        return [*sentences, t("verdict.why.inflated", finding=fmt.finding(leak, "short"))]
    cause = remedy.leading(fmt)
    if cause and decision.verdict == "redesign" and not decision.miss_is_unsure and not cause.inflates:
        sentences.append(t("verdict.why.cause", cause=t(f"cause.{cause.cause}.the")))
    return sentences


def _named(fmt: ReportFormatter, *statuses: str, figures: bool = False) -> str:
    t = fmt.t
    checks = [
        each for each in failures.worst_first(fmt.results.decision.requirements) if each.status in statuses
    ]

    def name(check: RequirementResult) -> str:
        required = check.requirement
        metric = fmt.metric(required.metric, "the", required.of_class)
        if not figures:
            return metric
        bound = fmt.bound(required)
        return t(
            "verdict.why.with_figures",
            metric=metric,
            value=fmt.value(required.metric, check.estimate.value),
            bound=bound
            if required.absolute
            else t("verdict.why.bound", sign=SIGNS[required.op], bound=bound),
        )

    if figures and len(checks) > QUOTED:
        return t.listing([name(checks[0]), t("verdict.why.more", count=len(checks) - 1)])
    return fmt.metric_listing(list(dict.fromkeys(map(name, checks)))) if checks else ""


def _misses(fmt: ReportFormatter) -> list[str]:
    decision, t = fmt.results.decision, fmt.t
    sentences = []
    if missed := _named(fmt, "missed", "missed_within_interval", figures=True):
        sentences.append(t("verdict.why.missed", metrics=missed))
    if decision.chance.missed and not fmt.reversed:
        key = "verdict.why.chance" if fmt.task.has_classes else "verdict.why.mean"
        sentences.append(t(f"{key}_either" if missed else key))
    if decision.miss_is_unsure:
        sentences.append(t("verdict.why.within_interval"))
    return sentences


def _doubts(fmt: ReportFormatter) -> list[str]:
    decision, t = fmt.results.decision, fmt.t
    sentences = [t("verdict.why.too_few_rows", fewest=FEWEST_ROWS)] if decision.too_few_rows else []
    for status in ("undefined", "unsettled"):
        if metrics := _named(fmt, status, figures=status == "unsettled"):
            sentences.append(t(f"verdict.why.{status}", metrics=metrics))
    if decision.chance.status != "met":
        sentences.append(t(f"verdict.why.chance_{decision.chance.status}"))
    return sentences


def tried(fmt: ReportFormatter) -> list[dict[str, Any]]:
    """The recommended repair, before and after; and the larger one that is enough, where it is not."""
    decision, t = fmt.results.decision, fmt.t
    if fmt.reversed or decision.finding("invalidates"):
        return []
    shown = []
    for place, trial in enumerate(decision.repairs[: 2 if decision.stronger_repair else 1]):
        if trial.meets:
            outcome = "meets" if trial.settled else "barely_meets"
        else:
            outcome = "falls_short" if any(each.missed for each in decision.requirements) else "gains"
        moved = [*trial.aimed_at[: MOVED - bool(trial.price)], *filter(None, [trial.price])]
        shown.append(
            {
                "title": t("banner.stronger" if place else "banner.repair"),
                "change": repairs.changes(fmt, trial),
                "metrics": [repairs.movement(fmt, each) for each in moved],
                "outcome": t(f"banner.{outcome}")
                + (f" ({t('repair.basis.held_out')})" if trial.basis == "held_out" else ""),
            }
        )
    return shown
