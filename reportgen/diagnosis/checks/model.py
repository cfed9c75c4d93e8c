"""The causes that lie in the model. A tried repair finds each; these checks say why one was not found."""

from typing import Any

from reportgen.diagnosis import check, framing
from reportgen.diagnosis.check import LEAD, RULED_OUT, UNDECIDED, Check, Rank, found
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import FAR_ABOVE, References
from reportgen.evaluation import threshold
from reportgen.results.decision import Finding


def compared(references: References) -> dict[str, Any]:
    """The facts that set the model against its best reference."""
    train = {"train": references.own_on_train.value} if references.own_on_train else {}
    best = references.best
    return {
        "test": references.own.score.value,
        **train,
        "reference": best.name,
        "reference_score": best.test.score.value,
    }


class Tried(Check):
    """A cause that shows only when a change for it helps."""

    outcomes = {"also_helps": UNDECIDED, "in_vain": RULED_OUT}

    def run(self, evidence: Evidence) -> list[Finding]:
        decision = evidence.decision
        helping, others = (
            [each for each in trials if any(step.cause == self.cause for step in each.steps)]
            for trials in (decision.repairs, decision.dismissed)
        )
        if any(len(each.steps) == 1 for each in helping):
            return [self.finding("also_helps")]
        return [self.finding("in_vain")] if helping or others else self.untried(evidence)

    def untried(self, evidence: Evidence) -> list[Finding]:
        return []


class ClassImbalance(Tried):
    cause = "class_imbalance"
    always_listed = False


class Calibration(Tried):
    cause = "calibration"
    always_listed = False


class Threshold(Tried):
    cause = "threshold"
    outcomes = Tried.outcomes | {"nothing_missed": RULED_OUT, "not_a_matter": RULED_OUT}

    def untried(self, evidence: Evidence) -> list[Finding]:
        sample, decision = evidence.sample, evidence.decision
        if not sample.task.has_positive:
            return []
        if sample.scores is None or evidence.invalidated:
            return [self.finding("needs_scores" if sample.scores is None else "leaked")]
        if not (missed := [each.requirement for each in decision.requirements if each.missed]):
            return [self.finding("nothing_missed")]
        return [self.finding("few_rows" if threshold.movable(missed) else "not_a_matter")]


class _OfCapacity(Tried):
    outcomes = Tried.outcomes | {"no_gain": RULED_OUT, "untried": UNDECIDED}

    def by_references(self, references: References) -> list[Finding]:
        if references.is_outdone or not references.best.held_out.beats_chance:
            return [self.finding("untried")]
        return [self.finding("no_gain", **compared(references))]


class Overfitting(_OfCapacity):
    cause = "overfitting"
    needs = (check.reference_models, check.model)
    outcomes = _OfCapacity.outcomes | {"no_gap": RULED_OUT}

    def untried(self, evidence: Evidence) -> list[Finding]:
        references = evidence.references
        if references.own_on_train is None:
            return [self.finding("untried")]
        if references.own_on_train.beats(references.own.score, material=FAR_ABOVE):
            return self.by_references(references)
        return [self.finding("no_gap", **compared(references))]


class Underfitting(_OfCapacity):
    cause = "underfitting"
    needs = (check.reference_models, check.model)
    outcomes = _OfCapacity.outcomes | {"fits_train": RULED_OUT}

    def untried(self, evidence: Evidence) -> list[Finding]:
        references = evidence.references
        if references.memorises:
            return [self.finding("fits_train", **compared(references))]
        return self.by_references(references)


class WrongParadigm(_OfCapacity):
    cause = "wrong_paradigm"
    outcomes = _OfCapacity.outcomes | {
        "class_codes": found(Rank.FRAMING),
        "quantities": found(Rank.FRAMING),
        "outdone": LEAD,
        "not_the_family": RULED_OUT,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        sample = evidence.sample
        if not sample.task.has_classes and (facts := framing.codes_as_quantity(sample)):
            return [self.finding("class_codes", **facts)]
        if facts := framing.quantity_as_classes(sample):
            return [self.finding("quantities", **facts)]
        missing = check.reference_models(evidence)
        return [self.finding(missing)] if missing else super().run(evidence)

    def untried(self, evidence: Evidence) -> list[Finding]:
        references, decision = evidence.references, evidence.decision
        if any(step.change == "family" for each in decision.repairs for step in each.steps):
            return [self.finding("not_the_family")]
        if references.is_outdone and evidence.sample.features.input == "image":
            return [self.finding("outdone", **compared(references))]
        if references.is_outdone or not references.have_learnt:
            return [self.finding("in_vain")]
        return self.by_references(references)
