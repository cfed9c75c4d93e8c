"""Each check of the audit, with its honest estimates, and the questions that only the author can answer."""

from typing import Any

from reportgen.render.formatter import ReportFormatter
from reportgen.results.audit import AuditResult, HonestEstimate, Question

# Of the findings that do not block, as many as page one has room for. Accepted ones are all named.
NOTED_ON_COVER = 1


def section(fmt: ReportFormatter) -> dict[str, Any] | None:
    decision, t = fmt.results.decision, fmt.t
    if not decision.audit:
        return None
    found_first = sorted(
        decision.audit,
        key=lambda each: (not each.blocks, ("found", "passed", "unchecked").index(each.status)),
    )
    return {
        "rows": [_row(fmt, each) for each in found_first],
        "questions": [
            *(_question(fmt, each) for each in decision.questions),
            t("audit.questions.known"),
            t("audit.questions.fitted"),
        ],
    }


def _row(fmt: ReportFormatter, result: AuditResult) -> dict[str, Any]:
    t = fmt.t
    row = {
        "name": t(f"audit.name.{result.check}"),
        "status": "missed" if result.blocks else "met" if result.status == "passed" else result.status,
        "label": t(f"audit.status.{'accepted' if result.accepted else result.status}"),
    }
    if result.status != "found":
        return row | {"text": t(f"audit.{result.status}.{result.code}", **fmt.facts(result.facts))}
    estimates = [_estimate(fmt, result, each) for each in result.estimates] or [t("audit.no_estimate")]
    if result.accepted:
        outcome = t("audit.accepted", codes=", ".join(result.accept))
    elif result.matters:
        outcome = t("audit.how_to_accept", code=f"accept={result.accept}")
    else:
        outcome = t("audit.harmless")
    return row | {"text": " ".join([_worded(fmt, result, "evidence"), *estimates, outcome])}


def _worded(fmt: ReportFormatter, result: AuditResult, part: str) -> str:
    return fmt.t(f"finding.leakage.{result.code}.{part}", **fmt.facts(result.facts))


def _estimate(fmt: ReportFormatter, result: AuditResult, honest: HonestEstimate) -> str:
    t, metric = fmt.t, honest.metric
    basis = t(f"audit.basis.{result.basis}")
    if result.without:
        basis = t("audit.also_without", basis=basis, **fmt.facts({"columns": result.without}))
    told = {"metric": fmt.metric(metric, "the", honest.of_class), "basis": basis}
    if honest.estimate.value is None:
        return t("audit.estimate_undefined", **told)
    value = fmt.value(metric, honest.estimate.value)
    if not (fmt.brief and result.inflates):
        interval = fmt.interval(metric, honest.estimate, "span")
        value = t("audit.with_interval", value=value, interval=interval) if interval else value
    return t(
        "audit.estimate",
        tested=fmt.value(metric, fmt.results.estimate(metric, honest.of_class).value),
        honest=value,
        **told,
    )


def main_estimate(fmt: ReportFormatter, result: AuditResult | None) -> str:
    """Of the requirement that fares worst without the leak."""
    return _estimate(fmt, result, _worst_estimate(fmt, result)) if result and result.estimates else ""


def without_leak(fmt: ReportFormatter, result: AuditResult | None, key: str) -> str:
    """That same estimate, in the sentence `key`."""
    honest = _worst_estimate(fmt, result) if result and result.inflates and result.estimates else None
    if honest is None or honest.estimate.value is None:
        return ""
    metric = fmt.metric(honest.metric, "the", honest.of_class)
    return fmt.t(key, metric=metric, value=fmt.value(honest.metric, honest.estimate.value))


def _worst_estimate(fmt: ReportFormatter, result: AuditResult) -> HonestEstimate:
    required = [each.requirement for each in fmt.results.decision.requirements]

    def standing(honest: HonestEstimate) -> tuple[bool, bool]:
        own = [each for each in required if (each.metric, each.of_class) == (honest.metric, honest.of_class)]
        if honest.estimate.value is None:
            return False, True
        holds = all(each.holds(honest.estimate.value) for each in own)
        return holds, holds and all(each.settled_by(honest.estimate) for each in own)

    return min(result.estimates, key=standing)


def _question(fmt: ReportFormatter, question: Question) -> str:
    key = "audit.question_unread" if question.share is None else "audit.question"
    return fmt.t(key, column=fmt.t.quoted(fmt.column(question.column)), share=question.share)


def on_cover(fmt: ReportFormatter) -> list[str]:
    """What page one must say of the audit, beyond a finding that blocks."""
    decision, t = fmt.results.decision, fmt.t
    accepted = [each for each in decision.audit if each.accepted]
    noted = [each for each in decision.audit if each.inflates and not (each.matters or each.accepted)]
    sentences = []
    for place, each in enumerate([*accepted, *noted[:NOTED_ON_COVER]]):
        key = "audit.accepted_on_cover" if each.accepted else "audit.noted_on_cover"
        sentences.append(
            t(key, codes=", ".join(map(fmt.name, each.accept[:3])), finding=_worded(fmt, each, "short"))
        )
        if each.inflates and place == 0:
            sentences.append(main_estimate(fmt, each))
    return [*sentences, *(_coverage(fmt) if decision.verdict == "approve" else ())]


def _coverage(fmt: ReportFormatter) -> list[str]:
    """What an approval rests on, and what it does not."""
    t, audit = fmt.t, fmt.results.decision.audit
    if audit and all(each.status == "unchecked" for each in audit):
        return [t("audit.cover.nothing", count=len(audit))]
    found = {each.check for each in audit if each.status == "found"}
    sentences = []
    for status in ("passed", "unchecked"):
        checks = dict.fromkeys(
            each.check for each in audit if each.status == status and each.check not in found
        )
        if checks:
            names = [t(f"audit.name.{check}") for check in checks]
            names = [name[:1].lower() + name[1:] for name in names]
            sentences.append(t(f"audit.cover.{status}", checks=", ".join(names), count=len(names)))
    return sentences


def open_questions(fmt: ReportFormatter) -> list[str]:
    """For a model that may yet ship. One that is approved also gets those that hold for every model."""
    decision, t = fmt.results.decision, fmt.t
    if decision.verdict == "redesign" or decision.blocked_by_leakage:
        return []
    questions = [_question(fmt, each) for each in decision.questions[:1]]
    if decision.verdict != "approve":
        return questions
    return [*(questions or [t("audit.questions.known")]), t("audit.questions.fitted")]
