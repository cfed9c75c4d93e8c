"""Overfitting, underfitting, the wrong family and inadequate features: the model against its references."""

from typing import Any

from reportgen.diagnosis import check, families, framing
from reportgen.diagnosis.check import LEAD, RULED_OUT, UNCHECKED, UNDECIDED, Check, Rank, Stage, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import ReferenceModel, References
from reportgen.diagnosis.scorer import Score
from reportgen.metrics.catalogue import METRICS
from reportgen.results.decision import Finding

# Train is "far above" test when it lacks at most this share of what test lacks of a perfect score.
FAR_ABOVE = 0.4
# The model's own family is enough when it gets this share of the best reference's gain.
OWN_FAMILY_SHARE = 0.5
# References that trail the model by more than this share say nothing of what the features allow.
CLOSE = 0.2
# A gain below this share of what the score lacks is modest, and may be too small to meet a requirement.
MODEST = 0.25


def _facts(references: References, reference: ReferenceModel) -> dict[str, Any]:
    train = {"train": references.own_on_train.value} if references.own_on_train else {}
    own = {"test": references.own.value, **train}
    return {**own, "reference": reference.name, "reference_score": reference.score.value}


def _memorises(references: References) -> bool:
    train = references.own_on_train
    return (
        train is not None
        and train.value > references.best.score.value
        and train.beats(references.own, material=FAR_ABOVE)
    )


def _better(references: References) -> ReferenceModel | None:
    winners = [reference for reference in references.models if reference.score.beats(references.own)]
    return max(winners, key=lambda reference: reference.score.value, default=None)


def _better_of_own_family(references: References) -> ReferenceModel | None:
    best = _better(references)
    same_family = [reference for reference in references.models if reference.family == references.family]
    if best is None or not same_family:
        return None
    own = max(same_family, key=lambda reference: reference.score.value)
    gain = own.score.value - references.own.value
    large = gain >= OWN_FAMILY_SHARE * (best.score.value - references.own.value) or own.score.beats(
        references.own, material=0.5
    )
    return own if large and own.score.beats(references.own, material=0.05) else None


def _reads_text_worse(evidence: Evidence) -> bool:
    """Any linear model of words fits its training texts, so one that trails the linear reference lacks
    terms, not restraint."""
    references = evidence.references
    better = _better(references)
    alike = better is not None and better.family == "linear" and references.family in ("linear", "bayes")
    return alike and evidence.sample.features.input == "text" and _memorises(references)


def _tuning(evidence: Evidence, *, more_flexible: bool) -> dict[str, Any]:
    assert evidence.model is not None
    return families.parameter_to_tune(evidence.model.estimator, more_flexible=more_flexible)


class Overfitting(Check):
    cause = "overfitting"
    needs = (check.reference_models, check.model)
    outcomes = {
        "gap": found(Rank.MODEL),
        "no_gap": RULED_OUT,
        "like_any_text_model": RULED_OUT,
        "no_gain": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references = evidence.references
        better = _better(references)
        facts = _facts(references, better or references.best)
        if not _memorises(references):
            return [self.finding("no_gap", **facts)]
        if _reads_text_worse(evidence):
            return [self.finding("like_any_text_model", **facts)]
        if better is None:
            return [self.finding("no_gain", **facts)]
        return [self.finding("gap", **facts, **_tuning(evidence, more_flexible=False))]


class Underfitting(Check):
    cause = "underfitting"
    needs = (check.reference_models, check.model)
    outcomes = {
        "capacity": found(Rank.MODEL),
        "unknown_family": found(Rank.MODEL),
        "fits_train": RULED_OUT,
        "no_gain": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references = evidence.references
        if _memorises(references):
            return [self.finding("fits_train", **_facts(references, references.best))]
        if (same_family := _better_of_own_family(references)) is not None:
            tuning = _tuning(evidence, more_flexible=True)
            return [self.finding("capacity", **_facts(references, same_family), **tuning)]
        if references.family is None and (better := _better(references)):
            return [self.finding("unknown_family", **_facts(references, better))]
        return [self.finding("no_gain", **_facts(references, references.best))]


class WrongParadigm(Check):
    cause = "wrong_paradigm"
    outcomes = {
        "class_codes": found(Rank.FRAMING),
        "quantities": found(Rank.FRAMING),
        "other_family": found(Rank.MODEL),
        "unknown_family": LEAD,
        "own_family": RULED_OUT,
        "no_gain": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        sample = evidence.sample
        if not sample.task.has_classes and (facts := framing.codes_as_quantity(sample)):
            return [self.finding("class_codes", **facts)]
        if facts := framing.quantity_as_classes(sample):
            return [self.finding("quantities", **facts)]
        if missing := check.reference_models(evidence):
            return [self.finding(missing)]
        references = evidence.references
        if (better := _better(references)) is None:
            return [self.finding("no_gain", **_facts(references, references.best))]
        if references.family is None:
            return [self.finding("unknown_family", **_facts(references, better))]
        if (same_family := _better_of_own_family(references)) is not None:
            return [self.finding("own_family", **_facts(references, same_family))]
        if better.family == references.family or _reads_text_worse(evidence):
            return [self.finding("own_family", **_facts(references, better))]
        return [self.finding("other_family", **_facts(references, better), family=references.family)]


class InadequateFeatures(Check):
    """What is left when nothing else explains a failure, and only if the references show a ceiling."""

    cause = "inadequate_features"
    needs = (check.reference_models,)
    stage = Stage.ELIMINATION
    outcomes = {
        "better_terms": found(Rank.FEATURES),
        "out_of_reach": found(Rank.FEATURES),
        "climbing_slowly": found(Rank.FEATURES),
        "ceiling": found(Rank.BY_ELIMINATION),
        "still_climbing": LEAD,
        "other_cause": UNDECIDED,
        "far_below": UNDECIDED,
        "better_exists": RULED_OUT,
        "nothing_missed": RULED_OUT,
        "learns_features": UNCHECKED,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references = evidence.references
        if references.family == "networks" and evidence.sample.features.named("text", "pixel"):
            return [self.finding("learns_features")]
        better, half = _better(references), references.best_half
        facts = _facts(references, better or references.best)
        facts |= {"half": half.on_test.value, "whole": half.whole.score.value}
        if _reads_text_worse(evidence):
            return [self.finding("better_terms", **facts)]
        if better is not None and not _falls_short(better.score, references.own, evidence):
            return [self.finding("better_exists", **facts)]
        if not evidence.failed:
            return [self.finding("nothing_missed")]
        if any(map(_handicaps_references, evidence.findings)):
            return [self.finding("other_cause")]
        if references.own.beats(references.best.score, material=CLOSE):
            return [self.finding("far_below", **facts)]
        if half.whole.score.beats(half.on_test):
            slowly = _falls_short(half.whole.score, half.on_test, evidence)
            return [self.finding("climbing_slowly" if slowly else "still_climbing", **facts)]
        return [self.finding("out_of_reach" if better else "ceiling", **facts)]


def _handicaps_references(other: Finding) -> bool:
    """A fault of the user's model leaves the references a fair measure of the features. One of the data does
    not."""
    of_model = other.cause in (Overfitting.cause, Underfitting.cause) or other.code == "other_family"
    if of_model or other.has_role("flatters"):
        return False
    return other.status == "found" or other.code == "relation"


def _falls_short(better: Score, worse: Score, evidence: Evidence) -> bool:
    """Whether a gain is modest, and under a third of what the furthest requirement calls for."""
    needed = [0.0]
    for result in evidence.decision.requirements:
        now, metric, goal = (
            result.estimate.value,
            METRICS[result.requirement.metric],
            result.requirement.threshold,
        )
        if result.missed and now and metric.better != "zero":
            # As a share of what is lacking; errors are squared, to be on R²'s scale.
            left = (1 - goal) / (1 - now or 1) if metric.better == "higher" else goal / now
            needed.append(1 - left ** (2 if metric.unit in ("target", "percent") else 1))
    return (better.value - worse.value) / (1 - worse.value) < min(MODEST, max(needed) / 3)
