"""Runs every rule, and ranks the causes that it finds."""

import dataclasses

from msgspec.structs import replace

from reportgen.diagnosis import capacity, leakage, quality, references, shift
from reportgen.diagnosis.evidence import Evidence
from reportgen.metrics.formulas import measure
from reportgen.results.decision import CAUSES, Decision, Finding, Reference

# Faults in the data come first, since they also distort the evidence on the model: a shift looks like
# overfitting, and like wrong labels. A giveaway column flatters a model, so it explains no failure.
_LIKELIEST_FIRST = (
    *("copied_rows", "repairable", "columns", "missing_values", "conflicting_labels", "moves_freely"),
    *("class_codes", "quantities", "contradicted_labels", "noisier_train", "outliers"),
    *("better_terms", "out_of_reach", "climbing_slowly", "gap", "capacity", "unknown_family", "other_family"),
    *("lesser", "moves_at_a_price", "ceiling", "giveaway"),
)
_STATUSES = ("found", "undecided", "ruled_out", "unchecked")
FREE_MOVE = 0.02


def diagnose(evidence: Evidence) -> Decision:
    decision = evidence.decision
    findings = leakage.leakage(evidence)
    evidence = dataclasses.replace(
        evidence, leaked=any(finding.code == "copied_rows" for finding in findings)
    )
    if decision.verdict == "approve" and evidence.leaked:
        decision = replace(decision, verdict="inconclusive", blocked_by_leakage=True)
    if evidence.decision.verdict != "approve":
        if evidence.training is not None and not evidence.leaked:
            bench = references.fit(evidence.sample, evidence.totals, evidence.training, evidence.model)
            evidence = dataclasses.replace(evidence, bench=bench)
        rules = (
            *(capacity.overfitting, capacity.underfitting, quality.data_quality),
            *(capacity.wrong_paradigm, shift.distribution_shift, _threshold),
        )
        findings += [finding for rule in rules for finding in rule(evidence)]
        findings += capacity.inadequate_features(evidence, findings)

    findings.sort(key=_rank)
    causes = list(dict.fromkeys(finding.cause for finding in findings if finding.status == "found"))
    decision = replace(decision, causes=causes, findings=findings)
    if (bench := evidence.bench) is None:
        return decision
    compared = [
        Reference(each.name, each.score.value, each.score.minus(bench.own)) for each in bench.references
    ]
    return replace(
        decision, yardstick=bench.yardstick.metric, references=compared, reference_rows=bench.train_rows
    )


def without_rows(decision: Decision) -> Decision:
    """A confusion matrix holds no evidence on any cause."""
    causes = () if decision.verdict == "approve" else CAUSES
    return replace(decision, findings=[Finding(cause, "unchecked", "needs_rows") for cause in causes])


def _rank(finding: Finding) -> tuple[int, int]:
    code = "lesser" if finding.facts.get("lesser") else finding.code
    place = _LIKELIEST_FIRST.index(code) if finding.status == "found" else CAUSES.index(finding.cause)
    return _STATUSES.index(finding.status), place


def _threshold(evidence: Evidence) -> list[Finding]:
    study = evidence.threshold
    if evidence.sample.task != "binary":
        return []
    if study is None:
        return [
            Finding(
                "threshold", "unchecked", "needs_scores" if evidence.sample.scores is None else "few_rows"
            )
        ]
    if not any(check.missed for check in evidence.decision.requirements):
        return [Finding("threshold", "ruled_out", "nothing_missed")]
    if study.reason == "few_rows":
        return [Finding("threshold", "unchecked", "few_rows")]
    choice = study.choice
    if choice is None or not choice.meets_requirements:
        return [Finding("threshold", "ruled_out", "none_meets")]
    now, then = measure("balanced_accuracy", evidence.totals).value, choice.metrics["balanced_accuracy"].value
    free = now is None or (then or 0) >= now - FREE_MOVE
    facts = {
        "threshold": choice.threshold,
        **{name: choice.metrics[name].value for name in ("recall", "precision")},
    }
    return [Finding("threshold", "found", "moves_freely" if free else "moves_at_a_price", facts)]
