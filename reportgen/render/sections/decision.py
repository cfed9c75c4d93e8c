"""The path through the decision tree, with the evidence at each step."""

from typing import Any

from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import plus
from reportgen.render.sections import conclusions, cover
from reportgen.results.decision import Finding

# The tree always draws these, even for a model that needed no diagnosis.
TREE_CAUSES = ("overfitting", "underfitting", "data_quality", "wrong_paradigm", "inadequate_features")
_BRANCH = {"approve": "yes", "redesign": "no", "inconclusive": "unknown", "no_requirements": "unknown"}


def section(fmt: ReportFormatter) -> dict[str, Any]:
    decision, t = fmt.results.decision, fmt.t
    examined = {finding.cause for finding in decision.findings}
    unneeded = [cause for cause in TREE_CAUSES if cause not in examined]
    branch = _BRANCH[decision.verdict]
    return {
        "branch": branch,
        "answer": cover.verdict_text(fmt),
        "checks": [
            cover.check_row(fmt, check)
            for check in decision.requirements
            if len(decision.requirements) > cover.REQUIREMENTS
        ],
        "unknown": t(
            "decision.unknown."
            + (
                "no_requirements"
                if decision.verdict == "no_requirements"
                else "leakage"
                if decision.blocked_by_leakage
                else "rows"
            )
        ),
        "causes": [
            _cause(
                fmt, finding, first=place == 0 and branch == "no" and not (fmt.reversed or finding.inflates)
            )
            for place, finding in enumerate(decision.findings)
        ]
        + [
            {"name": t(f"cause.{cause}.name"), "remedy": t(f"cause.{cause}.remedy"), "status": "unneeded"}
            for cause in unneeded
        ],
        "action": conclusions.action(fmt),
        "references": _references(fmt),
    }


def _cause(fmt: ReportFormatter, finding: Finding, *, first: bool) -> dict[str, Any]:
    t, found = fmt.t, finding.status == "found"
    return {
        "name": t(f"cause.{finding.cause}.name"),
        "remedy": t(f"cause.{finding.cause}.remedy"),
        "status": finding.status,
        "taken": found and first,
        "label": t("decision.status." + ("likeliest" if found and first else finding.status)),
        "evidence": fmt.finding(finding),
        "action": t("decision.action", action=fmt.finding(finding, "action")) if found else "",
    }


def _references(fmt: ReportFormatter) -> dict[str, Any] | None:
    decision, t = fmt.results.decision, fmt.t
    if decision.reference_metric is None:
        return None

    def gain(value: float) -> str:
        return plus(value) + t.score(value)

    rows = [
        {
            "name": t.capital(t(f"reference.{reference.name}")),
            "score": t.score(reference.score),
            "gain": gain(reference.gain.value or 0),
            "interval": t(
                "format.span", low=gain(reference.gain.bounds[0]), high=gain(reference.gain.bounds[1])
            ),
        }
        for reference in decision.references
    ]
    return {
        "text": t("decision.references.text", rows=decision.reference_rows),
        "metric": fmt.metric(decision.reference_metric),
        "rows": rows,
    }
