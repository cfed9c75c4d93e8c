"""Runs every check, and ranks the causes that they find."""

from typing import get_args

from msgspec.structs import replace

from reportgen.diagnosis.check import Stage, rank_of_repair
from reportgen.diagnosis.checks import CHECKS
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Decision, Finding, FindingStatus, Reference


def examine(evidence: Evidence, stage: Stage) -> None:
    for check in CHECKS:
        if check.stage is stage:
            evidence.findings = (*evidence.findings, *check.findings(evidence))


def diagnose(evidence: Evidence) -> Decision:
    """Once the first stage has been examined, and the repairs tried."""
    decision = evidence.decision
    if decision.verdict != "approve":
        examine(evidence, Stage.DIAGNOSIS)
        examine(evidence, Stage.ELIMINATION)
    if evidence.invalidated and decision.verdict in ("approve", "inconclusive"):
        decision = replace(
            decision, verdict="inconclusive", blocked_by_leakage=True, rows_needed=None, too_few_rows=False
        )

    findings = sorted(evidence.findings, key=lambda finding: _place(finding, decision))
    causes = list(dict.fromkeys(finding.cause for finding in findings if finding.status == "found"))
    decision = replace(decision, causes=causes, findings=findings)
    if (fitted := evidence.fitted) is None:
        return decision
    return replace(
        decision,
        reference_metric=fitted.scorer.metric,
        references=[
            Reference(each.name, each.test.score.value, each.test.score.minus(fitted.own.score))
            for each in fitted.models
        ],
        reference_rows=fitted.train_rows,
    )


def without_rows(decision: Decision) -> Decision:
    """A confusion matrix holds no evidence on any cause."""
    by_cause = (
        {}
        if decision.verdict == "approve"
        else {check.cause: check for check in CHECKS if check.always_listed}
    )
    return replace(decision, findings=[check.finding("needs_rows") for check in by_cause.values()])


def _place(finding: Finding, decision: Decision) -> tuple[int, int, int]:
    order, check = next((order, check) for order, check in enumerate(CHECKS) if check.cause == finding.cause)
    rank = rank_of_repair(finding, decision.repairs) if "repair" in finding.facts else check.rank(finding)
    return get_args(FindingStatus).index(finding.status), rank, order
