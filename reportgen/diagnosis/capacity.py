"""Overfitting, underfitting, the wrong family and inadequate features: the model against its references."""

from typing import Any

from reportgen.diagnosis import families, framing
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import Bench, Fitted
from reportgen.results.decision import Finding

# Train is "far above" test when it lacks at most this share of what test lacks of a perfect score.
FAR_ABOVE = 0.4
# The model's own family is enough when it gets this share of the best reference's gain.
OWN_FAMILY_SHARE = 0.4
CLOSE = 0.2


def _facts(bench: Bench, reference: Fitted) -> dict[str, Any]:
    train = {"train": bench.own_on_train.value} if bench.own_on_train else {}
    own = {"test": bench.own.value, **train}
    return {**own, "reference": reference.name, "reference_score": reference.score.value}


def _memorises(bench: Bench) -> bool:
    return bench.own_on_train is not None and bench.own_on_train.beats(bench.own, material=FAR_ABOVE)


def _better(bench: Bench) -> Fitted | None:
    winners = [reference for reference in bench.references if reference.score.beats(bench.own)]
    return max(winners, key=lambda reference: reference.score.value, default=None)


def _better_of_own_family(bench: Bench) -> Fitted | None:
    best = _better(bench)
    kin = [reference for reference in bench.references if reference.family == bench.family]
    if best is None or not kin:
        return None
    own = max(kin, key=lambda reference: reference.score.value)
    gain = own.score.value - bench.own.value
    large = gain >= OWN_FAMILY_SHARE * (best.score.value - bench.own.value) or own.score.beats(
        bench.own, material=0.2
    )
    return own if large and own.score.beats(bench.own, material=0.05) else None


def _unchecked(cause: str, evidence: Evidence) -> list[Finding]:
    return [
        evidence.no_bench(cause) if evidence.bench is None else Finding(cause, "unchecked", "needs_model")
    ]


def overfitting(evidence: Evidence) -> list[Finding]:
    bench, model = evidence.bench, evidence.model
    if bench is None or model is None:
        return _unchecked("overfitting", evidence)
    better = _better(bench)
    facts = _facts(bench, better or bench.best)
    if not _memorises(bench):
        return [Finding("overfitting", "ruled_out", "no_gap", facts)]
    if better is None:
        return [Finding("overfitting", "ruled_out", "no_gain", facts)]
    return [
        Finding("overfitting", "found", "gap", facts | families.knob(model.estimator, more_flexible=False))
    ]


def underfitting(evidence: Evidence) -> list[Finding]:
    bench, model = evidence.bench, evidence.model
    if bench is None or model is None:
        return _unchecked("underfitting", evidence)
    if _memorises(bench):
        return [Finding("underfitting", "ruled_out", "fits_train", _facts(bench, bench.best))]
    if (kin := _better_of_own_family(bench)) is not None:
        knob = families.knob(model.estimator, more_flexible=True)
        return [Finding("underfitting", "found", "capacity", _facts(bench, kin) | knob)]
    if bench.family is None and (better := _better(bench)):
        return [Finding("underfitting", "found", "unknown_family", _facts(bench, better))]
    return [Finding("underfitting", "ruled_out", "no_gain", _facts(bench, bench.best))]


def wrong_paradigm(evidence: Evidence) -> list[Finding]:
    if (misframed := framing.misframed(evidence)) is not None:
        return [misframed]
    bench = evidence.bench
    if bench is None:
        return [evidence.no_bench("wrong_paradigm")]
    better = _better(bench)
    if better is None:
        return [Finding("wrong_paradigm", "ruled_out", "no_gain", _facts(bench, bench.best))]
    if bench.family is None:
        return [Finding("wrong_paradigm", "undecided", "unknown_family", _facts(bench, better))]
    if (kin := _better_of_own_family(bench)) is not None:
        return [Finding("wrong_paradigm", "ruled_out", "own_family", _facts(bench, kin))]
    if better.family == bench.family:
        return [Finding("wrong_paradigm", "ruled_out", "own_family", _facts(bench, better))]
    return [
        Finding("wrong_paradigm", "found", "other_family", _facts(bench, better) | {"family": bench.family})
    ]


def inadequate_features(evidence: Evidence, others: list[Finding]) -> list[Finding]:
    """What is left when nothing else explains a failure, and only if the references show a ceiling."""
    cause, bench = "inadequate_features", evidence.bench
    if bench is None:
        return [evidence.no_bench(cause)]
    if bench.family == "networks" and evidence.sample.features.named("text"):
        return [Finding(cause, "unchecked", "learns_features")]
    better, half = _better(bench), bench.best_half
    facts = _facts(bench, better or bench.best) | {
        "half": half.on_test.value,
        "whole": half.whole.score.value,
    }
    if better is not None:
        return [Finding(cause, "ruled_out", "better_exists", facts)]
    if not evidence.failed:
        return [Finding(cause, "ruled_out", "nothing_missed")]
    if any(other.status == "found" and other.code != "giveaway" for other in others):
        return [Finding(cause, "undecided", "other_cause")]
    if bench.own.beats(bench.best.score, material=CLOSE):
        return [Finding(cause, "undecided", "far_below", facts)]
    if half.whole.score.beats(half.on_test):
        return [Finding(cause, "undecided", "still_climbing", facts)]
    return [Finding(cause, "found", "ceiling", facts)]
