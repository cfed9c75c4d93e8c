"""Inadequate features: what remains when every change has been tried, and none is enough."""

import math
from typing import Any

from reportgen.diagnosis import check
from reportgen.diagnosis.check import RULED_OUT, UNCHECKED, UNDECIDED, Check, Rank, Stage, found
from reportgen.diagnosis.checks.model import compared
from reportgen.diagnosis.evidence import Evidence
from reportgen.diagnosis.references import LearningCurve
from reportgen.diagnosis.scorer import MATERIAL
from reportgen.results.decision import Finding

# Where an untuned change covers this share of the way to the requirements, tuning may cover the rest.
MOST_OF_THE_WAY = 2 / 3
# References that trail the model by more than this share say nothing of what the features allow.
CLOSE = 0.2
# More rows are the remedy when so many doublings of them would do.
DOUBLINGS = 3


class InadequateFeatures(Check):
    cause = "inadequate_features"
    needs = (check.reference_models,)
    stage = Stage.ELIMINATION
    outcomes = {
        "none_enough": found(Rank.BY_ELIMINATION),
        "too_few_rows": found(Rank.BY_ELIMINATION),
        "unrelated": found(Rank.BY_ELIMINATION),
        "other_cause": UNDECIDED,
        "far_below": UNDECIDED,
        "mendable": RULED_OUT,
        "nothing_missed": RULED_OUT,
        "learns_features": UNCHECKED,
    }

    def run(self, evidence: Evidence) -> list[Finding]:
        references, decision = evidence.references, evidence.decision
        if decision.repairs and (
            evidence.closed >= MOST_OF_THE_WAY or any(each.meets for each in decision.repairs)
        ):
            return [self.finding("mendable")]
        if (
            references.family == "networks"
            and evidence.sample.features.named("text", "pixel")
            and not references.refitted
        ):
            return [self.finding("learns_features")]
        if not evidence.failed:
            return [self.finding("nothing_missed")]
        if any(map(_handicaps_trials, evidence.findings)):
            return [self.finding("other_cause")]
        if evidence.understated:
            return [self.finding("few_rows")]
        facts = compared(references)
        if not references.have_learnt and not references.own.beats_chance:
            return [self.finding("unrelated" if references.are_enough else "few_rows")]
        behind = references.own.score.beats(references.best.test.score, material=CLOSE)
        if not references.have_learnt or (behind and not references.refitted):
            return [self.finding("far_below", **facts)]
        curve = _curve(references.curve, evidence.needed) if references.curve else {}
        return [
            self.finding("too_few_rows" if curve.get("slope") == "steep" else "none_enough", **facts, **curve)
        ]


def _handicaps_trials(other: Finding) -> bool:
    """A fault of the data holds back every model. One that a repair mends does not."""
    if other.has_role("flatters") or ("repair" in other.facts and other.cause != "distribution_shift"):
        return False
    return other.status == "found" or other.has_role("lead")


def _curve(curve: LearningCurve, needed: float) -> dict[str, Any]:
    (few, many), (low, high) = curve
    # The share of what the score lacks that each doubling of the rows leaves.
    left = ((1 - high.value) / (1 - low.value or 1)) ** (1 / math.log2(many / few))
    climbs = high.minus(low).bounds[0] > 0 and 1 - left >= MATERIAL / 2
    slope = (
        "flat"
        if not climbs
        else "steep"
        if 1 - left >= MATERIAL and 1 - left**DOUBLINGS >= needed
        else "gentle"
    )
    return {
        "slope": slope,
        "few_rows": few,
        "many_rows": many,
        "with_few": low.value,
        "with_many": high.value,
    }
