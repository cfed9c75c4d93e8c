"""The path through the decision tree, with the evidence at each step."""

from typing import Any

from reportgen.render import repairs
from reportgen.render.formatter import ReportFormatter
from reportgen.render.language import plus
from reportgen.render.sections import banner, cover, remedy
from reportgen.results.decision import Finding
from reportgen.results.repairs import Trial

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
        "answer": banner.reason(fmt),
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
        "action": remedy.of(fmt).action,
        "repair": _recommended(fmt),
        "tried": _tried(fmt),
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


def _recommended(fmt: ReportFormatter) -> list[dict[str, str]]:
    decision, t, train_rows = fmt.results.decision, fmt.t, fmt.results.provenance.train_rows

    def how(trial: Trial) -> str:
        if not trial.fitted_rows:
            return t(f"repair.how.{trial.basis}")
        key = "refitted" if train_rows is None or trial.fitted_rows >= train_rows else "refitted_on_part"
        return t(f"repair.how.{key}", rows=trial.fitted_rows)

    shown = decision.repairs[: 2 if decision.stronger_repair else 1]
    return [
        {
            "title": t("repair.stronger" if place else "repair.recommended"),
            "text": repairs.outcome(fmt, trial),
            "code": trial.code.strip(),
            "note": f"{how(trial)} {t('repair.own_evaluation')}",
        }
        for place, trial in enumerate(shown)
    ]


def _tried(fmt: ReportFormatter) -> dict[str, Any] | None:
    decision, t = fmt.results.decision, fmt.t
    if not (trials := [*decision.repairs, *decision.dismissed]):
        return None
    rows = [
        {
            "change": t.capital(text) if "settings" not in trial.steps[0].facts else text,
            "basis": t(
                f"repair.basis.{'test' if trial.fitted_rows and trial.basis != 'held_out' else trial.basis}"
            ),
            "effect": trial.effect,
            "label": t(f"repair.effect.{trial.effect}"),
            "metrics": [repairs.movement(fmt, each) for each in (*trial.aimed_at, *trial.lost)],
        }
        for trial in trials
        for text in [repairs.changes(fmt, trial)]
    ]
    held_out = next((each.fitted_rows for each in trials if each.basis == "held_out"), None)
    return {"rows": rows, "note": t("repair.held_out", rows=held_out) if held_out else ""}


def _references(fmt: ReportFormatter) -> dict[str, Any] | None:
    decision, t = fmt.results.decision, fmt.t
    # Beside a clone, the references are among the changes that were tried.
    if decision.reference_metric is None or any(
        each.basis == "held_out" for each in (*decision.repairs, *decision.dismissed)
    ):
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
