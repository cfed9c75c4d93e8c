"""Runs every check, and ranks the causes that they find."""

from typing import get_args

from msgspec.structs import replace

from reportgen.diagnosis import references
from reportgen.diagnosis.check import Check, Stage
from reportgen.diagnosis.checks import CHECKS
from reportgen.diagnosis.evidence import Evidence
from reportgen.results.decision import Decision, Finding, FindingStatus, Reference


def diagnose(evidence: Evidence) -> Decision:
    results: list[tuple[Check, Finding]] = []

    def run(stage: Stage) -> None:
        results.extend(
            (check, finding)
            for check in CHECKS
            if check.stage is stage
            for finding in check.findings(evidence)
        )
        evidence.findings = tuple(finding for _, finding in results)

    run(Stage.AUDIT)
    decision = evidence.decision
    if decision.verdict != "approve":
        # No reference can be judged on a split that leaks.
        if evidence.training is not None and not evidence.invalidated:
            evidence.fitted = references.fit(evidence.evaluation, evidence.training, evidence.model)
        run(Stage.DIAGNOSIS)
        run(Stage.ELIMINATION)
    if evidence.invalidated and decision.verdict in ("approve", "inconclusive"):
        decision = replace(
            decision, verdict="inconclusive", blocked_by_leakage=True, rows_needed=None, too_few_rows=False
        )

    findings = [finding for _, finding in sorted(results, key=lambda result: _place(*result))]
    causes = list(dict.fromkeys(finding.cause for finding in findings if finding.status == "found"))
    decision = replace(decision, causes=causes, findings=findings)
    if (fitted := evidence.fitted) is None:
        return decision
    return replace(
        decision,
        reference_metric=fitted.scorer.metric,
        references=[
            Reference(each.name, each.score.value, each.score.minus(fitted.own)) for each in fitted.models
        ],
        reference_rows=fitted.train_rows,
    )


def without_rows(decision: Decision) -> Decision:
    """A confusion matrix holds no evidence on any cause."""
    by_cause = {} if decision.verdict == "approve" else {check.cause: check for check in CHECKS}
    return replace(decision, findings=[check.finding("needs_rows") for check in by_cause.values()])


def _place(check: Check, finding: Finding) -> tuple[int, int, int]:
    return get_args(FindingStatus).index(finding.status), check.rank(finding), CHECKS.index(check)
