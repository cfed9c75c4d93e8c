"""Overfitting, underfitting, the wrong family and inadequate features: the model against its references."""

from typing import Any

from reportgen.diagnosis import families, framing
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import Bench, Fitted
from reportgen.diagnosis.yardstick import Score
from reportgen.results.catalogue import KINDS
from reportgen.results.decision import Finding

# Train is "far above" test when it lacks at most this share of what test lacks of a perfect score.
FAR_ABOVE = 0.4
# The model's own family is enough when it gets this share of the best reference's gain.
OWN_FAMILY_SHARE = 0.5
CLOSE = 0.2
# A gain below this share of what the score lacks is modest, and may be too small to meet a requirement.
MODEST = 0.25


def _facts(bench: Bench, reference: Fitted) -> dict[str, Any]:
    train = {"train": bench.own_on_train.value} if bench.own_on_train else {}
    own = {"test": bench.own.value, **train}
    return {**own, "reference": reference.name, "reference_score": reference.score.value}


def _memorises(bench: Bench) -> bool:
    train = bench.own_on_train
    return (
        train is not None
        and train.value > bench.best.score.value
        and train.beats(bench.own, material=FAR_ABOVE)
    )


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
        bench.own, material=0.5
    )
    return own if large and own.score.beats(bench.own, material=0.05) else None


def _reads_text_worse(evidence: Evidence) -> bool:
    """Any linear model of words fits its training texts, so one that trails the linear reference lacks
    terms, not restraint."""
    bench = evidence.bench
    assert bench is not None
    better = _better(bench)
    alike = better is not None and better.family == "linear" and bench.family in ("linear", "bayes")
    return alike and evidence.sample.features.input == "text" and _memorises(bench)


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
    if _reads_text_worse(evidence):
        return [Finding("overfitting", "ruled_out", "like_any_text_model", facts)]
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
    if better.family == bench.family or _reads_text_worse(evidence):
        return [Finding("wrong_paradigm", "ruled_out", "own_family", _facts(bench, better))]
    return [
        Finding("wrong_paradigm", "found", "other_family", _facts(bench, better) | {"family": bench.family})
    ]


def inadequate_features(evidence: Evidence, others: list[Finding]) -> list[Finding]:
    """What is left when nothing else explains a failure, and only if the references show a ceiling."""
    cause, bench = "inadequate_features", evidence.bench
    if bench is None:
        return [evidence.no_bench(cause)]
    if bench.family == "networks" and (evidence.sample.features.named("text", "pixel")):
        return [Finding(cause, "unchecked", "learns_features")]
    better, half = _better(bench), bench.best_half
    facts = _facts(bench, better or bench.best) | {
        "half": half.on_test.value,
        "whole": half.whole.score.value,
    }
    if _reads_text_worse(evidence):
        return [Finding(cause, "found", "better_terms", facts)]
    if better is not None and not _falls_short(better.score, bench.own, evidence):
        return [Finding(cause, "ruled_out", "better_exists", facts)]
    if not evidence.failed:
        return [Finding(cause, "ruled_out", "nothing_missed")]
    if any(_clouds_the_ceiling(other) for other in others):
        return [Finding(cause, "undecided", "other_cause")]
    if bench.own.beats(bench.best.score, material=CLOSE):
        return [Finding(cause, "undecided", "far_below", facts)]
    if half.whole.score.beats(half.on_test):
        if _falls_short(half.whole.score, half.on_test, evidence):
            return [Finding(cause, "found", "climbing_slowly", facts)]
        return [Finding(cause, "undecided", "still_climbing", facts)]
    return [Finding(cause, "found", "out_of_reach" if better else "ceiling", facts)]


def _clouds_the_ceiling(other: Finding) -> bool:
    if other.cause in ("overfitting", "underfitting") or other.code in ("other_family", "giveaway"):
        return False
    return other.status == "found" or other.code == "relation"


def _falls_short(better: Score, worse: Score, evidence: Evidence) -> bool:
    """Whether a gain is modest, and under a third of what the furthest requirement calls for."""
    needed = [0.0]
    for check in evidence.decision.requirements:
        now, kind, goal = check.estimate.value, KINDS[check.requirement.metric], check.requirement.threshold
        if check.missed and now and kind.better != "zero":
            # As a share of what is lacking; errors are squared, to be on R²'s scale.
            left = (1 - goal) / (1 - now or 1) if kind.better == "higher" else goal / now
            needed.append(1 - left ** (2 if kind.scale in ("target", "percent") else 1))
    return (better.value - worse.value) / (1 - worse.value) < min(MODEST, max(needed) / 3)
