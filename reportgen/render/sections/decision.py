"""The path through the decision tree, with the evidence at each step."""

from typing import Any

from reportgen.render.sections import conclusions, cover
from reportgen.render.voice import Voice
from reportgen.results.decision import CAUSES, Finding

_BRANCH = {"approve": "yes", "redesign": "no", "inconclusive": "unknown", "no_requirements": "unknown"}


def section(voice: Voice) -> dict[str, Any]:
    decision, t = voice.results.decision, voice.t
    examined = {finding.cause for finding in decision.findings}
    unneeded = [cause for cause in CAUSES[:5] if cause not in examined]
    branch = _BRANCH[decision.verdict]
    return {
        "branch": branch,
        "answer": cover.verdict_text(voice),
        "checks": [
            cover.check_row(voice, check)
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
            _cause(voice, finding, first=place == 0 and branch == "no" and not voice.results.reversed)
            for place, finding in enumerate(decision.findings)
        ]
        + [
            {"name": t(f"cause.{cause}.name"), "remedy": t(f"cause.{cause}.remedy"), "status": "unneeded"}
            for cause in unneeded
        ],
        "action": conclusions.action(voice),
        "references": _references(voice),
    }


def _cause(voice: Voice, finding: Finding, *, first: bool) -> dict[str, Any]:
    t, found = voice.t, finding.status == "found"
    return {
        "name": t(f"cause.{finding.cause}.name"),
        "remedy": t(f"cause.{finding.cause}.remedy"),
        "status": finding.status,
        "taken": found and first,
        "label": t("decision.status." + ("likeliest" if found and first else finding.status)),
        "evidence": voice.finding(finding),
        "action": t("decision.action", action=voice.finding(finding, "action")) if found else "",
    }


def _references(voice: Voice) -> dict[str, Any] | None:
    decision, t = voice.results.decision, voice.t
    if decision.yardstick is None:
        return None

    def gain(value: float) -> str:
        return "+" * (value > 0) + t.score(value)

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
        "metric": voice.metric(decision.yardstick),
        "rows": rows,
    }
